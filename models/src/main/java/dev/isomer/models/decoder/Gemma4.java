package dev.isomer.models.decoder;

import static dev.isomer.models.decoder.ConfigJson.FULL;
import static dev.isomer.models.decoder.ConfigJson.SLIDING;
import static dev.isomer.models.weights.ModelSettings.positive;
import static dev.isomer.models.weights.ModelSettings.requireValue;
import static dev.isomer.models.weights.ModelSettings.size;
import static java.util.Map.entry;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.json.JsonObject;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.function.IntUnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * The settings of Gemma 4's text model, whose ops are {@link Gemma4Model}. Layers with a window and layers without have heads and
 * rotary angles of their own. The last layers may keep no keys and values, and read those of an earlier layer of their kind.
 */
final class Gemma4 extends Family {
    /** The last of each so many layers sees all keys. */
    private static final int PERIOD = 6;

    private static final String CAP = "final_logit_softcapping";

    /** What llama.cpp takes if a file names none. */
    private static final float USUAL_CAP = 30;

    private static final Map<String, Object> ROPE = Map.of(
            SLIDING, Map.of("rope_theta", 10_000),
            FULL, Map.of("rope_type", "proportional", "partial_rotary_factor", 0.25, "rope_theta", 1_000_000));

    Gemma4() {
        super("gemma4_text", "Gemma4ForCausalLM", "gemma4", Gemma4Model.NAMES);
    }

    @Override
    Optional<String> multimodalType() {
        return Optional.of("gemma4");
    }

    @Override
    Map<String, Object> defaults() {
        return Map.ofEntries(
                entry("max_position_embeddings", 131_072),
                entry("vocab_size", 262_144),
                entry("num_attention_heads", 8),
                entry("num_key_value_heads", 4),
                entry("head_dim", 256),
                entry("global_head_dim", 512),
                entry("sliding_window", 512),
                entry("rope_parameters", ROPE),
                entry("vocab_size_per_layer_input", 262_144),
                entry("hidden_size_per_layer_input", 256),
                entry("tie_word_embeddings", true));
    }

    @Override
    Config.Builder read(JsonObject json) {
        requireValue(json, "hidden_activation", "gelu_pytorch_tanh", "gelu_new");
        Config.Builder config = ConfigJson.sizes(json, CAP);
        int shared = json.integer("num_kv_shared_layers", 0);
        IntUnaryOperator windows =
                ConfigJson.windows(json, ConfigJson.window(json), layer -> (layer + 1) % PERIOD != 0);
        JsonObject ropes = json.object("rope_parameters");
        Map<String, Rotary> rotaries = new TreeMap<>();
        List<LayerState.Kv> own = new ArrayList<>();
        List<Gemma4Model.Layer> layers = new ArrayList<>();
        for (int layer = 0; layer < config.layers; layer++) {
            // transformers lets the last layer see all keys, whatever its type.
            int window = layer == config.layers - 1 ? 0 : windows.applyAsInt(layer);
            Config.Heads heads = heads(json, config.hidden, layer, window == 0);
            String type = window == 0 ? FULL : SLIDING;
            Rotary rotary = rotaries.computeIfAbsent(
                    type + heads.dim(),
                    _ -> new RopeJson(json, ropes, type)
                            .rotary(positive(ropes.object(type), "rope_theta"), heads.dim()));
            own.add(new LayerState.Kv(heads, window, 1, rotary));
            boolean wide = json.bool("use_double_wide_mlp", false) && layer >= config.layers - shared;
            layers.add(new Gemma4Model.Layer(
                    size(json, "intermediate_size") * (wide ? 2 : 1),
                    window == 0 && json.bool("attention_k_eq_v", false)));
        }
        int width = json.integer("hidden_size_per_layer_input", 0) == 0 ? 0 : size(json, "hidden_size_per_layer_input");
        if (width > 0 && size(json, "vocab_size_per_layer_input") != size(json, "vocab_size")) {
            throw json.unsupported("vocab_size_per_layer_input", "differs from vocab_size, which is not supported");
        }
        Gemma4Model.Settings settings = new Gemma4Model.Settings(
                layers,
                width,
                (float) positive(json, CAP, 0),
                json.bool("enable_moe_block", false)
                        ? MixtureOfExperts.Sizes.read(json, "num_experts", "top_k_experts", "moe_intermediate_size")
                        : null);
        List<LayerState> states = sharing(own, shared, problem -> json.invalid("num_kv_shared_layers", problem));
        return config.biased(ConfigJson.attentionBiases(json))
                .rotaries(rotaries.values().toArray(Rotary[]::new))
                .states((layer, _) -> states.get(layer))
                .architecture(settings::load);
    }

