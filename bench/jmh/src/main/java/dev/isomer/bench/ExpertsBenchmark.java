package dev.isomer.bench;

import dev.isomer.runtime.Schedule;
import dev.isomer.runtime.task.Task;
import dev.isomer.runtime.task.TaskBody;
import dev.isomer.runtime.task.TaskGraph;
import dev.isomer.runtime.task.TaskRunner;
import java.util.concurrent.TimeUnit;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.BenchmarkMode;
import org.openjdk.jmh.annotations.Fork;
import org.openjdk.jmh.annotations.Measurement;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.annotations.OutputTimeUnit;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;
import org.openjdk.jmh.annotations.Warmup;
import org.openjdk.jmh.infra.Blackhole;

/** One run of a graph shaped like a mixture of experts: in each layer a router, eight experts of uneven width, and a sum. */
@State(Scope.Thread)
@BenchmarkMode(Mode.AverageTime)
@OutputTimeUnit(TimeUnit.MICROSECONDS)
@Warmup(iterations = 4, time = 250, timeUnit = TimeUnit.MILLISECONDS)
@Measurement(iterations = 4, time = 250, timeUnit = TimeUnit.MILLISECONDS)
@Fork(1)
@SuppressWarnings("NullAway.Init") // JMH calls build() once it has set the parameters.
public class ExpertsBenchmark {
    private static final int LAYERS = 16;
    private static final int EXPERTS = 8;
    private static final TaskBody<String> WORK = (_, _, _) -> Blackhole.consumeCPU(1000);

    @Param({"2", "8"})
    public int workers;

    @Param({"true", "false"})
    public boolean bounded;

    private Schedule.Dedicated schedule;
    private TaskRunner<String> runner;

    @Setup
    public void build() {
        TaskGraph.Builder<String> builder = TaskGraph.builder("experts");
        Task sum = builder.task("embed", WORK);
        for (int layer = 0; layer < LAYERS; layer++) {
            Task router = builder.task("router", WORK).after(sum);
            Task[] experts = new Task[EXPERTS];
            for (int expert = 0; expert < EXPERTS; expert++) {
                int blocks = 1 + (layer + expert) % 3;
                Task up = builder.blocks("up", blocks, WORK).after(router);
                experts[expert] = builder.blocks("down", blocks, WORK).after(up);
            }
            sum = builder.blocks("sum", 2, WORK).after(experts);
        }
        schedule = Schedule.dedicated(workers);
        runner = builder.build().runner(schedule).boundedMembership(bounded).build();
    }

    @TearDown
    public void close() {
        schedule.close();
    }

    @Benchmark
    public void step() {
        runner.run("");
    }
}
