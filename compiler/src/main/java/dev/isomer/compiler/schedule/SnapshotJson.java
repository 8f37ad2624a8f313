package dev.isomer.compiler.schedule;

import dev.isomer.compiler.GridAxis;
import dev.isomer.compiler.LoopLimits;
import dev.isomer.compiler.ScheduleSnapshot;
import dev.isomer.runtime.json.JsonObject;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** The stored form of a snapshot. A key that is absent from an axis has its plain value. */
public final class SnapshotJson {
    private static final String FORMAT = "isomer-loop-schedule";

    private SnapshotJson() {}

    static String write(Snapshot snapshot) {
        return StoredJson.indented(tree(snapshot));
    }

    /** Returns a snapshot as plain values, for a file that holds it among other things. */
    public static Map<String, Object> tree(Snapshot snapshot) {
        List<Object> steps = new ArrayList<>();
        for (Directive step : snapshot.stepList()) {
            Map<String, Object> entry = new LinkedHashMap<>();
            entry.put("op", step.operation());
            entry.put("names", step.names());
            putUnless(entry, "number", step.number(), 0L);
            steps.add(entry);
        }
        Map<String, Object> limits = new LinkedHashMap<>();
        limits.put("axes", snapshot.limits().axes());
        limits.put("steps", snapshot.limits().steps());
        limits.put("name_bytes", snapshot.limits().nameBytes());
        limits.put("axis_ids", snapshot.limits().axisIds());
        Map<String, Object> tree = new LinkedHashMap<>();
        tree.put("format", FORMAT);
        tree.put("version", ScheduleSnapshot.VERSION);
        tree.put("fingerprint", HexFormat.of().toHexDigits(snapshot.fingerprint()));
        tree.put("limits", limits);
        tree.put("source", tree(snapshot.source()));
        tree.put("steps", steps);
        tree.put("axes", tree(snapshot.result()));
        return tree;
    }

    private static List<Object> tree(List<AxisRecord> axes) {
        List<Object> list = new ArrayList<>();
        for (AxisRecord axis : axes) {
            Map<String, Object> entry = new LinkedHashMap<>();
            entry.put("id", axis.id());
            entry.put("name", axis.name());
            putUnless(entry, "extent", axis.count(), -1L);
            putUnless(entry, "of", axis.whole(), axis.name());
            putUnless(entry, "step", axis.step(), 1L);
            putUnless(entry, "binding", axis.grid() == null ? "" : axis.grid().name(), "");
            putUnless(entry, "width", axis.lanes(), 0);
            putUnless(entry, "unroll", axis.copies(), 0);
            putUnless(entry, "parallel", axis.parallel(), false);
            putUnless(entry, "output", axis.launched(), true);
            list.add(entry);
        }
        return list;
    }

    private static <T> void putUnless(Map<String, Object> entry, String key, T value, T plain) {
        if (!value.equals(plain)) {
            entry.put(key, value);
        }
    }

    /** Reads a snapshot. Whether its steps lead to its axes is for a replay to find. */
    public static Snapshot read(JsonObject json) {
        json.requireFormat(FORMAT, ScheduleSnapshot.VERSION);
        JsonObject needs = json.object("limits");
        LoopLimits most = LoopLimits.highest();
        LoopLimits limits = most.withAxes(within(needs, "axes", -1, 0, most.axes()))
                .withSteps(within(needs, "steps", -1, 0, most.steps()))
                .withNameBytes(within(needs, "name_bytes", -1, 0, most.nameBytes()))
                .withAxisIds(within(needs, "axis_ids", -1, 0, most.axisIds()));
        List<Directive> steps = new ArrayList<>();
        for (JsonObject step : atMost(json, "steps", most.steps())) {
            steps.add(step(step));
        }
        return new Snapshot(axes(json, "source"), steps, axes(json, "axes"), limits, json.hex("fingerprint"));
    }

    private static List<JsonObject> atMost(JsonObject json, String key, int most) {
        if (json.list(key).size() > most) {
            throw json.invalid(key, "has more than " + most + " entries");
        }
        return json.objects(key);
    }

    private static int within(JsonObject json, String key, int absent, int least, int most) {
        int value = absent < least ? json.integer(key) : json.integer(key, absent);
        if (value < least || value > most) {
            throw json.invalid(key, "is " + value + ", but must be from " + least + " to " + most);
        }
        return value;
    }

    private static Directive step(JsonObject json) {
        List<String> names = json.strings("names");
        for (Directive.Kind kind : Directive.Kind.values()) {
            if (kind.method.equals(json.string("op"))) {
                if (!kind.takes(names.size())) {
                    throw json.invalid(
                            "names", "has " + names.size() + " entries, which " + kind.method + " does not take");
                } else if (kind == Directive.Kind.BIND) {
                    gridAxis(json, "names", names.getLast());
                }
                return new Directive(kind, List.copyOf(names), json.integer("number", 0));
            }
        }
        throw json.invalid("op", "is " + json.string("op") + ", which is not a step");
    }

    private static GridAxis gridAxis(JsonObject json, String key, String name) {
        for (GridAxis axis : GridAxis.values()) {
            if (axis.name().equals(name)) {
                return axis;
            }
        }
        throw json.invalid(key, "names " + name + ", which is none of " + List.of(GridAxis.values()));
    }

    private static List<AxisRecord> axes(JsonObject json, String key) {
        List<AxisRecord> axes = new ArrayList<>();
        for (JsonObject axis : atMost(json, key, LoopLimits.highest().axes())) {
            String name = axis.string("name");
            axes.add(new AxisRecord(
                    within(axis, "id", -1, 0, LoopLimits.highest().axisIds()),
                    name,
                    axis.string("of", name),
                    within(axis, "step", 1, 1, Integer.MAX_VALUE),
                    within(axis, "extent", -1, -1, Integer.MAX_VALUE),
                    axis.has("binding") ? gridAxis(axis, "binding", axis.string("binding")) : null,
                    within(axis, "width", 0, 0, Edit.MAX_WIDTH),
                    within(axis, "unroll", 0, 0, Edit.MAX_UNROLL),
                    axis.bool("parallel", false),
                    axis.bool("output", true)));
        }
        return axes;
    }
}
