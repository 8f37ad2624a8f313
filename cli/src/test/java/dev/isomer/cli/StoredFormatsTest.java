package dev.isomer.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.Axis;
import dev.isomer.compiler.CostConstants;
import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.GridAxis;
import dev.isomer.compiler.Input;
import dev.isomer.compiler.LoopSchedule;
import dev.isomer.compiler.Reductions;
import dev.isomer.compiler.ScheduleSnapshot;
import dev.isomer.compiler.Target;
import dev.isomer.formats.json.Json;
import dev.isomer.formats.json.JsonText;
import dev.isomer.models.OnnxModel;
import dev.isomer.models.SeededEncoder;
import dev.isomer.models.TinyModel;
import dev.isomer.runtime.Schedule;
import dev.isomer.runtime.json.JsonObject;
import dev.isomer.runtime.task.Recording;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.SavedContents;
import dev.isomer.tensor.SavedFile;
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.Weights;
import dev.isomer.tensor.records.Processor;
import dev.isomer.tensor.records.TuningFile;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Opens files that a release wrote. They are never edited: a new version of a format gets a file beside the old one. */
class StoredFormatsTest {
    private static final Path FOLDER = Path.of(System.getProperty("isomer.root"), "cli/src/test/resources/stored");

    private static Algorithm product() {
        Axis m = Axis.of("m", 96);
        Axis n = Axis.of("n", 128);
        Axis k = Axis.of("k", 512);
        return Algorithm.of(
                "y",
                List.of(m, n),
                Reductions.dot(
                        k, Input.f32("a", m, k).at(m, k), Input.f32("b", n, k).at(n, k)));
    }

    private static LoopSchedule everyKindOfStep() {
        return LoopSchedule.of(product())
                .split("n", 16)
                .tile("m", 6)
                .reorder("n_outer", "m_tile", "m_lane", "n_inner")
                .bind("n_outer", GridAxis.BLOCK_X)
                .parallel("m_tile")
                .unroll("m_lane", 6)
                .vectorize("n_inner", 8)
                .pack("b", "k", "n_inner")
                .computeAt("b_packed", "m_tile")
                .prefetch("a", "k", 32);
    }

    private static JsonObject json(String file) throws IOException {
        return JsonObject.of(Json.parse(Files.readAllBytes(FOLDER.resolve(file)), file), file);
    }

    @Test
    void aSnapshotOfVersion1Replays() {
        ScheduleSnapshot stored = ScheduleSnapshot.read(FOLDER.resolve("loop-schedule-1.json"));
        assertThat(stored.applyTo(product()).snapshot())
                .isEqualTo(stored)
                .isEqualTo(everyKindOfStep().snapshot());
        assertThat(stored.fingerprint()).isEqualTo(everyKindOfStep().fingerprint());
    }

    @Test
    void aTuningFileOfVersion1GivesItsCostsAndEveryRecord() throws IOException {
        JsonObject stored = json("tuning-1.json");
        byte[] here = Files.readString(FOLDER.resolve("tuning-1.json"))
                .replace("\"a CPU\"", JsonText.line(Processor.name()))
                .getBytes(UTF_8);
        CostConstants costs = TuningFile.read(new ByteArrayInputStream(here), "the fixture")
                .records("jvm")
                .costs();
        JsonObject constants = stored.objects("costs").getFirst().object("constants");
        assertThat(constants.keys())
                .hasSize(9)
                .allSatisfy(
                        name -> assertThat(TuningFile.named(costs)).containsEntry(name, constants.number(name, -1)));

        assertThat(stored.objects("records")).hasSize(2).allSatisfy(record -> {
            ScheduleSnapshot winner = ScheduleSnapshot.fromJson(JsonText.line(record.get("schedule")));
            try (Schedule.Dedicated workers = Schedule.dedicated(record.integer("workers"))) {
                Context.Builder builder = Context.builder()
                        .target(Target.named("jvm"))
                        .schedule(workers)
                        .strict();
                if (record.has("budget")) {
                    builder.workspaceBudget(record.integer("budget"));
                }
                try (Context tuned =
                        builder.tuning(new ByteArrayInputStream(here)).build()) {
                    assertThat(tuned.compile(product()).snapshot()).isEqualTo(winner);
                }
            }
        });
    }

