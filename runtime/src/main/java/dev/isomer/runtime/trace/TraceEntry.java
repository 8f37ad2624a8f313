package dev.isomer.runtime.trace;

import dev.isomer.runtime.TraceEvent;
import dev.isomer.runtime.task.Recording;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;

/**
 * One object of the Trace Event format, in ASCII. A new kind of event is a case in {@link #of}, and a new phase is a
 * factory beside {@link #slice}.
 */
public final class TraceEntry {
    private final String worker;
    private final StringBuilder fields = new StringBuilder(128);
    private final StringBuilder args = new StringBuilder(96);

    private TraceEntry(String phase, String category, String name, String worker) {
        this.worker = worker;
        field("ph", phase).field("cat", category).field("name", name);
    }

    /** Describes an event. One that names no worker or time belongs to the current thread, now. */
    public static TraceEntry of(TraceEvent event) {
        return switch (event) {
            case TraceEvent.Region e ->
                slice("region", e.label(), e.worker(), e.startNanos(), e.durationNanos())
                        .arg("schedule", e.schedule())
                        .arg("elements", e.elements())
                        .arg("tasks", e.tasks());
            case TraceEvent.Chunk e ->
                slice("chunk", e.label(), e.worker(), e.startNanos(), e.durationNanos())
                        .arg("start", e.start())
                        .arg("end", e.end());
            case TraceEvent.KernelRun e ->
                slice("kernel", e.kernel(), e.worker(), e.startNanos(), e.durationNanos())
                        .arg("target", e.target())
                        .arg("blocks", e.blocks());
            case TraceEvent.Compilation e ->
                slice(
                                "compilation",
                                "compile " + e.kernel(),
                                TraceEvent.currentWorker(),
                                e.startNanos(),
                                e.durationNanos())
                        .arg("target", e.target())
                        .arg("code_bytes", e.codeBytes());
            case TraceEvent.Planning e ->
                slice("planning", "plan " + e.graph(), TraceEvent.currentWorker(), e.startNanos(), e.durationNanos())
                        .arg("fixed", e.fixed());
            case TraceEvent.Copy e ->
                slice("copy", "copy " + e.operand(), e.worker(), e.startNanos(), e.durationNanos())
                        .arg("bytes", e.bytes())
                        .arg("reason", e.reason());
            case TraceEvent.Downgrade e ->
                instant("downgrade", "downgrade")
                        .arg("requested", e.requested())
                        .arg("effective", e.effective())
                        .arg("reason", e.reason());
            default -> instant("other", event.getClass().getName()).arg("text", event.toString());
        };
    }

    /**
     * Describes a run of a task graph: a slice that holds its stored form, a slice for each execution, and an arrow for each
     * edge. {@code index} counts the recordings of a file, and {@code arrows} numbers its arrows.
     */
    public static List<TraceEntry> of(Recording recording, long index, AtomicLong arrows) {
        List<TraceEntry> entries = new ArrayList<>();
        TraceEntry run = slice(
                        "graph",
                        recording.graph(),
                        TraceEvent.currentWorker(),
                        recording.startNanos(),
                        recording.durationNanos())
                .arg("index", index);
        value(key(run.args, "recording"), recording.toMap());
        entries.add(run);
        for (Recording.Execution e : recording.executions()) {
            entries.add(slice("task", e.task(), e.thread(), e.startNanos(), e.durationNanos())
                    .arg("run", recording.run())
                    .arg("block", e.block())
                    .arg("body", e.body())
                    .arg("worker", e.worker()));
        }
        for (Recording.Dependency edge : recording.dependencies()) {
            long id = arrows.incrementAndGet();
            entries.add(
                    flow("s", id, edge.producer(), Math.max(0, edge.producer().durationNanos() - 1)));
            // Without this binding point, an arrow ends at the next slice rather than the one around it.
            entries.add(
                    flow("f", id, edge.consumer(), Math.min(1, edge.consumer().durationNanos()))
                            .field("bp", "e"));
        }
        return entries;
    }

    private static TraceEntry flow(String phase, long id, Recording.Execution inside, long offsetNanos) {
        TraceEntry entry = new TraceEntry(phase, "dependency", "dependency", inside.thread())
                .time("ts", inside.startNanos() + offsetNanos);
        key(entry.fields, "id").append(id);
        return entry;
    }

    public static TraceEntry metadata(String kind) {
        return new TraceEntry("M", "__metadata", kind, "").time("ts", 0);
    }

    private static TraceEntry slice(String category, String name, String worker, long startNanos, long nanos) {
        return new TraceEntry("X", category, name, worker)
                .time("ts", startNanos)
                .time("dur", nanos);
    }

    private static TraceEntry instant(String category, String name) {
        return new TraceEntry("i", category, name, TraceEvent.currentWorker())
                .time("ts", System.nanoTime())
                .field("s", "t");
    }

    public String worker() {
        return worker;
    }

    public TraceEntry arg(String key, String value) {
        quote(key(args, key), value);
        return this;
    }

    TraceEntry arg(String key, long value) {
        key(args, key).append(value);
        return this;
    }

    public String json(long process, long lane) {
        return "{" + fields + ",\"pid\":" + process + ",\"tid\":" + lane + ",\"args\":{" + args + "}}";
    }

    private TraceEntry field(String key, String value) {
        quote(key(fields, key), value);
        return this;
    }

    /** The format counts microseconds. Rounding to them would let a slice stick out of the one around it. */
    private TraceEntry time(String key, long nanos) {
        key(fields, key).append(BigDecimal.valueOf(nanos, 3).toPlainString());
        return this;
    }

    private static StringBuilder key(StringBuilder object, String key) {
        return object.append(object.isEmpty() ? "\"" : ",\"").append(key).append("\":");
    }

    private static void value(StringBuilder json, Object value) {
        switch (value) {
            case String text -> quote(json, text);
            case Map<?, ?> map -> {
                StringBuilder members = new StringBuilder();
                map.forEach((key, member) -> value(key(members, key.toString()), member));
                json.append('{').append(members).append('}');
            }
            case List<?> list -> {
                json.append('[');
                for (int i = 0; i < list.size(); i++) {
                    value(json.append(i == 0 ? "" : ","), list.get(i));
                }
                json.append(']');
            }
            default -> json.append(value);
        }
    }

    private static void quote(StringBuilder json, String text) {
        json.append('"');
        for (int i = 0; i < text.length(); i++) {
            char c = text.charAt(i);
            if (c == '"' || c == '\\') {
                json.append('\\').append(c);
            } else if (c < ' ' || c > '~') {
                json.append("\\u").append(HexFormat.of().toHexDigits(c));
            } else {
                json.append(c);
            }
        }
        json.append('"');
    }
}
