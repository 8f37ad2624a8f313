package dev.isomer.tensor.records;

import dev.isomer.compiler.CostConstants;
import dev.isomer.compiler.call.CompiledKernel;
import dev.isomer.compiler.schedule.Snapshot;
import dev.isomer.compiler.schedule.SnapshotJson;
import dev.isomer.compiler.schedule.StoredJson;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.runtime.TraceEvent.Downgrade;
import dev.isomer.runtime.file.FileErrors;
import dev.isomer.runtime.json.JsonErrors;
import dev.isomer.runtime.json.JsonObject;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * The stored form of tuning records and cost constants, for any number of machines. Entries stay plain values until a
 * context asks for its own, so an update keeps those that this release cannot read.
 */
public final class TuningFile {
    private static final String FORMAT = "isomer-tuning";
    private static final int VERSION = 1;
    private static final int MAX_BYTES = 64 << 20;

    private final String source;
    private final Map<String, @Nullable Object> root = new LinkedHashMap<>();
    private final List<@Nullable Object> costs = new ArrayList<>();
    private final List<@Nullable Object> records = new ArrayList<>();
    private @Nullable IsomerException damage;

    private TuningFile(String source) {
        this.source = source;
        root.put("format", FORMAT);
        root.put("version", VERSION);
    }

    /** Reads a file. Only a failure to get its bytes is refused. */
    public static TuningFile read(Path file) {
        if (Files.isDirectory(file)) {
            throw new IsomerException(Reason.INVALID_INPUT, file + " is a folder, not a tuning file.");
        }
        try (InputStream in = Files.newInputStream(file)) {
            return parse(in.readNBytes(MAX_BYTES + 1), file.toString());
        } catch (IOException e) {
            throw FileErrors.reading(file, e);
        }
    }

    /** Reads a stream, which notices call {@code source}. */
    public static TuningFile read(InputStream in, String source) {
        try {
            return parse(in.readNBytes(MAX_BYTES + 1), source);
        } catch (IOException e) {
            throw JsonErrors.unreadable(source, e);
        }
    }

    private static TuningFile parse(byte[] bytes, String source) {
        TuningFile file = new TuningFile(source);
        try {
            if (bytes.length > MAX_BYTES) {
                throw new IsomerException(
                        Reason.TOO_LONG,
                        source + " is larger than " + (MAX_BYTES >> 20) + " MiB, the limit for a tuning file.");
            }
            JsonObject json = StoredJson.parse(bytes, source);
            json.requireFormat(FORMAT, VERSION);
            List<?> constants = json.has("costs") ? json.list("costs") : List.of();
            file.records.addAll(json.has("records") ? json.list("records") : List.of());
            file.costs.addAll(constants);
            json.asMap().forEach(file.root::putIfAbsent);
        } catch (IsomerException damage) {
            file.damage = damage;
        }
        return file;
    }

    /** Reads a file that is about to be changed. It need not exist, but one that cannot be understood is refused. */
    public static TuningFile forUpdate(Path path) {
        WholeFile.requireReplaceable(path);
        if (Files.notExists(path)) {
            return new TuningFile(path.toString());
        } else if (!Files.isRegularFile(path)) {
            throw new IsomerException(
                    Reason.INVALID_INPUT, "Cannot keep tuning records in " + path + ": it is not a file.");
        }
        TuningFile file = read(path);
        IsomerException damage = file.damage;
        if (damage != null) {
            throw new IsomerException(
                    Reason.INVALID_INPUT,
                    damage.getMessage() + " Tuning would replace it, so mend it, remove it, or name another file.",
                    damage);
        }
        return file;
    }

    /** Changes a file as it is now. One JVM's updates take turns. */
    public static synchronized void update(Path path, Consumer<TuningFile> change) {
        TuningFile file = forUpdate(path);
        change.accept(file);
        WholeFile.write(path, out -> out.write(file.text()));
    }

