package dev.isomer.tensor;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.tensor.sizes.Size;
import java.util.Optional;

/**
 * An extent: a constant, a name whose value each run reads from the tensors given, or arithmetic on those. A {@link Graph}'s
 * definition that keeps its extents as {@code Dim}s is traced and planned once, for all sizes.
 */
public abstract sealed class Dim permits Size {
    /** For the one subclass. */
    protected Dim() {}

    /** Returns a constant. */
    public static Dim of(long extent) {
        return Size.constant(checked(extent));
    }

    /** Returns a symbolic dimension, from 0 up to and including {@code bound}. Those of one name have one value. */
    public static Dim upTo(String name, long bound) {
        return Size.symbol(name, checked(bound));
    }

    /** Returns a symbolic dimension with no bound. A graph that has one is planned at its first run, and its workspace grows. */
    public static Dim named(String name) {
        return Size.symbol(name, Size.UNBOUNDED);
    }

    private static long checked(long extent) {
        if (extent < 0 || extent > Integer.MAX_VALUE) {
            throw new IsomerException(Reason.INVALID_INPUT, "a dimension must be from 0 to 2147483647, not " + extent);
        }
        return extent;
    }

    /** Returns the name of a symbolic dimension that is no arithmetic. */
    public abstract Optional<String> name();

    /** Returns the constant, or the most that a symbolic dimension may be. */
    public abstract long bound();

    /** Returns whether it is the same in every run. */
    public abstract boolean isConstant();

    /**
     * Returns its value. Inside a definition, that of a symbolic dimension is the one of the present run, and the program is then
     * specialised on it: the definition runs again for each other value.
     */
    public abstract long value();

    /** Returns whether the two are equal. Inside a definition, it runs again only if another run gives the other answer. */
    public abstract boolean isEqualTo(Dim other);

    /** Returns whether this is at most {@code other}, on the same terms as {@link #isEqualTo}. */
    public abstract boolean isAtMost(Dim other);

    /** Returns the sum. */
    public abstract Dim plus(Dim other);

    /** Returns the sum, which may be negative. */
    public abstract Dim plus(long number);

    /** Returns the difference, which may be negative. */
    public abstract Dim minus(Dim other);

    /** Returns the product. */
    public abstract Dim times(Dim other);

    /** Returns the product. */
    public abstract Dim times(long number);

    /** Returns the quotient, rounded down, and 0 for a divisor of 0. */
    public abstract Dim div(Dim other);

    /** Returns the quotient, rounded down, and 0 for a divisor of 0. */
    public abstract Dim div(long number);

    /** Returns the smaller. */
    public abstract Dim min(Dim other);

    /** Returns the larger. */
    public abstract Dim max(Dim other);
}
