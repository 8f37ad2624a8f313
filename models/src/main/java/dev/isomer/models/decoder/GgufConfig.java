package dev.isomer.models.decoder;

import static dev.isomer.models.decoder.Config.MAX_LAYERS;
import static dev.isomer.models.decoder.Config.MAX_SIZE;
import static dev.isomer.models.decoder.Config.positive;
import static dev.isomer.models.decoder.Config.size;

import dev.isomer.formats.file.StoredTensor;
import dev.isomer.formats.gguf.Gguf;
import dev.isomer.models.weights.WeightSlab;
import dev.isomer.runtime.json.JsonObject;
import java.util.Collections;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Reads a GGUF file's settings with the meanings that llama.cpp gives them, and refuses by name any that is not implemented. */
final class GgufConfig {
    /** The tensor that divides each rotary frequency, which is how Llama 3's scaling is stored. */
    static final String DIVISORS = "rope_freqs.weight";

    /** The file does not give Gemma 3's query scale. It is the usual one but in the 27B model, which has so many layers. */
    private static final int GEMMA_27B_LAYERS = 62;

    private static final List<String> PROJECTIONS =
            List.of("attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down");

    /**
     * The beginnings of settings that have no bearing on a text's logits in llama.cpp, unless they have been read here.
     */
    private static final List<String> WITHOUT_EFFECT = List.of(
            "mm.",
            "vision.",
            "audio.",
            "vocab_size",
            "pooling_type",
            "tensor_data_layout",
            "expert_",
            "attention.layer_norm_",
            "rope.freq_base",
            "rope.scaling.original_context_length",
            "rope.scaling.finetuned",
            "rope.scaling.yarn_");

    /** Settings that a file may give for each layer. */
    private static final List<String> PER_LAYER =
            List.of("feed_forward_length", "attention.head_count", "attention.head_count_kv");

    private final Gguf file;
    private final JsonObject json;
    private final Family family;
    private final Set<String> read = new HashSet<>();

    private GgufConfig(Gguf file) {
        this.file = file;
        this.family = Family.named(file.metadata(), "general.architecture", each -> each.gguf);
        Map<String, @Nullable Object> values =
                new LinkedHashMap<>(file.metadata().asMap());
        for (String name : PER_LAYER) {
            if (values.get(key(name)) instanceof List<?> layers && !layers.isEmpty()) {
                if (Collections.frequency(layers, layers.getFirst()) < layers.size()) {
                    throw file.metadata().unsupported(key(name), "differs from layer to layer, which is not supported");
                }
                values.put(key(name), layers.getFirst());
            }
        }
        this.json = JsonObject.of(values, file.metadata().source());
    }

    static Config read(Gguf file) {
        GgufConfig reader = new GgufConfig(file);
        // Of a mixture of experts, say that rather than which size is missing.
        reader.require("expert_count", 0, "mixtures of experts are not supported");
        Config config = reader.config();
        reader.refuseUnread();
        return config;
    }

    /** Returns the full name of one of the architecture's settings, which then counts as read. */
    private String key(String name) {
        String key = family.gguf + "." + name;
        read.add(key);
        return key;
    }

    private Config config() {
        boolean gpt2 = family == Family.GPT2;
        int layers = size(json, key("block_count"), MAX_LAYERS);
        int hidden = size(json, key("embedding_length"), MAX_SIZE);
        Config.Heads heads = Config.Heads.read(
                json, hidden, key("attention.head_count"), key("attention.head_count_kv"), key("attention.key_length"));
        for (String name :
                List.of("attention.value_length", "attention.key_length_swa", "attention.value_length_swa")) {
            require(name, heads.dim(), "all keys and values must have the same length, " + heads.dim());
        }
        boolean wide = family == Family.GEMMA3 && layers == GEMMA_27B_LAYERS;
        return new Config(
                family,
                vocabulary(),
                hidden,
                size(json, key("feed_forward_length"), MAX_SIZE),
                size(json, key("context_length"), MAX_SIZE),
                heads,
                Config.epsilon(json, key(gpt2 ? "attention.layer_norm_epsilon" : "attention.layer_norm_rms_epsilon")),
                Config.scale(
                        wide ? Math.floorDiv(hidden, heads.queries()) : heads.dim(),
                        isYarn() ? Yarn.gain(factor(), 1) : 1),
                windows(layers),
                gpt2 ? List.of() : rotaries(heads.dim()),
                gpt2
                        ? Gpt2.BIASED
                        : PROJECTIONS.stream()
                                .filter(name -> file.has("blk.0." + name + ".bias"))
                                .collect(Collectors.toSet()),
                true);
    }

