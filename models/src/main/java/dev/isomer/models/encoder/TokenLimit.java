package dev.isomer.models.encoder;

import dev.isomer.models.weights.ModelSettings;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.runtime.json.JsonObject;
import java.util.OptionalInt;
import org.jspecify.annotations.Nullable;

/** How many tokens a model reads at once, as sentence-transformers tells it from the model's files. */
public final class TokenLimit {
    /** The most, whatever a model allows. */
    private static final int MOST_TOKENS = 1 << 15;

    /** BERT's positions, for an export whose files state no limit. */
    private static final int USUAL_TOKENS = 512;

    private TokenLimit() {}

    /** Reads it from {@code config.json}, the Transformer module's settings and the tokenizer's, unless one is asked for. */
    public static int read(
            String model, JsonObject config, JsonObject encoder, JsonObject tokenizer, @Nullable Integer asked) {
        OptionalInt positions = EncoderConfig.mostTokens(config);
        int most = Math.min(positions.orElse(MOST_TOKENS), MOST_TOKENS);
        if (asked != null && asked > most) {
            throw new IsomerException(
                    Reason.TOO_LONG,
                    "A limit of " + asked + " tokens was asked for, but " + model + " takes at most " + most + ".");
        } else if (asked != null) {
            return asked;
        } else if (encoder.has("max_seq_length")) {
            return Math.min(ModelSettings.count(encoder, "max_seq_length"), most);
        }
        // transformers writes 1e30 for no limit.
        double stated = tokenizer.number("model_max_length", Double.POSITIVE_INFINITY);
        if (stated < 1) {
            throw tokenizer.invalid("model_max_length", "must be at least 1");
        }
        return stated <= most ? (int) stated : positions.isPresent() ? most : USUAL_TOKENS;
    }
}
