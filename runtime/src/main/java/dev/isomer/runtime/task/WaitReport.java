package dev.isomer.runtime.task;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;

/** Says which tasks were waiting on what when a deadline passed. The run is still moving, so it is a near snapshot. */
final class WaitReport {
    private static final int MAX_LINES = 10;

    private WaitReport() {}

    static String of(Run<?> run) {
        GraphShape shape = run.shape;
        boolean[] finished = Objects.requireNonNull(run.finished).clone();
        int[] producer = new int[shape.tasks()];
        Arrays.fill(producer, -1);
        for (int task = 0; task < shape.tasks(); task++) {
            for (int edge = shape.firstSuccessor[task];
                    !finished[task] && edge < shape.firstSuccessor[task + 1];
                    edge++) {
                producer[shape.successors[edge]] = task;
            }
        }
        List<String> ready = new ArrayList<>();
        List<String> blocked = new ArrayList<>();
        int unfinished = 0;
        for (int task = 0; task < shape.tasks(); task++) {
            List<String> lines = producer[task] < 0 ? ready : blocked;
            unfinished += finished[task] ? 0 : 1;
            if (!finished[task] && lines.size() < MAX_LINES) {
                String state = producer[task] < 0 ? progress(run, task) : "waits for " + shape.quoted(producer[task]);
                lines.add("\n  " + shape.quoted(task) + " " + state);
            }
        }
        return "passed its deadline of " + run.deadlineNanos / 1e6 + " ms with " + unfinished + " of " + shape.tasks()
                + " tasks unfinished:" + String.join("", ready) + String.join("", blocked)
                + (unfinished > ready.size() + blocked.size() ? "\n  ..." : "");
    }

    private static String progress(Run<?> run, int task) {
        int executions = run.executions(task);
        long claimed = run.words.get(run.lines.claim(task));
        if (run.shape.gang(task) && claimed < executions) {
            return "waits for workers: " + claimed + " of its " + executions + " bodies have one";
        }
        if (run.shape.is(task, GraphShape.DEFERRED)) {
            return "waits for its blocks or their deferred conditions";
        }
        return executions == 1
                ? "is running or waits for a worker"
                : "has " + run.words.get(run.lines.completion(task)) + " of " + executions + " blocks unfinished";
    }
}
