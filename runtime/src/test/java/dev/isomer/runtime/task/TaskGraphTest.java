package dev.isomer.runtime.task;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.runtime.Schedule;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Timeout(value = 60, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class TaskGraphTest {
    private static final TaskBody<Object> NOTHING = (_, _, _) -> {};

    private final TaskGraph.Builder<Object> builder = TaskGraph.builder("test");

    private static List<String> edges(TaskGraph<?> graph) {
        GraphShape shape = graph.shape;
        List<String> edges = new ArrayList<>();
        for (int task = 0; task < shape.tasks(); task++) {
            for (int edge = shape.firstSuccessor[task]; edge < shape.firstSuccessor[task + 1]; edge++) {
                edges.add(shape.names.get(task) + ">" + shape.names.get(shape.successors[edge]));
            }
        }
        return edges;
    }

    private static void awaitStop() {
        while (!TaskGraph.stopping()) {
            Thread.onSpinWait();
        }
    }

    @Test
    void overlappingRangesGiveEachHazardOneEdge() {
        Object buffer = new Object();
        Task a = builder.task("a", NOTHING).writes(buffer, 0, 10);
        builder.task("b", NOTHING).reads(buffer, 0, 5).reads(buffer, 2, 4).after(a, a);
        builder.task("c", NOTHING).reads(buffer, 4, 10);
        builder.task("d", NOTHING).writes(buffer, 0, 4).reads(buffer, 0, 4);
        builder.task("e", NOTHING).writes(buffer, 10, 20).writes(buffer, 3, 3).writes(new Object(), 0, 10);
        assertThat(edges(builder.build())).containsExactlyInAnyOrder("a>b", "a>c", "a>d", "b>d");
    }

    @Test
    void aNestedGraphBringsItsRangesAndCountsAsOneTask() {
        Object buffer = new Object();
        TaskGraph.Builder<Object> inner = TaskGraph.builder("inner");
        inner.task("x", NOTHING).writes(buffer, 0, 1);
        Task nested = builder.graph("n", inner.build());
        builder.task("reader", NOTHING).reads(buffer, 0, 1);
        builder.task("later", NOTHING).after(nested);
        assertThat(edges(builder.build()))
                .containsExactlyInAnyOrder("n>n/x", "n>n (end)", "n/x>n (end)", "n/x>reader", "n (end)>later");
    }

    @Test
    void aCycleIsRefusedByName() {
        Task a = builder.task("a", NOTHING);
        Task b = builder.task("b", NOTHING).after(a);
        builder.task("innocent", NOTHING).after(b);
        a.after(b);
        assertThatThrownBy(builder::build)
                .hasMessage("The tasks form a cycle: \"a\" waits for \"b\", which waits for \"a\".");
    }

    @Test
    void aFailureStopsLongBodiesNamesItsTaskAndLeavesTheRunnerUsable() {
        IOException cause = new IOException("disk");
        AtomicInteger later = new AtomicInteger();
        Task first = builder.blocks("first", 2, (state, _, block) -> {
            if (state.equals("fail") && block == 0) {
                throw cause;
            } else if (state.equals("fail")) {
                awaitStop();
            }
        });
        builder.task("later", (_, _, _) -> later.incrementAndGet()).after(first);
        try (Schedule.Dedicated schedule = Schedule.dedicated(2)) {
            TaskRunner<Object> runner = builder.build().runner(schedule).build();
            assertThatThrownBy(() -> runner.run("fail")).hasCause(cause).hasMessageContaining("\"first\" failed");
            assertThat(later).hasValue(0);
            runner.run("pass");
            assertThat(later).hasValue(1);
        }
    }

    @Test
    void anInterruptOfTheCallerReachesALongBody() {
        builder.task("long", (caller, _, _) -> {
            ((Thread) caller).interrupt();
            awaitStop();
        });
        TaskRunner<Object> runner = builder.build().runner(Schedule.hardware()).build();
        assertThatThrownBy(() -> runner.run(Thread.currentThread()))
                .isInstanceOfSatisfying(
                        IsomerException.class, e -> assertThat(e.reason()).isEqualTo(Reason.CANCELLED));
        assertThat(Thread.interrupted()).isTrue();
    }

    @Test
    void anInterruptBeforeTheCallerStartsStopsTheRunItselfAndNotJustItsShare() {
        builder.task("never", (_, _, _) -> {
            throw new AssertionError("a body ran");
        });
        try (Schedule.Dedicated two = Schedule.dedicated(2)) {
            TaskRunner<Object> runner = builder.build().runner(two).build();
            Thread.currentThread().interrupt();
            assertThatThrownBy(() -> runner.run(this))
                    .hasMessage("The task graph \"test\" was cancelled by an interrupt.");
            assertThat(Thread.interrupted()).isTrue();
        }
    }

    @Test
    void aChainOfBlocksSeesItsProducersAndAllocatesNothing() throws Exception {
        int[][] cells = new int[101][2];
        for (int step = 1; step <= 100; step++) {
            int[] from = cells[step - 1];
            int[] to = cells[step];
            builder.blocks("step", 2, (_, _, block) -> to[block] = from[1 - block] + 1)
                    .reads(from, 0, 2)
                    .writes(to, 0, 2);
        }
        TaskGraph<Object> graph = builder.build();
        try (Schedule.Dedicated two = Schedule.dedicated(2)) {
            for (Schedule schedule : List.of(Schedule.sequential(), Schedule.hardware(), two)) {
                TaskRunner<Object> runner = graph.runner(schedule).build();
                long least = Long.MAX_VALUE;
                for (int round = 0; round < 10; round++) {
                    long before = allocatedBytes();
                    for (int run = 0; run < 500; run++) {
                        Arrays.fill(cells[0], run);
                        runner.run(cells);
                        if (cells[100][0] != run + 100 || cells[100][1] != run + 100) {
                            throw new AssertionError("a block ran before its producer");
                        }
                    }
                    least = Math.min(least, allocatedBytes() - before);
                }
                // The smallest object in each run would be 8,000 bytes. The rest is the measurement's own.
                assertThat(least).as(schedule.name()).isLessThan(4000);
            }
        }
    }

    /** By reflection, because this module does not read the management modules. */
    private static long allocatedBytes() throws ReflectiveOperationException {
        Object threads = Class.forName("java.lang.management.ManagementFactory")
                .getMethod("getThreadMXBean")
                .invoke(null);
        return (long) Class.forName("com.sun.management.ThreadMXBean")
                .getMethod("getCurrentThreadAllocatedBytes")
                .invoke(threads);
    }
}
