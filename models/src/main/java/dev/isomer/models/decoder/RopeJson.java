package dev.isomer.models.decoder;

import static dev.isomer.models.weights.ModelSettings.positive;

import dev.isomer.runtime.json.JsonObject;
import org.jspecify.annotations.Nullable;

/** Reads the settings of rotary position embedding from a {@code config.json}, in each spelling that transformers has had. */
final class RopeJson {
    private RopeJson() {}

    /** Sets one rotation for all layers, and the scale of scores that goes with it. */
    static Config.Builder rotate(Config.Builder config, JsonObject json) {
        int dim = config.heads.dim();
        return config.scale(Config.scale(dim, gain(json))).rotaries(rotary(json, dim));
    }

    private static String ropeKey(JsonObject json) {
        return json.has("rope_scaling") && !json.object("rope_scaling").keys().isEmpty()
                ? "rope_scaling"
                : "rope_parameters";
    }

    private static String scaling(JsonObject rope) {
        return rope.string("rope_type", rope.string("type", rope.has("factor") ? "unnamed" : "default"));
    }

    /** Returns YaRN's settings, if the model asks for it. */
    private static @Nullable JsonObject yarn(JsonObject json) {
        String key = ropeKey(json);
        if (!json.has(key) || !scaling(json.object(key)).equals("yarn")) {
            return null;
        } else if (!json.object(key).has("original_max_position_embeddings")) {
            throw json.invalid(key, "asks for yarn scaling, but has no original_max_position_embeddings");
        }
        return json.object(key);
    }

    private static Rotary rotary(JsonObject json, int dim) {
        double theta = positive(json, "rope_theta", 10_000);
        JsonObject rope = yarn(json);
        if (rope == null) {
            return rotary(json, ropeKey(json), theta, dim);
        }
        refusePartialRotation(rope);
        Yarn yarn = new Yarn(
                positive(rope, "factor"),
                positive(rope, "original_max_position_embeddings"),
                positive(rope, "beta_fast", Yarn.FAST),
                positive(rope, "beta_slow", Yarn.SLOW),
                rope.bool("truncate", true));
        double base = positive(rope, "rope_theta", theta);
        return yarn.stretch(Rotary.of(base, dim), base, dim);
    }

    /** Returns what the rotation lengthens queries and keys by. */
    private static double gain(JsonObject json) {
        JsonObject rope = yarn(json);
        if (rope == null) {
            return 1;
        }
        double factor = positive(rope, "factor");
        boolean weighted = rope.number("mscale", 0) != 0 && rope.number("mscale_all_dim", 0) != 0;
        return positive(
                rope,
                "attention_factor",
                weighted
                        ? Yarn.gain(factor, positive(rope, "mscale"))
                                / Yarn.gain(factor, positive(rope, "mscale_all_dim"))
                        : Yarn.gain(factor, 1));
    }

    /** Returns the rotation that the object at {@code key} describes, which may be absent and must not ask for YaRN. */
    static Rotary rotary(JsonObject parent, String key, double theta, int dim) {
        if (!parent.has(key)) {
            return Rotary.of(theta, dim);
        }
        JsonObject rope = parent.object(key);
        refusePartialRotation(rope);
        if (rope.has(ConfigJson.FULL) || rope.has(ConfigJson.SLIDING)) {
            throw parent.unsupported(key, "differs by the type of layer, which is supported only for Gemma 3");
        }
        Rotary plain = Rotary.of(positive(rope, "rope_theta", theta), dim);
        String kind = scaling(rope);
        return switch (kind) {
            // Dynamic scaling starts past max_position_embeddings, where no sequence goes.
            case "default", "dynamic" -> plain;
            case "linear" -> plain.slowed(_ -> positive(rope, "factor"));
            case "llama3" ->
                plain.slowedLikeLlama3(
                        positive(rope, "factor"),
                        positive(rope, "low_freq_factor"),
                        positive(rope, "high_freq_factor"),
                        positive(rope, "original_max_position_embeddings"));
            default ->
                throw parent.unsupported(
                        key,
                        "asks for " + kind
                                + " scaling, and only linear, dynamic, llama3 and, but for Gemma 3, yarn are supported");
        };
    }

    static void refusePartialRotation(JsonObject json) {
        if (json.number("partial_rotary_factor", 1) != 1) {
            throw json.unsupported("partial_rotary_factor", "is not 1, and rotating part of a head is not supported");
        }
    }
}
