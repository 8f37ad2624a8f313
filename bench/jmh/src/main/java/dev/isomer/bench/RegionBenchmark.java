package dev.isomer.bench;

import dev.isomer.runtime.Schedule;
import java.util.concurrent.ForkJoinTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.IntStream;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.BenchmarkMode;
import org.openjdk.jmh.annotations.Fork;
import org.openjdk.jmh.annotations.Measurement;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.annotations.OutputTimeUnit;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;
import org.openjdk.jmh.annotations.Warmup;

/**
 * The cost of a hot region of two chunks on two workers: the caller, and one thread of a pool.
 *
 * <p>In an <em>empty</em> region the caller often takes the second chunk before the helper sees it. In a <em>shared</em>
 * one the first chunk waits until the helper has started the second, so the time includes the trip to another core and
 * back. That wait is safe only here, where the helper has nothing else to do.
 */
@State(Scope.Thread)
@BenchmarkMode(Mode.AverageTime)
@OutputTimeUnit(TimeUnit.MICROSECONDS)
@Warmup(iterations = 4, time = 250, timeUnit = TimeUnit.MILLISECONDS)
@Measurement(iterations = 4, time = 250, timeUnit = TimeUnit.MILLISECONDS)
@Fork(value = 1, jvmArgsAppend = "-Djava.util.concurrent.ForkJoinPool.common.parallelism=1")
public class RegionBenchmark {
    private final Schedule.Dedicated schedule = Schedule.dedicated(2);

    @TearDown
    public void close() {
        schedule.close();
    }

    @Benchmark
    public void emptyIsomer() {
        schedule.forRange(2, 1, (_, _) -> {});
    }

    @Benchmark
    public void emptyForkJoin() {
        ForkJoinTask.invokeAll(ForkJoinTask.adapt(() -> {}), ForkJoinTask.adapt(() -> {}));
    }

    @Benchmark
    public void emptyStream() {
        IntStream.range(0, 2).parallel().forEach(_ -> {});
    }

    @Benchmark
    public void sharedIsomer() {
        AtomicBoolean started = new AtomicBoolean();
        schedule.forRange(2, 1, (chunk, _) -> meet(chunk, started));
    }

    @Benchmark
    public void sharedForkJoin() {
        AtomicBoolean started = new AtomicBoolean();
        ForkJoinTask.invokeAll(ForkJoinTask.adapt(() -> meet(0, started)), ForkJoinTask.adapt(() -> meet(1, started)));
    }

    private static void meet(long chunk, AtomicBoolean started) {
        if (chunk == 1) {
            started.setRelease(true);
            return;
        }
        while (!started.getAcquire()) {
            Thread.onSpinWait();
        }
    }
}