    /** Returns a layer's heads. Newer files give them in {@code per_layer_config}, by the layer's number. */
    private static Config.Heads heads(JsonObject json, int hidden, int layer, boolean full) {
        if (!json.has("per_layer_config")) {
            boolean fewer = full && json.bool("attention_k_eq_v", false) && json.has("num_global_key_value_heads");
            String keys = fewer ? "num_global_key_value_heads" : "num_key_value_heads";
            return Config.Heads.read(json, hidden, "num_attention_heads", keys, full ? "global_head_dim" : "head_dim");
        }
        JsonObject byLayer = json.object("per_layer_config");
        if (byLayer.keys().size() > json.integer("num_hidden_layers")) {
            throw json.invalid("per_layer_config", "has more entries than the model has layers");
        }
        Map<String, @Nullable Object> values = new HashMap<>(json.asMap());
        for (String number : byLayer.keys()) {
            if (!Set.of("head_dim", "num_key_value_heads")
                    .containsAll(byLayer.object(number).keys())) {
                throw byLayer.unsupported(number, "must set nothing but head_dim and num_key_value_heads");
            } else if (number.matches("0*" + layer)) {
                values.putAll(byLayer.object(number).asMap());
            }
        }
        JsonObject merged = JsonObject.of(values, json.source());
        return Config.Heads.read(merged, hidden, "num_attention_heads", "num_key_value_heads", "head_dim");
    }

    @Override
    Config.Builder read(GgufConfig gguf) {
        Config.Builder config = gguf.sizes();
        List<Integer> inner = gguf.perLayer("feed_forward_length");
        if (inner.contains(0)) {
            throw gguf.invalid("feed_forward_length", "is 0 for layer " + inner.indexOf(0) + ", but must be positive");
        }
        IntUnaryOperator windows = gguf.alternatingWindows(PERIOD);
        RopeGguf rope = new RopeGguf(gguf);
        Rotary full = rope.rotary(config.heads.dim());
        Rotary sliding = rope.sliding(gguf.heads(0, "_swa").dim());
        List<LayerState.Kv> own = new ArrayList<>();
        List<Gemma4Model.Layer> layers = new ArrayList<>();
        for (int layer = 0; layer < config.layers; layer++) {
            int window = windows.applyAsInt(layer);
            own.add(new LayerState.Kv(
                    gguf.heads(layer, window == 0 ? "" : "_swa"), window, 1, window == 0 ? full : sliding));
            layers.add(new Gemma4Model.Layer(inner.get(layer), !gguf.hasTensor("blk." + layer + ".attn_v.weight")));
        }
        Gemma4Model.Settings settings = new Gemma4Model.Settings(
                layers,
                gguf.size("embedding_length_per_layer_input", 0),
                gguf.has(CAP) ? (float) gguf.numberUnlessZero(CAP, 0) : USUAL_CAP,
                gguf.hasExperts() ? gguf.experts() : null);
        String shared = "attention.shared_kv_layers";
        List<LayerState> states = sharing(own, gguf.size(shared, 0), problem -> gguf.invalid(shared, problem));
        return config.rotaries(full, sliding)
                .states((layer, _) -> states.get(layer))
                .architecture(settings::load);
    }

    /** Lets each of the last {@code shared} layers read the keys and values of the last layer before them with the same window. */
    private static List<LayerState> sharing(
            List<LayerState.Kv> own, int shared, Function<String, IsomerException> invalid) {
        if (shared < 0 || shared >= own.size()) {
            throw invalid.apply("is " + shared + ", but must be from 0 to " + (own.size() - 1));
        }
        List<LayerState> states = new ArrayList<>(own.subList(0, own.size() - shared));
        List<Integer> windows =
                own.stream().limit(states.size()).map(LayerState.Kv::window).toList();
        for (int layer = states.size(); layer < own.size(); layer++) {
            int source = windows.lastIndexOf(own.get(layer).window());
            if (source < 0) {
                throw invalid.apply("is " + shared + ", which leaves layer " + layer + " no keys of its kind to read");
            }
            states.add(new LayerState.SharedKv(source));
        }
        return states;
    }
}
