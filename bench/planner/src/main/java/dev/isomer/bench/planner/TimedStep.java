package dev.isomer.bench.planner;

import java.util.ArrayList;
import java.util.List;
import java.util.function.ToDoubleFunction;
import java.util.stream.IntStream;

/**
 * One run of a task graph, with its times in nanoseconds.
 *
 * @param before what the caller did alone since the last run, such as sampling a token and binding sizes
 * @param tasks each after its producers
 */
record TimedStep(double before, List<TimedTask> tasks) {
    /**
     * One phase of a kernel.
     *
     * @param members how many workers it is given
     * @param producers the positions of the tasks that it waits for
     */
    record TimedTask(String name, int members, List<Double> blocks, List<Integer> producers) {}

    /** Returns the run in which each part takes its lower median time, given runs of the same tasks. That removes interruptions. */
    static TimedStep median(List<TimedStep> runs) {
        List<TimedTask> tasks = new ArrayList<>();
        for (TimedTask task : runs.getFirst().tasks) {
            int position = tasks.size();
            List<Double> blocks = IntStream.range(0, task.blocks.size())
                    .mapToObj(block ->
                            median(runs, run -> run.tasks.get(position).blocks.get(block)))
                    .toList();
            tasks.add(new TimedTask(task.name, task.members, blocks, task.producers));
        }
        return new TimedStep(median(runs, TimedStep::before), tasks);
    }

    private static double median(List<TimedStep> runs, ToDoubleFunction<TimedStep> part) {
        return runs.stream().mapToDouble(part).sorted().toArray()[(runs.size() - 1) / 2];
    }

    /** Returns the time of all its parts together. */
    double work() {
        return before
                + tasks.stream()
                        .flatMap(task -> task.blocks.stream())
                        .mapToDouble(Double::doubleValue)
                        .sum();
    }
}
