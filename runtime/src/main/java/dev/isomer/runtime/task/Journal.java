package dev.isomer.runtime.task;

import java.util.List;

/**
 * The contents of a {@link Recording}.
 *
 * @param failure what stopped the run, or nothing
 * @param groups the workers of each of the shape's groups
 * @param merged whether the schedule could not keep the groups apart, so that every worker served every one
 * @param lanes one for each worker, and a last for the start of the run and for deferred completions
 */
record Journal(
        String graph,
        long run,
        Recording.Level level,
        long startNanos,
        long durationNanos,
        String failure,
        GraphShape shape,
        List<List<Integer>> groups,
        boolean bounded,
        boolean merged,
        List<WorkerLog> lanes,
        List<Recording.Capture> captures) {}
