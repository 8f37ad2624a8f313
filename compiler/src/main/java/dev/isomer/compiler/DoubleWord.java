package dev.isomer.compiler;

import static dev.isomer.compiler.Expr.fma;

/** A number as the sum of two floats of one type, which holds about twice as many bits. */
record DoubleWord(Expr high, Expr low) {
    /** Returns the constant {@code high + low}. */
    static DoubleWord of(ScalarType type, double high, double low) {
        double kept = type.isWide() ? high : (double) (float) high;
        return new DoubleWord(Functions.literal(type, kept), Functions.literal(type, high - kept + low));
    }

    static DoubleWord of(Expr value) {
        return new DoubleWord(value, Functions.literal(value.type(), 0));
    }

    /** Returns the exact sum. */
    static DoubleWord sum(Expr a, Expr b) {
        Expr sum = a.add(b);
        Expr ofB = sum.sub(a);
        return new DoubleWord(sum, a.sub(sum.sub(ofB)).add(b.sub(ofB)));
    }

    /** Returns the exact sum in fewer steps, where the first term is 0 or has the larger magnitude. */
    static DoubleWord orderedSum(Expr larger, Expr smaller) {
        Expr sum = larger.add(smaller);
        return new DoubleWord(sum, larger.sub(sum).add(smaller));
    }

    /** Returns the exact product. */
    static DoubleWord product(Expr a, Expr b) {
        Expr product = a.mul(b);
        return new DoubleWord(product, fma(a, b, product.neg()));
    }

    /** Adds a number of smaller magnitude, or any to 0. */
    DoubleWord plusSmaller(DoubleWord other) {
        DoubleWord sum = orderedSum(high, other.high);
        return new DoubleWord(sum.high, sum.low.add(low.add(other.low)));
    }

    DoubleWord times(Expr factor) {
        DoubleWord product = product(high, factor);
        return new DoubleWord(product.high, fma(low, factor, product.low));
    }

    DoubleWord times(DoubleWord other) {
        DoubleWord product = times(other.high);
        return new DoubleWord(product.high, fma(high, other.low, product.low));
    }

    DoubleWord over(DoubleWord divisor) {
        Expr quotient = high.div(divisor.high);
        Expr rest = fma(
                quotient.neg(),
                divisor.low,
                fma(quotient.neg(), divisor.high, high).add(low));
        return new DoubleWord(quotient, rest.div(divisor.high));
    }

    /** Multiplies by a power of two, of either sign. */
    DoubleWord scaled(Expr power) {
        return new DoubleWord(high.mul(power), low.mul(power));
    }

    Expr rounded() {
        return high.add(low);
    }
}
