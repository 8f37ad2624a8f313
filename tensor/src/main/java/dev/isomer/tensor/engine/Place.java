package dev.isomer.tensor.engine;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/** The memory that views share. That of a traced tensor has only a size until its program is planned. */
public final class Place {
    private final long bytes;
    private final boolean traced;
    private @Nullable MemorySegment segment;

    /** Creates the place of a traced tensor. */
    public Place(long bytes) {
        this.bytes = bytes;
        this.traced = true;
    }

    /** Creates a place in memory that exists. */
    public Place(MemorySegment segment) {
        this.bytes = segment.byteSize();
        this.traced = false;
        this.segment = segment;
    }

    public long bytes() {
        return bytes;
    }

    public boolean traced() {
        return traced;
    }

    public boolean assigned() {
        return segment != null;
    }

    public void assign(MemorySegment memory) {
        segment = memory;
    }

    public MemorySegment segment() {
        if (segment == null) {
            throw new IsomerException(
                    Reason.INVALID_INPUT,
                    "a tensor in a graph's definition has a shape, but no elements: make it an output, and run the program");
        }
        return segment;
    }
}
