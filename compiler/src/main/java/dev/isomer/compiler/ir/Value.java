package dev.isomer.compiler.ir;

import dev.isomer.compiler.ScalarType;

/**
 * A value. A scalar stands for itself in every lane wherever a vector is wanted. A vector of 64-bit values has
 * half the machine's lanes by the time that a back end sees it.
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
        return (vector ? "v" : "")
                + switch (type) {
                    case F32 -> "f";
                    case I32 -> "i";
                    case F64 -> "d";
                    case I64 -> "l";
                }
                + id;
    }
}
