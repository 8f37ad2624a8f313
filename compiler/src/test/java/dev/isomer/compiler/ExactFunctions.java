package dev.isomer.compiler;

import java.math.BigDecimal;
import java.math.MathContext;
import java.math.RoundingMode;

/** Elementary functions to far more digits than a double has. Each corrects the JDK's answer, or sums a series. */
final class ExactFunctions {
    private static final MathContext DIGITS = new MathContext(36);
    private static final BigDecimal HALF_PI =
            new BigDecimal("1.57079632679489661923132169163975144209858469968755291048747229615390820");

    private ExactFunctions() {}

    /** Returns the sum of {@code first}, and of terms that are each the last times {@code factor} over the next {@code step} numbers. */
    private static BigDecimal series(BigDecimal first, int power, BigDecimal factor, int step) {
        BigDecimal sum = first;
        BigDecimal term = first;
        for (long k = power; term.signum() != 0 && order(term) > order(sum) - DIGITS.getPrecision(); k += step) {
            term = term.multiply(factor, DIGITS)
                    .divide(BigDecimal.valueOf(step == 1 ? k + 1 : (k + 1) * (k + 2)), DIGITS);
            sum = sum.add(term, DIGITS);
        }
        return sum;
    }

    private static int order(BigDecimal x) {
        return x.precision() - x.scale();
    }

    static BigDecimal exp(BigDecimal x) {
        int halvings = Math.max(0, Math.getExponent(x.doubleValue()) + 5);
        BigDecimal power = series(BigDecimal.ONE, 0, x.multiply(new BigDecimal(Math.scalb(1.0, -halvings)), DIGITS), 1);
        for (int i = 0; i < halvings; i++) {
            power = power.multiply(power, DIGITS);
        }
        return power;
    }

    static BigDecimal log(double x) {
        BigDecimal rough = new BigDecimal(StrictMath.log(x));
        BigDecimal off = new BigDecimal(x).multiply(exp(rough.negate()), DIGITS).subtract(BigDecimal.ONE);
        return rough.add(off, DIGITS);
    }

    static BigDecimal pow(double x, double y) {
        return exp(log(x).multiply(new BigDecimal(y), DIGITS));
    }

    /** Returns the sine of {@code x + quarters × π/2}. */
    static BigDecimal sin(double x, int quarters) {
        BigDecimal angle = new BigDecimal(x);
        BigDecimal turns = angle.divide(HALF_PI, 0, RoundingMode.HALF_EVEN);
        BigDecimal r = angle.subtract(turns.multiply(HALF_PI), DIGITS);
        long quadrant = turns.longValueExact() + quarters;
        BigDecimal factor = r.multiply(r, DIGITS).negate();
        BigDecimal value = (quadrant & 1) == 0 ? series(r, 1, factor, 2) : series(BigDecimal.ONE, 0, factor, 2);
        return (quadrant & 2) == 0 ? value : value.negate();
    }

    static BigDecimal atan2(double y, double x) {
        double rough = StrictMath.atan2(y, x);
        BigDecimal sine = sin(rough, 0);
        BigDecimal cosine = sin(rough, 1);
        BigDecimal up = new BigDecimal(y, DIGITS);
        BigDecimal across = new BigDecimal(x, DIGITS);
        BigDecimal beside = up.multiply(cosine).subtract(across.multiply(sine), DIGITS);
        return new BigDecimal(rough)
                .add(beside.divide(across.multiply(cosine).add(up.multiply(sine), DIGITS), DIGITS), DIGITS);
    }
}
