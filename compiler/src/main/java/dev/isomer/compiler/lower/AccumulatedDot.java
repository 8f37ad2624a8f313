package dev.isomer.compiler.lower;

import dev.isomer.compiler.ir.Intrinsic;
import dev.isomer.compiler.ir.Machine;
import dev.isomer.compiler.ir.Value;
import dev.isomer.compiler.lang.ByteDot;
import dev.isomer.compiler.lang.Fold;
import dev.isomer.compiler.lang.Form;
import dev.isomer.compiler.lang.KnownBits;
import dev.isomer.compiler.lang.Node;
import dev.isomer.compiler.lang.Op;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The step of a fold that only adds a dot of bytes to its accumulator. The products go straight to the accumulator, so a tile needs no
 * registers for partial sums.
 *
 * @param product the instruction that multiplies a word
 * @param run the words that a point takes at a time
 */
public record AccumulatedDot(ByteDot dot, Intrinsic product, int run) {
    /** With fewer accumulators, an instruction that multiplies and adds would wait for the one before, whereas separate dots overlap. */
    private static final int LEAST_POINTS = 8;

    /** Returns null for any other fold, and where the machine does better to sum each point's dot apart. */
    public static @Nullable AccumulatedDot of(Fold fold, Machine machine) {
        if (!machine.emitsCode()
                || fold.carried().size() != 1
                || !(fold.updates().getFirst().form() instanceof Form.Apply(Op op, List<Node> terms))
                || op != Op.ADD
                || !terms.getFirst().equals(fold.carried().getFirst())
                || terms.getLast().free().contains(terms.getFirst())) {
            return null;
        }
        ByteDot dot = ByteDot.of(terms.getLast());
        if (dot == null || dot.scaled()) {
            return null;
        } else if (machine.has(Intrinsic.DOT_SIGNED_BYTES) && dot.fitsSigned()) {
            return new AccumulatedDot(dot, Intrinsic.DOT_SIGNED_BYTES, 1);
        } else if (dot.signed()) {
            return null;
        } else if (machine.has(Intrinsic.DOT_BYTES)) {
            return new AccumulatedDot(dot, Intrinsic.DOT_BYTES, 1);
        }
        int run = KnownBits.promisedWordsInShort((Form.Dot) terms.getLast().form());
        return run > 0 && machine.has(Intrinsic.MULTIPLY_SHORTS)
                ? new AccumulatedDot(dot, Intrinsic.MULTIPLY_BYTES, run)
                : null;
    }

    boolean suits(int points) {
        return product == Intrinsic.MULTIPLY_BYTES || points >= LEAST_POINTS;
    }

    /** Adds the dot at each point to that point's accumulator. */
    void add(Expressions tile, List<Point> points, List<Value> accumulators) {
        for (int word = 0; word < dot.left().size(); word += run) {
            for (int i = 0; i < points.size(); i++) {
                tile.code().assign(accumulators.get(i), added(tile, points.get(i), word, accumulators.get(i)));
            }
        }
    }

    private Value added(Expressions tile, Point point, int first, Value sum) {
        Emitter code = tile.code();
        if (product != Intrinsic.MULTIPLY_BYTES) {
            return code.intrinsic(
                    product,
                    sum,
                    tile.value(dot.left().get(first), point),
                    tile.value(dot.right().get(first), point));
        }
        Value halves = halves(tile, point, first);
        for (int word = first + 1; word < Math.min(first + run, dot.left().size()); word++) {
            halves = code.intrinsic(Intrinsic.ADD_SHORTS, halves, halves(tile, point, word));
        }
        return code.apply(Op.ADD, sum, code.intrinsic(Intrinsic.MULTIPLY_SHORTS, halves, code.integer(0x00010001)));
    }

    private Value halves(Expressions tile, Point point, int word) {
        return tile.code()
                .intrinsic(
                        product,
                        tile.value(dot.left().get(word), point),
                        tile.value(dot.right().get(word), point));
    }
}
