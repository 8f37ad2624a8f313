package dev.isomer.tensor.tuning;

import static dev.isomer.compiler.ElementType.F32;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.Axis;
import dev.isomer.compiler.CostConstants;
import dev.isomer.compiler.Input;
import dev.isomer.compiler.LoopSchedule;
import dev.isomer.compiler.Reductions;
import dev.isomer.compiler.ScheduleSnapshot;
import dev.isomer.compiler.call.CompiledKernel;
import dev.isomer.compiler.schedule.Snapshot;
import dev.isomer.compiler.schedule.SnapshotJson;
import dev.isomer.compiler.schedule.StoredJson;
import dev.isomer.compiler.testing.AwkwardValues;
import dev.isomer.runtime.Schedule;
import dev.isomer.runtime.TraceEvent;
import dev.isomer.runtime.TraceSink;
import dev.isomer.runtime.file.FileBytes;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.Dim;
import dev.isomer.tensor.Graph;
import dev.isomer.tensor.Hints;
import dev.isomer.tensor.Kernel;
import dev.isomer.tensor.Program;
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.exec.GraphProgram;
import dev.isomer.tensor.exec.Session;
import dev.isomer.tensor.kernel.KernelCall;
import dev.isomer.tensor.kernel.KernelSpec;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.records.Processor;
import dev.isomer.tensor.records.TuningFile;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.Charset;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.ToDoubleFunction;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class TuningTest {
    private static final Map<String, Tensor> OPERANDS = Map.of(
            "a", Tensor.copyOf(AwkwardValues.floats(1, 96 * 64, 0), 96, 64),
            "b", Tensor.copyOf(AwkwardValues.floats(2, 96 * 64, 0), 96, 64));

    @TempDir
    Path folder;

    private final Schedule.Dedicated workers = Schedule.dedicated(2);
    private final List<String> downgrades = new CopyOnWriteArrayList<>();
    private final List<CompiledKernel> timed = new ArrayList<>();
    private final Session session = (Session) builder().build();

    @AfterEach
    void close() {
        session.close();
        workers.close();
    }

    private Context.Builder builder() {
        return Context.builder().schedule(workers).sink(new TraceSink() {
            @Override
            public void accept(TraceEvent event) {
                if (event instanceof TraceEvent.Downgrade downgrade) {
                    downgrades.add(downgrade.reason());
                }
            }

            @Override
            public boolean enabled() {
                return true;
            }
        });
    }

    private Path file() {
        return folder.resolve("tuning.json");
    }

    private static Algorithm product(String name) {
        Axis m = Axis.of("m", 96);
        Axis n = Axis.of("n", 96);
        Axis k = Axis.of("k", 64);
        return Algorithm.of(
                name,
                List.of(m, n),
                Reductions.dot(
                        k, Input.f32("a", m, k).at(m, k), Input.f32("b", n, k).at(n, k)));
    }

    private static Graph graph() {
        return Graph.builder("graph")
                .input("a", F32, Dim.upTo("rows", 96), Dim.of(64))
                .input("b", F32, Dim.of(96), Dim.of(64))
                .define(g -> g.output("y", g.matmul(g.input("a"), g.input("b").transpose(0, 1))));
    }

    /** Returns a tuner whose clock gives each schedule, by the order in which they are first timed, so many seconds. */
    private FileTuner tuner(ToDoubleFunction<Integer> seconds) {
        timed.clear();
        return new FileTuner(
                session,
                file(),
                3,
                3,
                (kernel, _) -> {
                    if (!timed.contains(kernel)) {
                        timed.add(kernel);
                    }
                    return (long) (1e9 * seconds.applyAsDouble(timed.indexOf(kernel)));
                },
                _ -> {});
    }

    private FileTuner favouringTheSecond() {
        return tuner(rank -> rank == 1 ? 1 : 2);
    }

    private ScheduleSnapshot record(String name) {
        assertThat(favouringTheSecond().tune(session.compile(product(name)), OPERANDS, Map.of()))
                .isTrue();
        return timed.get(1).loops().snapshot();
    }

    private static ScheduleSnapshot chosen(Context.Builder builder, String name) {
        try (Context context = builder.build()) {
            return context.compile(product(name)).snapshot();
        }
    }

    private void edit(String regex, String replacement) throws IOException {
        String text = Files.readString(file());
        assertThat(text).containsPattern(regex);
        Files.writeString(file(), text.replaceFirst(regex, replacement));
    }

    private void replaceSchedule(LoopSchedule loops) throws IOException {
        edit(
                "\"schedule\":.*",
                "\"schedule\":" + StoredJson.line(SnapshotJson.tree((Snapshot) loops.snapshot())) + "}");
    }

    @Test
    void aContextThatLoadsTheFileRunsTheWinnerWithTheSameBits() {
        ScheduleSnapshot winner = record("y");
        try (Context tuned = builder().tuning(file()).build()) {
            Kernel kernel = tuned.compile(product("y"));
            Kernel planned = session.compile(product("y"));
            assertThat(kernel.snapshot()).isEqualTo(winner).isNotEqualTo(planned.snapshot());
            assertThat(digest(tuned.run(kernel, OPERANDS))).isEqualTo(digest(session.run(planned, OPERANDS)));
        }
        assertThat(chosen(builder().tuning(file()).schedule(Schedule.sequential()), "y"))
                .isEqualTo(chosen(builder().schedule(Schedule.sequential()), "y"));
        assertThat(downgrades).isEmpty();
    }

    private static String digest(Map<String, Tensor> outputs) {
        return Objects.requireNonNull(outputs.get("y")).digest();
    }

    @ParameterizedTest
    @CsvSource({"1.019, 0", "1.021, 1"})
    void aWinnerMustLeadByTwoPercentOrTheOldRecordGoes(double planners, int records) {
        record("y");
        tuner(rank -> rank == 0 ? planners : 1).tune(session.compile(product("y")), OPERANDS, Map.of());
        assertThat(StoredJson.parse(FileBytes.read(file()), "the file").list("records"))
                .hasSize(records);
    }

    @Test
    void aLeadThatDoesNotLastIntoTheFinalIsNotKept() {
        int[] timings = {0};
        // A warm-up and three rounds make the heats.
        FileTuner tuner = tuner(rank -> rank == 1 && ++timings[0] <= 4 ? 1 : 2);
        assertThat(tuner.tune(session.compile(product("y")), OPERANDS, Map.of()))
                .isFalse();
        assertThat(timings[0]).isGreaterThan(4);
    }

    @Test
    void schedulesThatDisagreeAreRefusedAndNothingIsWritten() {
        record Inconsistent() implements KernelSpec {
            @Override
            public Algorithm algorithm() {
                return forms().getFirst();
            }

            @Override
            public List<Algorithm> forms() {
                Axis i = Axis.of("i", 4);
                Input x = Input.f32("x", i);
                return List.of(
                        Algorithm.of("y", List.of(i), x.at(i).add(1f)),
                        Algorithm.of("y", List.of(i), x.at(i).add(2f)));
            }
        }
        View y = (View) Tensor.zeros(F32, 4);
        KernelCall call =
                KernelCall.of(new Inconsistent(), Map.of("x", (View) Tensor.zeros(F32, 4), "y", y), Map.of(), y);
        FileTuner tuner = new FileTuner(session, file(), 64, 1, Profiler.WALL_CLOCK, _ -> {});
        assertThatThrownBy(() -> tuner.tune(Profiler.of(session, "node", call, Profiler.WALL_CLOCK)))
                .hasMessageContaining("two schedules of node gave the digests");
        assertThat(file()).doesNotExist();
    }

    @Test
    void theFileKeepsOtherMachinesRecordsInAnOrderThatDoesNotDependOnTheTuning() throws IOException {
        record("y");
        edit("\"cpu\":\"[^\"]*\"", "\"cpu\":\"another\"");
        assertThat(chosen(builder().tuning(file()), "y")).isEqualTo(chosen(builder(), "y"));
        String foreign = Files.readString(file());
        record("y");
        record("z");
        String forwards = Files.readString(file());
        Files.writeString(file(), foreign);
        record("z");
        record("y");
        assertThat(file()).hasContent(forwards);
        assertThat(StoredJson.parse(FileBytes.read(file()), "the file").objects("records"))
                .extracting(entry -> entry.string("cpu"))
                .containsExactlyInAnyOrder("another", Processor.name(), Processor.name());
        assertThat(folder.toFile().list()).containsExactly("tuning.json");
    }

    @ParameterizedTest
    @ValueSource(strings = {"UTF-8", "UTF-16LE", "UTF-16BE"})
    void aStreamLoadsWithAByteOrderMarkWindowsLineEndsAndOtherKeyOrder(String encoding) throws IOException {
        ScheduleSnapshot winner = record("y");
        String text = "\uFEFF"
                + StoredJson.indented(new LinkedHashMap<>(StoredJson.parse(FileBytes.read(file()), "the file")
                                        .asMap())
                                .reversed())
                        .replace("\n", "\r\n");
        assertThat(chosen(builder().tuning(new ByteArrayInputStream(text.getBytes(Charset.forName(encoding)))), "y"))
                .isEqualTo(winner);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            "form":"\\w+"         | "form":"0000000000000000"        | no longer has the stages
            "fingerprint":"\\w+"  | "fingerprint":"0000000000000000" | it is stale
            "workers":2           | "workers":"two"                  | records[0].workers
            "op":"\\w+"           | "op":"twist"                     | which is not a step
            """)
    void aStaleOrDamagedRecordIsSkippedAndTheOthersAreUsed(String regex, String replacement, String notice)
            throws IOException {
        record("y");
        ScheduleSnapshot other = record("z");
        edit(regex, replacement);
        assertThat(chosen(builder().tuning(file()), "y")).isEqualTo(chosen(builder(), "y"));
        assertThat(downgrades)
                .singleElement()
                .asString()
                .contains("records[0]", notice)
                .hasLineCount(1);
        assertThat(chosen(builder().tuning(file()), "z")).isEqualTo(other);
        assertThatThrownBy(() -> chosen(builder().tuning(file()).strict(), "y")).hasMessageContaining(notice);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {"", "{\"format\":\"isomer-tuning\",\"version\":2}", "{\"format\":\"isomer-tu", "{\"name\":1}"})
    void aFileThatCannotBeReadIsSkippedAndNeverReplaced(String text) throws IOException {
        Files.writeString(file(), text);
        assertThat(chosen(builder().tuning(file()), "y")).isEqualTo(chosen(builder(), "y"));
        assertThat(downgrades).singleElement().asString().contains("tuning.json");
        assertThatThrownBy(() -> session.tuner(file())).hasMessageContaining("Tuning would replace it");
        assertThat(file()).hasContent(text);
    }

    @Test
    void tuningAnUpdateInPlaceLeavesItsOperandAsItWas() {
        Axis n = Axis.dynamic("n");
        Kernel kernel = session.compile(
                Algorithm.of("y", List.of(n), Input.f32("x", n).at(n).add(1)));
        Tensor values = Tensor.wrap(new float[5000], 5000);
        favouringTheSecond().tune(kernel, Map.of("x", values, "y", values), Map.of());

        assertThat(values.toFloatArray()).containsOnly(0);
    }

    @Test
    void whatCannotBeTunedOrLoadedIsRefused() {
        assertThatThrownBy(() -> builder().tuning(file())).hasMessageContaining("does not exist");
        assertThatThrownBy(() -> builder().tuning((InputStream) null)).hasMessageContaining("resource");
        Kernel byHand = session.compile(product("y"), LoopSchedule.of(product("y")));
        assertThatThrownBy(() -> session.tuner(file()).tune(byHand, OPERANDS, Map.of()))
                .hasMessageContaining("a schedule of your own");
    }

    @Test
    void aRecordServesAProgramsClassOfSizesAndExplainsItself() {
        assertThat(favouringTheSecond().tune(session.compile(graph()), OPERANDS))
                .isEqualTo(1);
        try (Context tuned = builder().tuning(file()).build()) {
            GraphProgram program = (GraphProgram) tuned.compile(graph());
            Explanation kernel = Explanation.of(
                            Profiler.of(program.prepare(Map.of("rows", 90L), Map.of()), (_, _) -> 1_000_000_000), 1)
                    .getFirst();
            assertThat(kernel.tuned()).isTrue();
            assertThat(kernel.loops().snapshot()).isEqualTo(timed.get(1).loops().snapshot());
            assertThat(kernel.runnerUp().orElseThrow().loops().snapshot())
                    .isEqualTo(timed.getFirst().loops().snapshot());
            assertThat(kernel.measured()).isEqualTo(1);
        }
    }

    @Test
    void aRecordBreaksNoBudget() throws IOException {
        record("y");
        LoopSchedule packed = LoopSchedule.of(product("y")).pack("b", "k", "n");
        replaceSchedule(packed);
        assertThat(chosen(builder().tuning(file()).workspaceBudget(1 << 20), "y"))
                .isEqualTo(packed.snapshot());
        assertThat(chosen(builder().tuning(file()).workspaceBudget(100), "y"))
                .isEqualTo(chosen(builder().workspaceBudget(100), "y"));
        assertThat(downgrades.getFirst()).contains("records[0]", "the budget is 100");
    }

    @Test
    void aRecordBreaksNoHint() throws IOException {
        Hints hints = Hints.none().parallel("", "rows");
        favouringTheSecond().tune(session.compile(graph(), hints), OPERANDS);
        assertThat(isTuned(hints)).isTrue();
        assertThat(isTuned(Hints.none().parallel("", "columns"))).isFalse();
        assertThat(downgrades).isEmpty();
        replaceSchedule(LoopSchedule.of(timed.getFirst().algorithm()).parallel("n"));
        assertThat(isTuned(hints)).isFalse();
        assertThat(downgrades).singleElement().asString().contains("the hint names");
    }

    private boolean isTuned(Hints hints) {
        try (Session tuned = (Session) builder().tuning(file()).build();
                Program program = tuned.compile(graph(), hints)) {
            return ((GraphProgram) program)
                    .prepare(Map.of("rows", 96L), Map.of()).requests().values().stream()
                            .allMatch(request -> tuned.kernels()
                                    .planned(request, TraceSink.none())
                                    .tuned());
        }
    }

    @Test
    void calibratedCostsAreUsedUnlessTheBuilderHasItsOwnAndMissingOnesDefault() throws IOException {
        CostConstants slow = CostConstants.detected().with(CostConstants.Name.CLOCK, 1e6);
        TuningFile.update(file(), stored -> stored.putCosts(session.target().name(), slow));
        edit("\"launch\"", "\"of_a_later_release\"");
        assertThat(seconds(builder().tuning(file())))
                .isEqualTo(seconds(builder().costs(slow)))
                .isGreaterThan(seconds(builder()));
        assertThat(seconds(builder().costs(CostConstants.detected()).tuning(file())))
                .isEqualTo(seconds(builder()));
        assertThat(downgrades).isEmpty();
        edit("\"clock\":", "\"clock\":-");
        assertThat(seconds(builder().tuning(file()))).isEqualTo(seconds(builder()));
        assertThat(downgrades).singleElement().asString().contains("costs[0].constants.clock");
    }

    private static double seconds(Context.Builder builder) {
        try (Context context = builder.build()) {
            return context.planner().plan(product("y"), Map.of()).seconds();
        }
    }
}
