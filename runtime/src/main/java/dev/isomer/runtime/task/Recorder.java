package dev.isomer.runtime.task;

import dev.isomer.runtime.TraceEvent;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicIntegerArray;

/**
 * Gathers the steps of one run. Each worker appends to its own lane and publishes the lane's length, and before a body it
 * notes the lengths that it can see. That evidence of order owes nothing to the counters that it is there to check.
 */
final class Recorder {
    /** About 160 MB. A run that takes more steps is recorded with a gap, which an audit refuses. */
    private static final int MAX_STEPS = 1 << 22;

    private static final int STRIDE = 64 / Integer.BYTES;

    private final TaskGraph<?> graph;
    private final Recording.Level level;
    private final long startNanos = System.nanoTime();
    private final List<List<JournalEntry>> lanes = new ArrayList<>();
    private final String[] threads;
    private final AtomicIntegerArray lengths;
    private final AtomicInteger chunksLeft = new AtomicInteger(MAX_STEPS / 256);
    private final int[][] seen;
    private final Map<Integer, List<BufferAccess>> chosen = new HashMap<>();
    private final List<Recording.Capture> captures = Collections.synchronizedList(new ArrayList<>());

    Recorder(TaskGraph<?> graph, int workers, Recording.Level level) {
        this.graph = graph;
        this.level = level;
        threads = new String[workers + 1];
        Arrays.fill(threads, "");
        lengths = new AtomicIntegerArray((workers + 1) * STRIDE);
        seen = new int[workers][];
        for (int lane = 0; lane <= workers; lane++) {
            lanes.add(new ArrayList<>());
        }
        if (level.compareTo(Recording.Level.DESCRIPTIONS) >= 0) {
            for (BufferAccess access : graph.accesses) {
                if (graph.shape.is(access.task(), GraphShape.CAPTURED)) {
                    chosen.computeIfAbsent(access.task(), _ -> new ArrayList<>())
                            .add(access);
                }
            }
        }
    }

    void arrive(int worker) {
        threads[worker] = TraceEvent.currentWorker();
        seen[worker] = new int[lanes.size()];
    }

    void start(int worker, int task, int block, int body) {
        for (int lane = 0; lane < lanes.size(); lane++) {
            int length = lengths.get(lane * STRIDE);
            if (lane != worker && length > seen[worker][lane]) {
                seen[worker][lane] = length;
                add(worker, JournalEntry.Kind.SAW, lane, length, 0);
            }
        }
        add(worker, JournalEntry.Kind.START, task, block, body);
    }

    void add(int lane, JournalEntry.Kind kind, int task, int block, int body) {
        List<JournalEntry> steps = lanes.get(lane);
        int sequence = lengths.getPlain(lane * STRIDE);
        if (sequence == steps.size() && (sequence % 256 != 0 || chunksLeft.getAndDecrement() > 0)) {
            boolean timed =
                    kind == JournalEntry.Kind.START || kind == JournalEntry.Kind.END || kind == JournalEntry.Kind.FAIL;
            steps.add(new JournalEntry(sequence, kind, task, block, body, timed ? System.nanoTime() - startNanos : 0));
        }
        lengths.setRelease(lane * STRIDE, Math.min(sequence + 1, MAX_STEPS + 1));
    }

    /** Captures what a task reads, as it becomes ready, or what it writes, when its blocks have returned. */
    void capture(int task, boolean writes) {
        for (BufferAccess access : chosen.isEmpty() ? List.<BufferAccess>of() : chosen.getOrDefault(task, List.of())) {
            if (access.writes() == writes) {
                captures.add(Captures.of(graph.shape, access, level == Recording.Level.CONTENTS));
            }
        }
    }

    Recording finish(long run, Placement placement, boolean merged, String failure) {
        List<WorkerLog> recorded = new ArrayList<>();
        for (int lane = 0; lane < lanes.size(); lane++) {
            recorded.add(new WorkerLog(threads[lane], lengths.get(lane * STRIDE), lanes.get(lane)));
        }
        List<List<Integer>> groups = Arrays.stream(placement.groups)
                .map(group -> Arrays.stream(group).boxed().toList())
                .toList();
        return new Recording(new Journal(
                graph.name,
                run,
                level,
                startNanos,
                System.nanoTime() - startNanos,
                failure,
                graph.shape,
                groups,
                placement.bounded,
                merged,
                recorded,
                List.copyOf(captures)));
    }
}
