package dev.isomer.compiler.opencl;

import dev.isomer.compiler.gpu.Device;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;

/** A buffer. Its handle outlives {@link #close} while another thread is giving a command with it. */
final class OpenClBuffer implements Device.Memory {
    private final OpenCl cl;
    private final long handle;
    private final long bytes;
    private final AtomicLong held;
    private int users;
    private boolean closed;

    /** {@code held} counts the device's bytes, these already among them. */
    OpenClBuffer(OpenCl cl, long handle, long bytes, AtomicLong held) {
        this.cl = cl;
        this.handle = handle;
        this.bytes = bytes;
        this.held = held;
    }

    /** Gives {@code command} the handles of these buffers, which are valid until it returns. */
    static void using(List<Device.Memory> buffers, Consumer<long[]> command) {
        long[] handles = new long[buffers.size()];
        int taken = 0;
        try {
            for (; taken < handles.length; taken++) {
                handles[taken] = ((OpenClBuffer) buffers.get(taken)).take();
            }
            command.accept(handles);
        } finally {
            buffers.subList(0, taken).forEach(buffer -> ((OpenClBuffer) buffer).giveBack());
        }
    }

    private synchronized long take() {
        if (closed) {
            throw new IsomerException(Reason.CLOSED, "device memory was used after it was closed");
        }
        users++;
        return handle;
    }

    private synchronized void giveBack() {
        if (--users == 0 && closed) {
            release();
        }
    }

    @Override
    public long bytes() {
        return bytes;
    }

    @Override
    public synchronized void close() {
        if (!closed) {
            closed = true;
            if (users == 0) {
                release();
            }
        }
    }

    private void release() {
        held.addAndGet(-bytes);
        cl.call("clReleaseMemObject", handle);
    }
}
