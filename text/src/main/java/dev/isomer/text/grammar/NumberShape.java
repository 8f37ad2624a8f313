package dev.isomer.text.grammar;

import java.math.BigDecimal;
import java.math.BigInteger;
import java.math.RoundingMode;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The multiples of a step between two bounds, in plain decimals. All arithmetic is exact, in units of the last decimal
 * place that may be written. The completions of a prefix are a few intervals, so it is alive if one holds a multiple.
 */
final class NumberShape implements JsonShape {
    record Bound(BigDecimal value, boolean upper, boolean exclusive) {
        boolean admits(BigDecimal number) {
            int beyond = upper ? number.compareTo(value) : value.compareTo(number);
            return exclusive ? beyond < 0 : beyond <= 0;
        }
    }

    private final int wholeDigits;
    private final int places;
    private final BigInteger step;
    private final BigInteger lowest;
    private final BigInteger highest;

    NumberShape(boolean integer, List<Bound> bounds, List<BigDecimal> divisors) {
        List<BigDecimal> given = new ArrayList<>(divisors);
        bounds.forEach(bound -> given.add(bound.value()));
        wholeDigits =
                given.stream().mapToInt(n -> n.precision() - n.scale() + 1).reduce(NumberTerm.WHOLE_DIGITS, Math::max);
        places =
                integer ? 0 : given.stream().mapToInt(n -> n.scale() + 1).reduce(NumberTerm.FRACTION_DIGITS, Math::max);
        BigInteger common = BigInteger.ONE;
        for (BigDecimal divisor : divisors) {
            // The whole multiples of a fraction are the multiples of its numerator in lowest terms.
            BigDecimal units = divisor.movePointRight(places);
            BigInteger whole =
                    units.unscaledValue().divide(units.unscaledValue().gcd(BigInteger.TEN.pow(units.scale())));
            common = common.divide(common.gcd(whole)).multiply(whole);
        }
        step = common;
        BigInteger high = BigInteger.TEN.pow(wholeDigits + places).subtract(BigInteger.ONE);
        BigInteger low = high.negate();
        for (Bound bound : bounds) {
            if (bound.upper()) {
                high = high.min(greatest(bound.value(), bound.exclusive()));
            } else {
                low = low.max(
                        greatest(bound.value().negate(), bound.exclusive()).negate());
            }
        }
        lowest = low;
        highest = high;
    }

    private BigInteger greatest(BigDecimal limit, boolean exclusive) {
        if (!exclusive) {
            return units(limit, RoundingMode.FLOOR);
        }
        // Most readers round to a double, which must not land on the bound either.
        double below = Math.nextDown(limit.doubleValue());
        BigInteger exact = units(limit, RoundingMode.CEILING).subtract(BigInteger.ONE);
        return places == 0 || !Double.isFinite(below)
                ? exact
                : exact.min(units(BigDecimal.valueOf(below), RoundingMode.FLOOR));
    }

    private BigInteger units(BigDecimal number, RoundingMode rounding) {
        return number.setScale(places, rounding).unscaledValue();
    }

    @Override
    public boolean fits(int room) {
        return holdsMultiple(lowest, highest);
    }

    @Override
    public DfaState start(int room, LazyDfa machine) {
        return machine.at(new Prefix(this, false, BigInteger.ZERO, 0, -1));
    }

    private boolean holdsMultiple(BigInteger from, BigInteger to) {
        BigInteger last = to.min(highest);
        return last.subtract(last.mod(step)).compareTo(from.max(lowest)) >= 0;
    }

    /** Zero is never written with a minus sign. */
    private boolean holdsMagnitude(boolean negative, BigInteger from, BigInteger to) {
        return negative ? holdsMultiple(to.negate(), from.max(BigInteger.ONE).negate()) : holdsMultiple(from, to);
    }

    /**
     * @param digits all the digits so far, as an integer
     * @param fraction how many of them follow the point, or -1 before it
     */
    private record Prefix(NumberShape shape, boolean negative, BigInteger digits, int whole, int fraction)
            implements GrammarTerm {
        @Override
        public boolean complete() {
            BigInteger value = digits.multiply(BigInteger.TEN.pow(placesLeft()));
            return whole > 0 && fraction != 0 && shape.holdsMagnitude(negative, value, value);
        }

        @Override
        public @Nullable DfaState next(int symbol, LazyDfa machine) {
            Prefix longer = after(symbol);
            return longer != null && longer.alive() ? machine.at(longer) : null;
        }

        private @Nullable Prefix after(int symbol) {
            if (symbol == '-' && whole == 0 && !negative) {
                return new Prefix(shape, true, digits, 0, -1);
            }
            if (symbol == '.' && whole > 0 && fraction < 0 && shape.places > 0) {
                return new Prefix(shape, negative, digits, whole, 0);
            }
            if (symbol < '0' || symbol > '9') {
                return null;
            }
            BigInteger more = digits.multiply(BigInteger.TEN).add(BigInteger.valueOf(symbol - (long) '0'));
            if (fraction >= 0) {
                return placesLeft() > 0 ? new Prefix(shape, negative, more, whole, fraction + 1) : null;
            }
            return wholeLeft() > 0 ? new Prefix(shape, negative, more, whole + 1, -1) : null;
        }

        private int placesLeft() {
            return shape.places - Math.max(fraction, 0);
        }

        private int wholeLeft() {
            return fraction >= 0 || (whole > 0 && digits.signum() == 0) ? 0 : shape.wholeDigits - whole;
        }

        private boolean alive() {
            if (whole == 0) {
                return shape.holdsMultiple(shape.lowest, BigInteger.ONE.negate());
            }
            BigInteger width = BigInteger.TEN.pow(placesLeft());
            BigInteger limit = negative ? shape.lowest.negate() : shape.highest;
            for (int more = 0; more <= wholeLeft(); more++) {
                BigInteger from = digits.multiply(width);
                if (from.compareTo(limit) > 0) {
                    return false;
                }
                if (shape.holdsMagnitude(negative, from, from.add(width).subtract(BigInteger.ONE))) {
                    return true;
                }
                width = width.multiply(BigInteger.TEN);
            }
            return false;
        }
    }
}
