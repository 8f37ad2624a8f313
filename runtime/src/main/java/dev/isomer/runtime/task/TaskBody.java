package dev.isomer.runtime.task;

/** The work of one block of a task. */
@FunctionalInterface
public interface TaskBody<S> {
    /**
     * Runs a block. {@code worker} is below the schedule's parallelism, and no other body that is running in this run has
     * the same, so it can index scratch memory.
     */
    void run(S state, int worker, int block) throws Exception;
}
