package dev.isomer.tensor.exec;

import dev.isomer.compiler.launch.Backend;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.tensor.MemoryBlock;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** The large memory that one context owns, and its cap. */
public final class MemoryPool {
    /** Huge pages round an allocation up by as much as 2 MiB, which is worth it only for a large one. */
    private static final long STREAMED_FROM = 4L << 20;

    private final Backend backend;
    private final long limit;
    private final TensorDevice device;
    private final Set<Slab> slabs = new HashSet<>();
    private long bytes;

    /** Zeroed memory that is freed when it or its context closes. */
    public final class Slab implements MemoryBlock {
        private final Arena arena;
        private final MemorySegment memory;

        /** Throws if the file that it maps has changed. */
        private volatile Runnable watch = () -> {};

        private Slab(Arena arena, MemorySegment memory) {
            this.arena = arena;
            this.memory = memory;
        }

        @Override
        public MemorySegment memory() {
            return memory;
        }

        /** Sets what checks, after each use, that the file that it maps has not changed. */
        public void watch(Runnable check) {
            watch = check;
        }

        void requireUnchanged() {
            if (memory.scope().isAlive()) {
                watch.run();
            }
        }

        @Override
        public void copyFrom(MemoryBlock other, long count) {
            device.copy(other.memory().asSlice(0, count), memory);
        }

        @Override
        public void close() {
            release(this);
        }
    }

    MemoryPool(Backend backend, TensorDevice device, long limit) {
        this.backend = backend;
        this.limit = limit;
        this.device = device;
    }

    long limit() {
        return limit;
    }

    Slab allocate(String purpose, long size, boolean working) {
        return add(purpose, size, working, arena -> {
            try {
                return size < STREAMED_FROM ? arena.allocate(size, 64) : backend.allocate(arena, size);
            } catch (OutOfMemoryError | IsomerException failure) {
                throw new IsomerException(
                        Reason.OUT_OF_MEMORY, "there is no memory for " + purpose + ", " + size + " bytes", failure);
            }
        });
    }

    /** Returns a slab of what {@code source} allocates or maps in the arena that it is given. */
    @SuppressWarnings("MustBeClosedChecker") // The slab owns the arena.
    synchronized Slab add(String purpose, long size, boolean working, Function<Arena, MemorySegment> source) {
        if (size > limit - bytes) {
            throw new IsomerException(
                    Reason.OUT_OF_MEMORY,
                    size + " bytes for " + purpose + " would pass the context's limit of " + limit + ", with " + bytes
                            + " in use");
        }
        Arena arena = Arena.ofShared();
        Slab slab = new Slab(arena, source.apply(arena));
        try {
            device.adopt(slab.memory, working);
        } catch (IsomerException refusal) {
            arena.close();
            throw new IsomerException(
                    refusal.reason(), purpose + " cannot be put on the device: " + refusal.getMessage(), refusal);
        }
        slabs.add(slab);
        bytes += size;
        return slab;
    }

    private synchronized void release(Slab slab) {
        if (slabs.contains(slab)) {
            try {
                slab.arena.close();
            } catch (IllegalStateException inUse) {
                throw new IsomerException(
                        Reason.INVALID_INPUT, "memory cannot be freed while a kernel is using it", inUse);
            }
            slabs.remove(slab);
            bytes -= slab.memory.byteSize();
            device.release(slab.memory);
        }
    }

    /** Returns the slab that maps the file in which {@code memory} lies, or null if there is none. */
    synchronized @Nullable Slab mapping(MemorySegment memory) {
        for (Slab slab : slabs) {
            if (slab.memory.isMapped() && slab.memory.scope().equals(memory.scope())) {
                return slab;
            }
        }
        return null;
    }

    synchronized long bytes() {
        return bytes;
    }

    synchronized void releaseAll() {
        for (Slab slab : List.copyOf(slabs)) {
            release(slab);
        }
        device.close();
    }
}
