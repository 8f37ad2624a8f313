package dev.isomer.compiler;

import static dev.isomer.compiler.Expr.fma;
import static dev.isomer.compiler.Expr.select;

import dev.isomer.compiler.lang.Nodes;
import java.util.List;

/**
 * Elementary functions, as expressions of the primitives, so they give the same bits everywhere. Each states its error in
 * units of the last place (ulp) of the exact result, measured over every input where it takes one f32, and else on samples.
 * The polynomials here are minimax fits, rounded to f32 one coefficient at a time. A function takes only f32 unless it
 * says otherwise.
 */
public final class Functions {
    /** {@link #softmaxExp} is exactly 0 below this. */
    public static final float SOFTMAX_CUTOFF = -64;

    /** {@link #sin} and {@link #cos} of an f32 are NaN for a magnitude above this. */
    public static final float LARGEST_ANGLE = 0x1p20f;

    /** {@link #sin} and {@link #cos} of an f64 are NaN for a magnitude above this. */
    public static final double LARGEST_F64_ANGLE = 0x1p40;

    /** Adding this rounds a small float to an integer, which the sum's low bits then hold. */
    private static final float ROUNDER = 0x1.8p23f;

    private static final float LOG2_E = 0x1.715476p0f;
    private static final float LN2_HIGH = 0x1.62e43p-1f;
    private static final float LN2_LOW = -0x1.05c61p-29f;
    private static final float SQRT_HALF = 0x1.6a09e6p-1f;
    private static final float TWO_OVER_PI = 0x1.45f306p-1f;
    private static final float HALF_PI_HIGH = 0x1.921fb6p0f;
    private static final float HALF_PI_MIDDLE = -0x1.777a5cp-25f;
    private static final float HALF_PI_LOW = -0x1.ee59dap-50f;
    private static final int BIAS = 127;
    private static final int MANTISSA_BITS = 23;
    private static final int THREEFRY_PARITY = 0x1bd11bda;
    private static final int THREEFRY_ROUNDS = 20;

    private Functions() {}

    /** Refuses an integer, and returns whether a float is an f64. */
    private static boolean isF64(String function, Expr x) {
        requireFloats(function, x, x);
        return x.type().isWide();
    }

    private static void requireFloats(String function, Expr a, Expr b) {
        Nodes.requireOneType(function, a, b);
        Nodes.require(a.isFloat(), function + " takes floats, not integers: convert with toFloat() or toDouble()");
    }

    private static void requireF32(String function, Expr x) {
        Nodes.require(x.type() == ScalarType.F32, function + " takes only f32 values: convert with toFloat()");
    }

    /** Returns {@code c[0] + x * (c[1] + x * …)}. */
    private static Expr polynomial(Expr x, float... c) {
        Expr sum = Expr.of(c[c.length - 1]);
        for (int i = c.length - 2; i >= 0; i--) {
            sum = fma(sum, x, Expr.of(c[i]));
        }
        return sum;
    }

    static Expr literal(ScalarType type, double value) {
        return Nodes.literal(type, value);
    }

    /** Unlike {@link Expr#max}, this and {@link #atMost} are one instruction. They keep a NaN. */
    static Expr atLeast(Expr x, float bound) {
        Expr limit = Nodes.literal(x.type(), bound);
        return select(x.lt(limit), limit, x);
    }

    static Expr atMost(Expr x, float bound) {
        Expr limit = Nodes.literal(x.type(), bound);
        return select(limit.lt(x), limit, x);
    }

    private static Expr withSignOf(Expr x, Expr magnitude) {
        return magnitude.toBits().or(x.toBits().and(Integer.MIN_VALUE)).fromBits();
    }

    /** Returns e to the power {@code x - n ln 2}. */
    private static Expr reducedExp(Expr x, Expr n) {
        Expr r = fma(n, Expr.of(-LN2_LOW), fma(n, Expr.of(-LN2_HIGH), x));
        return polynomial(r, 1, 1, 0.49999994f, 0.16666521f, 0.041668277f, 0.008368687f, 0.0013819826f);
    }

