package dev.isomer.compiler.ir;

import dev.isomer.compiler.ElementType;
import org.jspecify.annotations.Nullable;

/**
 * The elements that a load or a store touches.
 *
 * @param index the first of consecutive elements; or, early in lowering, an index that varies by lane
 * @param lanes how many leading lanes of a vector take part, possibly none; null for one scalar
 */
public record Access(
        Buffer buffer,
        ElementType type,
        Index index,
        @Nullable Index lanes) {
    public Access at(Index other) {
        return new Access(buffer, type, other, lanes);
    }

    /** Returns whether this is a vector access to all of {@code width} lanes. */
    public boolean fills(int width) {
        return lanes != null && lanes.isConstant() && lanes.constant() == width;
    }

    @Override
    public String toString() {
        return type + " " + buffer + "[" + index + (lanes == null ? "" : " : " + lanes) + "]";
    }
}
