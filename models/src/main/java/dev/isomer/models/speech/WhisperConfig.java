package dev.isomer.models.speech;

import static dev.isomer.models.weights.ModelSettings.MAX_LAYERS;
import static dev.isomer.models.weights.ModelSettings.size;

import dev.isomer.models.audio.LogMel;
import dev.isomer.models.encoder.Activation;
import dev.isomer.runtime.json.JsonObject;

/**
 * The sizes in a Whisper's {@code config.json}.
 *
 * @param positions the most tokens of a window, with those that come before its text
 * @param tied whether the output matrix is the embedding
 */
record WhisperConfig(
        int mels,
        int width,
        StackSizes encoder,
        StackSizes decoder,
        int vocabulary,
        int positions,
        Activation activation,
        boolean tied) {
    /** The encoder has a row for every second frame of a window. */
    static final int ROWS = LogMel.WINDOW_FRAMES / 2;

    /** Half of these are enough for the tokens that start a window, and for some text. */
    static final int LEAST_POSITIONS = 16;

    private static final int MOST_POSITIONS = 1 << 14;
    private static final int MOST_MELS = 512;

    record StackSizes(int layers, int heads, int inner) {
        private static StackSizes read(JsonObject json, String stack, int width) {
            String key = stack + "_attention_heads";
            int heads = size(json, key);
            if (width % heads != 0) {
                throw json.invalid(key, "is " + heads + ", but must divide d_model, " + width);
            }
            return new StackSizes(size(json, stack + "_layers", MAX_LAYERS), heads, size(json, stack + "_ffn_dim"));
        }
    }

    static WhisperConfig read(JsonObject json) {
        int rows = json.integer("max_source_positions", ROWS);
        if (rows != ROWS) {
            throw json.unsupported("max_source_positions", "is " + rows + ", and only " + ROWS + " is supported");
        }
        int width = size(json, "d_model");
        return new WhisperConfig(
                size(json, "num_mel_bins", MOST_MELS),
                width,
                StackSizes.read(json, "encoder", width),
                StackSizes.read(json, "decoder", width),
                size(json, "vocab_size"),
                size(json, "max_target_positions", MOST_POSITIONS),
                Activation.named(json, "activation_function", Activation.GELU),
                json.bool("tie_word_embeddings", true));
    }
}
