package dev.isomer.compiler.lower;

import dev.isomer.compiler.ir.Intrinsic;
import dev.isomer.compiler.ir.Machine;
import dev.isomer.compiler.ir.Value;
import dev.isomer.compiler.lang.Form;
import dev.isomer.compiler.lang.KnownBits;
import dev.isomer.compiler.lang.Node;
import dev.isomer.compiler.lang.Op;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * Lowers a dot of bytes for a whole register tile, a word at a time. The points that share a word then use it at once, so
 * that only their partial sums hold registers.
 */
final class Dots {
    private static final int NIBBLES = 0x0f0f0f0f;
    private static final int EVEN_BYTES = 0x00ff00ff;

    /** Four products of such a byte and −128 just fit in 16 bits. */
    private static final int LARGEST_PAIRED = 64;

    private final Expressions tile;
    private final Emitter code;
    private final Form.Dot dot;
    private final List<Point> points;

    /** For each point, the sum so far. */
    private final @Nullable Value[] totals;

    private Dots(Expressions tile, Form.Dot dot, List<Point> points) {
        this.tile = tile;
        this.code = tile.code();
        this.dot = dot;
        this.points = points;
        this.totals = new Value[points.size()];
    }

    /** Evaluates every dot in {@code roots} at all the points, which keep the values. */
    static void runAll(Expressions tile, List<Node> roots, List<Point> points) {
        Set<Node> seen = new HashSet<>();
        for (Node root : roots) {
            visit(tile, root, points, seen);
        }
    }

    private static void visit(Expressions tile, Node written, List<Point> points, Set<Node> seen) {
        Node node = tile.nest().effective(written);
        if (node.structural() || node.form() instanceof Form.Result || !seen.add(node)) {
            return;
        }
        SignedDots signed = SignedDots.of(tile, node);
        for (Node operand : signed != null ? signed.operands() : node.form().operands()) {
            visit(tile, operand, points, seen);
        }
        List<Value> values = signed != null
                ? signed.at(points)
                : node.form() instanceof Form.Dot dot ? of(tile, dot, points) : List.of();
        for (int i = 0; i < values.size(); i++) {
            points.get(i).values.put(node, values.get(i));
        }
        if (node.form() instanceof Form.Apply(Op op, List<Node> terms)
                && op == Op.ADD
                && SignedDots.of(tile, terms.getLast()) != null) {
            // Adding a dot at once frees its registers for the next one.
            points.forEach(point -> tile.value(node, point));
        }
    }

    static List<Value> of(Expressions tile, Form.Dot dot, List<Point> points) {
        Dots dots = new Dots(tile, dot, points);
        Machine machine = tile.unit().machine();
        int largest = KnownBits.largestByte(dot);
        boolean scaled = dot.scale().form().equals(new Form.Constant(1));
        boolean widens = machine.has(Intrinsic.MULTIPLY_SHORTS);
        if (machine.has(Intrinsic.DOT_BYTES)) {
            dots.inLanes(true);
        } else if (!machine.has(Intrinsic.MULTIPLY_BYTES) || (tile.lanes() == null && !widens)) {
            if (largest <= LARGEST_PAIRED) {
                dots.inPairs(largest);
            } else {
                dots.inLanes(false);
            }
        } else if (KnownBits.wordsInShort(dot) == 0) {
            // Two products of such bytes could saturate, so their halves go one after the other.
            dots.inShorts(KnownBits.wordsInShort(15), word -> dots.masked(word, 0, NIBBLES), _ -> dots.code.integer(1));
            dots.reload();
            dots.inShorts(
                    KnownBits.wordsInShort(15), word -> dots.masked(word, 4, NIBBLES), _ -> dots.code.integer(16));
        } else {
            boolean fits = widens && KnownBits.fitsShort(dot.scale());
            dots.inShorts(
                    KnownBits.wordsInShort(dot),
                    word -> word,
                    point -> fits ? tile.value(dot.scale(), point) : dots.code.integer(1));
            scaled |= fits;
        }
        dots.reload();
        List<Value> values = new ArrayList<>();
        for (int i = 0; i < points.size(); i++) {
            Value total = Objects.requireNonNull(dots.totals[i]);
            values.add(scaled ? total : dots.code.apply(Op.MUL, total, tile.value(dot.scale(), points.get(i))));
        }
        return values;
    }

    private Value masked(Value word, int shift, int mask) {
        return code.apply(
                Op.AND, shift == 0 ? word : code.apply(Op.USHR, word, code.integer(shift)), code.integer(mask));
    }

    private void add(int point, Value term) {
        Value total = totals[point];
        totals[point] = total == null ? term : code.apply(Op.ADD, total, term);
    }

