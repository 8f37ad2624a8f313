package dev.isomer.models.embedding;

import dev.isomer.models.Similarity;
import dev.isomer.models.weights.ModelSettings;
import dev.isomer.runtime.json.JsonObject;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;

/**
 * How a model's finished vectors are shortened and compared.
 *
 * @param mostDimensions the components that are kept, unless a call says otherwise
 * @param rescales whether a vector that has been shortened is scaled to length 1
 */
record VectorSettings(int mostDimensions, boolean rescales, Similarity similarity) {
    private static final String DIMENSIONS = "truncate_dim";
    private static final String SIMILARITY = "similarity_fn_name";

    /** Isomer's own key, where sentence-transformers ignores what it does not know. */
    private static final String RESCALES = "isomer_normalize_shortened";

    private static final int ALL = Integer.MAX_VALUE;

    /** Reads a model's settings. As in sentence-transformers, a similarity of an unknown name is the cosine. */
    static VectorSettings read(JsonObject settings, Overrides overrides) {
        int stated = settings.has(DIMENSIONS) ? ModelSettings.count(settings, DIMENSIONS) : ALL;
        boolean rescales = settings.bool(RESCALES, false);
        if (overrides.normalized() != null) {
            // A model's own cut comes after every normalization, and stored vectors depend on that.
            rescales = overrides.normalized() && (rescales || stated == ALL || overrides.dimensions() != null);
        }
        String name = settings.string(SIMILARITY, "");
        return new VectorSettings(
                Objects.requireNonNullElse(overrides.dimensions(), stated),
                rescales,
                Stream.of(Similarity.values())
                        .filter(way -> way.name().equalsIgnoreCase(name))
                        .findFirst()
                        .orElse(Similarity.COSINE));
    }

    /** Adds them to a model's settings. */
    void addTo(Map<String, Object> settings) {
        settings.put(DIMENSIONS, mostDimensions);
        settings.put(RESCALES, rescales);
        settings.put(SIMILARITY, similarity.name().toLowerCase(Locale.ROOT));
    }
}
