package dev.isomer.compiler.lower;

import dev.isomer.compiler.ScalarType;
import dev.isomer.compiler.ir.Intrinsic;
import dev.isomer.compiler.ir.Machine;
import dev.isomer.compiler.ir.Value;
import dev.isomer.compiler.lang.ByteDot;
import dev.isomer.compiler.lang.Form;
import dev.isomer.compiler.lang.Node;
import dev.isomer.compiler.lang.Op;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.BiFunction;
import org.jspecify.annotations.Nullable;

/** Lowers a dot of bytes for a whole register tile, a word at a time, on a machine that multiplies signed bytes. */
final class SignedDots {
    /** A byte of 0x80 is −128 as a factor, and flips an unsigned byte to the signed one that is 128 less. */
    private static final int TOP_BITS = 0x80808080;

    /** Adding an integer below 2²² in magnitude to this float's bits adds it to the float. */
    private static final int BIAS = Float.floatToIntBits(0x1.8p23f);

    private final Expressions tile;
    private final Emitter code;
    private final Machine machine;
    private final ByteDot dot;

    /** Whether the result is the dot as a float. Its sum then starts at the bias, as a subtraction is cheaper than a conversion. */
    private final boolean converts;

    private SignedDots(Expressions tile, ByteDot dot, boolean converts) {
        this.tile = tile;
        this.code = tile.code();
        this.machine = tile.unit().machine();
        this.dot = dot;
        this.converts = converts;
    }

    /** Returns the lowering of a node that is a dot, or a small one made a float. Returns null for any other, and on other machines. */
    static @Nullable SignedDots of(Expressions tile, Node node) {
        if (!tile.unit().machine().multipliesSignedBytes()) {
            return null;
        }
        ByteDot small = node.form() instanceof Form.Apply(Op op, List<Node> operands) && op == Op.TO_FLOAT
                ? ByteDot.of(operands.getFirst())
                : null;
        if (small != null
                && !small.scaled()
                && small.left().size() * Integer.BYTES * small.largest() * -Byte.MIN_VALUE < 1 << 22) {
            return new SignedDots(tile, small, true);
        }
        ByteDot dot = ByteDot.of(node);
        return dot == null ? null : new SignedDots(tile, dot, false);
    }

    List<Node> operands() {
        return dot.operands();
    }

    List<Value> at(List<Point> points) {
        boolean flips = !dot.fitsSigned() && !machine.has(Intrinsic.DOT_BYTES);
        Value[] sums = sum(
                points,
                converts ? BIAS : 0,
                (word, point) -> {
                    Value bytes = tile.value(dot.left().get(word), point);
                    return flips ? code.apply(Op.XOR, bytes, code.integer(TOP_BITS)) : bytes;
                },
                flips || dot.fitsSigned());
        // The points of a row share this sum.
        Value[] missing = flips ? sum(points, 0, (_, _) -> code.integer(TOP_BITS), true) : null;
        // A further pass over the words loads them again, which is cheaper than keeping them.
        code.forgetLoads();
        List<Value> values = new ArrayList<>();
        for (int i = 0; i < points.size(); i++) {
            dot.operands().forEach(points.get(i).values::remove);
            Value sum = missing == null ? sums[i] : code.apply(Op.SUB, sums[i], missing[i]);
            if (converts) {
                values.add(code.apply(Op.SUB, code.apply(Op.FROM_BITS, sum), code.constant(BIAS, ScalarType.F32)));
            } else {
                values.add(dot.scaled() ? code.apply(Op.MUL, sum, tile.value(dot.scale(), points.get(i))) : sum);
            }
        }
        return values;
    }

    /** Returns, for each point, {@code start} plus the products of these words' bytes with the dot's signed ones. */
    private Value[] sum(List<Point> points, int start, BiFunction<Integer, Point, Value> left, boolean signed) {
        Intrinsic whole = signed ? Intrinsic.DOT_SIGNED_BYTES : Intrinsic.DOT_BYTES;
        int words = dot.left().size();
        int run = dot.productsInShort();
        Value[] sums = new Value[points.size()];
        Value[] lows = new Value[points.size()];
        Value[] highs = new Value[points.size()];
        Arrays.fill(sums, code.integer(start));
        for (int word = 0; word < words; word++) {
            for (int i = 0; i < points.size(); i++) {
                Value a = left.apply(word, points.get(i));
                Value b = tile.value(dot.right().get(word), points.get(i));
                if (machine.has(whole)) {
                    sums[i] = code.intrinsic(whole, sums[i], a, b);
                    continue;
                }
                boolean begins = word % run == 0;
                lows[i] = code.intrinsic(Intrinsic.ADD_LOW_PRODUCTS, begins ? code.integer(0) : lows[i], a, b);
                highs[i] = code.intrinsic(Intrinsic.ADD_HIGH_PRODUCTS, begins ? code.integer(0) : highs[i], a, b);
                if (word % run == run - 1 || word == words - 1) {
                    sums[i] = code.apply(Op.ADD, sums[i], code.intrinsic(Intrinsic.SUM_SHORTS, lows[i], highs[i]));
                }
            }
        }
        return sums;
    }
}
