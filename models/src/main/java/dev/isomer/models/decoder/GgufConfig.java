package dev.isomer.models.decoder;

import static dev.isomer.models.weights.ModelSettings.MAX_LAYERS;
import static dev.isomer.models.weights.ModelSettings.MAX_SIZE;
import static dev.isomer.models.weights.ModelSettings.epsilon;
import static dev.isomer.models.weights.ModelSettings.positive;

import dev.isomer.formats.file.StoredTensor;
import dev.isomer.formats.gguf.Gguf;
import dev.isomer.models.weights.ModelSettings;
import dev.isomer.models.weights.WeightSlab;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.json.JsonObject;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Reads a GGUF file's settings with the meanings that llama.cpp gives them, and refuses by name any that is not implemented.
 * A setting's name is its key without the architecture, and it counts as implemented once a family has asked for it.
 */
final class GgufConfig {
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

    /** The sizes that every model has, and that a file may give for each layer. */
    private static final List<String> PER_LAYER =
            List.of("feed_forward_length", "attention.head_count", "attention.head_count_kv");

    private final Gguf file;
    private final JsonObject json;
    private final String architecture;
    private final Set<String> read = new HashSet<>();
    private final Set<String> readPerLayer = new HashSet<>();

    private GgufConfig(Family family, Gguf file) {
        this.file = file;
        this.architecture = family.ggufName;
        this.json = file.metadata();
    }

    static Config read(Gguf file) {
        Family family = Families.ofGguf(file.metadata());
        GgufConfig reader = new GgufConfig(family, file);
        Config.Builder config = family.read(reader);
        reader.refuseUnread();
        return config.build();
    }

    private String fullName(String name) {
        return architecture + "." + name;
    }

    /** Returns the full name of a setting, which then counts as read. */
    private String key(String name) {
        read.add(fullName(name));
        return fullName(name);
    }

    /** Accepts settings that have no bearing on this family's logits. */
    void ignore(String... names) {
        Stream.of(names).map(this::fullName).forEach(read::add);
    }

    boolean has(String name) {
        return json.has(key(name));
    }

    boolean hasTensor(String name) {
        return file.has(name);
    }

    StoredTensor tensor(String name) {
        return file.tensor(name);
    }

    /** Returns a positive integer. */
    int size(String name) {
        return ModelSettings.size(json, key(name));
    }

    /** Returns a positive integer, or {@code otherwise} if it is absent or 0. */
    int size(String name, int otherwise) {
        return json.integer(key(name), 0) == 0 ? otherwise : size(name);
    }

    /** Returns a positive number, or {@code otherwise} if it is absent. */
    double number(String name, double otherwise) {
        return positive(json, key(name), otherwise);
    }

    /** Returns a positive number, or {@code otherwise} if it is absent or 0. */
    double numberUnlessZero(String name, double otherwise) {
        return json.number(key(name), 0) == 0 ? otherwise : positive(json, key(name));
    }

    boolean flag(String name, boolean otherwise) {
        return json.bool(key(name), otherwise);
    }

    String text(String name, String otherwise) {
        return json.string(key(name), otherwise);
    }

    /** Refuses a setting that has another value. It may be absent. */
    void require(String name, int value, String reason) {
        if (json.number(key(name), value) != value) {
            throw unsupported(name, "is " + json.get(key(name)) + ", and " + reason);
        }
    }

    IsomerException invalid(String name, String problem) {
        return json.invalid(fullName(name), problem);
    }

    IsomerException unsupported(String name, String problem) {
        return json.unsupported(fullName(name), problem);
    }

    /** Returns the number of layers, without the last blocks if they only guess at tokens beyond the next. */
    int layers() {
        int guessing = size("nextn_predict_layers", 0);
        if (guessing >= blocks()) {
            throw invalid("nextn_predict_layers", "is " + guessing + ", which leaves the model no layer");
        }
        return blocks() - guessing;
    }

    private int blocks() {
        return ModelSettings.size(json, key("block_count"), MAX_LAYERS);
    }

    /** Returns a size, which may be 0, for each layer. The file may give one for all. */
    List<Integer> perLayer(String name) {
        readPerLayer.add(name);
        return sizeOfEachLayer(name);
    }

    private List<Integer> sizeOfEachLayer(String name) {
        List<Long> sizes = json.get(key(name)) instanceof List<?>
                ? json.longs(key(name))
                : Collections.nCopies(blocks(), (long) json.integer(key(name)));
        if (sizes.size() != blocks() || sizes.stream().anyMatch(size -> size < 0 || size > MAX_SIZE)) {
            throw invalid(name, "must give a size of up to " + MAX_SIZE + " for each of the " + blocks() + " layers");
        }
        return sizes.stream().limit(layers()).map(Math::toIntExact).toList();
    }

    /** Returns true or false for each layer. */
    List<Boolean> flags(String name) {
        List<?> flags = json.list(key(name));
        if (flags.size() != blocks() || !flags.stream().allMatch(Boolean.class::isInstance)) {
            throw invalid(name, "must hold true or false for each of the " + blocks() + " layers");
        }
        return flags.stream().limit(layers()).map(Boolean.TRUE::equals).toList();
    }

