package dev.isomer.compiler.ir;

/**
 * An f32 or i32 value. A scalar stands for itself in every lane wherever a vector is wanted.
 *
 * @param id unique in its routine
 * @param mutable whether {@link Stmt.Assign} writes it, any number of times; other values are written once
 */
public record Value(int id, boolean isFloat, boolean vector, boolean mutable) {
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
        return (vector ? "v" : "") + (isFloat ? "f" : "i") + id;
    }
}
