package dev.isomer.runtime.task;

import dev.isomer.runtime.task.Recording.Dependency;
import dev.isomer.runtime.task.Recording.Execution;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** What a recording's clock readings say: for showing a run and finding where its time went, never for judging it. */
final class Timeline {
    final List<Execution> executions = new ArrayList<>();

    private final Journal journal;
    private final GraphShape shape;
    private final Map<Integer, Execution> firstToStart = new HashMap<>();
    private final Map<Integer, Execution> lastToEnd = new HashMap<>();
    private final long[] longest;

    Timeline(Journal journal) {
        this.journal = journal;
        shape = journal.shape();
        longest = new long[shape.tasks()];
        for (int worker = 0; worker < journal.lanes().size(); worker++) {
            long start = 0;
            for (JournalEntry step : journal.lanes().get(worker).steps()) {
                if (step.kind() == JournalEntry.Kind.START) {
                    start = step.nanos();
                } else if (step.kind() == JournalEntry.Kind.END || step.kind() == JournalEntry.Kind.FAIL) {
                    add(worker, start, step);
                }
            }
        }
    }

    private void add(int worker, long start, JournalEntry end) {
        Execution execution = new Execution(
                shape.names.get(end.task()),
                end.block(),
                end.body(),
                worker,
                journal.lanes().get(worker).thread(),
                journal.startNanos() + start,
                end.nanos() - start);
        executions.add(execution);
        longest[end.task()] = Math.max(longest[end.task()], execution.durationNanos());
        firstToStart.merge(end.task(), execution, (a, b) -> a.startNanos() <= b.startNanos() ? a : b);
        lastToEnd.merge(
                end.task(),
                execution,
                (a, b) -> a.startNanos() + a.durationNanos() > b.startNanos() + b.durationNanos() ? a : b);
    }

    List<Dependency> dependencies() {
        List<Dependency> dependencies = new ArrayList<>();
        for (int task = 0; task < shape.tasks(); task++) {
            for (int edge = shape.firstSuccessor[task]; edge < shape.firstSuccessor[task + 1]; edge++) {
                Execution producer = lastToEnd.get(task);
                Execution consumer = firstToStart.get(shape.successors[edge]);
                if (producer != null && consumer != null) {
                    dependencies.add(new Dependency(producer, consumer));
                }
            }
        }
        return dependencies;
    }

    Audit audit(List<String> violations) {
        long[] reach = new long[shape.tasks()];
        int[] previous = new int[shape.tasks()];
        Arrays.fill(previous, -1);
        int end = -1;
        for (int task : shape.order()) {
            if (!lastToEnd.containsKey(task)) {
                continue;
            }
            reach[task] += longest[task];
            end = end < 0 || reach[task] >= reach[end] ? task : end;
            for (int edge = shape.firstSuccessor[task]; edge < shape.firstSuccessor[task + 1]; edge++) {
                if (reach[task] >= reach[shape.successors[edge]]) {
                    reach[shape.successors[edge]] = reach[task];
                    previous[shape.successors[edge]] = task;
                }
            }
        }
        List<String> path = new ArrayList<>();
        for (int task = end; task >= 0; task = previous[task]) {
            path.add(shape.names.get(task));
        }
        double busy = executions.stream().mapToDouble(Execution::durationNanos).sum();
        double available = Math.max(
                1.0, (double) journal.durationNanos() * (journal.lanes().size() - 1));
        return new Audit(
                violations,
                executions.size(),
                path.reversed(),
                end < 0 ? 0 : reach[end],
                Math.clamp(1 - busy / available, 0, 1));
    }
}
