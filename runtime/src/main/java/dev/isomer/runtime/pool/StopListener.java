package dev.isomer.runtime.pool;

/** A body that a {@link Region} tells of its failure, which may be one that no chunk can see, such as a sink's. */
interface StopListener {
    /** Called on any thread, and perhaps more than once. */
    void stop();
}
