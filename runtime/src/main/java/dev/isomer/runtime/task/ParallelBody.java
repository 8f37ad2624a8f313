package dev.isomer.runtime.task;

import dev.isomer.runtime.Schedule;

/** The work of a task that divides itself among the graph's workers, as a kernel does. */
@FunctionalInterface
public interface ParallelBody<S> {
    /** Runs once. The task's workers share each region of {@code workers}, which is only for this call. */
    void run(S state, Schedule workers) throws Exception;
}
