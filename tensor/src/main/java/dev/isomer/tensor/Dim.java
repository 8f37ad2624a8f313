package dev.isomer.tensor;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.util.Optional;

/** An extent of a {@link Graph}'s input: a constant, or a name whose value each run reads from the tensors given. */
public final class Dim {
    private final String name;
    private final long bound;

    private Dim(String name, long bound) {
        if (bound < 0 || bound > Integer.MAX_VALUE) {
            throw new IsomerException(Reason.INVALID_INPUT, "a dimension must be from 0 to 2147483647, not " + bound);
        }
        this.name = name;
        this.bound = bound;
    }

    /** Returns a constant. */
    public static Dim of(long extent) {
        return new Dim("", extent);
    }

    /** Returns a symbolic dimension, from 0 up to and including {@code bound}. Those of one name have one value. */
    public static Dim upTo(String name, long bound) {
        if (name.isEmpty()) {
            throw new IsomerException(Reason.INVALID_INPUT, "a symbolic dimension needs a name");
        }
        return new Dim(name, bound);
    }

    /** Returns the name of a symbolic dimension. */
    public Optional<String> name() {
        return name.isEmpty() ? Optional.empty() : Optional.of(name);
    }

    /** Returns the constant, or the most that a symbolic dimension may be. */
    public long bound() {
        return bound;
    }

    @Override
    public String toString() {
        return name.isEmpty() ? Long.toString(bound) : name + " <= " + bound;
    }
}
