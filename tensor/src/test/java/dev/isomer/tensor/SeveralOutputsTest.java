package dev.isomer.tensor;

import static dev.isomer.compiler.ElementType.F32;
import static dev.isomer.runtime.Reason.UNSUPPORTED;
import static dev.isomer.tensor.Refusals.assertRefused;
import static org.assertj.core.api.Assertions.assertThat;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.Axis;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Input;
import dev.isomer.compiler.LoopSchedule;
import dev.isomer.compiler.Reductions;
import dev.isomer.compiler.ScheduleSnapshot;
import dev.isomer.compiler.Stage;
import dev.isomer.compiler.State;
import dev.isomer.compiler.Target;
import dev.isomer.compiler.testing.OpenClTarget;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** A kernel whose outputs share a state and a ranking: the greatest sums of columns, and which columns have them. */
class SeveralOutputsTest {
    private static final int COLUMNS = 41;
    private static final int PLACES = 20;

    private final Algorithm leaders = leaders();

    private static Algorithm leaders() {
        Axis t = Axis.dynamic("t");
        Axis column = Axis.of("column", COLUMNS);
        Axis place = Axis.of("place", PLACES);
        State sums = State.of("sums", t, List.of(column), Expr.of(0f));
        sums.update(sums.before().at(column).add(Input.f32("x", t, column).at(t, column)));
        Expr index = Reductions.topK(column, sums.last().at(column), place);
        return Algorithm.of(
                "leaders",
                Stage.of("indices", List.of(place), index),
                Stage.of("values", List.of(place), sums.last().at(index)));
    }

    private static Graph graphOf(Kernel kernel) {
        return Graph.builder("best")
                .input("x", F32, Dim.upTo("rows", 8), Dim.of(COLUMNS))
                .define(g -> {
                    Map<String, Tensor> found = g.apply(kernel, Map.of("x", g.input("x")), Map.of());
                    g.output("indices", found.get("indices"));
                    g.output("doubled", g.add(found.get("values"), found.get("values")));
                });
    }

    @ParameterizedTest
    @MethodSource("dev.isomer.tensor.OperandMemoryTest#targets")
    void aNodeGivesEachOfItsOutputsToTheGraph(Target target) {
        int[] indices =
                IntStream.range(0, PLACES).map(place -> COLUMNS - 1 - place).toArray();
        float[] doubled = new float[PLACES];
        for (int place = 0; place < PLACES; place++) {
            doubled[place] = (float) (2 * (3 * indices[place] + 3 * COLUMNS));
        }
        LoopSchedule shared = LoopSchedule.of(leaders).computeWith("indices", "values");
        try (Context context = Context.builder().target(target).build()) {
            for (Kernel kernel : List.of(context.compile(leaders), context.compile(leaders, shared))) {
                try (Program program = context.compile(graphOf(kernel))) {
                    Map<String, Tensor> outputs = program.run(Map.of("x", Samples.counting(3, COLUMNS)));
                    assertThat(outputs.get("indices").toIntArray()).isEqualTo(indices);
                    assertThat(outputs.get("doubled").toFloatArray()).isEqualTo(doubled);
                    assertThat(program.run(Map.of("x", Tensor.zeros(F32, 0, COLUMNS)))
                                    .get("indices")
                                    .toIntArray())
                            .isEqualTo(IntStream.range(0, PLACES).toArray());
                }
            }
        }
    }

    @Test
    void aNodeGivesEachOfItsOutputsOnAGpu() {
        aNodeGivesEachOfItsOutputsToTheGraph(OpenClTarget.orSkip());
    }

    @Test
    void aSnapshotOfThePlanGivesTheSameCode(@TempDir Path folder) throws IOException {
        try (Context context = Context.create()) {
            Kernel kernel = context.compile(leaders);
            context.run(kernel, Map.of("x", Samples.counting(3, COLUMNS)));
            Path file = Files.writeString(
                    folder.resolve("leaders.json"), kernel.snapshot().toJson());

            assertThat(context.compile(leaders, ScheduleSnapshot.read(file).applyTo(leaders))
                            .code())
                    .isEqualTo(kernel.code());
        }
    }

    @Test
    void theExportToStableHloNamesTheNodeThatItCannotWrite() {
        try (Context context = Context.create()) {
            Graph graph = graphOf(context.compile(leaders));
            assertRefused(
                    UNSUPPORTED,
                    () -> graph.exportStableHlo(new StringBuilder(), Map.of("rows", 3), Hints.none()),
                    "StableHLO has no form of leaders");
        }
    }
}
