package dev.isomer.compiler;

import dev.isomer.compiler.schedule.Snapshot;
import dev.isomer.runtime.file.FileBytes;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;

/**
 * A {@link LoopSchedule} as data: the axes that it started from, its steps, and the axes that they left. It needs no
 * algorithm. Two snapshots are equal if they record the same.
 */
public sealed interface ScheduleSnapshot permits Snapshot {
    /** The version of the format that {@link #toJson} writes. */
    int VERSION = 1;

    /** Reads a snapshot from its text. */
    static ScheduleSnapshot fromJson(String json) {
        return Snapshot.parse(json.getBytes(StandardCharsets.UTF_8), "the snapshot");
    }

    /** Reads a snapshot from a file in UTF-8, or in UTF-16 with a byte order mark. */
    static ScheduleSnapshot read(Path file) {
        return Snapshot.parse(FileBytes.read(file), file.toString());
    }

    /** Returns the text that {@link #fromJson} and {@link #read} take. */
    String toJson();

    /** Returns the steps. */
    List<LoopStep> steps();

    /** Returns the loops that the steps left. */
    List<LoopAxis> axes();

    /** Returns the least limits under which a replay succeeds. */
    LoopLimits limits();

    /** Returns the {@link LoopSchedule#fingerprint} of its source. */
    long fingerprint();

    /** Returns the {@link LoopSchedule#launch} of its source. */
    LaunchSizes launch(Map<String, ? extends Number> extents);

    /** Replays it onto a fresh schedule of {@code algorithm}, whatever limits that takes. */
    default LoopSchedule applyTo(Algorithm algorithm) {
        return LoopSchedule.of(algorithm, LoopLimits.highest()).replay(this);
    }
}
