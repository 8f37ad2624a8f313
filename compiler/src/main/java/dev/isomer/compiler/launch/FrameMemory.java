package dev.isomer.compiler.launch;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.ArrayList;
import java.util.List;

/**
 * Native memory for the frames of {@link Part}s, which the collector frees. An allocation of its own for each of a model's thousand small
 * frames would be slow to make and to free. Not thread-safe.
 */
public final class FrameMemory {
    private static final long CHUNK_BYTES = 32 << 10;

    private final List<MemorySegment> tickets = new ArrayList<>();
    private int nextTickets;
    private MemorySegment chunk = MemorySegment.NULL;
    private long used;

    /** Starts a set of parts that never runs beside an earlier set. Parts are reset before they run, so the sets share their tickets. */
    public void startSet() {
        nextTickets = 0;
    }

    MemorySegment arguments(long[] values) {
        MemorySegment memory = allocate((long) values.length * Long.BYTES, Long.BYTES);
        MemorySegment.copy(values, 0, memory, ValueLayout.JAVA_LONG, 0, values.length);
        return memory;
    }

    MemorySegment tickets(long bytes, long alignment) {
        if (nextTickets == tickets.size()) {
            tickets.add(MemorySegment.NULL);
        }
        if (tickets.get(nextTickets).byteSize() < bytes) {
            tickets.set(nextTickets, allocate(bytes, alignment));
        }
        return tickets.get(nextTickets++);
    }

    private MemorySegment allocate(long bytes, long alignment) {
        long start = used + (-(chunk.address() + used) & (alignment - 1));
        if (start + bytes > chunk.byteSize()) {
            chunk = Arena.ofAuto().allocate(Math.max(CHUNK_BYTES, bytes), alignment);
            start = 0;
        }
        used = start + bytes;
        return chunk.asSlice(start, bytes);
    }
}
