package dev.isomer.compiler.ir;

/** Simplifies quotients and remainders, so that {@code (64 * tile + lane) / 64} is {@code tile}. */
final class Division {
    private Division() {}

    /** {@code dividend = divisor * whole + rest}, where no term of {@code rest} is a multiple of the divisor. */
    private record Parts(Index whole, Index rest) {
        static Parts of(Index dividend, long divisor) {
            Index whole = Index.of(Math.floorDiv(dividend.constant(), divisor));
            for (int i = 0; i < dividend.terms(); i++) {
                if (dividend.factor(i) % divisor == 0) {
                    whole = whole.plus(Index.of(dividend.atom(i)).times(dividend.factor(i) / divisor));
                }
            }
            return new Parts(whole, dividend.minus(whole.times(divisor)));
        }

        boolean restBelow(long divisor) {
            return rest.low() >= 0 && rest.high() < divisor;
        }
    }

    static Index quotient(Index dividend, Index divisor) {
        if (dividend.isConstant() && divisor.isConstant() && divisor.constant() != 0) {
            return Index.of(Math.floorDiv(dividend.constant(), divisor.constant()));
        }
        if (!divisor.isConstant() || divisor.constant() <= 0) {
            long most = Math.max(dividend.high(), -dividend.low());
            long least = dividend.low() >= 0 && divisor.low() >= 0 ? 0 : -most;
            return Compound.of(Compound.Kind.DIV, dividend, divisor, least, most);
        }
        long by = divisor.constant();
        Parts parts = Parts.of(dividend, by);
        Index rest = parts.rest();
        long unit = unit(rest, by);
        if (unit > 1) {
            return parts.whole().plus(Parts.of(rest, unit).whole().div(by / unit));
        }
        long low = rest.low() <= -Index.FAR ? -Index.FAR : Math.floorDiv(rest.low(), by);
        long high = rest.high() >= Index.FAR ? Index.FAR : Math.floorDiv(rest.high(), by);
        return parts.whole().plus(Compound.of(Compound.Kind.DIV, rest, divisor, low, high));
    }

    static Index remainder(Index dividend, Index divisor) {
        if (dividend.isConstant() && divisor.isConstant() && divisor.constant() != 0) {
            return Index.of(Math.floorMod(dividend.constant(), divisor.constant()));
        }
        if (!divisor.isConstant() || divisor.constant() <= 0) {
            return Compound.of(
                    Compound.Kind.MOD, dividend, divisor, Math.min(0, divisor.low()), Math.max(0, divisor.high()));
        }
        long by = divisor.constant();
        Parts parts = Parts.of(dividend, by);
        if (parts.restBelow(by)) {
            return parts.rest();
        }
        long unit = unit(parts.rest(), by);
        if (unit > 1) {
            Parts units = Parts.of(parts.rest(), unit);
            return units.whole().mod(by / unit).times(unit).plus(units.rest());
        }
        return Compound.of(Compound.Kind.MOD, parts.rest(), divisor, 0, by - 1);
    }

    /** Returns the largest proper factor of the divisor below which the dividend's small terms stay, or 1. */
    private static long unit(Index dividend, long divisor) {
        long best = 1;
        for (int i = 0; i < dividend.terms(); i++) {
            long unit = gcd(Math.abs(dividend.factor(i)), divisor);
            if (unit > best && Parts.of(dividend, unit).restBelow(unit)) {
                best = unit;
            }
        }
        return best;
    }

    private static long gcd(long a, long b) {
        return b == 0 ? a : gcd(b, a % b);
    }
}
