package dev.isomer.compiler.gpu;

import java.lang.foreign.MemorySegment;
import java.util.Collection;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What one program keeps on a device besides its workspace: its constants, and a scratch that its kernels use in turn. */
public final class ProgramMemory implements AutoCloseable {
    final DeviceMemory context;
    final Copies constants = new Copies();
    private final Device device;
    private Device.@Nullable Memory scratch;

    ProgramMemory(DeviceMemory context, Device device) {
        this.context = context;
        this.device = device;
    }

    /** Returns a scratch of at least this size. The caller holds the lock of the context's memory. */
    Device.Memory scratch(long bytes) {
        if (scratch == null || scratch.bytes() < bytes) {
            dropScratch();
            scratch = device.allocate(bytes);
        }
        return scratch;
    }

    public long scratchBytes() {
        synchronized (context) {
            return scratch == null ? 0 : scratch.bytes();
        }
    }

    /** Frees the scratch, until a kernel needs one. */
    public void dropScratch() {
        synchronized (context) {
            Device.Memory old = scratch;
            scratch = null;
            if (old != null) {
                old.close();
            }
        }
    }

    /** Frees the copies of all constants but these. */
    public void retain(Collection<MemorySegment> kept) {
        synchronized (context) {
            constants.retain(kept);
        }
    }

    @Override
    public void close() {
        retain(List.of());
        dropScratch();
        context.forget(this);
    }
}