    /** {@code StoredOpsTest} holds the file's other programs to their definitions. */
    @Test
    void aSavedKernelAndASavedProgramOfVersion1KeepTheirBits() {
        float[] values = new float[24];
        for (int i = 0; i < values.length; i++) {
            values[i] = (i * 7 % 11 - 5) / 4f;
        }
        Tensor x = Tensor.copyOf(values, 3, 8);
        try (Context context =
                Context.builder().target(Target.named("reference")).build()) {
            SavedContents stored = SavedFile.load(context, FOLDER.resolve("programs-1.isomer"));
            assertThat(context.run(stored.kernel("kernel"), Map.of("x", x), Map.of("scale", 0.5f))
                            .get("y")
                            .digest())
                    .isEqualTo("4e97fd28ade797ccd8925f8be9f77dea17ee555b58931f966ca8707cf5ee7e9c");
            Tensor state = Tensor.zeros(Arena.ofAuto(), ElementType.F32, 2, 512);
            Map<String, Tensor> results = stored.program("views").run(Map.of("x", x, "state", state));
            assertThat(results.get("y5").toLongArray()).containsExactly(3, 8);
            assertThat(results.get("y6").digest()).isEqualTo(context.exp(x).digest());
        }
    }

    @Test
    void aRecordingOfVersion1IsReadWholeAndPassesTheAudit() throws IOException {
        Map<String, ?> stored = json("task-run-1.json").objects("traceEvents").stream()
                .filter(entry -> entry.string("cat").equals("graph"))
                .findFirst()
                .orElseThrow()
                .object("args")
                .object("recording")
                .asMap();
        Recording recording = Recording.fromMap(stored);
        assertThat(recording.toMap()).isEqualTo(stored);
        assertThat(recording.captures()).extracting(Recording.Capture::base64).containsExactly("BwAAAAkAAAA=");

        JsonObject run = Outcome.of("audit", FOLDER.resolve("task-run-1.json"), "--json")
                .json()
                .objects("runs")
                .getFirst();
        assertThat(run.list("violations")).isEmpty();
        assertThat(run.integer("executions")).isEqualTo(9);
        assertThat(run.strings("critical_path")).containsExactly("fill", "gang", "mixed", "deferred", "pair");
    }

    @Test
    void savedModelsOfVersion1GiveTheBitsOfTheirOriginals(@TempDir Path llama, @TempDir Path encoder) {
        assertThat(digest("run", FOLDER.resolve("llama-1.isomer"), "hi", "--tokens", 3))
                .isEqualTo(digest("run", TinyModel.write(llama), "hi", "--tokens", 3));
        assertThat(digest("embed", FOLDER.resolve("distilbert-1.isomer"), "hi"))
                .isEqualTo(digest("embed", SeededEncoder.write("distilbert", encoder), "hi"));
    }

    private static String digest(Object... words) {
        return Outcome.of(Stream.concat(Stream.of(words), Stream.of("--json")).toArray())
                .json()
                .string("digest");
    }

    /** The file of weights holds what a run gave. */
    @Test
    void aSavedGraphOfVersion1GivesItsResult() {
        try (Context context = Context.create();
                OnnxModel model = OnnxModel.load(FOLDER.resolve("onnx-1.isomer"))) {
            SavedContents stored = SavedFile.load(context, FOLDER.resolve("weights-1.isomer"));
            assertThat(model.run(Map.of("x", stored.tensor("onnx x"))).get("y").digest())
                    .isEqualTo(stored.tensor("onnx y").digest());
        }
    }

    /** This fails if a release changes how weights are packed, and does not convert those of older files. */
    @Test
    void packedWeightsOfVersion1KeepTheirValuesInEveryFormat() {
        try (Context context = Context.create()) {
            SavedContents stored = SavedFile.load(context, FOLDER.resolve("weights-1.isomer"));
            List<String> matrices = stored.names().stream()
                    .filter(name -> name.startsWith("matrix "))
                    .toList();
            assertThat(matrices).hasSize(24).allSatisfy(name -> {
                Weights matrix = stored.weights(name);
                int[] rows = IntStream.range(0, (int) matrix.outputs()).toArray();
                assertThat(context.embedding(matrix, Tensor.wrap(rows, rows.length))
                                .digest())
                        .isEqualTo(new String(stored.bytes("digest of " + name), UTF_8));
            });
        }
    }
}
