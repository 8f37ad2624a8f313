package dev.isomer.models.decoder;

import static dev.isomer.models.decoder.Config.MAX_LAYERS;
import static dev.isomer.models.decoder.Config.MAX_SIZE;
import static dev.isomer.models.decoder.Config.positive;
import static dev.isomer.models.decoder.Config.size;

import dev.isomer.runtime.json.JsonObject;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Reads a {@code config.json} as transformers does, and refuses by name what would change the result and is not implemented. */
final class ConfigJson {
    private static final String FULL = "full_attention";
    private static final String SLIDING = "sliding_attention";
    private static final Pattern OTHER_TASK = Pattern.compile(".*For(?!CausalLM|ConditionalGeneration)[A-Z].*");

    private ConfigJson() {}

    static Config read(JsonObject file) {
        refuseIfSet(file, "quantization_config", "safetensors weights must be F32, F16 or BF16");
        // The larger Gemma 3 models come with an image encoder, which a text never reaches.
        boolean withImages = file.string("model_type").equals("gemma3");
        Family family = withImages ? Family.GEMMA3 : Family.named(file, "model_type", each -> each.modelType);
        // transformers goes by model_type, whatever a trainer called the class. But a classifier has no head for text.
        List<String> classes = file.has("architectures") ? file.strings("architectures") : List.of();
        if (!classes.isEmpty() && classes.stream().allMatch(OTHER_TASK.asMatchPredicate())) {
            throw file.unsupported(
                    "architectures", "is " + classes + ", and only " + family.generator + " generates text");
        }
        Map<String, @Nullable Object> values = new HashMap<>(defaults(family));
        values.putAll((withImages ? file.object("text_config") : file).asMap());
        JsonObject json = JsonObject.of(values, file.source(), withImages ? "text_config" : "");
        return family == Family.GPT2 ? gpt2(json) : rotating(family, json);
    }

    /** Returns what transformers takes for an absent key. A key that is null stays so. */
    private static Map<String, Object> defaults(Family family) {
        return switch (family) {
            case LLAMA -> Map.of("max_position_embeddings", 2048);
            case MISTRAL ->
                Map.of("max_position_embeddings", 131_072, "num_key_value_heads", 8, "sliding_window", 4096);
            case QWEN2 -> Map.of("max_position_embeddings", 32_768, "sliding_window", 4096);
            case QWEN3 -> Map.of("max_position_embeddings", 32_768, "sliding_window", 4096, "head_dim", 128);
            case GEMMA3 ->
                Map.of(
                        "max_position_embeddings",
                        131_072,
                        "vocab_size",
                        262_208,
                        "num_attention_heads",
                        8,
                        "num_key_value_heads",
                        4,
                        "head_dim",
                        256,
                        "query_pre_attn_scalar",
                        256,
                        "sliding_window",
                        4096,
                        "sliding_window_pattern",
                        6,
                        "tie_word_embeddings",
                        true);
            case GPT2 -> Map.of("n_positions", 1024, "layer_norm_epsilon", 1e-5);
        };
    }

    private static Config gpt2(JsonObject json) {
        requireActivation(json, "activation_function", "gelu_new", "gelu_pytorch_tanh");
        refuseIfSet(json, "scale_attn_by_inverse_layer_idx", "a scale for each layer is not supported");
        refuseIfSet(json, "add_cross_attention", "cross-attention is not supported");
        int hidden = size(json, "n_embd", MAX_SIZE);
        Config.Heads heads = Config.Heads.read(json, hidden, "n_head", "n_head", "head_dim");
        if (heads.queryWidth() != hidden) {
            throw json.invalid("n_head", "is " + heads.queries() + ", but its heads must fill n_embd, " + hidden);
        }
        return new Config(
                Family.GPT2,
                size(json, "vocab_size", MAX_SIZE),
                hidden,
                json.has("n_inner") ? size(json, "n_inner", MAX_SIZE) : 4 * hidden,
                size(json, "n_positions", MAX_SIZE),
                heads,
                Config.epsilon(json, "layer_norm_epsilon"),
                json.bool("scale_attn_weights", true) ? Config.inverseRoot(heads.dim()) : 1,
                Collections.nCopies(size(json, "n_layer", MAX_LAYERS), 0),
                List.of(),
                Gpt2.BIASED,
                json.bool("tie_word_embeddings", true));
    }

