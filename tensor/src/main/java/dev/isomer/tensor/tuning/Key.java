package dev.isomer.tensor.tuning;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.schedule.Snapshot;
import dev.isomer.runtime.json.JsonObject;
import dev.isomer.tensor.engine.Kernels;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/**
 * Which kernel a record is for, on a given CPU and target.
 *
 * @param algorithm the {@link #fingerprint} of the recipe's first form
 * @param parallel the axes that a hint makes parallel
 */
record Key(long algorithm, Map<String, Long> extents, int workers, List<String> parallel, long budget) {
    static Key of(Kernels kernels, Kernels.Request request) {
        return new Key(
                fingerprint(kernels.forms(request.recipe()).getFirst()),
                request.extents(),
                request.workers(),
                request.parallel(),
                request.budget());
    }

    /** Returns the hash of an algorithm's equations, which hold nothing that differs between JVMs. */
    static long fingerprint(Algorithm algorithm) {
        return Snapshot.hash(algorithm.toString());
    }

    /** Returns the key that the same call has with no budget. */
    Key unlimited() {
        return new Key(algorithm, Kernels.classes(extents), workers, parallel, Long.MAX_VALUE);
    }

    static Key read(JsonObject json) {
        Map<String, Long> extents = new TreeMap<>();
        JsonObject sizes = json.object("extents");
        for (String axis : sizes.keys()) {
            extents.put(axis, (long) sizes.integer(axis));
        }
        return new Key(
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
