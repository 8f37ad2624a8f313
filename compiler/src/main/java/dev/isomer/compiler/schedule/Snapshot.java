package dev.isomer.compiler.schedule;

import dev.isomer.compiler.LaunchSizes;
import dev.isomer.compiler.LoopAxis;
import dev.isomer.compiler.LoopLimits;
import dev.isomer.compiler.LoopStep;
import dev.isomer.compiler.ScheduleSnapshot;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * The implementation of {@link ScheduleSnapshot}.
 *
 * @param source the loops before any step
 * @param result the loops after all of them
 */
public record Snapshot(
        List<AxisRecord> source, List<Directive> stepList, List<AxisRecord> result, LoopLimits limits, long fingerprint)
        implements ScheduleSnapshot {
    private static final long FNV_OFFSET = 0xcbf29ce484222325L;
    private static final long FNV_PRIME = 0x100000001b3L;

    /** Returns the 64-bit FNV-1a hash of a text's UTF-8. */
    public static long hash(String text) {
        long hash = FNV_OFFSET;
        for (byte unit : text.getBytes(StandardCharsets.UTF_8)) {
            hash = (hash ^ (unit & 0xff)) * FNV_PRIME;
        }
        return hash;
    }

    /** Stored snapshots hold this, so the text that is hashed must never change. */
    static long fingerprint(List<AxisRecord> source, List<Directive> steps) {
        StringBuilder text = new StringBuilder();
        for (AxisRecord axis : source) {
            text.append(axis.name()).append(' ').append(axis.count()).append('\n');
        }
        for (Directive step : steps) {
            text.append(step.operation())
                    .append(' ')
                    .append(String.join(" ", step.names()))
                    .append(' ')
                    .append(step.number())
                    .append('\n');
        }
        return hash(text.toString());
    }

    /** Reads the text that {@link #toJson} writes. Errors call it {@code source}. */
    public static Snapshot parse(byte[] json, String source) {
        return SnapshotJson.read(StoredJson.parse(json, source));
    }

    @Override
    public String toJson() {
        return SnapshotJson.write(this);
    }

    @Override
    public List<LoopStep> steps() {
        return List.copyOf(stepList);
    }

    @Override
    public List<LoopAxis> axes() {
        return List.copyOf(result);
    }

    @Override
    public LaunchSizes launch(Map<String, ? extends Number> extents) {
        return Grid.launch(source, result, extents);
    }

    /** Applies the steps to a fresh schedule, and checks that they leave what was recorded. */
    Nests replayOnto(Nests fresh) {
        if (!fresh.stepList().isEmpty()) {
            throw new IsomerException(
                    Reason.SCHEDULE_NOT_FRESH,
                    "replay is not allowed: the schedule already has steps, starting with "
                            + fresh.stepList().getFirst() + ".\nReplay onto LoopSchedule.of(…).");
        }
        if (fresh.declared() && fresh.records().isEmpty() && !source.isEmpty()) {
            return replayAlone(fresh.limits());
        }
        if (!fresh.records().equals(source)) {
            throw invalid(
                    "the snapshot starts from the axes " + source + ", but this schedule has " + fresh.records(), null);
        }
        Usage.check(limits, fresh.limits(), "replay");
        Nests replayed = fresh;
        try {
            for (Directive step : stepList) {
                replayed = replayed.then(step);
            }
        } catch (IsomerException refusal) {
            throw invalid("a recorded step was refused. " + refusal.getMessage(), refusal);
        }
        if (!replayed.records().equals(result)) {
            throw invalid(
                    "the steps leave the axes " + replayed.records() + ", which are not the recorded " + result, null);
        } else if (replayed.fingerprint() != fingerprint || !replayed.usage().equals(limits)) {
            throw invalid("the recorded fingerprint or limits are not those of the recorded steps", null);
        }
        return replayed;
    }

    /** Replays onto the source's own axes, declared. */
    private Nests replayAlone(LoopLimits allowed) {
        Set<String> declared = source.stream().map(AxisRecord::name).collect(Collectors.toSet());
        if (!result.stream().map(AxisRecord::whole).collect(Collectors.toSet()).equals(declared)) {
            throw new IsomerException(
                    Reason.INVALID_REPLAY,
                    "replay is not allowed: the snapshot adds or removes stages, whose loops only an algorithm can"
                            + " tell.\nUse applyTo(algorithm).");
        }
        return replayOnto(Nests.from(source, allowed));
    }

    private static IsomerException invalid(String why, @Nullable Throwable cause) {
        return new IsomerException(
                Reason.INVALID_REPLAY,
                "replay is not allowed: " + why
                        + (cause == null ? ".\nTake a new snapshot of a schedule for these axes." : ""),
                cause);
    }

    @Override
    public String toString() {
        return toJson();
    }
}