    private static Config rotating(Family family, JsonObject json) {
        boolean gemma = family == Family.GEMMA3;
        if (gemma) {
            requireActivation(json, "hidden_activation", "gelu_pytorch_tanh", "gelu_new");
        } else {
            requireActivation(json, "hidden_act", "silu", "swish");
        }
        refuseIfSet(json, "rope_interleaved", "only rotary pairs from the two halves are supported");
        refuseIfSet(json, "attn_logit_softcapping", "capped scores are not supported");
        refuseIfSet(json, "final_logit_softcapping", "capped logits are not supported");
        refuseIfSet(json, "use_bidirectional_attention", "only causal attention generates text");
        refuseIfSet(json, "dual_chunk_attention_config", "dual chunk attention is not supported");
        refusePartialRotation(json);
        int hidden = size(json, "hidden_size", MAX_SIZE);
        Config.Heads heads = Config.Heads.read(json, hidden, "num_attention_heads", "num_key_value_heads", "head_dim");
        return new Config(
                family,
                size(json, "vocab_size", MAX_SIZE),
                hidden,
                size(json, "intermediate_size", MAX_SIZE),
                size(json, "max_position_embeddings", MAX_SIZE),
                heads,
                json.has("rms_norm_eps") ? Config.epsilon(json, "rms_norm_eps") : 1e-6f,
                gemma
                        ? Config.inverseRoot(positive(json, "query_pre_attn_scalar"))
                        : Config.scale(heads.dim(), gain(json)),
                windows(family, json),
                gemma ? gemmaRotaries(json, heads.dim()) : List.of(rotary(json, heads.dim())),
                biased(family, json),
                json.bool("tie_word_embeddings", false));
    }

    private static Set<String> biased(Family family, JsonObject json) {
        Set<String> biased = new HashSet<>();
        if (family == Family.QWEN2) {
            biased.addAll(List.of("attn_q", "attn_k", "attn_v"));
        } else if (json.bool("attention_bias", false)) {
            biased.addAll(List.of("attn_q", "attn_k", "attn_v", "attn_output"));
        }
        if (json.bool("mlp_bias", false)) {
            biased.addAll(List.of("ffn_gate", "ffn_up", "ffn_down"));
        }
        return biased;
    }

    private static List<Integer> windows(Family family, JsonObject json) {
        int layers = size(json, "num_hidden_layers", MAX_LAYERS);
        boolean qwen = family == Family.QWEN2 || family == Family.QWEN3;
        boolean slides =
                json.has("sliding_window") && (qwen ? json.bool("use_sliding_window", false) : family != Family.LLAMA);
        int window = slides ? size(json, "sliding_window", Integer.MAX_VALUE) : 0;
        if (json.has("layer_types")) {
            List<String> types = json.strings("layer_types");
            if (types.size() != layers) {
                throw json.invalid("layer_types", "has " + types.size() + " entries for " + layers + " layers");
            }
            return types.stream().map(type -> window(json, type, window)).toList();
        } else if (family == Family.GEMMA3) {
            return Config.alternating(layers, window, size(json, "sliding_window_pattern", MAX_SIZE));
        }
        int first = qwen ? json.integer("max_window_layers", 28) : 0;
        return IntStream.range(0, layers)
                .mapToObj(layer -> layer < first ? 0 : window)
                .toList();
    }

    private static int window(JsonObject json, String type, int window) {
        if (type.equals(FULL)) {
            return 0;
        } else if (!type.equals(SLIDING)) {
            throw json.unsupported(
                    "layer_types", "has " + type + ", and only " + FULL + " and " + SLIDING + " are supported");
        } else if (window == 0) {
            throw json.invalid("layer_types", "has " + SLIDING + ", but the model has no sliding_window in use");
        }
        return window;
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

    private static List<Rotary> gemmaRotaries(JsonObject json, int dim) {
        JsonObject byType = json.has("rope_parameters") ? json.object("rope_parameters") : JsonObject.of(Map.of(), "");
        if (!Set.of(FULL, SLIDING).containsAll(byType.keys())) {
            throw json.unsupported("rope_parameters", "must have no keys but " + FULL + " and " + SLIDING);
        }
        double theta = positive(json, "rope_theta", 1_000_000);
        return List.of(
                json.has("rope_scaling")
                        ? rotary(
                                json,
                                "rope_scaling",
                                byType.has(FULL) ? positive(byType.object(FULL), "rope_theta", theta) : theta,
                                dim)
                        : rotary(byType, FULL, theta, dim),
                rotary(byType, SLIDING, positive(json, "rope_local_base_freq", 10_000), dim));
    }

    private static Rotary rotary(JsonObject parent, String key, double theta, int dim) {
        if (!parent.has(key)) {
            return Rotary.of(theta, dim);
        }
        JsonObject rope = parent.object(key);
        refusePartialRotation(rope);
        if (rope.has(FULL) || rope.has(SLIDING)) {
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

    private static void requireActivation(JsonObject json, String key, String name, String alias) {
        if (!List.of(name, alias).contains(json.string(key, name))) {
            throw json.unsupported(key, "is " + json.string(key) + ", and only " + name + " is supported");
        }
    }

    private static void refuseIfSet(JsonObject json, String key, String reason) {
        if (json.has(key) && !Boolean.FALSE.equals(json.get(key))) {
            throw json.unsupported(key, "is set, and " + reason);
        }
    }

    private static void refusePartialRotation(JsonObject json) {
        if (json.number("partial_rotary_factor", 1) != 1) {
            throw json.unsupported("partial_rotary_factor", "is not 1, and rotating part of a head is not supported");
        }
    }
}
