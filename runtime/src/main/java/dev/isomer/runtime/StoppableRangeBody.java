package dev.isomer.runtime;

import java.util.function.BooleanSupplier;

/** A {@link RangeBody} that can ask whether the rest of its chunk is still wanted. */
@FunctionalInterface
public interface StoppableRangeBody {
    /**
     * Does the work for the non-empty range {@code [start, end)}, and may return early once {@code stopping} is true.
     *
     * @param stopping turns true, and stays so, when another chunk has failed or the region's caller is interrupted. The
     *     region then throws. Asking costs two reads of memory.
     */
    void run(long start, long end, BooleanSupplier stopping) throws Exception;
}