    /** Returns what it holds for this CPU and a target. */
    public TuningRecords records(String target) {
        List<Downgrade> skipped = new ArrayList<>();
        if (damage != null) {
            skipped.add(TuningRecords.skipping("the tuning file", String.valueOf(damage.getMessage())));
        }
        CostConstants calibrated = CostConstants.detected();
        for (int i = 0; i < costs.size(); i++) {
            try {
                JsonObject json = JsonObject.of(costs.get(i), source, "costs[" + i + "]");
                calibrated = isFor(json, target) ? constants(json.object("constants")) : calibrated;
            } catch (IsomerException damaged) {
                skipped.add(TuningRecords.skipping("the calibrated costs", String.valueOf(damaged.getMessage())));
            }
        }
        Map<TuningKey, TuningRecords.Entry> entries = new HashMap<>();
        for (int i = 0; i < records.size(); i++) {
            String place = "records[" + i + "]";
            try {
                JsonObject json = JsonObject.of(records.get(i), source, place);
                if (isFor(json, target)) {
                    entries.put(
                            TuningKey.read(json),
                            new TuningRecords.Entry(
                                    source + ": \"" + place + "\"",
                                    json.hex("form"),
                                    SnapshotJson.read(json.object("schedule"))));
                }
            } catch (IsomerException damaged) {
                skipped.add(TuningRecords.skipping("a tuning record", String.valueOf(damaged.getMessage())));
            }
        }
        return new TuningRecords(entries, calibrated, skipped);
    }

    private static boolean isFor(JsonObject entry, String target) {
        return entry.string("target").equals(target) && entry.string("cpu").equals(Processor.name());
    }

    private static CostConstants constants(JsonObject json) {
        CostConstants constants = CostConstants.detected();
        for (CostConstants.Name name : CostConstants.Name.values()) {
            String key = name.name().toLowerCase(Locale.ROOT);
            double value = json.number(key, constants.get(name));
            try {
                constants = json.has(key) ? constants.with(name, value) : constants;
            } catch (IsomerException outOfRange) {
                throw json.invalid(key, "is out of range: " + outOfRange.getMessage());
            }
        }
        return constants;
    }

    /** Returns constants by the names that the file gives them. */
    public static Map<String, Double> named(CostConstants constants) {
        Map<String, Double> values = new TreeMap<>();
        for (CostConstants.Name name : CostConstants.Name.values()) {
            values.put(name.name().toLowerCase(Locale.ROOT), constants.get(name));
        }
        return values;
    }

    public void putCosts(String target, CostConstants constants) {
        costs.removeIf(entry -> matches(entry, target, null));
        Map<String, Object> entry = machine(target);
        entry.put("constants", named(constants));
        costs.add(entry);
    }

    /** Records the kernel that won by {@code speedup}, or with none removes any record of that key. */
    public void putRecord(String target, TuningKey key, @Nullable CompiledKernel winner, double speedup) {
        records.removeIf(entry -> matches(entry, target, key));
        if (winner != null) {
            Map<String, Object> entry = machine(target);
            entry.put("kernel", winner.algorithm().name());
            key.write(entry);
            entry.put("speedup", Math.round(speedup * 1000) / 1000.0);
            entry.put("form", HexFormat.of().toHexDigits(TuningKey.fingerprint(winner.algorithm())));
            entry.put("schedule", SnapshotJson.tree((Snapshot) winner.loops().snapshot()));
            records.add(entry);
        }
    }

    private static Map<String, Object> machine(String target) {
        Map<String, Object> entry = new LinkedHashMap<>();
        entry.put("cpu", Processor.name());
        entry.put("target", target);
        return entry;
    }

    private boolean matches(@Nullable Object entry, String target, @Nullable TuningKey key) {
        try {
            JsonObject json = JsonObject.of(entry, source);
            return isFor(json, target) && (key == null || TuningKey.read(json).equals(key));
        } catch (IsomerException unknownKey) {
            return false;
        }
    }

    /** An entry's line starts with its key, so lines in order make a file that does not depend on the order of tuning. */
    private String text() {
        Comparator<@Nullable Object> byLine = Comparator.comparing(StoredJson::line);
        costs.sort(byLine);
        records.sort(byLine);
        root.put("costs", costs);
        root.put("records", records);
        return StoredJson.indented(root);
    }
}