    private int vocabulary() {
        StoredTensor embedding = file.tensor(Parameters.EMBEDDING);
        List<Long> shape = embedding.shape();
        if (shape.size() != 2 || shape.getFirst() < 1 || shape.getFirst() > MAX_SIZE) {
            throw WeightSlab.invalid(
                    embedding, "has the shape " + shape + ", but must be a matrix of 1 to " + MAX_SIZE + " rows");
        }
        return Math.toIntExact(shape.getFirst());
    }

    private List<Integer> windows(int layers) {
        boolean slides = (family == Family.LLAMA || family == Family.GEMMA3)
                && json.integer(key("attention.sliding_window"), 0) != 0;
        int window = slides ? size(json, key("attention.sliding_window"), Integer.MAX_VALUE) : 0;
        if (family != Family.GEMMA3) {
            return Collections.nCopies(layers, window);
        }
        String pattern = key("attention.sliding_window_pattern");
        if (!(json.get(pattern) instanceof List<?> flags)) {
            return Config.alternating(layers, window, json.has(pattern) ? size(json, pattern, MAX_SIZE) : 6);
        } else if (flags.size() != layers || !flags.stream().allMatch(Boolean.class::isInstance)) {
            throw json.invalid(pattern, "must hold true or false for each of the " + layers + " layers");
        }
        return flags.stream()
                .map(flag -> Boolean.TRUE.equals(flag) ? window : 0)
                .toList();
    }

    private List<Rotary> rotaries(int dim) {
        for (String name : List.of("rope.dimension_count", "rope.dimension_count_swa")) {
            require(name, dim, "rotating other than a head's " + dim + " elements is not supported");
        }
        double theta = positive(json, key("rope.freq_base"), 10_000);
        Rotary rotary = Rotary.of(theta, dim);
        if (file.has(DIVISORS)) {
            float[] divisors = divisors(dim / 2);
            rotary = rotary.slowed(pair -> divisors[pair]);
        }
        double factor = factor();
        rotary = isYarn() ? yarn(factor).stretch(rotary, theta, dim) : rotary.slowed(_ -> factor);
        return family == Family.GEMMA3
                ? List.of(rotary, Rotary.of(positive(json, key("rope.freq_base_swa"), 10_000), dim))
                : List.of(rotary);
    }

    /** Gemma 3 would need a scale of scores for each kind of layer. */
    private boolean isYarn() {
        return family != Family.GEMMA3 && family != Family.GPT2 && "yarn".equals(json.get(key("rope.scaling.type")));
    }

    private Yarn yarn(double factor) {
        String original = key("rope.scaling.original_context_length");
        if (!json.has(original)) {
            throw json.invalid(original, "is missing, and yarn scaling needs it");
        }
        // For these families llama.cpp reads none of the keys that would refine it.
        return new Yarn(factor, positive(json, original), Yarn.FAST, Yarn.SLOW, true);
    }

    private double factor() {
        String type = key("rope.scaling.type");
        String kind = json.string(type, "linear");
        if (!kind.equals("linear") && !kind.equals("none") && !isYarn()) {
            throw json.unsupported(
                    type, "asks for " + kind + " scaling, and only linear and, but for Gemma 3, yarn are supported");
        }
        require("rope.scaling.attn_factor", 1, "scaling the rotation is not supported");
        String older = key("rope.scale_linear");
        String factor = json.has(key("rope.scaling.factor")) ? key("rope.scaling.factor") : older;
        return kind.equals("none") || json.number(factor, 0) == 0 ? 1 : positive(json, factor);
    }

    private float[] divisors(int pairs) {
        StoredTensor tensor = file.tensor(DIVISORS);
        float[] divisors = WeightSlab.floats(tensor, pairs).toFloatArray();
        for (float divisor : divisors) {
            if (!(divisor > 0)) {
                throw WeightSlab.invalid(tensor, "holds " + divisor + ", but must hold positive numbers");
            }
        }
        return divisors;
    }

    private void require(String name, int value, String reason) {
        if (json.number(key(name), value) != value) {
            throw json.unsupported(key(name), "is " + json.get(key(name)) + ", and " + reason);
        }
    }

    /** A setting of the architecture that is not known here may change the result, unless it is switched off. */
    private void refuseUnread() {
        if (!json.bool(key("attention.causal"), true)) {
            throw json.unsupported(key("attention.causal"), "is false, and only causal attention generates text");
        }
        String window = family.gguf + ".attention.sliding_window";
        if (json.number(window, 0) >= json.number(key("context_length"))) {
            read.add(window);
        }
        for (String key : json.keys()) {
            Object value = json.get(key);
            boolean off = Boolean.FALSE.equals(value) || (value instanceof Number number && number.doubleValue() == 0);
            if (key.startsWith(family.gguf + ".")
                    && !read.contains(key)
                    && !off
                    && WITHOUT_EFFECT.stream().noneMatch(name -> key.startsWith(name, family.gguf.length() + 1))) {
                throw json.unsupported(key, "is set, and is not supported. Ignoring it could change the result");
            }
        }
    }
}
