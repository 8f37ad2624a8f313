package dev.isomer.compiler.cuda;

import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.LongUnaryOperator;

/**
 * What PTX's instructions compute, as its manual defines them and not as Isomer wants them. An instruction that is not listed
 * is refused, and so is any float operation that does not name its rounding, approximates or flushes subnormals.
 */
final class PtxMeanings {
    /** A function of the bits of up to three registers. Bits beyond the width of its result are dropped. */
    interface Meaning {
        long apply(long a, long b, long c);
    }

    /** Stands for a result that the manual leaves open. */
    private static final long ANYTHING = 0x3c3c3c3c;

    private static final long NAN = 0x7fffffff;
    private static final Map<String, Meaning> KNOWN = new ConcurrentHashMap<>();

    private PtxMeanings() {}

    static Meaning of(String name) {
        return KNOWN.computeIfAbsent(name, PtxMeanings::define);
    }

    private static float f(long bits) {
        return Float.intBitsToFloat((int) bits);
    }

    private static long bits(float value) {
        return Float.isNaN(value) ? NAN : Float.floatToRawIntBits(value);
    }

    private static long flag(boolean holds) {
        return holds ? 1 : 0;
    }

    private static Meaning define(String name) {
        return switch (name) {
            case "ld.param.u64", "cvta.to.global.u64", "cvt.u32.u64" -> (a, _, _) -> a;
            case "cvt.u64.u32" -> (a, _, _) -> a & 0xffffffffL;
            case "cvt.s64.s32" -> (a, _, _) -> (int) a;
            case "cvt.rn.f32.s32" -> (a, _, _) -> bits((float) (int) a);
            case "cvt.rzi.s32.f32" ->
                (a, _, _) -> Float.isNaN(f(a)) ? 0 : Math.clamp((long) f(a), Integer.MIN_VALUE, Integer.MAX_VALUE);
            case "cvt.f32.f16" -> (a, _, _) -> bits(Float.float16ToFloat((short) a));
            case "cvt.rn.f16.f32" -> (a, _, _) -> Float.isNaN(f(a)) ? 0x7fff : Float.floatToFloat16(f(a));
            case "add.rn.f32" -> (a, b, _) -> bits(f(a) + f(b));
            case "sub.rn.f32" -> (a, b, _) -> bits(f(a) - f(b));
            case "mul.rn.f32" -> (a, b, _) -> bits(f(a) * f(b));
            case "div.rn.f32" -> (a, b, _) -> bits(f(a) / f(b));
            case "fma.rn.f32" -> (a, b, c) -> bits(Math.fma(f(a), f(b), f(c)));
            case "sqrt.rn.f32" -> (a, _, _) -> bits((float) Math.sqrt(f(a)));
            case "neg.f32" -> (a, _, _) -> bits(-f(a));
            case "abs.f32" -> (a, _, _) -> bits(Math.abs(f(a)));
            case "min.f32" ->
                (a, b, _) -> bits(Float.isNaN(f(a)) ? f(b) : Float.isNaN(f(b)) ? f(a) : Math.min(f(a), f(b)));
            case "max.f32" ->
                (a, b, _) -> bits(Float.isNaN(f(a)) ? f(b) : Float.isNaN(f(b)) ? f(a) : Math.max(f(a), f(b)));
            case "setp.eq.f32" -> (a, b, _) -> flag(f(a) == f(b));
            case "setp.neu.f32" -> (a, b, _) -> flag(f(a) != f(b));
            case "setp.lt.f32" -> (a, b, _) -> flag(f(a) < f(b));
            case "setp.le.f32" -> (a, b, _) -> flag(f(a) <= f(b));
            case "setp.nan.f32" -> (a, b, _) -> flag(Float.isNaN(f(a)) || Float.isNaN(f(b)));
            case "and.pred" -> (a, b, _) -> a & b;
            case "mul.wide.s32" -> (a, b, _) -> (long) (int) a * (int) b;
            case "dp4a.u32.s32" -> PtxMeanings::dot;
            case "cvt.rmi.f32.f32" -> (a, _, _) -> bits((float) Math.floor(f(a)));
            case "cvt.rni.f32.f32" -> (a, _, _) -> bits((float) Math.rint(f(a)));
            case "cvt.rn.f32.s64" -> (a, _, _) -> bits((float) a);
            case "cvt.rzi.s64.f32" -> (a, _, _) -> Float.isNaN(f(a)) ? Long.MIN_VALUE : (long) f(a);
            default -> name.contains(".f64") ? onDoubles(name) : integer(name);
        };
    }

    private static double d(long bits) {
        return Double.longBitsToDouble(bits);
    }

    private static long wide(double value) {
        return Double.isNaN(value) ? Long.MAX_VALUE : Double.doubleToRawLongBits(value);
    }

