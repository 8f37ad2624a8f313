package dev.isomer.runtime;

/** The work of a region, one chunk at a time. Several threads may call it at once, each with its own chunk. */
@FunctionalInterface
public interface RangeBody {
    /** Does the work for the non-empty range {@code [start, end)}. */
    void run(long start, long end) throws Exception;
}
