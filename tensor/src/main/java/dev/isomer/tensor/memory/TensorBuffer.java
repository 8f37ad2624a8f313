package dev.isomer.tensor.memory;

import dev.isomer.tensor.sizes.Size;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/** The memory that views share. */
public final class TensorBuffer {
    /** Where its memory comes from. */
    public enum Origin {
        /** It exists already: a user's tensor, weights, or a folded constant. */
        FIXED,
        /** A program's workspace, once a run's sizes are known. */
        WORKSPACE,
        /** The tensor that each run gives for one of its graph's states. */
        STATE
    }

    private final Size bytes;
    private final Origin origin;
    private @Nullable MemorySegment segment;

    /** Creates one whose memory is yet to come. */
    public TensorBuffer(Size bytes, Origin origin) {
        this.bytes = bytes;
        this.origin = origin;
    }

    public TensorBuffer(MemorySegment segment) {
        this(Size.constant(segment.byteSize()), Origin.FIXED);
        this.segment = segment;
    }

    public Size bytes() {
        return bytes;
    }

    public Origin origin() {
        return origin;
    }

    public boolean inWorkspace() {
        return origin == Origin.WORKSPACE;
    }

    public boolean assigned() {
        return segment != null;
    }

    public void assign(MemorySegment memory) {
        segment = memory;
    }

    public MemorySegment segment() {
        if (segment == null) {
            throw View.noElements();
        }
        return segment;
    }
}
