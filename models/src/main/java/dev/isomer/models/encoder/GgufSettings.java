package dev.isomer.models.encoder;

import dev.isomer.formats.gguf.Gguf;
import dev.isomer.models.decoder.ConfigJson;
import dev.isomer.models.weights.ModelSettings;
import dev.isomer.runtime.json.JsonObject;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;

/** Turns a GGUF file's metadata, with the meanings that llama.cpp gives it, into the {@code config.json} of the same encoder. */
final class GgufSettings {
    static final String ARCHITECTURE = "general.architecture";
    static final List<String> ARCHITECTURES = List.of("bert", "nomic-bert", "modern-bert", "gemma-embedding", "qwen3");

    /** llama.cpp's pooling types by their numbers, as sentence-transformers names them. The first and last make no vector. */
    private static final List<String> POOLINGS = List.of("", "mean", "cls", "lasttoken", "");

    private final Gguf file;
    private final JsonObject metadata;
    private final String architecture;

    GgufSettings(Gguf file) {
        this.file = file;
        metadata = file.metadata();
        architecture = metadata.string(ARCHITECTURE);
    }

    String architecture() {
        return architecture;
    }

    int hidden() {
        return size("embedding_length");
    }

    /** Returns whether the file is of an architecture that runs as an encoder. */
    boolean isKnown() {
        return ARCHITECTURES.contains(architecture) || isOllamasGemma();
    }

    /** Ollama stores EmbeddingGemma as a Gemma 3 with dense layers. */
    private boolean isOllamasGemma() {
        return architecture.equals("gemma3") && file.has("dense.0.weight");
    }

    /** Returns the way to pool, or the empty string if the file states none. */
    String pooling() {
        return pooling("pooling_type", 0);
    }

    private String pooling(String name, int otherwise) {
        int type = metadata.integer(key(name), otherwise);
        if (type < 0 || type >= POOLINGS.size()) {
            throw metadata.unsupported(key(name), "is " + type + ", which is no known way to pool");
        }
        return POOLINGS.get(type);
    }

    /** Returns the settings, and refuses by name those that llama.cpp honours and the encoders here do not. */
    Map<String, Object> config() {
        int hidden = hidden();
        int heads = size("attention.head_count");
        int dim = size("attention.key_length", hidden / heads);
        require("attention.value_length", dim);
        require("rope.dimension_count", dim);
        require("expert_count", 0);
        if (!metadata.string(key("rope.scaling.type"), "linear").equals("none")
                && metadata.number(key("rope.scaling.factor"), 0) != 0) {
            require("rope.scaling.factor", 1);
        }
        Map<String, Object> config = new HashMap<>(Map.of(
                "vocab_size", rows("token_embd"),
                "max_position_embeddings", size("context_length"),
                "hidden_size", hidden,
                "intermediate_size", size("feed_forward_length"),
                "num_attention_heads", heads,
                "num_key_value_heads", size("attention.head_count_kv", heads),
                "head_dim", dim,
                "num_hidden_layers", layers()));
        boolean causal = metadata.bool(key("attention.causal"), architecture.equals("qwen3"));
        config.putAll(
                switch (architecture) {
                    case "bert" -> bert(causal);
                    case "nomic-bert" -> nomic(causal);
                    case "modern-bert" -> modernBert();
                    case "qwen3" -> qwen3(causal);
                    default -> gemma(dim);
                });
        return config;
    }

    /** The converter has dropped the positions that RoBERTa skips, so it is a plain BERT. */
    private Map<String, Object> bert(boolean causal) {
        return Map.of(
                "model_type",
                "bert",
                "is_decoder",
                causal,
                "layer_norm_eps",
                epsilon(""),
                "type_vocab_size",
                segments());
    }

    private Map<String, Object> nomic(boolean causal) {
        return Map.of(
                "model_type", "nomic_bert",
                "causal", causal,
                "layer_norm_eps", epsilon(""),
                "type_vocab_size", segments(),
                "rope_theta", number("rope.freq_base", 10_000));
    }

