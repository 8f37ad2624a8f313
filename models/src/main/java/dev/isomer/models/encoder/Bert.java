package dev.isomer.models.encoder;

import static dev.isomer.models.weights.ModelSettings.count;
import static dev.isomer.models.weights.ModelSettings.requireValue;

import dev.isomer.models.weights.LayerNorm;
import dev.isomer.models.weights.ModelSettings;
import dev.isomer.models.weights.Parameters;
import dev.isomer.models.weights.Projection;
import dev.isomer.models.weights.TensorNames;
import dev.isomer.models.weights.TokenTable;
import dev.isomer.models.weights.WeightSlab.Matrix;
import dev.isomer.runtime.json.JsonObject;
import dev.isomer.tensor.Attention;
import dev.isomer.tensor.Dim;
import dev.isomer.tensor.Graph;
import dev.isomer.tensor.Ops;
import dev.isomer.tensor.Tensor;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiFunction;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** BERT: learned positions, and post-norm blocks of attention and a feed-forward network. Other families build on it. */
class Bert extends EncoderFamily {
    static final TensorNames NAMES = withEmbeddings(TensorNames.of("bert.", "encoder.layer."))
            .with("attn_q", "attention.self.query")
            .with("attn_k", "attention.self.key")
            .with("attn_v", "attention.self.value")
            .with("attn_output", "attention.output.dense")
            .with("attn_output_norm", "attention.output.LayerNorm")
            .with("ffn_up", "intermediate.dense")
            .with("ffn_down", "output.dense")
            .with("layer_output_norm", "output.LayerNorm")
            .with("cls", "pooler.dense");

    Bert() {
        this("bert", NAMES);
    }

    Bert(String modelType, TensorNames names) {
        super(modelType, names);
    }

    /** Returns these names with those of RoBERTa's head for texts, which has its own first layer. */
    static TensorNames withOwnPooler(TensorNames names) {
        return names.withExactModule("cls", "classifier.dense").withExactModule("cls.output", "classifier.out_proj");
    }

    /** Adds the names outside the layers, which all its relatives keep. */
    static TensorNames withEmbeddings(TensorNames names) {
        return names.withExactModule("cls.output", "classifier")
                .withExactModule("cls.token", "classifier")
                .with("token_embd", "embeddings.word_embeddings")
                .with("position_embd", "embeddings.position_embeddings")
                .with("token_types", "embeddings.token_type_embeddings")
                .with("token_embd_norm", "embeddings.LayerNorm")
                .withGammaAndBeta();
    }

    Keys keys() {
        return new Keys("hidden_size", "num_attention_heads", "intermediate_size", "num_hidden_layers", "hidden_act");
    }

    /** Returns the rows in the table of segments, or 0 if there is none. */
    int segments(JsonObject json) {
        int segments = json.integer("type_vocab_size", 2);
        return segments == 0 || segments == 2 ? segments : count(json, "type_vocab_size");
    }

    float epsilon(JsonObject json) {
        return (float) json.number("layer_norm_eps", 1e-12);
    }

    @Override
    EncoderConfig read(JsonObject json) {
        requireValue(json, "position_embedding_type", "absolute");
        if (json.bool("is_decoder", false)) {
            throw json.unsupported("is_decoder", "is true, and an encoder's tokens must see each other");
        }
        Activation activation = Activation.named(json, keys().activation(), Activation.GELU);
        return keys().read(this, json, segments(json), activation, epsilon(json), this::build);
    }

    /** Takes the weights of a model for texts of up to {@code maxTokens}. */
    Body build(EncoderConfig config, Parameters weights, int maxTokens) {
        return new Model(config, weights, (_, _) -> Attention.plain());
    }

    /** Returns what follows the first of the two layers that classify a text. */
    Activation headActivation(JsonObject json) {
        return Activation.TANH;
    }

    @Override
    List<String> headModules(EncoderTask task) {
        return task == EncoderTask.TOKEN_CLASSIFICATION ? List.of("cls.token") : List.of("cls", "cls.output");
    }

    @Override
    Body withHead(EncoderTask task, Body body, EncoderConfig config, JsonObject json, Parameters weights) {
        int labels = ModelSettings.labels(json);
        if (task == EncoderTask.TOKEN_CLASSIFICATION) {
            Projection output = weights.projection("cls.token", labels, config.hidden());
            return (ops, texts) -> output.apply(ops, body.encode(ops, texts));
        }
        Activation activation = headActivation(json);
        Projection dense = weights.projection("cls", config.hidden(), config.hidden());
        Projection output = weights.projection("cls.output", labels, config.hidden());
        return (ops, texts) -> {
            Tensor first = body.encodeFirst(ops, texts);
            return texts.unpadded(ops, output.apply(ops, activation.apply(ops, dense.apply(ops, first))));
        };
    }

