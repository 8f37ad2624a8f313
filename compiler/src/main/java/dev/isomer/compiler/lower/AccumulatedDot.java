package dev.isomer.compiler.lower;

import dev.isomer.compiler.ir.Intrinsic;
import dev.isomer.compiler.ir.Machine;
import dev.isomer.compiler.ir.Value;
import dev.isomer.compiler.lang.Fold;
import dev.isomer.compiler.lang.Form;
import dev.isomer.compiler.lang.KnownBits;
import dev.isomer.compiler.lang.Node;
import dev.isomer.compiler.lang.Op;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The step of a fold that only adds a dot of bytes to its accumulator. Each word's products go straight to the accumulator, so a tile
 * needs no registers for partial sums.
 *
 * @param product the instruction that multiplies a word
 */
public record AccumulatedDot(Form.Dot dot, Intrinsic product) {
    /** With fewer accumulators, each would wait for its previous word, whereas separate dots overlap. */
    static final int LEAST_POINTS = 8;

    /** Returns null for any other fold, and where the machine does better to sum several words in 16 bits first. */
    public static @Nullable AccumulatedDot of(Fold fold, Machine machine) {
        if (!machine.emitsCode()
                || fold.carried().size() != 1
                || !(fold.updates().getFirst().form() instanceof Form.Apply(Op op, List<Node> terms))
                || op != Op.ADD
                || !terms.getFirst().equals(fold.carried().getFirst())
                || !(terms.getLast().form() instanceof Form.Dot dot)
                || !dot.scale().form().equals(new Form.Constant(1))
                || terms.getLast().free().contains(terms.getFirst())) {
            return null;
        }
        int largest = KnownBits.largestByte(dot);
        if (machine.has(Intrinsic.DOT_SIGNED_BYTES) && largest <= Byte.MAX_VALUE) {
            return new AccumulatedDot(dot, Intrinsic.DOT_SIGNED_BYTES);
        } else if (machine.has(Intrinsic.DOT_BYTES)) {
            return new AccumulatedDot(dot, Intrinsic.DOT_BYTES);
        }
        return machine.has(Intrinsic.MULTIPLY_SHORTS) && Dots.wordsInShort(largest) == 1
                ? new AccumulatedDot(dot, Intrinsic.MULTIPLY_BYTES)
                : null;
    }

    /** Adds the dot at each point to that point's accumulator. */
    void add(Expressions tile, List<Point> points, List<Value> accumulators) {
        Emitter code = tile.code();
        for (int word = 0; word < dot.words(); word++) {
            for (int i = 0; i < points.size(); i++) {
                Value sum = accumulators.get(i);
                Value unsigned = tile.value(dot.unsigned(word), points.get(i));
                Value signed = tile.value(dot.signed(word), points.get(i));
                if (product == Intrinsic.MULTIPLY_BYTES) {
                    Value halves = code.intrinsic(product, unsigned, signed);
                    Value whole = code.intrinsic(Intrinsic.MULTIPLY_SHORTS, halves, code.integer(0x00010001));
                    code.assign(sum, code.apply(Op.ADD, sum, whole));
                } else {
                    code.assign(sum, code.intrinsic(product, sum, unsigned, signed));
                }
            }
        }
    }
}
