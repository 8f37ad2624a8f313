package dev.isomer.tensor.saved;

import static org.assertj.core.api.Assertions.assertThat;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.Axis;
import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Functions;
import dev.isomer.compiler.Input;
import dev.isomer.compiler.LoopSchedule;
import dev.isomer.compiler.Target;
import dev.isomer.compiler.schedule.Directive;
import dev.isomer.compiler.stored.StoredSteps;
import dev.isomer.runtime.RecordingSink;
import dev.isomer.runtime.TraceEvent;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.Dim;
import dev.isomer.tensor.Graph;
import dev.isomer.tensor.Kernel;
import dev.isomer.tensor.SavedContents;
import dev.isomer.tensor.SavedFile;
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.exec.SavedSchedules;
import dev.isomer.tensor.exec.Session;
import dev.isomer.tensor.exec.UserKernel;
import dev.isomer.tensor.records.TuningFile;
import dev.isomer.tensor.records.TuningKey;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class SavedSchedulesTest {
    private final Axis r = Axis.of("r", 64);
    private final Axis c = Axis.of("c", 64);
    private final Algorithm waves =
            Algorithm.of("y", List.of(r, c), Functions.sin(Input.f32("x", r, c).at(r, c)));

    private final RecordingSink events = new RecordingSink();
    private final Context first = Context.create();
    private final Context second = Context.builder().sink(events).build();
    private final UserKernel planned = (UserKernel) first.compile(waves);
    private final TuningKey key =
            planned.schedules().entries().keySet().iterator().next();

    @TempDir
    Path folder;

    @AfterEach
    void close() {
        first.close();
        second.close();
    }

    private List<String> downgraded() {
        return events.events().stream()
                .filter(TraceEvent.Downgrade.class::isInstance)
                .map(event -> ((TraceEvent.Downgrade) event).requested())
                .toList();
    }

    private Path tuningFile(String name, LoopSchedule winner) {
        UserKernel kernel = (UserKernel) first.compile(waves, winner);
        TuningFile.update(
                folder.resolve(name), file -> file.putRecord(first.target().name(), key, kernel.compiled(), 1.5));
        return folder.resolve(name);
    }

    @Test
    void aTunedScheduleTravelsWithItsKernelAndYieldsToTheLoadersOwnTuning() {
        LoopSchedule winner = LoopSchedule.of(waves).tile("r", 7);
        LoopSchedule later = LoopSchedule.of(waves).tile("r", 9);
        Path file = folder.resolve("kernel");
        try (Context tuned = Context.builder().tuning(tuningFile("a", winner)).build();
                Context retuned =
                        Context.builder().tuning(tuningFile("b", later)).build();
                Context elsewhere =
                        Context.builder().target(Target.named("reference")).build()) {
            SavedFile.writer().put("k", tuned.compile(waves)).write(file);
            assertThat(SavedFile.load(second, file).kernel("k").snapshot()).isEqualTo(winner.snapshot());
            assertThat(SavedFile.load(retuned, file).kernel("k").snapshot()).isEqualTo(later.snapshot());
            assertThat(SavedFile.load(elsewhere, file).kernel("k").snapshot()).isNotEqualTo(winner.snapshot());
        }
    }

    @Test
    void aSavedScheduleThatIsIllegalIsLeftForThePlannersAsADowngrade() {
        SavedSchedules own = planned.schedules();
        StoredSteps illegal = new StoredSteps(List.of(new Directive(Directive.Kind.TILE, List.of("none"), 4)));
        ((Session) second)
                .kernels()
                .preload(new SavedSchedules(
                        own.processor(), own.target(), Map.of(key, new SavedSchedules.Entry(0, illegal, true))));
        assertThat(second.compile(waves).snapshot()).isEqualTo(planned.snapshot());
        assertThat(downgraded()).containsExactly("the saved schedule of y");
    }

    @Test
    void aScheduleOfYourOwnThatAnotherTargetCannotCompileIsPlannedThere() {
        Expr x = Input.f32("x", r, c).at(r, c);
        Expr value = x;
        for (int chain = 0; chain < 2; chain++) {
            Expr term = x.div(chain + 1);
            for (int i = 0; i < 180; i++) {
                term = Expr.fma(term, term, Expr.of(-0.5f)).abs();
            }
            value = value.add(term);
        }
        Algorithm longer = Algorithm.of("y", List.of(r, c), value);
        Kernel usual = first.compile(longer);
        Path file = folder.resolve("unrolled");
        try (Context reference =
                Context.builder().target(Target.named("reference")).build()) {
            Kernel huge = reference.compile(
                    longer, LoopSchedule.of(longer).unroll("r", 4).unroll("c", 64));
            Graph graph = Graph.builder("g")
                    .input("x", ElementType.F32, Dim.of(64), Dim.of(64))
                    .define(g -> g.output(
                            "y",
                            g.apply(huge, Map.of("x", g.input("x")), Map.of()).get("y")));
            SavedFile.writer().put("k", huge).put("p", reference.compile(graph)).write(file);
        }
        Map<String, Tensor> inputs = Map.of("x", EveryOp.floats(64, 64));
        SavedContents saved = SavedFile.load(second, file);
        assertThat(saved.kernel("k").snapshot()).isEqualTo(usual.snapshot());
        assertThat(saved.program("p").run(inputs).get("y").digest())
                .isEqualTo(first.run(usual, inputs).get("y").digest());
        assertThat(downgraded()).hasSize(2).containsOnly("the schedule of y for reference");
    }
}
