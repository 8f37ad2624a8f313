package dev.isomer.bench;

import dev.isomer.runtime.Schedule;
import dev.isomer.runtime.task.Task;
import dev.isomer.runtime.task.TaskBody;
import dev.isomer.runtime.task.TaskGraph;
import dev.isomer.runtime.task.TaskRunner;
import java.util.Arrays;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.BenchmarkMode;
import org.openjdk.jmh.annotations.Fork;
import org.openjdk.jmh.annotations.Measurement;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.annotations.OperationsPerInvocation;
import org.openjdk.jmh.annotations.OutputTimeUnit;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;
import org.openjdk.jmh.annotations.Warmup;

/** The cost of one empty task on two workers, beside an asynchronous stage of {@link CompletableFuture}. */
@State(Scope.Thread)
@BenchmarkMode(Mode.AverageTime)
@OutputTimeUnit(TimeUnit.MICROSECONDS)
@Warmup(iterations = 4, time = 250, timeUnit = TimeUnit.MILLISECONDS)
@Measurement(iterations = 4, time = 250, timeUnit = TimeUnit.MILLISECONDS)
@Fork(1)
@OperationsPerInvocation(TaskGraphBenchmark.TASKS)
public class TaskGraphBenchmark {
    static final int TASKS = 1000;

    private final Schedule.Dedicated schedule = Schedule.dedicated(2);
    private final ForkJoinPool pool = new ForkJoinPool(2);
    private final TaskRunner<String> chain = chain(1, (_, _, _) -> {});
    private final TaskRunner<String> wide = wide();
    private final AtomicInteger arrivals = new AtomicInteger();
    private final TaskRunner<String> shared = chain(2, (_, _, _) -> meet());

    private TaskRunner<String> chain(int blocks, TaskBody<String> body) {
        TaskGraph.Builder<String> builder = TaskGraph.builder("chain");
        for (int task = 0; task < TASKS; task++) {
            builder.blocks("link", blocks, body).writes(body, 0, 1);
        }
        return builder.build().runner(schedule).build();
    }

    private TaskRunner<String> wide() {
        TaskGraph.Builder<String> builder = TaskGraph.builder("wide");
        Task fork = builder.task("fork", (_, _, _) -> {});
        Task join = builder.task("join", (_, _, _) -> {});
        for (int task = 2; task < TASKS; task++) {
            join.after(builder.task("branch", (_, _, _) -> {}).after(fork));
        }
        return builder.build().runner(schedule).build();
    }

    /** Waits for the other block. That is safe without a synchronous start only here, where the helper has no other work. */
    private void meet() {
        int arrived = arrivals.incrementAndGet();
        while (arrived % 2 != 0 && arrivals.get() == arrived) {
            Thread.onSpinWait();
        }
    }

    @TearDown
    public void close() {
        schedule.close();
        pool.close();
    }

    @Benchmark
    public void chainIsomer() {
        chain.run("");
    }

    /** Tasks of two blocks that must both be running, so each includes the trip to the other core and back. */
    @Benchmark
    public void sharedChainIsomer() {
        shared.run("");
    }

    @Benchmark
    public void wideIsomer() {
        wide.run("");
    }

    @Benchmark
    public void chainFuture() {
        CompletableFuture<Void> last = CompletableFuture.runAsync(() -> {}, pool);
        for (int task = 1; task < TASKS; task++) {
            last = last.thenRunAsync(() -> {}, pool);
        }
        last.join();
    }

    @Benchmark
    public void wideFuture() {
        CompletableFuture<Void> fork = CompletableFuture.runAsync(() -> {}, pool);
        CompletableFuture<?>[] branches = new CompletableFuture<?>[TASKS - 2];
        Arrays.setAll(branches, _ -> fork.thenRunAsync(() -> {}, pool));
        CompletableFuture.allOf(branches).thenRunAsync(() -> {}, pool).join();
    }
}
