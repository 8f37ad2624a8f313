package dev.isomer.tensor.engine;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/** The memory that views share. That of a recorded op's result has only a size until its program is planned. */
final class Place {
    final long bytes;
    private @Nullable MemorySegment segment;

    Place(long bytes) {
        this.bytes = bytes;
    }

    Place(MemorySegment segment) {
        this.bytes = segment.byteSize();
        this.segment = segment;
    }

    void assign(MemorySegment memory) {
        segment = memory;
    }

    MemorySegment segment() {
        if (segment == null) {
            throw new IsomerException(Reason.INVALID_INPUT, "a recorded tensor has no elements until its program runs");
        }
        return segment;
    }
}
