package dev.isomer.models.encoder;

import dev.isomer.models.weights.ModelSettings;
import dev.isomer.runtime.json.JsonObject;
import java.util.OptionalInt;
import java.util.function.Predicate;

/**
 * The {@code config.json} of an encoder.
 *
 * @param padding the id after which positions are counted, or −1 if they count from 0
 * @param biased tells the modules that add a bias, by their names in GGUF
 */
record EncoderConfig(
        EncoderFamily family,
        int vocabulary,
        int positions,
        int padding,
        int segments,
        int hidden,
        int heads,
        int intermediate,
        int layers,
        Activation activation,
        float epsilon,
        Predicate<String> biased,
        EncoderFamily.Network network) {

    /** Returns the settings of a model whose network keeps its other sizes to itself. */
    static EncoderConfig ofWidth(EncoderFamily family, int hidden, EncoderFamily.Network network) {
        return new EncoderConfig(family, 0, 0, -1, 0, hidden, 0, 0, 0, Activation.IDENTITY, 0, _ -> true, network);
    }

    EncoderConfig withBiases(Predicate<String> modules) {
        return new EncoderConfig(
                family,
                vocabulary,
                positions,
                padding,
                segments,
                hidden,
                heads,
                intermediate,
                layers,
                activation,
                epsilon,
                modules,
                network);
    }

    static EncoderConfig read(JsonObject json) {
        return EncoderFamilies.of(json).read(json);
    }

    /** Returns the tokens that a model of any family has positions for, if its settings say. */
    static OptionalInt mostTokens(JsonObject json) {
        String key = EncoderFamilies.find(json)
                .map(family -> family.positionsKey(json))
                .orElse(EncoderFamily.POSITIONS);
        if (json.integer(key, -1) == -1) {
            return OptionalInt.empty();
        }
        int unused = firstPosition(json);
        if (unused < 0 || json.integer(key) <= unused) {
            throw json.invalid(key, "is " + json.integer(key) + ", which leaves no position for a token");
        }
        return OptionalInt.of(json.integer(key) - unused);
    }

    /** Returns the position of a text's first token, in a model of any family. */
    static int firstPosition(JsonObject json) {
        return EncoderFamilies.find(json).map(family -> family.padding(json)).orElse(-1) + 1;
    }

    /** Returns the number of components in a row of a task's result. */
    int outputs(EncoderTask task, JsonObject json) {
        return switch (task) {
            case FEATURE_EXTRACTION -> hidden;
            case SEQUENCE_CLASSIFICATION, TOKEN_CLASSIFICATION -> ModelSettings.labels(json);
            case TEXT_GENERATION -> ModelSettings.count(json, "vocab_size");
        };
    }

    /** Returns each token's row in the table of positions. Where there is a padding id, that token does not count. */
    int[] positions(int[] ids) {
        int[] rows = new int[ids.length];
        int last = padding;
        for (int i = 0; i < ids.length; i++) {
            rows[i] = ids[i] == padding ? padding : ++last;
        }
        return rows;
    }
}