    /** Sums in 32 bits, by one instruction a word or else by shifts and multiplications. */
    private void inLanes(boolean atOnce) {
        for (int word = 0; word < dot.words(); word++) {
            for (int i = 0; i < points.size(); i++) {
                Value unsigned = tile.value(dot.unsigned(word), points.get(i));
                Value signed = tile.value(dot.signed(word), points.get(i));
                if (atOnce) {
                    totals[i] = code.intrinsic(
                            Intrinsic.DOT_BYTES,
                            Objects.requireNonNullElse(totals[i], code.integer(0)),
                            unsigned,
                            signed);
                    continue;
                }
                for (int shift = 0; shift < Integer.SIZE; shift += Byte.SIZE) {
                    Value left = shift == 0 ? unsigned : code.apply(Op.USHR, unsigned, code.integer(shift));
                    Value right = shift == 24 ? signed : code.apply(Op.SHL, signed, code.integer(24 - shift));
                    add(
                            i,
                            code.apply(
                                    Op.MUL,
                                    code.apply(Op.AND, left, code.integer(0xff)),
                                    code.apply(Op.SHR, right, code.integer(24))));
                }
            }
        }
    }

    /**
     * Takes two products from each 32-bit multiplication: the upper half of (a + 2¹⁶b)(d + 2¹⁶c) is ac + bd. As many words as
     * cannot overflow that half are summed before it is taken. The lower half starts at 2¹⁵, so it never borrows.
     */
    private void inPairs(int largest) {
        int run = LARGEST_PAIRED / Math.max(1, largest);
        Value[] sums = new Value[points.size()];
        for (int word = 0; word < dot.words(); word++) {
            for (int i = 0; i < points.size(); i++) {
                Value unsigned = tile.value(dot.unsigned(word), points.get(i));
                Value signed = tile.value(dot.signed(word), points.get(i));
                Value sum = word % run == 0 ? code.integer(0x8000) : sums[i];
                for (int shift = 0; shift <= Byte.SIZE; shift += Byte.SIZE) {
                    Value pair = masked(unsigned, shift, EVEN_BYTES);
                    sum = code.apply(Op.ADD, code.apply(Op.MUL, pair, crossed(signed, shift)), sum);
                }
                sums[i] = sum;
                if (word % run == run - 1 || word == dot.words() - 1) {
                    add(i, code.apply(Op.SHR, sum, code.integer(16)));
                }
            }
        }
    }

    /** Returns d + 2¹⁶c, where c is the signed byte at bit {@code shift}, and d is the one two bytes above it. */
    private Value crossed(Value signed, int shift) {
        Value biased = code.apply(Op.XOR, signed, code.integer(0x80808080));
        Value sixteen = code.integer(16);
        Value turned = code.apply(Op.OR, code.apply(Op.SHL, biased, sixteen), code.apply(Op.USHR, biased, sixteen));
        return code.apply(Op.SUB, masked(turned, shift, EVEN_BYTES), code.integer(0x00800080));
    }

    /** Sums each {@code run} of words in 16 bits, and then widens and scales them. */
    private void inShorts(int run, UnaryOperator<Value> part, Function<Point, Value> scale) {
        List<Value> sums = new ArrayList<>();
        for (int word = 0; word < dot.words(); word++) {
            // Two products and then their two additions keep more units busy than the two kinds in turn.
            for (int first = 0; first < points.size(); first += 2) {
                List<Value> products = new ArrayList<>();
                for (Point point : points.subList(first, Math.min(points.size(), first + 2))) {
                    Value unsigned = part.apply(tile.value(dot.unsigned(word), point));
                    products.add(
                            code.intrinsic(Intrinsic.MULTIPLY_BYTES, unsigned, tile.value(dot.signed(word), point)));
                }
                if (word % run == 0) {
                    sums.addAll(products);
                    continue;
                }
                for (int i = 0; i < products.size(); i++) {
                    sums.set(first + i, code.intrinsic(Intrinsic.ADD_SHORTS, sums.get(first + i), products.get(i)));
                }
            }
            if (word % run == run - 1 || word == dot.words() - 1) {
                for (int i = 0; i < points.size(); i++) {
                    add(i, widened(sums.get(i), scale.apply(points.get(i))));
                }
                sums.clear();
            }
        }
    }

    /** Returns the sum of both signed halves, times a scale that fits in one. */
    private Value widened(Value halves, Value scale) {
        if (tile.unit().machine().has(Intrinsic.MULTIPLY_SHORTS)) {
            return code.intrinsic(Intrinsic.MULTIPLY_SHORTS, halves, inBothHalves(scale));
        }
        Value sixteen = code.integer(16);
        Value low = code.apply(Op.SHR, code.apply(Op.SHL, halves, sixteen), sixteen);
        Value sum = code.apply(Op.ADD, low, code.apply(Op.SHR, halves, sixteen));
        return Objects.equals(code.known(scale), 1L) ? sum : code.apply(Op.MUL, sum, scale);
    }

    /** Makes any further pass over the words load them again, which is cheaper than keeping them. */
    private void reload() {
        code.forgetLoads();
        for (Point point : points) {
            for (Node operand : dot.operands()) {
                point.values.remove(operand);
            }
        }
    }

    private Value inBothHalves(Value scale) {
        Long known = code.known(scale);
        if (known != null) {
            return code.integer((int) (known << 16 | (known & 0xffff)));
        }
        Value high = code.apply(Op.SHL, scale, code.integer(16));
        Value low = KnownBits.fitsNaturalShort(dot.scale()) ? scale : code.apply(Op.USHR, high, code.integer(16));
        return code.apply(Op.OR, high, low);
    }
}
