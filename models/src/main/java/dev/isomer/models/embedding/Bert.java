package dev.isomer.models.embedding;

import dev.isomer.models.weights.LayerNorm;
import dev.isomer.models.weights.Projection;
import dev.isomer.tensor.Attention;
import dev.isomer.tensor.Graph;
import dev.isomer.tensor.Tensor;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * BERT: learned positions, and post-norm blocks of attention and a feed-forward network. RoBERTa counts positions from
 * another start, DistilBERT and MPNet have no segments, and MPNet adds a bias to the scores for the distance.
 */
final class Bert {
    private record Block(
            Projection query,
            Projection key,
            Projection value,
            Projection output,
            LayerNorm attentionNorm,
            Projection up,
            Projection down,
            LayerNorm feedNorm) {}

    private final EncoderConfig config;
    private final Tensor words;
    private final Tensor positions;
    private final @Nullable Tensor segments;
    private final LayerNorm norm;
    private final @Nullable DistanceBias distances;
    private final List<Block> blocks = new ArrayList<>();

    Bert(EncoderConfig config, EncoderWeights weights, int maxTokens) {
        this.config = config;
        int hidden = config.hidden();
        words = weights.table(EncoderWeights.WORDS, config.vocabulary(), hidden);
        positions = weights.table("embeddings.position_embeddings", config.positions(), hidden);
        segments = config.segments() == 0
                ? null
                : weights.table("embeddings.token_type_embeddings", config.segments(), hidden);
        norm = weights.norm("embeddings.LayerNorm");
        distances =
                config.family() == EncoderFamily.MPNET ? new DistanceBias(weights, config.heads(), maxTokens) : null;
        EncoderFamily.Names names = config.family().layerNames();
        for (int layer = 0; layer < config.layers(); layer++) {
            String name = names.layer() + layer + ".";
            List<Projection> qkv = weights.projections(hidden, name + names.query(), name + names.key(), name + names.value());
            blocks.add(new Block(
                    qkv.get(0),
                    qkv.get(1),
                    qkv.get(2),
                    weights.projection(name + names.output(), hidden, hidden),
                    weights.norm(name + names.attentionNorm()),
                    weights.projection(name + names.up(), config.intermediate(), hidden),
                    weights.projection(name + names.down(), hidden, config.intermediate()),
                    weights.norm(name + names.feedNorm())));
        }
    }

    /** Returns a row for each token. */
    Tensor encode(Graph.Scope ops, PackedTexts texts) {
        Tensor x = ops.embedding(words, texts.ids());
        if (segments != null) {
            x = ops.add(x, segments.slice(0, 0, 1));
        }
        x = norm.apply(ops, ops.add(x, ops.embedding(positions, texts.positions())));
        Attention options = distances == null
                ? Attention.plain()
                : Attention.plain().withMask(distances.among(ops, texts.longest()));
        for (int layer = 0; layer < blocks.size(); layer++) {
            x = block(ops.scope("layer" + layer), blocks.get(layer), texts, options, x);
        }
        return x;
    }

    private Tensor block(Graph.Scope ops, Block block, PackedTexts texts, Attention options, Tensor input) {
        Tensor q = block.query().apply(ops, input);
        Tensor k = block.key().apply(ops, input);
        Tensor v = block.value().apply(ops, input);
        Tensor seen = block.output().apply(ops, texts.attend(ops, q, k, v, config.heads(), options));
        Tensor x = block.attentionNorm().apply(ops, ops.add(seen, input));

        Tensor inner = config.activation().apply(ops, block.up().apply(ops, x));
        return block.feedNorm().apply(ops, ops.add(block.down().apply(ops, inner), x));
    }
}