    /** Returns e to the power {@code x}, within 0.9 ulp, as an f32 or an f64. It underflows gradually. */
    public static Expr exp(Expr x) {
        if (isF64("exp", x)) {
            return SeriesFunctions.exp(DoubleWord.of(x));
        }
        Expr bounded = atMost(atLeast(x, -105), 89);
        Expr rounded = fma(bounded, Expr.of(LOG2_E), Expr.of(ROUNDER));
        // The power of two is applied in two halves, since it may not be a normal float itself.
        Expr exponent = rounded.toBits().sub(Float.floatToIntBits(ROUNDER) - 2 * BIAS);
        Expr half = exponent.shiftRight(1);
        return reducedExp(bounded, rounded.sub(ROUNDER))
                .mul(half.shiftLeft(MANTISSA_BITS).fromBits())
                .mul(exponent.sub(half).shiftLeft(MANTISSA_BITS).fromBits());
    }

    /**
     * Returns e to the power {@code x} for {@code x} up to 88, within 0.9 ulp, but exactly 0 below {@link
     * #SOFTMAX_CUTOFF}. That keeps subnormals, which are slow, out of the sums that follow a softmax. Above 88 the
     * result has no meaning.
     */
    public static Expr softmaxExp(Expr x) {
        requireF32("softmaxExp", x);
        Expr bounded = atLeast(x, SOFTMAX_CUTOFF);
        Expr rounded = fma(bounded, Expr.of(LOG2_E), Expr.of(ROUNDER + BIAS));
        Expr power = rounded.toBits().shiftLeft(MANTISSA_BITS).fromBits();
        return select(
                x.lt(Expr.of(SOFTMAX_CUTOFF)),
                Expr.of(0f),
                reducedExp(bounded, rounded.sub(ROUNDER + BIAS)).mul(power));
    }

    /**
     * Returns the natural logarithm of an f32 or an f64, within 0.88 ulp, of subnormals too. Either zero gives −∞, a negative
     * number NaN, and +∞ itself.
     */
    public static Expr log(Expr x) {
        if (isF64("log", x)) {
            return SeriesFunctions.log(x);
        }
        Expr subnormal = x.lt(Expr.of(Float.MIN_NORMAL));
        Expr bits = x.mul(select(subnormal, Expr.of(0x1p23f), Expr.of(1f))).toBits();
        // Taking this exponent out leaves a mantissa from √½ up to √2.
        Expr exponent = bits.sub(Float.floatToIntBits(SQRT_HALF)).shiftRight(MANTISSA_BITS);
        Expr f = bits.sub(exponent.shiftLeft(MANTISSA_BITS)).fromBits().sub(1);
        Expr n = exponent.toFloat().sub(select(subnormal, Expr.of((float) MANTISSA_BITS), Expr.of(0f)));
        Expr series = polynomial(
                f,
                -0.49999988f,
                0.33333325f,
                -0.2500161f,
                0.20002013f,
                -0.1660843f,
                0.14180596f,
                -0.132475f,
                0.12914729f,
                -0.0762317f);
        Expr finite = fma(n, Expr.of(LN2_HIGH), f.add(fma(f.mul(f), series, n.mul(LN2_LOW))));
        Expr notPositive = select(x.eq(Expr.of(0f)), Expr.of(Float.NEGATIVE_INFINITY), Expr.of(Float.NaN));
        return select(x.gt(Expr.of(0f)), select(x.lt(Expr.of(Float.POSITIVE_INFINITY)), finite, x), notPositive);
    }

    /**
     * Returns the sine of {@code x} radians, within 1.16 ulp. It is NaN beyond ±{@link #LARGEST_ANGLE}, or for an f64 beyond
     * ±{@link #LARGEST_F64_ANGLE}.
     */
    public static Expr sin(Expr x) {
        if (isF64("sin", x)) {
            return SeriesFunctions.sin(x);
        }
        return negatedBy(x.toBits(), turnedSine(x.abs(), 0));
    }

