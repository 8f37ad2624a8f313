package dev.isomer.compiler.lower;

import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.ir.Access;
import dev.isomer.compiler.ir.Buffer;
import dev.isomer.compiler.ir.Index;
import dev.isomer.compiler.schedule.Nest;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Where the elements of an array, or of the part of it that starts at {@code origin}, lie in a buffer.
 *
 * @param strides one for each piece of {@code layout}
 */
record Storage(Buffer buffer, ElementType type, List<Index> origin, List<Nest.Piece> layout, List<Index> strides) {
    /** Returns the access to the element at {@code index}: a vector of {@code lanes} if it varies by lane. */
    Access at(List<Index> index, @Nullable Index lanes) {
        Index offset = Index.ZERO;
        for (int i = 0; i < layout.size(); i++) {
            Nest.Piece piece = layout.get(i);
            Index position = index.get(piece.dimension()).minus(origin.get(piece.dimension()));
            position = piece.span() > 0 ? position.mod(piece.span()) : position;
            position = piece.step() > 1 ? position.div(piece.step()) : position;
            offset = offset.plus(position.times(strides.get(i)));
        }
        return new Access(buffer, type, offset, offset.varying() ? lanes : null);
    }
}
