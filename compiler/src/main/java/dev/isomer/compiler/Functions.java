package dev.isomer.compiler;

import static dev.isomer.compiler.Expr.fma;
import static dev.isomer.compiler.Expr.select;

/**
 * Elementary functions, as expressions of the primitives, so they give the same bits everywhere. Each states its error in
 * units of the last place (ulp) of the exact result, measured over every float. The polynomials are minimax fits,
 * rounded to f32 one coefficient at a time.
 */
public final class Functions {
    /** {@link #softmaxExp} is exactly 0 below this. */
    public static final float SOFTMAX_CUTOFF = -64;

    /** Adding this rounds a small float to an integer, which the sum's low bits then hold. */
    private static final float ROUNDER = 0x1.8p23f;

    private static final float LOG2_E = 0x1.715476p0f;
    private static final float LN2_HIGH = 0x1.62e43p-1f;
    private static final float LN2_LOW = -0x1.05c61p-29f;
    private static final int BIAS = 127;
    private static final int MANTISSA_BITS = 23;

    private Functions() {}

    /** Returns {@code c[0] + x * (c[1] + x * …)}. */
    private static Expr polynomial(Expr x, float... c) {
        Expr sum = Expr.of(c[c.length - 1]);
        for (int i = c.length - 2; i >= 0; i--) {
            sum = fma(sum, x, Expr.of(c[i]));
        }
        return sum;
    }

    /** Unlike {@link Expr#max}, this and {@link #atMost} are one instruction. They keep a NaN. */
    private static Expr atLeast(Expr x, float bound) {
        Expr limit = Expr.of(bound);
        return select(x.lt(limit), limit, x);
    }

    private static Expr atMost(Expr x, float bound) {
        Expr limit = Expr.of(bound);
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

    /** Returns e to the power {@code x}, within 0.9 ulp. It underflows gradually. */
    public static Expr exp(Expr x) {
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
        Expr bounded = atLeast(x, SOFTMAX_CUTOFF);
        Expr rounded = fma(bounded, Expr.of(LOG2_E), Expr.of(ROUNDER + BIAS));
        Expr power = rounded.toBits().shiftLeft(MANTISSA_BITS).fromBits();
        return select(
                x.lt(Expr.of(SOFTMAX_CUTOFF)),
                Expr.of(0f),
                reducedExp(bounded, rounded.sub(ROUNDER + BIAS)).mul(power));
    }

    /** Returns the hyperbolic tangent, within 1.37 ulp. */
    public static Expr tanh(Expr x) {
        Expr a = x.abs();
        Expr s = a.mul(a);
        Expr series = polynomial(s, -0.33333284f, 0.13331485f, -0.05374299f, 0.02064901f, -0.005715355f);
        Expr large =
                Expr.of(1f).sub(Expr.of(2f).div(softmaxExp(atMost(a, 10).mul(2)).add(1)));
        return withSignOf(x, select(a.lt(Expr.of(0.625f)), fma(a, s.mul(series), a), large));
    }

    /** Returns the error function, within 1.03 ulp. */
    public static Expr erf(Expr x) {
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
}
