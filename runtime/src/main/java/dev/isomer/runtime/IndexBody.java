package dev.isomer.runtime;

/** The work of a region, one index at a time. Several threads may call it at once, each with its own index. */
@FunctionalInterface
public interface IndexBody {
    /** Does the work for {@code index}. */
    void run(long index) throws Exception;
}
