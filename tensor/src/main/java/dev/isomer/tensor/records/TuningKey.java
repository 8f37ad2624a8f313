package dev.isomer.tensor.records;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.schedule.Snapshot;
import dev.isomer.runtime.json.JsonObject;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/**
 * Which kernel a record is for, on a given CPU and target.
 *
 * @param algorithm the {@link #fingerprint} of the spec's first form
 * @param parallel the axes that a hint makes parallel
 */
public record TuningKey(long algorithm, Map<String, Long> extents, int workers, List<String> parallel, long budget) {
    /** Returns the hash of an algorithm's equations, which hold nothing that differs between JVMs. */
    public static long fingerprint(Algorithm algorithm) {
        return Snapshot.hash(algorithm.toString());
    }

    static TuningKey read(JsonObject json) {
        Map<String, Long> extents = new TreeMap<>();
        JsonObject sizes = json.object("extents");
        for (String axis : sizes.keys()) {
            extents.put(axis, (long) sizes.integer(axis));
        }
        return new TuningKey(
                json.hex("algorithm"),
                extents,
                json.integer("workers"),
                json.has("parallel") ? json.strings("parallel") : List.of(),
                json.get("budget") instanceof Long exact
                        ? exact
                        : (long) json.number("budget", Double.POSITIVE_INFINITY));
    }

    void write(Map<String, Object> json) {
        json.put("algorithm", HexFormat.of().toHexDigits(algorithm));
        json.put("extents", new TreeMap<>(extents));
        json.put("workers", workers);
        if (!parallel.isEmpty()) {
            json.put("parallel", parallel);
        }
        if (budget < Long.MAX_VALUE) {
            json.put("budget", budget);
        }
    }
}
