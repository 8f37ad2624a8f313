package dev.isomer.compiler.ir;

import dev.isomer.compiler.ScalarType;

/**
 * A value. A scalar stands for itself in every lane wherever a vector is wanted.
 *
 * @param id unique in its routine
 * @param mutable whether {@link Stmt.Assign} writes it, any number of times; other values are written once
 */
public record Value(int id, ScalarType type, boolean vector, boolean mutable) {
    @Override
    public boolean equals(Object other) {
        return other instanceof Value that && id == that.id;
    }

    @Override
    public int hashCode() {
        return id;
    }

    @Override
    public String toString() {
        return (vector ? "v" : "") + (type.isFloat() ? "f" : "i") + id;
    }
}
