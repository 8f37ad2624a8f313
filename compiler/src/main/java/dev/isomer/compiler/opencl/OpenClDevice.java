package dev.isomer.compiler.opencl;

import dev.isomer.compiler.gpu.Device;
import dev.isomer.compiler.gpu.Signals;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicLong;

/** A device with a context and one in-order queue, which last as long as the process. */
final class OpenClDevice implements Device {
    private static final long CONTEXT_PLATFORM = 0x1084;
    private static final long READ_WRITE = 1;
    private static final long CONTENT_UNDEFINED = 2;
    private static final int BLOCKING = 1;
    private static final int EXECUTION_STATUS = 0x11d3;

    private final OpenCl cl;
    private final Traits traits;
    private final long device;
    private final long context;
    private final long queue;

    /** Counted here, as some drivers promise more than they have, and fail or swap only when it is used. */
    private final AtomicLong held = new AtomicLong();

    OpenClDevice(OpenCl cl, Inventory.Entry entry) {
        this.cl = cl;
        traits = Objects.requireNonNull(entry.traits());
        device = entry.device();
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment properties = arena.allocateFrom(ValueLayout.JAVA_LONG, CONTEXT_PLATFORM, entry.platform(), 0);
            context = cl.create(
                    "clCreateContext", properties, 1, arena.allocateFrom(ValueLayout.JAVA_LONG, device), 0L, 0L);
            queue = cl.create("clCreateCommandQueue", context, device, 0L);
        }
    }

    @Override
    public String name() {
        return traits.name();
    }

    @Override
    public Limits limits() {
        return traits.limits();
    }

    @Override
    public boolean hasDoubles() {
        return traits.doubles();
    }

    @Override
    public Kernels load(String source, int phases) {
        return Signals.preserving(() -> new OpenClProgram(cl, device, context, queue, source, phases));
    }

    @Override
    public Memory allocate(long bytes) {
        if (bytes > traits.largestBytes()) {
            throw noRoom(bytes, "its largest allocation is " + traits.largestBytes() + " bytes");
        }
        long total = limits().memoryBytes();
        long before = held.getAndUpdate(now -> now + bytes > total ? now : now + bytes);
        if (before + bytes > total) {
            throw noRoom(bytes, before + " of its " + total + " bytes are in use");
        }
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment out = arena.allocate(ValueLayout.JAVA_LONG);
            int status = reserve(bytes, out);
            if (exhausted(status)) {
                // Memory that was closed is free only after the commands that use it.
                finish();
                status = reserve(bytes, out);
            }
            if (exhausted(status)) {
                throw noRoom(bytes, "the driver reports " + Status.name(status));
            }
            Status.check("clCreateBuffer or clEnqueueMigrateMemObjects", status);
            return new OpenClBuffer(cl, out.get(ValueLayout.JAVA_LONG, 0), bytes, held);
        } catch (RuntimeException failure) {
            held.addAndGet(-bytes);
            throw failure;
        }
    }

    /** Makes a buffer and moves it to the device, so that a lazy driver fails now. Returns the status, and the handle in {@code out}. */
    private int reserve(long bytes, MemorySegment out) {
        long handle = cl.driver().handle("clCreateBuffer", context, READ_WRITE, Math.max(1, bytes), 0L, out);
        int status = out.get(ValueLayout.JAVA_INT, 0);
        if (status == 0) {
            out.set(ValueLayout.JAVA_LONG, 0, handle);
            status = cl.driver().status("clEnqueueMigrateMemObjects", queue, 1, out, CONTENT_UNDEFINED, 0, 0L, 0L);
            if (status != 0) {
                cl.call("clReleaseMemObject", handle);
            }
        }
        return status;
    }

    private static boolean exhausted(int status) {
        return Status.lacksMemory(status) || status == Status.OUT_OF_RESOURCES;
    }

    private IsomerException noRoom(long bytes, String why) {
        return new IsomerException(Reason.OUT_OF_MEMORY, name() + " has no room for " + bytes + " bytes: " + why);
    }

    @Override
    public void write(MemorySegment from, Memory to, long offset) {
        transfer("clEnqueueWriteBuffer", to, offset, from);
    }

    @Override
    public void read(Memory from, long offset, MemorySegment to) {
        transfer("clEnqueueReadBuffer", from, offset, to);
    }

    private void transfer(String function, Memory memory, long offset, MemorySegment host) {
        if (host.byteSize() > 0) {
            OpenClBuffer.using(
                    List.of(memory),
                    handles ->
                            cl.call(function, queue, handles[0], BLOCKING, offset, host.byteSize(), host, 0, 0L, 0L));
        }
    }

    @Override
    public void copy(Memory from, long fromOffset, Memory to, long toOffset, long bytes) {
        if (bytes > 0) {
            OpenClBuffer.using(
                    List.of(from, to),
                    handles -> cl.call(
                            "clEnqueueCopyBuffer",
                            queue,
                            handles[0],
                            handles[1],
                            fromOffset,
                            toOffset,
                            bytes,
                            0,
                            0L,
                            0L));
        }
    }

    /** Waits for a marker. Unlike clFinish, that has a status, and no later command of another thread can prolong it. */
    @Override
    public void finish() {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment marker = arena.allocate(ValueLayout.JAVA_LONG);
            cl.call("clEnqueueMarkerWithWaitList", queue, 0, 0L, marker);
            long event = marker.get(ValueLayout.JAVA_LONG, 0);
            try {
                cl.call("clFlush", queue);
                int status = cl.driver().status("clWaitForEvents", 1, marker);
                if (status != 0) {
                    Status.check("a command on " + name(), Math.min(0, (int)
                            cl.ask("clGetEventInfo", event, EXECUTION_STATUS).number()));
                    Status.check("clWaitForEvents", status);
                }
            } finally {
                cl.call("clReleaseEvent", event);
            }
        }
    }
}
