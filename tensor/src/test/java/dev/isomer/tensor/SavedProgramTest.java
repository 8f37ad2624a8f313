package dev.isomer.tensor;

import static dev.isomer.compiler.ElementType.F32;
import static dev.isomer.compiler.ElementType.I32;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.Axis;
import dev.isomer.compiler.CostConstants;
import dev.isomer.compiler.Input;
import dev.isomer.compiler.LoopSchedule;
import dev.isomer.compiler.Param;
import dev.isomer.compiler.Reductions;
import dev.isomer.compiler.Target;
import dev.isomer.compiler.testing.Targets;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.runtime.RecordingSink;
import dev.isomer.runtime.Schedule;
import dev.isomer.runtime.TraceEvent;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BiFunction;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class SavedProgramTest {
    private final RecordingSink events = new RecordingSink();
    private final Context context = Context.builder().sink(events).build();
    private final Context other = Context.create();

    @TempDir
    Path folder;

    @AfterEach
    void close() {
        context.close();
        other.close();
    }

    private static Tensor floats(long... shape) {
        return Samples.random(shape[0], shape);
    }

    private static Algorithm product() {
        Axis m = Axis.dynamic("m");
        Axis n = Axis.of("n", 32);
        Axis k = Axis.of("k", 8);
        return Algorithm.of(
                "y",
                List.of(m, n),
                Reductions.dot(
                                k,
                                Input.f32("a", m, k).at(m, k),
                                Input.f32("b", k, n).at(k, n))
                        .mul(Param.f32("scale")));
    }

    private static Graph rows(Dim rows, BiFunction<Graph.Scope, Tensor, Tensor> body) {
        return Graph.builder("g")
                .input("x", F32, rows, Dim.of(8))
                .define(g -> g.output("y", body.apply(g, g.input("x"))));
    }

    private Path save(Program program) {
        Path file = folder.resolve("program.isomer");
        SavedFile.writer().put("p", program).write(file);
        return file;
    }

    private Program reloaded(Program program) {
        return SavedFile.load(other, save(program)).program("p");
    }

    private static Map<String, String> digests(Map<String, Tensor> tensors) {
        Map<String, String> digests = new TreeMap<>();
        tensors.forEach((name, tensor) -> digests.put(name, tensor + " " + tensor.digest()));
        return digests;
    }

    private static void assertSameBits(Program original, Program loaded, long... rowCounts) {
        for (long count : rowCounts) {
            Map<String, Tensor> inputs = Map.of("x", floats(count, 8));
            assertThat(digests(loaded.run(inputs))).as("%d rows", count).isEqualTo(digests(original.run(inputs)));
        }
    }

    private List<String> downgrades() {
        return events.events().stream()
                .filter(TraceEvent.Downgrade.class::isInstance)
                .map(event -> ((TraceEvent.Downgrade) event).reason())
                .toList();
    }

    @Test
    void aProgramHasTheSameBitsOnEveryTargetAtSizesThatItNeverRan() {
        Weights up = context.pack(floats(96, 8));
        Tensor table = floats(64, 32);
        Kernel own = context.compile(product(), LoopSchedule.of(product()).vectorize("n", 8));
        Program program = context.compile(
                rows(Dim.upTo("rows", 60), (g, x) -> {
                    Tensor gated = g.multiply(g.silu(g.linear(x, up.rows(0, 32))), g.linear(x, up.rows(32, 64)));
                    Tensor placed =
                            g.add(gated, table.slice(0, Dim.of(2), x.dim(0).plus(2)));
                    Tensor product = g.apply(own, Map.of("a", x, "b", table.slice(0, 8, 16)), Map.of("scale", 2))
                            .get("y");
                    Tensor mixed =
                            g.map("mix", List.of(placed, product), v -> v.get(0).max(v.get(1)));
                    return g.reduce("squares", mixed, (k, e) -> Reductions.dot(k, e, e), false, 1);
                }),
                Hints.none().parallel("linear", "rows"));
        Path file = save(program);
        for (Target target : Targets.underTest()) {
            try (Context there = Context.builder()
                    .target(target)
                    .schedule(Schedule.sequential())
                    .build()) {
                Program loaded = SavedFile.load(there, file).program("p");
                assertThat(loaded.listing()).isEqualTo(program.listing());
                assertThat(loaded.nodes()).hasToString(program.nodes().toString());
                assertSameBits(program, loaded, 0, 1, 60);
            }
        }
    }

    @Test
    void statesLoopsAndConditionalsAreSaved() {
        Program program = context.compile(Graph.builder("g")
                .input("x", F32, Dim.upTo("rows", 9), Dim.of(8))
                .input("trips", I32)
                .state("total", F32, Dim.of(8))
                .define(g -> {
                    Tensor x = g.input("x");
                    Tensor two = Tensor.copyOf(new int[] {2});
                    Graph.Trip<List<Tensor>> trip = (s, index, held) -> s.conditional(
                            s.less(index, two),
                            t -> {
                                t.update(g.input("total"), t.add(g.input("total"), t.sum(held.getFirst(), false, 0)));
                                return List.of(t.add(held.getFirst(), x));
                            },
                            t -> List.of(t.tanh(held.getFirst())));
                    g.output("y", g.loop(g.input("trips"), List.of(x), trip).getFirst());
                    g.output(
                            "z",
                            g.loop(x.dim(0), List.of(x), (s, index, _) -> s.less(index, two), trip)
                                    .getFirst());
                }));
        List<Map<String, String>> results = new ArrayList<>();
        for (Program each : List.of(program, reloaded(program))) {
            Tensor total = Tensor.zeros(F32, 8);
            Map<String, Tensor> outputs = new TreeMap<>(each.run(Map.of(
                    "x", floats(3, 8), "trips", Tensor.copyOf(new int[] {4}).reshape(), "total", total)));
            assertThat(total.toFloatArray()).doesNotContain(0f);
            outputs.put("total", total);
            results.add(digests(outputs));
        }
        assertThat(results.getLast()).isEqualTo(results.getFirst());
    }

    @Test
    void everyAnswerToAQuestionAboutSizesGetsItsTrace() {
        Program program = context.compile(rows(Dim.named("rows"), (g, x) -> {
            Dim rows = x.dim(0);
            Tensor y = rows.isEqualTo(Dim.of(777)) ? g.exp(x) : rows.isAtMost(Dim.of(5000)) ? g.abs(x) : g.sin(x);
            return rows.div(3).times(3).isEqualTo(rows) ? g.negative(y) : y;
        }));
        assertSameBits(program, reloaded(program), 0, 1, 3, 776, 777, 778, 4998, 5000, 5001, 5002);
        assertThat(downgrades()).isEmpty();
    }

    @Test
    void questionsAboutSeveralDimensionsAreCoveredTogether() {
        Dim a = Dim.named("a");
        Dim b = Dim.named("b");
        Program program =
                context.compile(Graph.builder("g").input("x", F32, a, b).define(g -> {
                    Tensor x = g.input("x");
                    Tensor y = a.times(b).times(b).times(a).isAtMost(Dim.of(1000)) ? g.abs(x) : g.exp(x);
                    g.output(
                            "y",
                            a.isEqualTo(b) ? g.add(y, x.transpose(0, 1)) : b.isEqualTo(Dim.of(1)) ? g.negative(y) : y);
                }));
        Program loaded = reloaded(program);
        for (long[] shape : new long[][] {{1, 1}, {3, 3}, {9, 9}, {3, 1}, {40, 1}, {2, 3}, {7, 30}}) {
            Map<String, Tensor> inputs = Map.of("x", floats(shape));
            assertThat(digests(loaded.run(inputs))).isEqualTo(digests(program.run(inputs)));
        }
    }

    @Test
    void aDefinitionThatAsksForAnExtentIsTracedForEachWithinTheBound() {
        Program program = context.compile(rows(
                Dim.upTo("rows", 600), (g, x) -> g.add(x, Tensor.copyOf(new float[] {(float) x.shape(0)}, 1))));
        assertSameBits(program, reloaded(program), 0, 7, 431, 600);
        assertThat(downgrades()).isEmpty();
    }

    @Test
    void withTooManyExtentsOnlyThoseThatRanAreSavedAndOthersAreRefusedOrLeftToTheDefinition() {
        AtomicInteger traced = new AtomicInteger();
        Graph graph = rows(Dim.named("rows"), (g, x) -> {
            traced.incrementAndGet();
            return g.add(x, Tensor.copyOf(new float[] {(float) x.shape(0)}, 1));
        });
        Program program = context.compile(graph);
        for (int rows = 1; rows <= 150; rows++) {
            var _ = program.prepare(Map.of("rows", rows), Map.of());
        }
        Program loaded = reloaded(program);
        assertThat(downgrades())
                .containsExactly("its definition depends on more values of [rows] than a file can hold");
        assertSameBits(program, loaded, 1, 150);
        assertThatThrownBy(() -> loaded.run(Map.of("x", floats(151, 8))))
                .isInstanceOf(IsomerException.class)
                .hasMessage(
                        "g was saved without a trace for the sizes {rows=151}. If its definition accepts them, run the"
                                + " program so before you save it");

        Program backed = SavedFile.load(other, folder.resolve("program.isomer")).program("p", graph);
        traced.set(0);
        backed.run(Map.of("x", floats(5, 8)));
        assertThat(traced).hasValue(0);
        assertSameBits(program, backed, 151);
    }

    @Test
    void aDefinitionWithOtherBoundsIgnoresTheSavedTraces() {
        BiFunction<Graph.Scope, Tensor, Tensor> body = (g, x) -> x.dim(0).isAtMost(Dim.of(4)) ? g.abs(x) : g.exp(x);
        Graph wider = rows(Dim.upTo("rows", 9), body);
        Path file = save(context.compile(rows(Dim.upTo("rows", 4), body)));
        assertSameBits(context.compile(wider), SavedFile.load(other, file).program("p", wider), 2, 9);
    }

    @Test
    void aGraphWithParametersIsSavedForThoseThatItRan() {
        Program program = context.compile(Graph.builder("g")
                .input("x", F32, Dim.upTo("rows", 9), Dim.of(8))
                .parameter("width", I32, Dim.of(1))
                .define(g -> g.output(
                        "y", g.exp(g.input("x").slice(1, 0, g.input("width").toIntArray()[0])))));
        assertThatThrownBy(() -> save(program)).hasMessageContaining("run it once first");
        Tensor three = Tensor.copyOf(new int[] {3}, 1);
        program.run(Map.of("x", floats(2, 8), "width", three));
        Program loaded = reloaded(program);
        Map<String, Tensor> inputs = Map.of("x", floats(5, 8), "width", three);
        assertThat(digests(loaded.run(inputs))).isEqualTo(digests(program.run(inputs)));
        assertThatThrownBy(() -> loaded.run(Map.of("x", floats(5, 8), "width", Tensor.copyOf(new int[] {4}, 1))))
                .hasMessageContaining("without a trace for the sizes {rows=5} and these elements of [width]");
    }

    @Test
    void aLoadedProgramIsSavedAgainAsTheSameBytes() throws IOException {
        Tensor table = floats(20, 8);
        Program program = context.compile(rows(
                Dim.upTo("rows", 9),
                (g, x) -> x.dim(0).isEqualTo(Dim.of(3)) ? x : g.add(x, table.slice(0, Dim.of(0), x.dim(0)))));
        program.run(Map.of("x", floats(2, 8)));
        byte[] first = Files.readAllBytes(save(program));
        assertThat(Files.readAllBytes(save(reloaded(program)))).isEqualTo(first);
    }

    @Test
    void javaCodeIsRefusedAndAddsNothing() {
        Tensor constant = floats(8);
        Program program = context.compile(rows(
                Dim.of(2),
                (g, x) -> g.scope("tail").apply("mine", (_, _, _) -> {}, List.of(g.add(x, constant)), F32, 2)));
        SavedFile.Writer writer = SavedFile.writer();
        assertThatThrownBy(() -> writer.put("p", program))
                .hasMessage(
                        "the program g cannot be saved: its node tail/mine calls Java code, which a file cannot hold:"
                                + " write it as an Algorithm")
                .extracting("reason")
                .isEqualTo(Reason.UNSUPPORTED);
        writer.write(folder.resolve("empty"));
        assertThat(SavedFile.load(other, folder.resolve("empty")).names()).isEmpty();
    }

    @Test
    void programsInOneFileShareTheirWeightsAndSaveOnlyWhatTheyRead() throws IOException {
        Weights weights = context.pack(floats(4096, 8));
        Tensor large = floats(4096, 8);
        Program first = context.compile(rows(Dim.upTo("rows", 4), (g, x) -> g.linear(x, weights)));
        Program second = context.compile(rows(
                Dim.upTo("rows", 4),
                (g, x) -> g.linear(g.add(x, large.slice(0, Dim.of(100), x.dim(0).plus(100))), weights.rows(32, 96))));
        Path file = folder.resolve("both");
        SavedFile.writer().put("first", first).put("second", second).write(file);
        assertThat(Files.size(file)).isLessThan(Weights.bytes(WeightFormat.F32, 4096, 8) + 4096);
        SavedContents saved = SavedFile.load(other, file);
        assertSameBits(first, saved.program("first"), 3);
        assertSameBits(second, saved.program("second"), 4);
        assertThatThrownBy(() -> saved.kernel("first")).hasMessage(file + " has no kernel named first.");
    }

    @Test
    void aProgramWhoseContentsAreClosedRefusesToRun() {
        Weights weights = context.pack(floats(64, 8));
        SavedContents saved =
                SavedFile.load(other, save(context.compile(rows(Dim.of(2), (g, x) -> g.linear(x, weights)))));
        Program loaded = saved.program("p");
        loaded.run(Map.of("x", floats(2, 8)));
        saved.close();
        assertThatThrownBy(() -> loaded.run(Map.of("x", floats(2, 8))))
                .extracting("reason")
                .isEqualTo(Reason.CLOSED);
    }

    @Test
    void kernelsKeepTheirEquationsTheirSchedulesAndTheirBits() {
        Kernel planned = context.compile(product());
        Kernel own = context.compile(
                product(), LoopSchedule.of(product()).tile("m", 3).vectorize("n", 8));
        Path file = folder.resolve("kernels");
        SavedFile.writer().put("planned", planned).put("own", own).write(file);
        Map<String, Tensor> inputs = Map.of("a", floats(7, 8), "b", floats(8, 32));
        Map<String, String> expected = digests(context.run(own, inputs, Map.of("scale", 3)));
        for (Target target : Targets.underTest()) {
            try (Context there = Context.builder().target(target).build()) {
                SavedContents saved = SavedFile.load(there, file);
                assertThat(saved.kernel("own").snapshot()).isEqualTo(own.snapshot());
                assertThat(saved.kernel("planned").snapshot())
                        .isEqualTo(there.compile(product()).snapshot());
                for (String name : saved.names()) {
                    assertThat(saved.kernel(name).algorithm())
                            .hasToString(product().toString());
                    assertThat(digests(there.run(saved.kernel(name), inputs, Map.of("scale", 3))))
                            .isEqualTo(expected);
                }
            }
        }
    }

    @Test
    void preloadedSchedulesReplaceThePlannerOnlyForTheSameWorkers() {
        // Where a launch takes so long, the planner uses one worker.
        CostConstants odd = CostConstants.detected().with(CostConstants.Name.LAUNCH, 10);
        Path file = folder.resolve("schedules");
        try (var workers = Schedule.dedicated(4);
                Context first = Context.builder().schedule(workers).costs(odd).build();
                Context plain = Context.builder().schedule(workers).build();
                Context second = Context.builder().schedule(workers).build()) {
            Kernel kernel = first.compile(product());
            assertThat(kernel.snapshot()).isNotEqualTo(plain.compile(product()).snapshot());
            SavedFile.writer().putSchedules("s", first).write(file);
            SavedFile.load(second, file).preloadSchedules("s");
            assertThat(second.compile(product()).snapshot()).isEqualTo(kernel.snapshot());
            assertThat(second.withSchedule(Schedule.sequential())
                            .compile(product())
                            .snapshot())
                    .isEqualTo(plain.withSchedule(Schedule.sequential())
                            .compile(product())
                            .snapshot());
        }
    }
}