    private static Meaning onDoubles(String name) {
        return switch (name) {
            case "cvt.f64.f32" -> (a, _, _) -> wide(f(a));
            case "cvt.rn.f32.f64" -> (a, _, _) -> bits((float) d(a));
            case "cvt.rn.f64.s32" -> (a, _, _) -> wide((int) a);
            case "cvt.rn.f64.s64" -> (a, _, _) -> wide((double) a);
            case "cvt.rzi.s32.f64" -> (a, _, _) -> Double.isNaN(d(a)) ? Integer.MIN_VALUE : (int) d(a);
            case "cvt.rzi.s64.f64" -> (a, _, _) -> Double.isNaN(d(a)) ? Long.MIN_VALUE : (long) d(a);
            case "cvt.rmi.f64.f64" -> (a, _, _) -> wide(Math.floor(d(a)));
            case "cvt.rni.f64.f64" -> (a, _, _) -> wide(Math.rint(d(a)));
            case "add.rn.f64" -> (a, b, _) -> wide(d(a) + d(b));
            case "sub.rn.f64" -> (a, b, _) -> wide(d(a) - d(b));
            case "mul.rn.f64" -> (a, b, _) -> wide(d(a) * d(b));
            case "div.rn.f64" -> (a, b, _) -> wide(d(a) / d(b));
            case "fma.rn.f64" -> (a, b, c) -> wide(Math.fma(d(a), d(b), d(c)));
            case "sqrt.rn.f64" -> (a, _, _) -> wide(Math.sqrt(d(a)));
            case "neg.f64" -> (a, _, _) -> wide(-d(a));
            case "abs.f64" -> (a, _, _) -> wide(Math.abs(d(a)));
            case "min.f64" ->
                (a, b, _) -> wide(Double.isNaN(d(a)) ? d(b) : Double.isNaN(d(b)) ? d(a) : Math.min(d(a), d(b)));
            case "max.f64" ->
                (a, b, _) -> wide(Double.isNaN(d(a)) ? d(b) : Double.isNaN(d(b)) ? d(a) : Math.max(d(a), d(b)));
            case "setp.eq.f64" -> (a, b, _) -> flag(d(a) == d(b));
            case "setp.neu.f64" -> (a, b, _) -> flag(d(a) != d(b));
            case "setp.lt.f64" -> (a, b, _) -> flag(d(a) < d(b));
            case "setp.le.f64" -> (a, b, _) -> flag(d(a) <= d(b));
            case "setp.nan.f64" -> (a, b, _) -> flag(Double.isNaN(d(a)) || Double.isNaN(d(b)));
            default ->
                throw new AssertionError("the instruction " + name + " is not known to keep the arithmetic rules");
        };
    }

    private static long dot(long unsigned, long signed, long start) {
        long sum = start;
        for (int shift = 0; shift < Integer.SIZE; shift += Byte.SIZE) {
            sum += ((unsigned >> shift) & 0xff) * (byte) (signed >> shift);
        }
        return sum;
    }

    private static Meaning integer(String name) {
        if (!name.matches(".*\\.[bsu](32|64)")) {
            throw new AssertionError("the instruction " + name + " is not known to keep the arithmetic rules");
        }
        int width = name.endsWith("32") ? Integer.SIZE : Long.SIZE;
        int spare = Long.SIZE - width;
        boolean signed = name.charAt(name.length() - 3) == 's';
        LongUnaryOperator x = signed ? a -> a << spare >> spare : a -> a << spare >>> spare;
        return switch (name.substring(0, name.length() - 4)) {
            case "mov" -> (a, _, _) -> a;
            case "popc" -> (a, _, _) -> Long.bitCount(x.applyAsLong(a));
            case "selp" -> (a, b, c) -> c == 1 ? a : b;
            case "add" -> (a, b, _) -> a + b;
            case "sub" -> (a, b, _) -> a - b;
            case "mul.lo" -> (a, b, _) -> a * b;
            case "mad.lo" -> (a, b, c) -> a * b + c;
            case "and" -> (a, b, _) -> a & b;
            case "or" -> (a, b, _) -> a | b;
            case "xor" -> (a, b, _) -> a ^ b;
            case "shl" -> (a, b, _) -> (b & 0xffffffffL) >= width ? 0 : a << b;
            case "shr" ->
                signed
                        ? (a, b, _) -> x.applyAsLong(a) >> Math.min(b & 0xffffffffL, width - 1)
                        : (a, b, _) -> (b & 0xffffffffL) >= width ? 0 : x.applyAsLong(a) >>> b;
            case "div" ->
                (a, b, _) -> x.applyAsLong(b) == 0
                        ? ANYTHING
                        : signed
                                ? x.applyAsLong(a) / x.applyAsLong(b)
                                : Long.divideUnsigned(x.applyAsLong(a), x.applyAsLong(b));
            case "rem" ->
                (a, b, _) -> x.applyAsLong(b) == 0 || signed
                        ? ANYTHING
                        : Long.remainderUnsigned(x.applyAsLong(a), x.applyAsLong(b));
            default -> ordering(name, x);
        };
    }

    private static Meaning ordering(String name, LongUnaryOperator x) {
        return switch (name.substring(0, name.length() - 2)) {
            case "min.s" -> (a, b, _) -> Math.min(x.applyAsLong(a), x.applyAsLong(b));
            case "max.s" -> (a, b, _) -> Math.max(x.applyAsLong(a), x.applyAsLong(b));
            case "setp.eq.s" -> (a, b, _) -> flag(x.applyAsLong(a) == x.applyAsLong(b));
            case "setp.ne.s" -> (a, b, _) -> flag(x.applyAsLong(a) != x.applyAsLong(b));
            case "setp.lt.s" -> (a, b, _) -> flag(x.applyAsLong(a) < x.applyAsLong(b));
            case "setp.le.s" -> (a, b, _) -> flag(x.applyAsLong(a) <= x.applyAsLong(b));
            case "setp.gt.s" -> (a, b, _) -> flag(x.applyAsLong(a) > x.applyAsLong(b));
            case "setp.ge.s" -> (a, b, _) -> flag(x.applyAsLong(a) >= x.applyAsLong(b));
            default -> throw new AssertionError("the instruction " + name + " is not known");
        };
    }
}
