package dev.isomer.runtime;

/**
 * Something that happened. An open set: later releases and users add kinds, so give a switch a default.
 *
 * <p>Start times are readings of {@link System#nanoTime}. A worker is a thread, as {@link #currentWorker} names it. An
 * event that has a duration is sent when it ends, whether the work succeeded or not.
 */
public interface TraceEvent {
    /** Returns the current thread's name or, if it has none, as a virtual thread often does, its id. */
    static String currentWorker() {
        Thread thread = Thread.currentThread();
        String name = thread.getName();
        return name.isEmpty() ? "thread-" + thread.threadId() : name;
    }

    /**
     * One call of {@code forRange}, sent after its chunks.
     *
     * @param tasks how many chunks ran
     * @param worker the caller
     */
    record Region(
            String label, String schedule, long elements, int tasks, long startNanos, long durationNanos, String worker)
            implements TraceEvent {}

    /** The part {@code [start, end)} of the region labelled {@code label}, sent by the worker that ran it. */
    record Chunk(String label, long start, long end, long startNanos, long durationNanos, String worker)
            implements TraceEvent {}

    /** Something asked for and not delivered. It is sent on the thread that asked, so a sink can refuse it by throwing. */
    record Downgrade(String requested, String effective, String reason) implements TraceEvent {}

    /** A kernel compiled for a target. */
    record Compilation(String kernel, String target, int codeBytes, long startNanos, long durationNanos)
            implements TraceEvent {}

    /** A graph was traced and planned. Its plan serves only runs that have the {@code fixed} sizes, such as {@code rows = 7}; or any, if that is empty. */
    record Planning(String graph, String fixed, long startNanos, long durationNanos) implements TraceEvent {}

    /** One launch of a kernel, over {@code blocks} units of parallel work, by the caller {@code worker}. */
    record KernelRun(String kernel, String target, long blocks, long startNanos, long durationNanos, String worker)
            implements TraceEvent {}

    /** An operand was copied before a kernel ran, because its code could not use the memory where it was. */
    record Copy(String operand, long bytes, String reason, long startNanos, long durationNanos, String worker)
            implements TraceEvent {}
}