    /**
     * Returns the cosine of {@code x} radians, within 1.16 ulp. It is NaN beyond ±{@link #LARGEST_ANGLE}, or for an f64 beyond
     * ±{@link #LARGEST_F64_ANGLE}.
     */
    public static Expr cos(Expr x) {
        if (isF64("cos", x)) {
            return SeriesFunctions.cos(x);
        }
        return turnedSine(x.abs(), 1);
    }

    /** Returns {@code x}, negated if the integer {@code sign} is negative. */
    private static Expr negatedBy(Expr sign, Expr x) {
        return x.mul(
                sign.and(Integer.MIN_VALUE).or(Expr.of(Float.floatToIntBits(1))).fromBits());
    }

    /** Returns the sine of {@code angle + quarters × π/2}, for an angle that is not negative. */
    private static Expr turnedSine(Expr angle, int quarters) {
        Expr rounded = fma(angle, Expr.of(TWO_OVER_PI), Expr.of(ROUNDER));
        Expr n = rounded.sub(ROUNDER);
        // The first step is exact. What is left of the angle is r + tail, of about π/4 at most.
        Expr coarse = fma(n, Expr.of(-HALF_PI_HIGH), angle);
        Expr middle = n.mul(HALF_PI_MIDDLE);
        Expr r = coarse.sub(middle);
        Expr roundedOff = coarse.sub(r).sub(middle).add(fma(n, Expr.of(-HALF_PI_MIDDLE), middle));
        Expr tail = fma(n, Expr.of(-HALF_PI_LOW), roundedOff);
        Expr s = r.mul(r);
        Expr sine = r.add(fma(r.mul(s), polynomial(s, -0.16666667f, 0.008333365f, -1.9846387e-4f, 2.759403e-6f), tail));
        Expr cosine = fma(
                        s,
                        polynomial(s, -0.5f, 0.04166662f, -0.0013886177f, 2.4317122e-5f),
                        r.mul(tail).neg())
                .add(1);
        Expr quadrant = rounded.toBits().add(quarters);
        Expr result = negatedBy(quadrant.shiftLeft(30), select(quadrant.and(1), cosine, sine));
        return select(angle.le(Expr.of(LARGEST_ANGLE)), result, Expr.of(Float.NaN));
    }

    /**
     * Returns {@code x} to the power {@code y}, both f32 or both f64, within 0.85 ulp. Its special cases are C's: those of {@link
     * Math#pow}, except that 1 to any power, and −1 to an infinite one, are 1.
     */
    public static Expr pow(Expr x, Expr y) {
        requireFloats("pow", x, y);
        return SeriesFunctions.pow(x, y);
    }

    /** Returns {@link #pow(Expr, Expr)} with a literal {@code y}. */
    public static Expr pow(Expr x, double y) {
        return pow(x, Nodes.literal(x.type(), y));
    }

    /** Returns {@link #pow(Expr, Expr)} with a literal {@code x}. */
    public static Expr pow(double x, Expr y) {
        return pow(Nodes.literal(y.type(), x), y);
    }

    /** Returns the angle of the point (x, y), both f32 or both f64, within 0.85 ulp. Its special cases are {@link Math#atan2}'s. */
    public static Expr atan2(Expr y, Expr x) {
        requireFloats("atan2", y, x);
        return SeriesFunctions.atan2(y, x);
    }

    /** Returns {@link #atan2(Expr, Expr)} with a literal {@code x}. */
    public static Expr atan2(Expr y, double x) {
        return atan2(y, Nodes.literal(y.type(), x));
    }

    /** Returns {@link #atan2(Expr, Expr)} with a literal {@code y}. */
    public static Expr atan2(double y, Expr x) {
        return atan2(Nodes.literal(x.type(), y), x);
    }

    /** Returns the hyperbolic tangent, within 1.37 ulp. */
    public static Expr tanh(Expr x) {
        requireF32("tanh", x);
        Expr a = x.abs();
        Expr s = a.mul(a);
        Expr series = polynomial(s, -0.33333284f, 0.13331485f, -0.05374299f, 0.02064901f, -0.005715355f);
        Expr large =
                Expr.of(1f).sub(Expr.of(2f).div(softmaxExp(atMost(a, 10).mul(2)).add(1)));
        return withSignOf(x, select(a.lt(Expr.of(0.625f)), fma(a, s.mul(series), a), large));
    }

