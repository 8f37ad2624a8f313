package dev.isomer.models.decoder;

import static dev.isomer.models.weights.ModelSettings.MAX_LAYERS;
import static dev.isomer.models.weights.ModelSettings.epsilon;
import static dev.isomer.models.weights.ModelSettings.refuseIfSet;
import static dev.isomer.models.weights.ModelSettings.size;

import dev.isomer.runtime.json.JsonObject;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntPredicate;
import java.util.function.IntUnaryOperator;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Reads what the {@code config.json} of many families have in common, as transformers does. */
public final class ConfigJson {
    /** The type of a layer that sees all keys. */
    public static final String FULL = "full_attention";

    /** The type of a layer that has a window. */
    public static final String SLIDING = "sliding_attention";

    private static final Pattern OTHER_TASK = Pattern.compile(".*For(?!CausalLM|ConditionalGeneration)[A-Z].*");

    /** Settings that would change the result, each with why it is refused. */
    private static final List<Map.Entry<String, String>> REFUSED = List.of(
            Map.entry("rope_interleaved", "only rotary pairs from the two halves are supported"),
            Map.entry("attn_logit_softcapping", "capped scores are not supported"),
            Map.entry("final_logit_softcapping", "capped logits are not supported in this architecture"),
            Map.entry("use_bidirectional_attention", "only causal attention generates text"),
            Map.entry("dual_chunk_attention_config", "dual chunk attention is not supported"));

    private ConfigJson() {}

    /** Returns the family of a model whose weights can be read. */
    static Family family(JsonObject file) {
        Family family = Families.ofConfigJson(file);
        if (!(file.get("quantization_config") instanceof Map<?, ?> settings
                && settings.get("quant_method") instanceof String method
                && family.quantMethods().contains(method))) {
            refuseIfSet(file, "quantization_config", "safetensors weights must be F32, F16 or BF16");
        }
        return family;
    }

    static Config read(Family family, JsonObject file) {
        // transformers goes by model_type, whatever a trainer called the class. But a classifier has no head for text.
        List<String> classes = file.has("architectures") ? file.strings("architectures") : List.of();
        if (!classes.isEmpty() && classes.stream().allMatch(OTHER_TASK.asMatchPredicate())) {
            throw file.unsupported(
                    "architectures", "is " + classes + ", and only " + family.generator + " generates text");
        }
        return readText(family, file);
    }

    /** Reads the settings of the text model, whatever its task. */
    static Config readText(Family family, JsonObject file) {
        // A text never reaches an image encoder.
        boolean multimodal = !file.string("model_type").equals(family.modelType());
        Map<String, @Nullable Object> values = new HashMap<>(family.defaults());
        values.putAll((multimodal ? file.object("text_config") : file).asMap());
        if (multimodal && file.bool("tie_word_embeddings", false)) {
            values.put("tie_word_embeddings", true);
        }
        return family.read(JsonObject.of(values, file.source(), multimodal ? "text_config" : ""))
                .build();
    }

    /**
     * Reads the sizes of a model with rotary positions, RMS norms and a gated MLP, under the keys that Llama gave them.
     *
     * @param implemented the settings that most families refuse, and that this one reads itself
     */
    static Config.Builder sizes(JsonObject json, String... implemented) {
        for (Map.Entry<String, String> refused : REFUSED) {
            // What holds only among an image's tokens has no bearing on a text.
            if (!List.of(implemented).contains(refused.getKey()) && !"vision".equals(json.get(refused.getKey()))) {
                refuseIfSet(json, refused.getKey(), refused.getValue());
            }
        }
        int hidden = size(json, "hidden_size");
        Config.Heads heads = Config.Heads.read(json, hidden, "num_attention_heads", "num_key_value_heads", "head_dim");
        return new Config.Builder(
                        size(json, "vocab_size"),
                        hidden,
                        json.has("moe_intermediate_size") && !json.has("intermediate_size")
                                ? 0
                                : size(json, "intermediate_size"),
                        size(json, "max_position_embeddings"),
                        size(json, "num_hidden_layers", MAX_LAYERS),
                        heads)
                .epsilon(json.has("rms_norm_eps") ? epsilon(json, "rms_norm_eps") : 1e-6f)
                .biased(json.bool("mlp_bias", false) ? GatedMlp.PROJECTIONS : List.of())
                .tied(json.bool("tie_word_embeddings", false));
    }

    /** Returns the projections that {@code attention_bias} gives a bias. */
    static List<String> attentionBiases(JsonObject json) {
        return json.bool("attention_bias", false) ? SelfAttention.PROJECTIONS : List.of();
    }

    /** Returns {@code sliding_window}, or 0. */
    static int window(JsonObject json) {
        return json.has("sliding_window") ? size(json, "sliding_window", Integer.MAX_VALUE) : 0;
    }

    /** Returns each layer's window. Those that {@code layer_types} names have one or, without that key, those that {@code slides} picks. */
    public static IntUnaryOperator windows(JsonObject json, int window, IntPredicate slides) {
        if (!json.has("layer_types")) {
            return layer -> slides.test(layer) ? window : 0;
        }
        List<String> types = layerTypes(json);
        return layer -> windowOfType(json, types.get(layer), window);
    }

    /** Returns {@code layer_types}, which has an entry for each layer. */
    static List<String> layerTypes(JsonObject json) {
        int layers = json.integer("num_hidden_layers");
        List<String> types = json.strings("layer_types");
        if (types.size() != layers) {
            throw json.invalid("layer_types", "has " + types.size() + " entries for " + layers + " layers");
        }
        return types;
    }

    /** Returns whether each of {@code layer_types} is recurrent. A type must be one of these, which start with their usual spellings. */
    static List<Boolean> recurrentLayers(JsonObject json, List<String> recurrent, List<String> attention) {
        List<String> types = layerTypes(json);
        for (String type : types) {
            if (!recurrent.contains(type) && !attention.contains(type)) {
                throw json.unsupported(
                        "layer_types",
                        "has " + type + ", and only " + recurrent.getFirst() + " and " + attention.getFirst()
                                + " are supported");
            }
        }
        return types.stream().map(recurrent::contains).toList();
    }

    private static int windowOfType(JsonObject json, String type, int window) {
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
}
