package dev.isomer.runtime.task;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.RecordingSink;
import dev.isomer.runtime.Schedule;
import dev.isomer.runtime.task.JournalEntry.Kind;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** Corrupts a true recording in one way at a time. */
@Timeout(value = 60, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class AuditTest {
    private static final TaskBody<Object> NOTHING = (_, _, _) -> {};

    // Tasks, in a chain. Worker 0 is "left" and worker 1 is "right".
    private static final int LEFT = 0;
    private static final int RIGHT = 1;
    private static final int FIRST_GANG = 2;
    private static final int DEFERRED = 4;
    private static final int KEPT = 6;

    private final Recording honest = record();

    private static Recording record() {
        TaskGraph.Builder<Object> builder = TaskGraph.builder("audited");
        Task task = builder.blocks("left", 2, NOTHING).group("left");
        task = builder.task("right", NOTHING).group("right").after(task);
        task = builder.blocks("first gang", 2, NOTHING).synchronous().after(task);
        task = builder.mixed("second gang", 1, Map.of("left", NOTHING, "right", NOTHING))
                .after(task);
        task = builder.deferred("deferred", 1, (_, _, _) -> CompletableFuture.completedFuture(""))
                .after(task);
        task = builder.blocks("pair", 2, NOTHING).group("left").after(task);
        builder.task("kept", NOTHING).after(task);
        RecordingSink sink = new RecordingSink();
        try (Schedule.Dedicated schedule = Schedule.dedicated(2)) {
            builder.build()
                    .runner(schedule.withSink(sink))
                    .group("left", 0)
                    .group("right", 1)
                    .build()
                    .run("");
        }
        return sink.events(Recording.class).getFirst();
    }

    /** Returns the recording with each step replaced. Sequence numbers stay, so nothing else is disturbed. */
    private Recording changed(UnaryOperator<JournalEntry> change) {
        Recording copy = Recording.fromMap(honest.toMap());
        copy.journal.lanes().forEach(lane -> lane.steps().replaceAll(change));
        return copy;
    }

    private Recording with(String key, Object value) {
        Map<String, Object> json = honest.toMap();
        json.put(key, value);
        return Recording.fromMap(json);
    }

    private static JournalEntry as(JournalEntry step, Kind kind, int task, int block) {
        return new JournalEntry(step.sequence(), kind, task, block, step.body(), step.nanos());
    }

    private static JournalEntry erased(JournalEntry step) {
        return new JournalEntry(step.sequence(), Kind.SAW, 2, 0, 0, 0);
    }

    private static boolean runs(JournalEntry step, int task) {
        return (step.kind() == Kind.START || step.kind() == Kind.END) && step.task() == task;
    }

    private static void assertBreaks(Recording recording, String rule, String words) {
        assertThat(recording.audit().violations())
                .anyMatch(text -> text.startsWith(rule + ": ") && text.contains(words));
    }

    @Test
    void theTrueRecordingPassesWhateverItsClocksSay() {
        Audit audit = honest.audit();
        assertThat(audit.violations()).isEmpty();
        assertThat(audit.executions()).isEqualTo(11);
        assertThat(audit.criticalPath()).isEqualTo(honest.journal.shape().names);
        assertThat(changed(s -> new JournalEntry(s.sequence(), s.kind(), s.task(), s.block(), s.body(), -s.nanos()))
                        .audit()
                        .violations())
                .isEmpty();
    }

    @Test
    void aBlockThatRanTwiceOrNeverFails() {
        assertBreaks(changed(s -> runs(s, LEFT) ? as(s, s.kind(), LEFT, 0) : s), "once", "\"left\" block 0 ran twice");
        assertBreaks(changed(s -> runs(s, KEPT) ? erased(s) : s), "once", "\"kept\" did not finish");
        assertBreaks(changed(s -> s.kind() == Kind.RESOLVE ? erased(s) : s), "once", "\"deferred\" did not finish");
        assertBreaks(changed(s -> runs(s, DEFERRED) ? as(s, Kind.RESOLVE, DEFERRED, 0) : s), "once", "completed twice");
    }

    @Test
    void aBlockOutsideItsGroupFails() {
        assertBreaks(with("group_workers", List.of("0 1", "1", "0")), "group", "\"right\" block 0 ran on worker 1");
        assertBreaks(with("flags", "1 0 1 0 2 0 0"), "group", "is synchronous, but shared worker 0");
    }

    @Test
    void aBlockThatStartedBeforeItsProducerFinishedFails() {
        assertBreaks(
                changed(s -> s.kind() == Kind.SAW && s.task() == 0 ? erased(s) : s),
                "order",
                "before \"left\" had finished");
        assertBreaks(with("edges", "6 5"), "order", "before \"kept\" had finished");
    }

    @Test
    void workersThatSawEachOthersFutureFail() {
        List<WorkerLog> lanes = honest.journal.lanes();
        assertBreaks(
                changed(s -> s.kind() == Kind.SAW
                        ? as(s, Kind.SAW, s.task(), lanes.get(s.task()).length())
                        : s),
                "order",
                "cannot have come before");
    }

    @Test
    void gangsOutOfAdmissionOrderFail() {
        assertBreaks(
                changed(s -> s.kind() == Kind.ADMIT ? as(s, Kind.ADMIT, s.task(), 9 - s.task()) : s),
                "admission",
                "admitted later");
        assertBreaks(
                changed(s -> s.kind() == Kind.ADMIT && s.task() == FIRST_GANG ? erased(s) : s),
                "admission",
                "one place");
    }

    @Test
    void overlapOnAWorkerFails() {
        assertBreaks(
                changed(s -> s.kind() == Kind.END && s.task() == RIGHT ? erased(s) : s), "overlap", "inside \"right\"");
    }

    @Test
    void wakingAnyoneButTheMembersFails() {
        assertBreaks(
                changed(s -> s.kind() == Kind.WAKE && s.task() == RIGHT ? as(s, Kind.WAKE, RIGHT, 0) : s),
                "members",
                "woke [0]");
        assertBreaks(changed(s -> s.kind() == Kind.KEEP ? erased(s) : s), "members", "\"kept\" woke []");
        assertBreaks(
                changed(s -> s.kind() == Kind.WAKE && s.task() == LEFT ? as(s, Kind.KEEP, LEFT, 0) : s),
                "members",
                "was kept");
    }

    @Test
    void aGapAnUnknownVersionAndALowLevelAreRefused() {
        for (int fromEnd = 1; fromEnd <= 2; fromEnd++) {
            Recording gapped = changed(step -> step);
            List<JournalEntry> steps = gapped.journal.lanes().getFirst().steps();
            steps.remove(steps.size() - fromEnd);
            assertThatThrownBy(gapped::audit).hasMessageContaining("has a gap");
        }
        assertThatThrownBy(() -> with("version", 2L)).hasMessageContaining("version 2");
        assertThatThrownBy(() -> with("level", "RUNS").audit()).hasMessageContaining("needs EXECUTIONS");
    }

    @Test
    void anyMissingOrMistypedFieldIsRefused() {
        for (String key : honest.toMap().keySet()) {
            assertThatThrownBy(() -> with(key, 1.5), key)
                    .isInstanceOf(IsomerException.class)
                    .hasMessageContaining("malformed");
        }
    }
}
