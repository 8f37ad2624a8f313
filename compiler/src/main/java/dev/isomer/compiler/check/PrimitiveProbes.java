package dev.isomer.compiler.check;

import static dev.isomer.compiler.Expr.fma;
import static dev.isomer.compiler.Expr.select;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.Axis;
import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Input;
import dev.isomer.compiler.ScalarType;
import dev.isomer.compiler.Stage;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** The probes of the primitives at one width, on every pair of some awkward values. */
final class PrimitiveProbes {
    private static final double[] FLOATS = {
        0.0, -0.0, 1.1, -2.5, 3.5, 1e-40, 5e-310, -3e9, 3e38, 1e300, Double.NEGATIVE_INFINITY, Double.NaN
    };
    private static final long[] INTEGERS = {
        0, 1, -1, 7, -7, 33, 67, 0x1000001, Integer.MIN_VALUE, Integer.MAX_VALUE, Long.MIN_VALUE, 0x7654321089abcdefL
    };

    /** A few more than the pairs, so that the last vector is partial. */
    private final Axis i = Axis.of("i", (long) FLOATS.length * FLOATS.length + 3);

    private final boolean wide;
    private final Map<String, Expr> primitives = new LinkedHashMap<>();

    PrimitiveProbes(boolean wide) {
        this.wide = wide;
        Expr a = input("a", ElementType.F32, ElementType.F64);
        Expr b = input("b", ElementType.F32, ElementType.F64);
        Expr m = input("m", ElementType.I32, ElementType.I64);
        Expr n = input("n", ElementType.I32, ElementType.I64);
        addOfTwo(a, b);
        addOfTwo(m, n);
        // The product's rounding error, which is zero unless the two steps are fused.
        add("fma", a, fma(a, b, a.mul(b).neg()));
        add("mul then add", a, a.mul(a).add(b));
        add("abs", a, a.abs());
        add("sqrt", a, a.sqrt());
        add("floor", a, a.floor());
        add("round", a, a.round());
        add("mod", m, m.mod(n));
        add("bitwise logic", m, m.and(n).xor(m.or(n).shiftLeft(1)));
        add("shiftLeft", m, m.shiftLeft(n));
        add("shiftRight", m, m.shiftRight(n).add(n.shiftRight(3)));
        add("shiftRightUnsigned", m, m.shiftRightUnsigned(n).add(n.shiftRightUnsigned(3)));
        add("popcount", m, m.popcount());
        for (ScalarType type : ScalarType.values()) {
            if (wide || !type.isWide()) {
                Stream.of(a, m).filter(x -> x.type() != type).forEach(x -> add("conversion to " + type, x, x.to(type)));
            }
        }
        if (wide) {
            add(
                    "widening",
                    a,
                    a.toFloat()
                            .toDouble()
                            .add(m.toInt().toDouble())
                            .toBits()
                            .xor(n.toInt().toLong()));
        }
    }

    private Expr input(String name, ElementType narrow, ElementType wider) {
        return Input.of(name, wide ? wider : narrow, List.of(i)).at(i);
    }

    private void addOfTwo(Expr x, Expr y) {
        add("add", x, x.add(y));
        add("sub", x, x.sub(y));
        add("mul", x, x.mul(y));
        add("div", x, x.div(y));
        add("min", x, x.min(y));
        add("max", x, x.max(y));
        add("neg", x, x.neg());
        add("lt", x, select(x.lt(y), x, y));
        add("le", x, select(x.le(y), x, y));
        add("eq", x, select(x.eq(y), x.neg(), y));
    }

    private void add(String name, Expr operand, Expr result) {
        primitives.put(name + " of " + operand.type(), result);
    }

    /** Returns one probe of them all, which is far quicker to compile than {@link #each}. */
    Probe together() {
        ScalarType type = wide ? ScalarType.I64 : ScalarType.I32;
        return probe(type.bits() + "-bit arithmetic", hash(type, primitives.values()));
    }

    Stream<Probe> each() {
        return primitives.entrySet().stream().map(primitive -> probe(primitive.getKey(), primitive.getValue()));
    }

    /** Returns an integer that changes with any bit of any value. */
    static Expr hash(ScalarType type, Collection<Expr> values) {
        return values.stream()
                .map(value -> (value.isFloat() ? value.toBits() : value).to(type))
                .reduce((hash, bits) ->
                        hash.xor(hash.shiftRightUnsigned(7)).mul(31).add(bits))
                .orElseThrow();
    }

    private Probe probe(String subject, Expr value) {
        return new Probe(subject, Algorithm.of("check", Stage.of("y", List.of(i), value)), this::bits);
    }

    private long bits(String input, int index) {
        int which = (input.equals("a") || input.equals("m") ? index : index / FLOATS.length) % FLOATS.length;
        if (input.equals("m") || input.equals("n")) {
            return INTEGERS[which];
        }
        return wide ? Double.doubleToLongBits(FLOATS[which]) : Float.floatToIntBits((float) FLOATS[which]);
    }
}
