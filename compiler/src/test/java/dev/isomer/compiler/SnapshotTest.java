package dev.isomer.compiler;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.isomer.compiler.lang.Definition;
import dev.isomer.compiler.schedule.Nests;
import dev.isomer.runtime.Reason;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class SnapshotTest {
    private static final String STORED = """
            {
              "format": "isomer-loop-schedule",
              "version": 1,
              "fingerprint": "ffc297ebee0dbd89",
              "limits": {"axes":3,"steps":3,"name_bytes":13,"axis_ids":4},
              "source": [
                {"id":0,"name":"m"},
                {"id":1,"name":"n","extent":64}
              ],
              "steps": [
                {"op":"tile","names":["n"],"number":16},
                {"op":"vectorize","names":["n_lane"],"number":8},
                {"op":"bind","names":["n_tile","BLOCK_X"]}
              ],
              "axes": [
                {"id":0,"name":"m"},
                {"id":2,"name":"n_tile","extent":4,"of":"n","step":16,"binding":"BLOCK_X","parallel":true},
                {"id":3,"name":"n_lane","extent":16,"of":"n","width":8}
              ]
            }
            """;

    private final List<Axis> axes = List.of(Axis.dynamic("m"), Axis.of("n", 64));
    private final LoopSchedule fresh = LoopSchedule.over(axes, LoopLimits.defaults());
    private final LoopSchedule loops =
            fresh.tile("n", 16).vectorize("n_lane", 8).bind("n_tile", GridAxis.BLOCK_X);

    private static void assertRefused(ThrowingCallable step, Reason reason, String part) {
        assertThatThrownBy(step).hasFieldOrPropertyWithValue("reason", reason).hasMessageContaining(part);
    }

    private LoopSchedule replayEdited(String from, String to) {
        assertThat(STORED).contains(from);
        return fresh.replay(ScheduleSnapshot.fromJson(STORED.replace(from, to)));
    }

    @Test
    void theStoredFormAndItsFingerprintNeverChange() {
        assertThat(loops.snapshot().toJson()).isEqualTo(STORED);
        ScheduleSnapshot stored = ScheduleSnapshot.fromJson(STORED);
        assertThat(stored).isEqualTo(loops.snapshot());
        assertThat(stored.fingerprint()).isEqualTo(loops.fingerprint());
        assertThat(stored.launch(Map.of())).isEqualTo(loops.launch(Map.of()));
        assertThat(fresh.replay(stored)).hasToString(loops.toString());
    }

    @Test
    void everyStepChangesTheFingerprint() {
        assertThat(Stream.of(
                                fresh,
                                fresh.tile("n", 16),
                                fresh.tile("n", 8),
                                fresh.split("n", 16),
                                fresh.tile("m", 16),
                                fresh.reorder("m", "n"),
                                loops,
                                LoopSchedule.over(axes.getFirst()))
                        .map(LoopSchedule::fingerprint))
                .doesNotHaveDuplicates();
    }

    @Test
    void aFileLoadsHoweverItWasSaved(@TempDir Path folder) throws IOException {
        String reordered = STORED.replace("  \"version\": 1,\n", "").replace("  ]\n}", "  ], \"version\": 1\n}");
        String windows = '\uFEFF' + reordered.replace("\n", "\r\n");
        for (var charset : List.of(StandardCharsets.UTF_8, StandardCharsets.UTF_16LE)) {
            Path file = Files.writeString(folder.resolve("schedule.json"), windows, charset);
            assertThat(ScheduleSnapshot.read(file)).isEqualTo(loops.snapshot());
        }
        assertThat(ScheduleSnapshot.fromJson(windows)).isEqualTo(loops.snapshot());
    }

    @Test
    void anEmptyScheduleTakesItsAxesFromTheSnapshot() {
        assertThat(LoopSchedule.over().replay(ScheduleSnapshot.fromJson(STORED)).snapshot())
                .isEqualTo(loops.snapshot());

        Axis i = Axis.dynamic("i");
        Stage roots = Stage.of("roots", List.of(i), Input.f32("x", i).at(i).sqrt());
        Algorithm algorithm = Algorithm.of("y", List.of(i), roots.at(i).add(1f));
        LoopSchedule staged = LoopSchedule.of(algorithm)
                .tile("i", 64)
                .computeAt("roots", "i_tile")
                .vectorize("roots.i", 8);
        Nests replayed = (Nests) LoopSchedule.over().replay(staged.snapshot());
        assertThat(replayed.appliedTo((Definition) algorithm)).hasToString(staged.toString());
        assertRefused(
                () -> LoopSchedule.over().replay(staged.pack("x", "roots.i").snapshot()),
                Reason.INVALID_REPLAY,
                "Use applyTo(algorithm).");
    }

    @Test
    void aReplayRefusesWhatItCannotVouchFor() {
        ScheduleSnapshot snapshot = loops.snapshot();
        assertRefused(
                () -> loops.replay(snapshot),
                Reason.SCHEDULE_NOT_FRESH,
                "already has steps, starting with tile(\"n\", 16)");
        assertRefused(
                () -> LoopSchedule.over(axes.getFirst()).replay(snapshot),
                Reason.INVALID_REPLAY,
                "starts from the axes [m, n in 64], but this schedule has [m]");
        assertRefused(
                () -> LoopSchedule.over(axes, snapshot.limits().withSteps(2)).replay(snapshot),
                Reason.TOO_MANY_STEPS,
                "3 steps");
        assertRefused(
                () -> replayEdited("\"version\": 1", "\"version\": 2"),
                Reason.UNSUPPORTED_VERSION,
                "reads only version 1");
        assertRefused(
                () -> replayEdited("\"number\":16", "\"number\":32"),
                Reason.INVALID_REPLAY,
                "which are not the recorded");
        assertRefused(
                () -> replayEdited("\"number\":8", "\"number\":5"), Reason.INVALID_REPLAY, "5 does not divide 16");
        assertRefused(() -> replayEdited("\"steps\":3", "\"steps\":4"), Reason.INVALID_REPLAY, "fingerprint or limits");
        assertRefused(() -> replayEdited("\"tile\"", "\"fuse\""), Reason.INVALID_INPUT, "is fuse, which is not a step");
        assertThat(LoopSchedule.over(axes, snapshot.limits()).replay(snapshot).snapshot())
                .isEqualTo(snapshot);
    }
}