    private Map<String, Object> modernBert() {
        int window = size("attention.sliding_window", 0);
        int period = period(3);
        return Map.of(
                "model_type", "modernbert",
                "norm_eps", epsilon(""),
                "hidden_activation", metadata.string(key("hidden_activation"), "gelu"),
                "local_attention", Math.max(window, 1),
                "layer_types", layerTypes(layer -> window > 0 && layer % period != 0),
                "global_rope_theta", number("rope.freq_base", 10_000),
                "local_rope_theta", number("rope.freq_base_swa", 10_000),
                "classifier_pooling", pooling("classifier.pooling_type", 1),
                "classifier_activation", metadata.string(key("classifier.activation"), "gelu"));
    }

    private Map<String, Object> gemma(int dim) {
        int period = period(6);
        return Map.of(
                "model_type", "gemma3_text",
                "use_bidirectional_attention", true,
                "rms_norm_eps", epsilon("rms_"),
                "query_pre_attn_scalar", dim,
                "sliding_window", size("attention.sliding_window"),
                "layer_types", layerTypes(layer -> (layer + 1) % period != 0),
                "rope_theta", number("rope.freq_base", 1_000_000),
                "rope_local_base_freq", number("rope.freq_base_swa", 10_000));
    }

    private Map<String, Object> qwen3(boolean causal) {
        return Map.of(
                "model_type", "qwen3",
                "is_causal", causal,
                "rms_norm_eps", epsilon("rms_"),
                "attention_bias", file.has("blk.0.attn_output.bias"),
                "rope_theta", number("rope.freq_base", 10_000));
    }

    private int layers() {
        return ModelSettings.size(metadata, key("block_count"), ModelSettings.MAX_LAYERS);
    }

    /** Returns the layers in each cycle of windows, unless the file lists every layer's kind. */
    private int period(int otherwise) {
        return metadata.get(key("attention.sliding_window_pattern")) instanceof Number
                ? size("attention.sliding_window_pattern", otherwise)
                : otherwise;
    }

    private List<String> layerTypes(IntPredicate slides) {
        String key = key("attention.sliding_window_pattern");
        IntPredicate stated = slides;
        // Ollama reads no list from its own file, and nor does this.
        if (metadata.get(key) instanceof List<?> flags && !isOllamasGemma()) {
            if (flags.size() != layers() || !flags.stream().allMatch(Boolean.class::isInstance)) {
                throw metadata.invalid(key, "must hold true or false for each of the " + layers() + " layers");
            }
            stated = layer -> flags.get(layer).equals(true);
        }
        IntPredicate sliding = stated;
        return IntStream.range(0, layers())
                .mapToObj(layer -> sliding.test(layer) ? ConfigJson.SLIDING : ConfigJson.FULL)
                .toList();
    }

    private int segments() {
        return file.has("token_types.weight") ? rows("token_types") : 0;
    }

    /** Returns the rows of a module's matrix. A file may store a single row as a vector. */
    int rows(String module) {
        List<Long> shape = file.tensor(module + ".weight").shape();
        return shape.size() < 2 ? 1 : Math.clamp(shape.getFirst(), 1, ModelSettings.MAX_SIZE);
    }

    private double epsilon(String kind) {
        return ModelSettings.epsilon(metadata, key("attention.layer_norm_" + kind + "epsilon"));
    }

    private void require(String name, int value) {
        if (metadata.number(key(name), value) != value) {
            throw metadata.unsupported(
                    key(name),
                    "is " + metadata.get(key(name)) + ", and only " + value + " is supported in this encoder");
        }
    }

    private int size(String name) {
        return ModelSettings.size(metadata, key(name));
    }

    private int size(String name, int otherwise) {
        return metadata.integer(key(name), 0) == 0 ? otherwise : size(name);
    }

    private double number(String name, double otherwise) {
        return ModelSettings.positive(metadata, key(name), otherwise);
    }

    private String key(String name) {
        return architecture + "." + name;
    }
}
