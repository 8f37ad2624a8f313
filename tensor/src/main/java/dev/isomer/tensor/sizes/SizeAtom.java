package dev.isomer.tensor.sizes;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.util.Locale;
import java.util.Map;
import java.util.Set;

/** What a {@link Size} is a polynomial in. */
sealed interface SizeAtom {
    /** Returns text that tells it from every other atom, also when several stand in a row. */
    String key();

    double low();

    double high();

    long at(Map<String, Long> values);

    Size with(Map<String, Size> replacements);

    void addSymbols(Set<String> names);

    /** A dimension that each run gives. */
    record Symbol(String name, long bound) implements SizeAtom {
        @Override
        public String key() {
            return "$" + name.length() + ":" + name;
        }

        @Override
        public double low() {
            return 0;
        }

        @Override
        public double high() {
            return (double) bound;
        }

        @Override
        public long at(Map<String, Long> values) {
            Long value = values.get(name);
            if (value == null) {
                throw new IsomerException(
                        Reason.INVALID_INPUT,
                        "the dimension " + name
                                + " has a value only inside the definition of a graph whose inputs have it");
            } else if (value > bound) {
                throw new IsomerException(
                        Reason.INVALID_INPUT,
                        "the dimension " + name + " is " + value + ", but the definition has a Dim of that name"
                                + " whose bound is " + bound);
            }
            return value;
        }

        @Override
        public Size with(Map<String, Size> replacements) {
            Size replacement = replacements.get(name);
            return replacement == null ? Size.of(this) : replacement;
        }

        @Override
        public void addSymbols(Set<String> names) {
            names.add(name);
        }

        @Override
        public String toString() {
            return name;
        }
    }

    /** The arithmetic that is no polynomial. */
    enum Kind {
        DIV,
        MIN,
        MAX;

        long apply(long a, long b) {
            return switch (this) {
                case DIV -> b == 0 ? 0 : Math.floorDiv(a, b);
                case MIN -> Math.min(a, b);
                case MAX -> Math.max(a, b);
            };
        }
    }

    /** Such arithmetic on two sizes. It keeps its range, which would take exponential time to find anew at each level. */
    record Binary(Kind kind, Size left, Size right, double low, double high) implements SizeAtom {
        static Binary of(Kind kind, Size left, Size right) {
            double magnitude = Math.max(Math.abs(left.low()), Math.abs(left.high()));
            double low = switch (kind) {
                case DIV ->
                    left.low() >= 0 && right.low() >= 0
                            ? right.low() == 0 ? 0 : Math.floor(left.low() / right.high())
                            : -magnitude;
                case MIN -> Math.min(left.low(), right.low());
                case MAX -> Math.max(left.low(), right.low());
            };
            double high = switch (kind) {
                case DIV -> right.low() >= 1 ? Math.floor(Math.max(0, left.high()) / right.low()) : magnitude;
                case MIN -> Math.min(left.high(), right.high());
                case MAX -> Math.max(left.high(), right.high());
            };
            return new Binary(kind, left, right, low, high);
        }

        @Override
        public String key() {
            return kind + left.key() + right.key();
        }

        @Override
        public long at(Map<String, Long> values) {
            return kind.apply(left.at(values), right.at(values));
        }

        @Override
        public Size with(Map<String, Size> replacements) {
            Size a = left.with(replacements);
            Size b = right.with(replacements);
            return switch (kind) {
                case DIV -> a.quotient(b);
                case MIN -> a.min(b);
                case MAX -> a.max(b);
            };
        }

        @Override
        public void addSymbols(Set<String> names) {
            left.addSymbols(names);
            right.addSymbols(names);
        }

        @Override
        public String toString() {
            return kind.name().toLowerCase(Locale.ROOT) + "(" + left.formula() + ", " + right.formula() + ")";
        }
    }
}