    static class Model implements Body {
        record Block(
                Projection query,
                Projection key,
                Projection value,
                Projection output,
                LayerNorm attentionNorm,
                Projection up,
                Projection down,
                LayerNorm feedNorm) {}

        private final EncoderConfig config;
        private final TokenTable words;
        private final @Nullable Tensor positions;
        private final @Nullable Tensor segments;
        private final LayerNorm norm;
        private final BiFunction<Ops, Dim, Attention> attention;
        private final List<Block> blocks = new ArrayList<>();

        /** Takes the weights. {@code attention} gives every layer's options, from the length of a step's longest text. */
        Model(EncoderConfig config, Parameters weights, BiFunction<Ops, Dim, Attention> attention) {
            this(config, weights, weights.table("position_embd", config.positions(), config.hidden()), attention);
        }

        /** Takes the weights but for the table of positions, which a model may lack. */
        Model(
                EncoderConfig config,
                Parameters weights,
                @Nullable Tensor positions,
                BiFunction<Ops, Dim, Attention> attention) {
            this.config = config;
            this.attention = attention;
            int hidden = config.hidden();
            float epsilon = config.epsilon();
            words = weights.tokens("token_embd", config.vocabulary(), hidden);
            this.positions = positions;
            segments = config.segments() == 0 ? null : weights.table("token_types", config.segments(), hidden);
            norm = weights.layerNorm("token_embd_norm", hidden, epsilon);
            for (int layer = 0; layer < config.layers(); layer++) {
                Parameters own = weights.layer(layer);
                List<Projection> qkv = own.has("attn_qkv.weight")
                        ? own.split("attn_qkv", hidden, hidden, hidden, hidden)
                        : own.projections(
                                hidden,
                                new Matrix("attn_q", hidden),
                                new Matrix("attn_k", hidden),
                                new Matrix("attn_v", hidden));
                blocks.add(new Block(
                        qkv.get(0),
                        qkv.get(1),
                        qkv.get(2),
                        own.projection("attn_output", hidden, hidden),
                        own.layerNorm("attn_output_norm", hidden, epsilon),
                        own.projection("ffn_up", config.intermediate(), hidden),
                        own.projection("ffn_down", hidden, config.intermediate()),
                        own.layerNorm("layer_output_norm", hidden, epsilon)));
            }
        }

        @Override
        public Tensor encode(Graph.Scope ops, PackedTexts texts) {
            return encode(ops, texts, UnaryOperator.identity());
        }

        @Override
        public Tensor encodeFirst(Graph.Scope ops, PackedTexts texts) {
            return encode(ops, texts, rows -> texts.firstPadded(ops, rows));
        }

        /** After the last attention no token affects another, so only the {@code wanted} rows go on. */
        private Tensor encode(Graph.Scope ops, PackedTexts texts, UnaryOperator<Tensor> wanted) {
            Tensor x = texts.embed(ops, words, segments);
            x = norm.apply(ops, positions == null ? x : ops.add(x, ops.embedding(positions, texts.positions())));
            Attention options = attention.apply(ops, texts.longest());
            for (int layer = 0; layer < blocks.size(); layer++) {
                UnaryOperator<Tensor> kept = layer == blocks.size() - 1 ? wanted : UnaryOperator.identity();
                x = block(ops.scope("layer" + layer), blocks.get(layer), texts, options, x, kept);
            }
            return x;
        }

        /** Returns the options of one layer, which has made these queries and keys. */
        Attention forBlock(Ops ops, Attention options, Block block, PackedTexts texts, Tensor q, Tensor k) {
            return options;
        }

        private Tensor block(
                Graph.Scope ops,
                Block block,
                PackedTexts texts,
                Attention options,
                Tensor input,
                UnaryOperator<Tensor> kept) {
            Tensor q = block.query().apply(ops, input);
            Tensor k = block.key().apply(ops, input);
            Tensor v = block.value().apply(ops, input);
            Attention own = forBlock(ops, options, block, texts, q, k);
            Tensor seen = block.output().apply(ops, kept.apply(texts.attend(ops, q, k, v, config.heads(), own)));
            Tensor x = block.attentionNorm().apply(ops, ops.add(seen, kept.apply(input)));

            Tensor inner = config.activation().apply(ops, block.up().apply(ops, x));
            return block.feedNorm().apply(ops, ops.add(block.down().apply(ops, inner), x));
        }
    }
}
