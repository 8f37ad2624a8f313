package dev.isomer.tensor;

import static dev.isomer.compiler.ElementType.F32;
import static dev.isomer.runtime.Reason.CANCELLED;
import static dev.isomer.runtime.Reason.OUT_OF_MEMORY;
import static dev.isomer.tensor.Refusals.assertRefused;
import static dev.isomer.tensor.Samples.random;
import static org.assertj.core.api.Assertions.assertThat;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.Axis;
import dev.isomer.compiler.Input;
import dev.isomer.compiler.LoopSchedule;
import dev.isomer.compiler.Reductions;
import dev.isomer.compiler.Target;
import dev.isomer.compiler.testing.OpenClTarget;
import dev.isomer.runtime.RecordingSink;
import dev.isomer.runtime.Schedule;
import dev.isomer.runtime.TraceEvent;
import dev.isomer.runtime.task.Recording;
import dev.isomer.runtime.task.TaskGraph;
import dev.isomer.runtime.task.TaskRunner;
import dev.isomer.tensor.exec.GraphProgram;
import dev.isomer.tensor.tuning.Explanation;
import dev.isomer.tensor.tuning.Profiler;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** A user's kernel, with its own schedule, as a node of a graph and as a task. */
class ScheduledKernelTest {
    private final Axis m = Axis.dynamic("m");
    private final Axis n = Axis.of("n", 64);
    private final Axis k = Axis.of("k", 64);
    private final Algorithm product = Algorithm.of(
            "y",
            List.of(m, n),
            Reductions.dot(
                    k, Input.f32("x", m, k).at(m, k), Input.f32("w", k, n).at(k, n)));
    private final LoopSchedule loops = LoopSchedule.of(product)
            .tile("m", 16)
            .parallel("m_tile")
            .vectorize("n", 8)
            .pack("w", "n", "k");
    private final Tensor w = random(2, 64, 64);
    private final RecordingSink trace = new RecordingSink();

    @AutoClose
    private final Schedule.Dedicated two = Schedule.dedicated(2);

    @AutoClose
    private final Context context = Context.builder().schedule(two).sink(trace).build();

    private Graph graphOf(Kernel kernel) {
        return Graph.builder("own")
                .input("x", F32, Dim.upTo("rows", 512), Dim.of(64))
                .define(g -> {
                    Tensor folded =
                            g.apply(kernel, Map.of("x", w, "w", w), Map.of()).get("y");
                    Tensor y = g.apply(kernel, Map.of("x", g.input("x"), "w", folded), Map.of())
                            .get("y");
                    g.output("out", g.silu(y));
                });
    }

    private String expected(Tensor x) {
        return context.silu(context.matmul(x, context.matmul(w, w))).digest();
    }

    @Test
    void aNodeRunsItsKernelsOwnCodeOnBothWorkers() {
        Kernel kernel = context.compile(product, loops);
        Tensor x = random(1, 512, 64);
        try (Program program = context.compile(graphOf(kernel))) {
            String digest = program.run(Map.of("x", x)).get("out").digest();
            assertThat(trace.events(TraceEvent.Compilation.class))
                    .filteredOn(event -> event.kernel().equals("y"))
                    .map(TraceEvent.Compilation::codeBytes)
                    .containsExactly(kernel.code().length);
            assertThat(trace.events(Recording.class).getLast().executions())
                    .filteredOn(execution -> execution.task().equals("y_1.y"))
                    .hasSize(2);
            assertThat(digest).isEqualTo(expected(x));
        }
    }

    @ParameterizedTest
    @MethodSource("dev.isomer.tensor.OperandMemoryTest#targets")
    void aNodeOfAnotherContextsKernelGivesTheSameBitsOnEveryTarget(Target target) {
        Tensor x = random(1, 21, 64);
        try (Context other = Context.builder().target(target).build()) {
            for (Kernel kernel : List.of(context.compile(product, loops), context.compile(product))) {
                try (Program program = other.compile(graphOf(kernel))) {
                    assertThat(program.run(Map.of("x", x)).get("out").digest()).isEqualTo(expected(x));
                }
            }
        }
    }

    @Test
    void aNodeKeepsItsBitsOnAGpu() {
        aNodeOfAnotherContextsKernelGivesTheSameBitsOnEveryTarget(OpenClTarget.orSkip());
    }

    @Test
    void noHintBudgetOrTunerChangesItsSchedule() {
        Graph graph = graphOf(context.compile(product, loops));
        try (Program program = context.compile(graph, Hints.none().parallel("y_1", "n"))) {
            assertThat(program.diagnostics()).singleElement().asString().contains("no dimension that a hint can name");
            long tensors = program.workspaceBytes();
            assertRefused(OUT_OF_MEMORY, () -> context.compile(graph, Hints.none(), tensors), "for the scratch of y_1");
            List<Explanation> timed = ((GraphProgram) program)
                    .withInputs(
                            Map.of("x", random(1, 8, 64)),
                            instance -> Explanation.of(Profiler.of(instance, (_, _) -> 1_000_000_000), 1));
            assertThat(timed).flatMap(Explanation::nodes).containsExactly("silu");
        }
    }

    @Test
    void aTaskSharesItsKernelsBlocksAmongTheGraphsWorkers() {
        Kernel kernel = context.compile(product, loops);
        Tensor y = Tensor.zeros(F32, 512, 64);
        TaskGraph.Builder<Tensor> builder = TaskGraph.builder("step");
        builder.parallel(
                        "product",
                        2,
                        (x, workers) -> context.withSchedule(workers).run(kernel, Map.of("x", x, "w", w, "y", y)))
                .writes(y, 0, y.size());
        builder.parallel(
                        "silu",
                        2,
                        (_, workers) -> context.withSchedule(workers).into(y).silu(y))
                .writes(y, 0, y.size());
        TaskRunner<Tensor> runner = builder.build().runner(two).build();
        for (int seed = 0; seed < 3; seed++) {
            Tensor x = random(seed, 512, 64);
            runner.run(x);
            assertThat(y.digest()).isEqualTo(context.silu(context.matmul(x, w)).digest());
        }
        assertThat(trace.events(TraceEvent.Region.class))
                .anyMatch(region -> region.schedule().equals("task \"product\"") && region.tasks() == 2);
    }

    @Test
    void aKernelStopsWithTheRunOfItsTask() {
        Kernel kernel = context.compile(product, loops);
        Tensor y = Tensor.zeros(F32, 512, 64);
        TaskGraph.Builder<Runnable> builder = TaskGraph.builder("step");
        builder.parallel("product", 2, (cancel, workers) -> {
            cancel.run();
            context.withSchedule(workers).run(kernel, Map.of("x", random(1, 512, 64), "w", w, "y", y));
        });
        TaskRunner<Runnable> runner = builder.build().runner(two).build();
        assertRefused(CANCELLED, () -> runner.run(runner::cancel), "The task graph \"step\"");
        assertThat(y.toFloatArray()).containsOnly(0);
    }
}