    /** Returns the error function, within 1.03 ulp. */
    public static Expr erf(Expr x) {
        requireF32("erf", x);
        Expr a = atMost(x.abs(), 4);
        Expr series = polynomial(
                a.mul(a),
                0.12837917f,
                -0.3761263f,
                0.11283618f,
                -0.026855126f,
                0.005190734f,
                -8.0307614e-4f,
                7.920368e-5f);
        Expr logComplement = polynomial(
                a.sub(1),
                -1.8496056f,
                -2.638962f,
                -0.84319556f,
                -0.041069437f,
                0.008822152f,
                -5.49884e-4f,
                -5.280373e-4f,
                1.4872628e-4f);
        return withSignOf(
                x, select(a.lt(Expr.of(1f)), fma(a, series, a), Expr.of(1f).sub(softmaxExp(logComplement))));
    }

    /**
     * Returns {@code x} times the standard normal distribution function of {@code x}. It is within 1.51 ulp of {@code x},
     * not of the result, which far below zero is much smaller: from −6 down it is 0.
     */
    public static Expr gelu(Expr x) {
        requireF32("gelu", x);
        Expr below = x.abs().neg();
        Expr log2Tail = polynomial(
                below,
                -1,
                1.1511058f,
                -0.45920122f,
                0.052524384f,
                0.007115032f,
                1.8533273e-4f,
                -1.6221331e-4f,
                -3.345096e-5f,
                -2.261629e-6f);
        Expr rounded = log2Tail.add(ROUNDER + BIAS);
        Expr fraction = log2Tail.sub(rounded.sub(ROUNDER + BIAS));
        Expr tail = polynomial(fraction, 1, 0.693147f, 0.24022247f, 0.055507112f, 0.009671297f, 0.0013269432f)
                .mul(rounded.toBits().shiftLeft(MANTISSA_BITS).fromBits());
        Expr ramp = atLeast(x, 0);
        return select(below.gt(Expr.of(-6f)), fma(below, tail, ramp), ramp);
    }

    /**
     * Returns number {@code index} of the stream {@code seed}: a multiple of 2⁻²⁴, uniform in [0, 1). Both arguments are
     * integers, and neighbouring ones give unrelated results. There is no state, so no schedule changes a draw.
     *
     * <p>It is the top 24 bits of the first word of Threefry-2x32-20 (Salmon et al., 2011), with the key {@code (seed, 0)}
     * and the counter {@code (index, 0)}. It is not for secrets.
     */
    public static Expr random(Expr seed, Expr index) {
        Nodes.require(!seed.isFloat() && !index.isFloat(), "the seed and the index of random must be integers");
        Nodes.requireWords("random", List.of(seed, index));
        int[] rotations = {13, 15, 26, 6, 17, 29, 16, 24};
        Expr[] keys = {seed, Expr.of(0), seed.xor(Expr.of(THREEFRY_PARITY))};
        Expr first = index.add(keys[0]);
        Expr second = keys[1];
        for (int round = 1; round <= THREEFRY_ROUNDS; round++) {
            int by = rotations[(round - 1) % rotations.length];
            first = first.add(second);
            second = second.shiftLeft(by)
                    .or(second.shiftRightUnsigned(Integer.SIZE - by))
                    .xor(first);
            if (round % 4 == 0) {
                int injection = round / 4;
                first = first.add(keys[injection % keys.length]);
                second = second.add(keys[(injection + 1) % keys.length].add(injection));
            }
        }
        return first.shiftRightUnsigned(8).toFloat().mul(0x1p-24f);
    }

    /** Returns {@link #random(Expr, Expr)} with a constant seed. */
    public static Expr random(int seed, Expr index) {
        return random(Expr.of(seed), index);
    }
}
