package dev.isomer.runtime.task;

import java.util.List;

/**
 * What an audit of one {@link Recording} found.
 *
 * @param violations the first 100 breaches, each starting with its rule: {@code once}, {@code overlap}, {@code group},
 *     {@code order}, {@code admission} or {@code members}
 * @param executions how many bodies started
 * @param criticalPath the chain of tasks that took longest, counting each task's longest execution
 * @param idleShare the part of the workers' time that was spent outside bodies, from 0 to 1
 */
public record Audit(
        List<String> violations, int executions, List<String> criticalPath, long criticalPathNanos, double idleShare) {
    /** Copies the lists. */
    public Audit {
        violations = List.copyOf(violations);
        criticalPath = List.copyOf(criticalPath);
    }

    /** Returns whether the run broke no rule. A failed run passes if what it did was in order. */
    public boolean passed() {
        return violations.isEmpty();
    }
}
