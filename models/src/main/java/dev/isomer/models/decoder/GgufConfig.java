package dev.isomer.models.decoder;

import static dev.isomer.models.weights.ModelSettings.MAX_LAYERS;
import static dev.isomer.models.weights.ModelSettings.MAX_SIZE;
import static dev.isomer.models.weights.ModelSettings.epsilon;
import static dev.isomer.models.weights.ModelSettings.positive;
import static dev.isomer.models.weights.ModelSettings.size;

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
import java.util.function.IntUnaryOperator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Reads a GGUF file's settings with the meanings that llama.cpp gives them, and refuses by name any that is not implemented. */
final class GgufConfig {
    /** The tensor that divides each rotary frequency, which is how Llama 3's scaling is stored. */
    static final String DIVISORS = "rope_freqs.weight";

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
    private final String architecture;
    private final Set<String> read = new HashSet<>();

    private GgufConfig(Family family, Gguf file) {
        this.file = file;
        this.architecture = family.ggufName;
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
        Family family = Families.ofGguf(file.metadata());
        GgufConfig reader = new GgufConfig(family, file);
        // Of a mixture of experts, say that rather than which size is missing.
        reader.require("expert_count", 0, "mixtures of experts are not supported");
        Config config = family.read(reader).build();
        reader.refuseUnread();
        return config;
    }

    /** Returns the full name of one of the architecture's settings, which then counts as read. */
    private String key(String name) {
        String key = architecture + "." + name;
        read.add(key);
        return key;
    }

    /** Returns one of the architecture's settings, which must be positive, or {@code otherwise} if it is absent. */
    double number(String name, double otherwise) {
        return positive(json, key(name), otherwise);
    }

    /** Reads the sizes of a model with RMS norms and a gated MLP, and which of its projections have a bias. */
    Config.Builder sizes() {
        return sizes("attention.layer_norm_rms_epsilon")
                .biased(Stream.concat(SelfAttention.PROJECTIONS.stream(), GatedMlp.PROJECTIONS.stream())
                        .filter(name -> file.has("blk.0." + name + ".bias"))
                        .toList());
    }

    /** Reads the sizes that every model has, and its norms' epsilon from the setting of this name. */
    Config.Builder sizes(String epsilonName) {
        int layers = size(json, key("block_count"), MAX_LAYERS);
        int hidden = size(json, key("embedding_length"));
        Config.Heads heads = Config.Heads.read(
                json, hidden, key("attention.head_count"), key("attention.head_count_kv"), key("attention.key_length"));
        for (String name :
                List.of("attention.value_length", "attention.key_length_swa", "attention.value_length_swa")) {
            require(name, heads.dim(), "all keys and values must have the same length, " + heads.dim());
        }
        return new Config.Builder(
                        vocabulary(),
                        hidden,
                        size(json, key("feed_forward_length")),
                        size(json, key("context_length")),
                        layers,
                        heads)
                .epsilon(epsilon(json, key(epsilonName)))
                .tied(true);
    }

    private int vocabulary() {
        StoredTensor embedding = file.tensor(Checkpoint.EMBEDDING);
        List<Long> shape = embedding.shape();
        if (shape.size() != 2 || shape.getFirst() < 1 || shape.getFirst() > MAX_SIZE) {
            throw WeightSlab.invalid(
                    embedding, "has the shape " + shape + ", but must be a matrix of 1 to " + MAX_SIZE + " rows");
        }
        return Math.toIntExact(shape.getFirst());
    }

    /** Returns the sliding window, or 0. */
    int window() {
        String window = key("attention.sliding_window");
        return json.integer(window, 0) == 0 ? 0 : size(json, window, Integer.MAX_VALUE);
    }

    /** Returns each layer's window. Unless the file has a pattern, the last layer in each {@code period} sees all keys. */
    IntUnaryOperator alternatingWindows(int layers, int period) {
        int window = window();
        String pattern = key("attention.sliding_window_pattern");
        if (!(json.get(pattern) instanceof List<?> flags)) {
            int every = json.has(pattern) ? size(json, pattern) : period;
            return layer -> (layer + 1) % every == 0 ? 0 : window;
        } else if (flags.size() != layers || !flags.stream().allMatch(Boolean.class::isInstance)) {
            throw json.invalid(pattern, "must hold true or false for each of the " + layers + " layers");
        }
        return layer -> Boolean.TRUE.equals(flags.get(layer)) ? window : 0;
    }

    /** Sets one rotation for all layers, and the scale of scores that goes with it. */
    Config.Builder rotate(Config.Builder config) {
        int dim = config.heads.dim();
        if (!"yarn".equals(json.get(key("rope.scaling.type")))) {
            return config.rotaries(linearRotary(dim));
        }
        double factor = factor();
        return config.scale(Config.scale(dim, Yarn.gain(factor, 1)))
                .rotaries(yarn(factor).stretch(unscaled(dim), theta(), dim));
    }

    /** Returns the file's rotation, whose scaling must be linear if it has any. */
    Rotary linearRotary(int dim) {
        Rotary rotary = unscaled(dim);
        String type = key("rope.scaling.type");
        String kind = json.string(type, "linear");
        if (!kind.equals("linear") && !kind.equals("none")) {
            throw json.unsupported(
                    type, "asks for " + kind + " scaling, and only linear and, but for Gemma 3, yarn are supported");
        }
        double factor = factor();
        return rotary.slowed(_ -> factor);
    }

    private double theta() {
        return number("rope.freq_base", 10_000);
    }

    private Rotary unscaled(int dim) {
        for (String name : List.of("rope.dimension_count", "rope.dimension_count_swa")) {
            require(name, dim, "rotating other than a head's " + dim + " elements is not supported");
        }
        Rotary rotary = Rotary.of(theta(), dim);
        if (!file.has(DIVISORS)) {
            return rotary;
        }
        float[] divisors = divisors(dim / 2);
        return rotary.slowed(pair -> divisors[pair]);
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
        require("rope.scaling.attn_factor", 1, "scaling the rotation is not supported");
        String older = key("rope.scale_linear");
        String factor = json.has(key("rope.scaling.factor")) ? key("rope.scaling.factor") : older;
        return "none".equals(json.get(key("rope.scaling.type"))) || json.number(factor, 0) == 0
                ? 1
                : positive(json, factor);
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
        String window = architecture + ".attention.sliding_window";
        if (json.number(window, 0) >= json.number(key("context_length"))) {
            read.add(window);
        }
        for (String key : json.keys()) {
            Object value = json.get(key);
            boolean off = Boolean.FALSE.equals(value) || (value instanceof Number number && number.doubleValue() == 0);
            if (key.startsWith(architecture + ".")
                    && !read.contains(key)
                    && !off
                    && WITHOUT_EFFECT.stream().noneMatch(name -> key.startsWith(name, architecture.length() + 1))) {
                throw json.unsupported(key, "is set, and is not supported. Ignoring it could change the result");
            }
        }
    }
}
