package dev.isomer.compiler.gpu;

import dev.isomer.compiler.launch.Operand;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.runtime.TraceEvent;
import dev.isomer.runtime.TraceSink;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.stream.IntStream;

/** Moves bytes between the host and a device for one call. It tells a sink of them afterwards, when no lock is held. */
final class DeviceTransfers {
    private final Device device;
    private final TraceSink sink;
    private final List<TraceEvent.Copy> events = new ArrayList<>();

    DeviceTransfers(Device device, TraceSink sink) {
        this.device = device;
        this.sink = sink;
    }

    /** Returns a new buffer with the same contents. */
    Device.Memory upload(String name, MemorySegment from) {
        Device.Memory buffer = device.allocate(from.byteSize());
        try {
            write(name, from, buffer, 0);
            return buffer;
        } catch (RuntimeException | Error failure) {
            buffer.close();
            throw failure;
        }
    }

    void write(String name, MemorySegment from, Device.Memory to, long offset) {
        long start = System.nanoTime();
        device.write(from, to, offset);
        note(name, from, "it goes to the device", start);
    }

    void read(String name, Device.Memory from, long offset, MemorySegment to) {
        long start = System.nanoTime();
        device.read(from, offset, to);
        note(name, to, "it comes from the device", start);
    }

    /** Reads an operand from a buffer of its own. What lies between its elements may be another thread's, and is not written. */
    void read(String name, Device.Memory from, Operand to) {
        MemorySegment memory = to.segment().asSlice(0, to.span());
        if (to.type().bytes() * Arrays.stream(to.shape()).reduce(1, Math::multiplyExact) == memory.byteSize()) {
            read(name, from, 0, memory);
            return;
        }
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment span;
            try {
                span = arena.allocate(memory.byteSize());
            } catch (OutOfMemoryError failure) {
                throw new IsomerException(
                        Reason.OUT_OF_MEMORY,
                        "there is no memory for a copy of " + name + ", " + memory.byteSize() + " bytes",
                        failure);
            }
            read(name, from, 0, span);
            List<Integer> outer = IntStream.range(0, to.shape().length)
                    .filter(d -> to.shape()[d] > 1)
                    .boxed()
                    .sorted(Comparator.comparingLong(d -> to.strides()[d]))
                    .toList();
            long run = 1;
            for (; !outer.isEmpty() && to.strides()[outer.getFirst()] == run; outer = outer.subList(1, outer.size())) {
                run *= to.shape()[outer.getFirst()];
            }
            copyRuns(span, to, outer, outer.size(), 0, run * to.type().bytes());
        }
    }

    /** Copies a run of adjacent bytes at each index of the first {@code depth} of these dimensions. */
    private static void copyRuns(
            MemorySegment from, Operand to, List<Integer> dimensions, int depth, long offset, long run) {
        if (depth == 0) {
            MemorySegment.copy(from, offset, to.segment(), offset, run);
            return;
        }
        int d = dimensions.get(depth - 1);
        for (long i = 0; i < to.shape()[d]; i++) {
            copyRuns(
                    from,
                    to,
                    dimensions,
                    depth - 1,
                    offset + i * to.strides()[d] * to.type().bytes(),
                    run);
        }
    }

    private void note(String name, MemorySegment memory, String reason, long start) {
        if (sink.enabled() && memory.byteSize() > 0) {
            events.add(new TraceEvent.Copy(
                    name, memory.byteSize(), reason, start, System.nanoTime() - start, TraceEvent.currentWorker()));
        }
    }

    void report() {
        events.forEach(sink::accept);
    }
}
