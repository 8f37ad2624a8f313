package dev.isomer.compiler;

import static dev.isomer.compiler.Expr.fma;
import static dev.isomer.compiler.Expr.select;

import java.util.function.IntToDoubleFunction;

/**
 * The {@link Functions} that need more bits on the way than their type has. Each reduces its argument as a {@link DoubleWord},
 * and sums a Taylor series until its terms no longer count.
 */
final class SeriesFunctions {
    private static final double LN2_HIGH = 0x1.62e42fefa39efp-1;
    private static final double LN2_LOW = 0x1.abc9e3b39803fp-56;
    private static final double HALF_PI_HIGH = 0x1.921fb54442d18p0;
    private static final double HALF_PI_MIDDLE = 0x1.1a62633145c07p-54;
    private static final double HALF_PI_LOW = -0x1.f1976b7ed8fbcp-110;

    private SeriesFunctions() {}

    private static int mantissaBits(Expr x) {
        return x.type().isWide() ? Double.PRECISION - 1 : Float.PRECISION - 1;
    }

    /** Adding this rounds a small float to an integer, which the sum's low bits then hold. */
    private static Expr rounder(Expr x) {
        return like(x, Math.scalb(1.5, mantissaBits(x)));
    }

    private static Expr like(Expr x, double value) {
        return Functions.literal(x.type(), value);
    }

    /** Returns the sum of {@code coefficient(k) × xᵏ} for each k below the number of terms. */
    private static Expr series(Expr x, int terms, IntToDoubleFunction coefficient) {
        Expr sum = like(x, coefficient.applyAsDouble(terms - 1));
        for (int k = terms - 2; k >= 0; k--) {
            sum = fma(sum, x, coefficient.applyAsDouble(k));
        }
        return sum;
    }

    /** It is exact up to 22. */
    private static double factorial(int n) {
        return n <= 1 ? 1 : n * factorial(n - 1);
    }

    /** Returns 1, or −1 where the integer {@code sign} is negative. */
    private static Expr unit(Expr sign) {
        Expr one = like(sign.fromBits(), 1);
        return sign.and(-1L << (sign.type().bits() - 1)).or(one.toBits()).fromBits();
    }

    static Expr exp(DoubleWord x) {
        Expr high = x.high();
        boolean wide = high.type().isWide();
        Expr bounded = Functions.atMost(Functions.atLeast(high, wide ? -746 : -105), wide ? 710 : 89);
        Expr rounded = fma(bounded, 1 / LN2_HIGH, rounder(high));
        Expr n = rounded.sub(rounder(high));
        DoubleWord ln2 = DoubleWord.of(high.type(), -LN2_HIGH, -LN2_LOW);
        // The first step is exact. What is left is about (ln 2)/2 at most.
        DoubleWord reduced = DoubleWord.orderedSum(fma(n, ln2.high(), bounded), fma(n, ln2.low(), x.low()));
        Expr r = reduced.high();
        Expr rest = fma(
                r.mul(r), series(r, wide ? 12 : 7, k -> 1 / factorial(k + 2)), fma(reduced.low(), r, reduced.low()));
        DoubleWord start = DoubleWord.orderedSum(like(r, 1), r);
        // The power of two is applied in two halves, since it may not be a normal float itself.
        int bias = wide ? Double.MAX_EXPONENT : Float.MAX_EXPONENT;
        Expr exponent = rounded.toBits().sub(rounder(high).toBits().sub(2 * bias));
        Expr half = exponent.shiftRightUnsigned(1);
        return start.high()
                .add(start.low().add(rest))
                .mul(half.shiftLeft(mantissaBits(r)).fromBits())
                .mul(exponent.sub(half).shiftLeft(mantissaBits(r)).fromBits());
    }

    /** Returns the logarithm of a positive finite number, with some twelve more bits than its type has. */
    private static DoubleWord finiteLog(Expr x) {
        boolean wide = x.type().isWide();
        int shift = mantissaBits(x);
        Expr subnormal = x.lt(wide ? Double.MIN_NORMAL : (double) Float.MIN_NORMAL);
        Expr bits = x.mul(select(subnormal, like(x, Math.scalb(1.0, shift)), 1)).toBits();
        // Taking this exponent out leaves a mantissa m from √½ up to √2.
        Expr exponent = bits.sub(like(x, Math.sqrt(0.5)).toBits()).shiftRight(shift);
        Expr m = bits.sub(exponent.shiftLeft(shift)).fromBits();
        Expr n = exponent.add(rounder(x).toBits()).fromBits().sub(rounder(x).add(select(subnormal, like(x, shift), 0)));
        // With s = (m − 1)/(m + 1), ln m is 2s + 2s³/3 + 2s⁵/5 + ….
        DoubleWord s = DoubleWord.of(m.sub(1)).over(DoubleWord.orderedSum(like(x, 1), m));
        DoubleWord square = s.times(s);
        DoubleWord later = square.times(series(square.high(), wide ? 11 : 5, k -> 2.0 / (2 * k + 5)));
        DoubleWord factor = DoubleWord.of(x.type(), 2.0 / 3, 0x1p-53 / 3).plusSmaller(later);
        DoubleWord ofMantissa = s.scaled(like(x, 2)).plusSmaller(s.times(square).times(factor));
        return DoubleWord.of(x.type(), LN2_HIGH, LN2_LOW).times(n).plusSmaller(ofMantissa);
    }

