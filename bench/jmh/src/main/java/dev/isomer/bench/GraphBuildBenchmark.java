package dev.isomer.bench;

import dev.isomer.runtime.task.TaskGraph;
import java.util.concurrent.TimeUnit;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.BenchmarkMode;
import org.openjdk.jmh.annotations.Fork;
import org.openjdk.jmh.annotations.Measurement;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.annotations.OutputTimeUnit;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.Warmup;

/** Building a graph whose edges are inferred, at sizes that show how the time grows. */
@State(Scope.Thread)
@BenchmarkMode(Mode.SingleShotTime)
@OutputTimeUnit(TimeUnit.MILLISECONDS)
@Warmup(iterations = 2)
@Measurement(iterations = 3)
@Fork(
        value = 1,
        jvmArgsAppend = {"-Xms2g", "-Xmx2g"})
public class GraphBuildBenchmark {
    @Param({"250000", "1000000"})
    public int tasks;

    @Benchmark
    public TaskGraph<String> build() {
        TaskGraph.Builder<String> builder = TaskGraph.builder("large");
        for (int task = 0; task < tasks; task++) {
            int slot = task % 64;
            builder.task("task", (_, _, _) -> {}).reads(this, slot, slot + 1).writes(this, slot + 1, slot + 2);
        }
        return builder.build();
    }
}
