package dev.isomer.models.encoder;

import dev.isomer.models.decoder.Backbone;
import dev.isomer.models.weights.ModelSettings;
import dev.isomer.models.weights.Parameters;
import dev.isomer.models.weights.Projection;
import dev.isomer.models.weights.TensorNames;
import dev.isomer.runtime.json.JsonObject;
import dev.isomer.tensor.Attention;
import dev.isomer.tensor.Graph;
import dev.isomer.tensor.Tensor;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * A language model that serves as an encoder, with the layers and settings that it has when it generates. Qwen3-Embedding and
 * Qwen3-Reranker stay causal, and are read at their last token. In EmbeddingGemma, tokens see both ways.
 */
final class LanguageEncoder extends EncoderFamily {
    private static final String BIDIRECTIONAL = "use_bidirectional_attention";
    private static final String HEAD = "lm_head.weight";
    private static final String WINDOW = "sliding_window";
    private static final int USUAL_WINDOW = 4096;

    LanguageEncoder(String modelType) {
        super(
                modelType,
                Backbone.names(modelType).withExactModule("cls.output", "score").withExactModule("cls.token", "score"));
    }

    @Override
    List<String> bodyModules() {
        return List.of("embed_tokens", "layers", "norm");
    }

    /** The embedding stands in for the language model's head where that is tied to it, or is not read. */
    @Override
    TensorNames names(Predicate<String> stored, JsonObject json, EncoderTask task) {
        TensorNames names = super.names(stored, json, task);
        boolean own =
                task == EncoderTask.TEXT_GENERATION && (stored.test(HEAD) || !json.bool("tie_word_embeddings", false));
        return names.withExact("output.weight", own ? HEAD : names.stored("token_embd.weight"));
    }

    @Override
    EncoderConfig read(JsonObject json) {
        boolean gemma = modelType().equals("gemma3_text") && json.bool(BIDIRECTIONAL, false);
        boolean causal = !gemma && json.bool("is_causal", true);
        if (json.has("auto_map") && json.object("auto_map").has("AutoModel") && !json.has("is_causal")) {
            throw json.unsupported(
                    "auto_map",
                    "names code of the model's own, and no is_causal says whether its tokens see both ways");
        }
        Map<String, @Nullable Object> values = new HashMap<>(json.asMap());
        if (gemma) {
            values.remove(BIDIRECTIONAL);
        }
        if (!causal && (json.has(WINDOW) || !json.keys().contains(WINDOW))) {
            // Gemma's window spans both sides. A decoder's is one side, and the token itself.
            int window = json.has(WINDOW) ? ModelSettings.size(json, WINDOW) : USUAL_WINDOW;
            values.put(WINDOW, (long) (gemma ? window / 2 : window) + 1);
        }
        return config(Backbone.read(JsonObject.of(values, json.source())), causal);
    }

    /** Returns the settings of an encoder with these layers. */
    EncoderConfig config(Backbone backbone, boolean causal) {
        return EncoderConfig.ofWidth(
                        this, backbone.hidden(), (_, weights, _) -> new Model(backbone.load(weights), causal))
                .withBiases(module -> module.equals("cls.token") || backbone.biased(module));
    }

    @Override
    List<String> headModules(EncoderTask task) {
        return List.of(
                switch (task) {
                    case TOKEN_CLASSIFICATION -> "cls.token";
                    case TEXT_GENERATION -> "output";
                    default -> "cls.output";
                });
    }

    @Override
    Body withHead(EncoderTask task, Body body, EncoderConfig config, JsonObject json, Parameters weights) {
        Projection score =
                weights.projection(headModules(task).getFirst(), config.outputs(task, json), config.hidden());
        return (ops, texts) -> {
            Tensor rows = body.encode(ops, texts);
            return score.apply(ops, task == EncoderTask.TOKEN_CLASSIFICATION ? rows : texts.last(ops, rows));
        };
    }

    record Model(Backbone.Layers layers, boolean causal) implements Body {
        @Override
        public Tensor encode(Graph.Scope graph, PackedTexts texts) {
            Map<Integer, Reach> windows = new HashMap<>(Map.of(0, texts));
            Attention options = Attention.plain().withCausal(causal);
            return layers.hidden(graph, texts.positions(), (ops, q, k, v, scale, window) -> {
                Reach reach = windows.computeIfAbsent(window, _ -> new SlidingWindow(graph, texts, window - 1, causal));
                return reach.attend(ops, q, k, v, options.withScale(scale));
            });
        }
    }
}