    /** Returns {@code finite}, or the logarithm of a number that is not both positive and finite. */
    private static Expr logOr(Expr x, Expr finite) {
        Expr notPositive = select(x.eq(0), like(x, Double.NEGATIVE_INFINITY), Double.NaN);
        return select(x.gt(0), select(x.lt(Double.POSITIVE_INFINITY), finite, x), notPositive);
    }

    static Expr log(Expr x) {
        return logOr(x, finiteLog(x).rounded());
    }

    static Expr pow(Expr x, Expr y) {
        Expr base = x.abs();
        DoubleWord log = finiteLog(base);
        DoubleWord product = new DoubleWord(logOr(base, log.high()), log.low()).times(y);
        // Where the power is far out of range, the low part means nothing.
        Expr magnitude = exp(new DoubleWord(
                product.high(), select(product.high().abs().lt(x.type().isWide() ? 746 : 105), product.low(), 0)));
        Expr half = y.mul(0.5);
        Expr ofNegative = select(half.round().eq(half), magnitude, magnitude.neg());
        Expr ofFraction = select(x.lt(0), select(base.lt(Double.POSITIVE_INFINITY), Double.NaN, magnitude), magnitude);
        Expr power = select(y.round().eq(y), select(x.toBits().lt(0), ofNegative, magnitude), ofFraction);
        Expr ofUnit = select(x.eq(1), 1, select(y.abs().eq(Double.POSITIVE_INFINITY), 1, power));
        return select(y.eq(0), 1, select(base.eq(1), ofUnit, power));
    }

    static Expr sin(Expr x) {
        return turnedSine(x.abs(), 0).mul(unit(x.toBits()));
    }

    static Expr cos(Expr x) {
        return turnedSine(x.abs(), 1);
    }

    /** Returns the sine of {@code angle + quarters × π/2}, for an f64 angle that is not negative. */
    private static Expr turnedSine(Expr angle, int quarters) {
        Expr rounded = fma(angle, 1 / HALF_PI_HIGH, rounder(angle));
        Expr n = rounded.sub(rounder(angle));
        // The first step is exact. What is left of the angle is r + tail, of about π/4 at most.
        DoubleWord middle = DoubleWord.product(n, Expr.of(-HALF_PI_MIDDLE));
        DoubleWord coarse = DoubleWord.sum(fma(n, -HALF_PI_HIGH, angle), middle.high());
        DoubleWord reduced = DoubleWord.sum(coarse.high(), coarse.low().add(fma(n, -HALF_PI_LOW, middle.low())));
        Expr r = reduced.high();
        Expr tail = reduced.low();
        DoubleWord square = DoubleWord.product(r, r);
        Expr s = square.high();
        DoubleWord start = DoubleWord.of(Expr.of(1.0)).plusSmaller(square.scaled(Expr.of(-0.5)));
        Expr sine = r.add(fma(
                r.mul(s), series(s, 8, k -> (k % 2 == 0 ? -1 : 1) / factorial(2 * k + 3)), tail.mul(start.high())));
        Expr cosine = start.high()
                .add(fma(
                        s.mul(s),
                        series(s, 7, k -> (k % 2 == 0 ? 1 : -1) / factorial(2 * k + 4)),
                        fma(r.neg(), tail, start.low())));
        Expr quadrant = rounded.toBits().add(quarters);
        Expr result = select(quadrant.and(1), cosine, sine).mul(unit(quadrant.shiftLeft(Long.SIZE - 2)));
        return select(angle.le(Functions.LARGEST_F64_ANGLE), result, Double.NaN);
    }

    static Expr atan2(Expr y, Expr x) {
        Expr least = y.abs().min(x.abs());
        Expr most = y.abs().max(x.abs());
        // Two infinities are in the ratio 1, and two zeros in the ratio 0.
        Expr infinite = most.eq(Double.POSITIVE_INFINITY);
        Expr small = select(infinite, select(least.eq(most), like(x, 1), 0), least);
        Expr large = select(infinite, 1, select(most.eq(0), 1, most));
        // Scaling up keeps the low parts of tiny sides from underflowing, and scaling down the sum of huge ones from
        // overflowing.
        Expr lift = like(x, Math.scalb(1.0, 2 * mantissaBits(x)));
        Expr scale = select(large.lt(lift), lift, select(small.gt(1), like(x, 0.25), 1));
        Expr a = small.mul(scale);
        Expr b = large.mul(scale);
        // Above tan(π/8), turning back by π/4 leaves an angle below π/8.
        Expr turned = select(a.gt(b.mul(Math.sqrt(2) - 1)), like(x, 1), 0);
        DoubleWord tangent =
                DoubleWord.orderedSum(b.mul(turned).neg(), a).over(DoubleWord.orderedSum(b, a.mul(turned)));
        Expr t = tangent.high();
        Expr s = t.mul(t);
        Expr rest = series(s, x.type().isWide() ? 21 : 9, k -> (k % 2 == 0 ? -1.0 : 1.0) / (2 * k + 3));
        DoubleWord angle =
                new DoubleWord(t, fma(t.mul(s), rest, fma(tangent.low().neg(), s, tangent.low())));
        // The angle is mirrored about π/4 if it is steep, and then about π/2 if x is negative.
        Expr steep = y.abs().gt(x.abs());
        Expr side = unit(x.toBits());
        Expr eighths = fma(select(steep, turned.neg(), turned.sub(2)), side, 2);
        DoubleWord start =
                DoubleWord.of(x.type(), HALF_PI_HIGH / 2, HALF_PI_MIDDLE / 2).times(eighths);
        return start.plusSmaller(angle.scaled(select(steep, side.neg(), side)))
                .rounded()
                .mul(unit(y.toBits()));
    }
}
