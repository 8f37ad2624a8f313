package dev.isomer.tensor;

import dev.isomer.tensor.exec.MemoryPool;
import java.lang.foreign.MemorySegment;

/** Zeroed native memory that counts towards {@link Context#memoryInUse}. It is freed when it or its context closes. */
public sealed interface MemoryBlock extends AutoCloseable permits MemoryPool.Slab {
    /** Returns the memory, which starts at a cache line. */
    MemorySegment memory();

    /** Copies the first bytes of another block here. Both must be of {@link Context#allocateState}. */
    void copyFrom(MemoryBlock other, long bytes);

    /** Frees the memory. Closing again does nothing. */
    @Override
    void close();
}