    /** Reads the sizes of a model with RMS norms and a gated MLP, and which of its projections have a bias. */
    Config.Builder sizes() {
        return sizes("attention.layer_norm_rms_epsilon")
                .biased(Stream.concat(SelfAttention.PROJECTIONS.stream(), GatedMlp.PROJECTIONS.stream())
                        .filter(name -> IntStream.range(0, layers())
                                .anyMatch(layer -> file.has("blk." + layer + "." + name + ".bias")))
                        .toList());
    }

    /** Reads the sizes that every model has, and its norms' epsilon from the setting of this name. */
    Config.Builder sizes(String epsilonName) {
        int hidden = size("embedding_length");
        JsonObject first = firstSizes();
        Config.Heads heads = heads(first, "");
        Stream.of("attention.key_length_swa", "attention.value_length_swa", "rope.dimension_count_swa")
                .filter(name -> json.number(fullName(name), 0) == heads.dim())
                .forEach(this::ignore);
        String inner = key("feed_forward_length");
        return new Config.Builder(
                        vocabulary(),
                        hidden,
                        hasExperts() && first.integer(inner, 0) == 0 ? 0 : ModelSettings.size(first, inner),
                        size("context_length"),
                        layers(),
                        heads)
                .epsilon(epsilon(json, key(epsilonName)))
                .tied(true);
    }

    /** Returns the heads of a layer, where they differ by layer. The names of their lengths end in {@code suffix}. */
    Config.Heads heads(int layer, String suffix) {
        String keys = "attention.head_count_kv";
        Map<String, @Nullable Object> values = new HashMap<>(firstSizes().asMap());
        if (has(keys)) {
            values.put(key(keys), perLayer(keys).get(layer));
        }
        return heads(JsonObject.of(values, json.source()), suffix);
    }

    private Config.Heads heads(JsonObject sizes, String suffix) {
        Config.Heads heads = Config.Heads.read(
                sizes,
                size("embedding_length"),
                key("attention.head_count"),
                key("attention.head_count_kv"),
                key("attention.key_length" + suffix));
        require("attention.value_length" + suffix, heads.dim(), "values must be as long as keys, " + heads.dim());
        return heads;
    }

    /** Returns the settings, with the first size that is not 0 in place of each list of sizes. */
    private JsonObject firstSizes() {
        Map<String, @Nullable Object> values = new HashMap<>(json.asMap());
        for (String name : PER_LAYER) {
            if (json.get(key(name)) instanceof List<?>) {
                values.put(
                        key(name),
                        sizeOfEachLayer(name).stream()
                                .filter(size -> size > 0)
                                .findFirst()
                                .orElse(0));
            }
        }
        return JsonObject.of(values, json.source());
    }

    MixtureOfExperts.Sizes experts() {
        return MixtureOfExperts.Sizes.read(this);
    }

    boolean hasExperts() {
        return json.number(fullName("expert_count"), 0) != 0;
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
        return json.integer(window, 0) == 0 ? 0 : ModelSettings.size(json, window, Integer.MAX_VALUE);
    }

    /** Returns each layer's window. Unless the file has a pattern, the last layer in each {@code period} sees all keys. */
    IntUnaryOperator alternatingWindows(int period) {
        int window = window();
        String pattern = "attention.sliding_window_pattern";
        if (json.get(key(pattern)) instanceof List<?>) {
            List<Boolean> slides = flags(pattern);
            return layer -> slides.get(layer) ? window : 0;
        }
        int every = has(pattern) ? size(pattern) : period;
        return layer -> (layer + 1) % every == 0 ? 0 : window;
    }

    /** Sets one rotation of whole heads for all layers, and the scale of scores that goes with it. */
    Config.Builder rotate(Config.Builder config) {
        return new RopeGguf(this).rotary(config.heads.dim()).inEveryLayer(config);
    }

    /** The same, for a family that may turn only the first elements of a head. */
    Config.Builder rotatePart(Config.Builder config) {
        return new RopeGguf(this).part(config.heads.dim()).inEveryLayer(config);
    }

    /** A setting of the architecture that is not known here may change the result, unless it is switched off. */
    private void refuseUnread() {
        if (hasExperts() && !read.contains(fullName("expert_count"))) {
            throw unsupported("expert_count", "is set, and mixtures of experts are not supported for " + architecture);
        } else if (!flag("attention.causal", true)) {
            throw unsupported("attention.causal", "is false, and only causal attention generates text");
        }
        for (String name : PER_LAYER) {
            if (has(name)
                    && !readPerLayer.contains(name)
                    && Set.copyOf(sizeOfEachLayer(name)).size() > 1) {
                throw unsupported(name, "differs from layer to layer, which is not supported for " + architecture);
            }
        }
        if (json.number(fullName("attention.sliding_window"), 0) >= size("context_length")) {
            ignore("attention.sliding_window");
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
