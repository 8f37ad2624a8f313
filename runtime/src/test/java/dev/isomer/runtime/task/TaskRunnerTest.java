package dev.isomer.runtime.task;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.tuple;

import dev.isomer.runtime.RecordingSink;
import dev.isomer.runtime.Schedule;
import dev.isomer.runtime.TraceEvent;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Timeout(value = 60, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class TaskRunnerTest {
    private static final TaskBody<Object> NOTHING = (_, _, _) -> {};

    private final TaskGraph.Builder<Object> builder = TaskGraph.builder("test");
    private final RecordingSink sink = new RecordingSink();

    private List<Integer> woken(int task) {
        return sink.events(Recording.class).getLast().journal.lanes().stream()
                .flatMap(lane -> lane.steps().stream())
                .filter(step -> step.kind() == JournalEntry.Kind.WAKE && step.task() == task)
                .map(JournalEntry::block)
                .toList();
    }

    @Test
    void aParallelTasksRegionsAreSharedByTheWorkersOfItsGroup() {
        CyclicBarrier together = new CyclicBarrier(3);
        AtomicInteger meetings = new AtomicInteger();
        builder.parallel("kernel", 8, (_, workers) -> {
                    assertThat(workers.parallelism()).isEqualTo(3);
                    for (int region = 0; region < 2; region++) {
                        workers.forRange("meet", 3, 1, (_, _) -> {
                            together.await(30, TimeUnit.SECONDS);
                            meetings.incrementAndGet();
                        });
                    }
                })
                .group("cores");
        try (Schedule.Dedicated schedule = Schedule.dedicated(4)) {
            TaskRunner<Object> runner = builder.build()
                    .runner(schedule.withSink(sink))
                    .group("cores", 1, 2, 3)
                    .build();
            runner.run("");
            runner.run("");
        }
        assertThat(meetings).hasValue(12);
        assertThat(sink.events(Recording.class).getLast().audit().violations()).isEmpty();
    }

    @Test
    void aMixedTaskThatDefersFreesItsWorkersAndWaitsForEveryStage() {
        List<CompletableFuture<Void>> stages = List.of(new CompletableFuture<>(), new CompletableFuture<>());
        CountDownLatch begun = new CountDownLatch(2);
        List<String> order = new CopyOnWriteArrayList<>();
        IntFunction<DeferredBody<Object>> body = number -> (_, _, _) -> {
            begun.countDown();
            return stages.get(number);
        };
        Task mixed = builder.mixedDeferred("mixed", 1, Map.of("a", body.apply(0), "b", body.apply(1)));
        builder.task("next", (_, _, _) -> order.add("next")).after(mixed);
        // Both workers of the mixed task must be free to run this.
        builder.mixed("signal", 1, Map.of("a", NOTHING, "b", (_, _, _) -> {
            begun.await();
            for (CompletableFuture<Void> stage : stages) {
                order.add("stage");
                stage.complete(null);
            }
        }));
        try (Schedule.Dedicated schedule = Schedule.dedicated(2)) {
            builder.build()
                    .runner(schedule.withSink(sink))
                    .group("a", 0)
                    .group("b", 1)
                    .build()
                    .run("");
        }
        assertThat(order).containsExactly("stage", "stage", "next");
        assertThat(sink.events(Recording.class).getLast().audit().violations()).isEmpty();
    }

    @Test
    void membersFollowTheRunningTotalOfTheirOwnGroup() {
        builder.blocks("three", 3, NOTHING).group("cores");
        builder.blocks("elsewhere", 1, NOTHING).group("other");
        builder.blocks("two", 2, NOTHING).group("cores");
        builder.blocks("three again", 3, NOTHING).group("cores");
        try (Schedule.Dedicated schedule = Schedule.dedicated(5)) {
            TaskRunner.Builder<Object> options = builder.build()
                    .runner(schedule.withSink(sink))
                    .group("cores", 0, 1, 2, 3)
                    .group("other", 4);
            options.build().run("");
            assertThat(List.of(woken(0), woken(2), woken(3)))
                    .containsExactly(List.of(0, 1, 2), List.of(3, 0), List.of(1, 2, 3));
            options.boundedMembership(false).build().run("");
            assertThat(woken(2)).containsExactlyInAnyOrder(0, 1, 2, 3);
        }
    }

    @Test
    void theCallerAloneFinishesAGraphWithGroupsAndSaysSo() {
        builder.blocks("far", 3, NOTHING).group("far");
        builder.build()
                .runner(Schedule.over(_ -> {}, 4).withSink(sink))
                .group("far", 2, 3)
                .build()
                .run("");
        Recording recording = sink.events(Recording.class).getFirst();
        assertThat(recording.executions())
                .extracting(Recording.Execution::worker)
                .containsExactly(0, 0, 0);
        assertThat(recording.toMap()).containsEntry("groups_merged", true);
        assertThat(sink.events(TraceEvent.Downgrade.class))
                .extracting(TraceEvent.Downgrade::requested)
                .containsExactly("worker groups");
    }

    @Test
    void aGangThatCannotBeGuaranteedIsRefusedBeforeAnythingRuns() {
        AtomicInteger ran = new AtomicInteger();
        builder.task("first", (_, _, _) -> ran.incrementAndGet());
        builder.blocks("gang", 3, NOTHING).synchronous();
        TaskGraph<Object> graph = builder.build();
        assertThatThrownBy(() -> graph.runner(Schedule.hardware()).build())
                .hasMessageContaining("Use Schedule.dedicated");
        TaskRunner<Object> runner;
        try (Schedule.Dedicated two = Schedule.dedicated(2);
                Schedule.Dedicated three = Schedule.dedicated(3)) {
            assertThatThrownBy(() -> graph.runner(two).build()).hasMessageContaining("3 blocks have a group of only 2");
            runner = graph.runner(three).build();
            assertThatThrownBy(() -> two.forEach(1, _ -> runner.run(""))).hasMessageContaining("inside a region");
        }
        assertThatThrownBy(() -> runner.run("")).hasMessageContaining("closed");
        assertThat(ran).hasValue(0);
    }

    @Test
    void aDeferredTaskFreesItsWorkerAndWaitsForItsThreshold() {
        Counter bytes = new Counter();
        List<String> order = new ArrayList<>();
        Task read = builder.deferred("read", 2, (_, _, block) -> bytes.reaches(10L * (block + 1)));
        builder.task("pack", (_, _, _) -> order.add("pack")).after(read);
        builder.blocks("arrive", 4, (_, _, _) -> {
            bytes.add(5);
            order.add("arrive");
        });
        builder.build().runner(Schedule.sequential()).build().run("");
        assertThat(order).containsExactly("arrive", "arrive", "arrive", "arrive", "pack");
    }

    @Test
    void aLateCompletionCannotTouchTheNextRun() {
        List<CompletableFuture<String>> stages = new ArrayList<>();
        List<String> order = new ArrayList<>();
        Task wait = builder.deferred("wait", 2, (_, _, _) -> {
            stages.add(new CompletableFuture<>());
            return stages.getLast();
        });
        builder.task("after", (_, _, _) -> order.add("after")).after(wait);
        builder.blocks("drive", 2, (state, _, block) -> {
            if (state instanceof TaskRunner<?> runner) {
                runner.cancel();
            } else if (block == 0) {
                stages.get(0).complete("late");
                stages.get(1).completeExceptionally(new IOException("late"));
                stages.get(2).complete("timely");
            } else {
                order.add("last condition");
                stages.get(3).complete("timely");
            }
        });
        TaskRunner<Object> runner =
                builder.build().runner(Schedule.sequential().withSink(sink)).build();
        assertThatThrownBy(() -> runner.run(runner)).hasMessageContaining("was cancelled");
        runner.run("");
        assertThat(order).containsExactly("last condition", "after");
        assertThat(sink.events(Recording.class))
                .hasSize(2)
                .allMatch(recording -> recording.audit().passed());
    }

    @Test
    void aDeadlineSaysWhatWasWaitingOnWhat() {
        Task read = builder.deferred("read", 1, (_, _, _) -> new CompletableFuture<>());
        builder.task("pack", NOTHING).after(read);
        TaskRunner<Object> runner = builder.build()
                .runner(Schedule.hardware())
                .deadline(Duration.ofMillis(20))
                .build();
        assertThatThrownBy(() -> runner.run("")).hasMessage("""
                The task graph "test" passed its deadline of 20.0 ms with 2 of 2 tasks unfinished:
                  "read" waits for its blocks or their deferred conditions
                  "pack" waits for "read\"""");
    }

    @Test
    void eachLevelRecordsMoreAndDeferredOutputIsNotCaptured() {
        byte[] data = {1, 2, 3};
        builder.task("bump", (_, _, _) -> data[1] = 7)
                .reads(data, 1, 3)
                .writes(data, 1, 2)
                .capture();
        builder.deferred("load", 1, (_, _, _) -> CompletableFuture.completedFuture(""))
                .writes(data, 0, 3)
                .capture();
        builder.task("unchosen", (_, _, _) -> data[1] = 2).writes(data, 0, 3);
        TaskGraph<Object> graph = builder.build();
        for (Recording.Level level : Recording.Level.values()) {
            graph.runner(Schedule.sequential().withSink(sink))
                    .recording(level)
                    .build()
                    .run("");
        }
        List<Recording> recordings = sink.events(Recording.class);
        assertThat(recordings)
                .extracting(recording -> recording.executions().size())
                .containsExactly(0, 3, 3, 3);
        assertThat(recordings)
                .extracting(recording -> recording.captures().size())
                .containsExactly(0, 0, 3, 3);
        assertThat(recordings.get(2).captures())
                .allMatch(capture -> capture.base64().isEmpty());
        List<Recording.Capture> captures =
                Recording.fromMap(recordings.getLast().toMap()).captures();
        assertThat(captures)
                .extracting(Recording.Capture::task, Recording.Capture::written, Recording.Capture::base64)
                .containsExactly(tuple("bump", false, "AgM="), tuple("bump", true, "Bw=="), tuple("load", true, ""));
        assertThat(captures.getLast().omitted()).startsWith("not captured: a deferred task");
    }

    @Test
    void everyContendedWordHasACacheLineOfItsOwn() {
        builder.blocks("plain", 2, NOTHING);
        builder.deferred("deferred", 2, (_, _, _) -> new CompletableFuture<>());
        builder.task("last", NOTHING);
        Lines lines = new Lines(builder.build().shape, 2);
        // The ends of the array count too: its header is read by all, and anything may lie after it.
        int[] words = IntStream.of(
                        0,
                        Lines.STATUS,
                        Lines.SLEEPERS,
                        Lines.LAST_TASKS,
                        Lines.asleep(0),
                        Lines.asleep(1),
                        lines.claim(0),
                        lines.completion(0),
                        lines.claim(1),
                        lines.completion(1),
                        lines.seal(1),
                        lines.claim(2),
                        lines.completion(2),
                        lines.words.length())
                .sorted()
                .toArray();
        for (int i = 1; i < words.length; i++) {
            assertThat((words[i] - words[i - 1]) * Long.BYTES).isGreaterThanOrEqualTo(64);
        }
    }

    @Test
    void aMillionTasksRunInOrderInUnder256BytesEach() {
        int tasks = 1_000_000;
        long before = usedHeap();
        TaskRunner<int[]> runner = chain(tasks).runner(Schedule.hardware()).build();
        long bytes = usedHeap() - before;
        int[] count = new int[1];
        runner.run(count);
        assertThat(count).containsExactly(tasks);
        assertThat(bytes / tasks).isBetween(128L, 255L);
    }

    /** Each task writes a range that overlaps the one before, so they form a chain. */
    private static TaskGraph<int[]> chain(int tasks) {
        TaskGraph.Builder<int[]> large = TaskGraph.builder("large");
        Object buffer = new Object();
        for (int task = 0; task < tasks; task++) {
            int start = Math.abs(task % 128 - 64);
            large.task("task", (count, _, _) -> count[0]++).writes(buffer, start, start + 2);
        }
        return large.build();
    }

    private static long usedHeap() {
        System.gc();
        return Runtime.getRuntime().totalMemory() - Runtime.getRuntime().freeMemory();
    }
}
