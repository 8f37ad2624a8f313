package dev.isomer.models.decoder;

import dev.isomer.tensor.Graph;
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.Weights;
import java.util.ArrayList;
import java.util.List;

/** The Llama architecture: pre-norm blocks of grouped-query attention with rotary positions, and a SwiGLU. */
final class Llama {
    static final String EMBEDDING = "model.embed_tokens.weight";
    static final String HEAD = "lm_head.weight";

    private record Block(
            Tensor attentionNorm,
            Weights query,
            Weights key,
            Weights value,
            Weights output,
            Tensor feedNorm,
            Weights gate,
            Weights up,
            Weights down) {}

    private final Config config;
    private final Weights embedding;
    private final List<Block> blocks = new ArrayList<>();
    private final Tensor finalNorm;
    private final Weights head;

    Llama(Config config, Parameters weights) {
        this.config = config;
        int hidden = config.hidden();
        long queries = (long) config.heads() * config.headDim();
        long keys = (long) config.kvHeads() * config.headDim();
        embedding = weights.matrix(
                weights.tied() && !weights.has(EMBEDDING) && weights.has(HEAD) ? HEAD : EMBEDDING,
                config.vocabulary(),
                hidden);
        for (int layer = 0; layer < config.layers(); layer++) {
            String name = "model.layers." + layer;
            blocks.add(new Block(
                    weights.vector(name + ".input_layernorm.weight", hidden),
                    weights.matrix(name + ".self_attn.q_proj.weight", queries, hidden),
                    weights.matrix(name + ".self_attn.k_proj.weight", keys, hidden),
                    weights.matrix(name + ".self_attn.v_proj.weight", keys, hidden),
                    weights.matrix(name + ".self_attn.o_proj.weight", hidden, queries),
                    weights.vector(name + ".post_attention_layernorm.weight", hidden),
                    weights.matrix(name + ".mlp.gate_proj.weight", config.intermediate(), hidden),
                    weights.matrix(name + ".mlp.up_proj.weight", config.intermediate(), hidden),
                    weights.matrix(name + ".mlp.down_proj.weight", hidden, config.intermediate())));
        }
        finalNorm = weights.vector("model.norm.weight", hidden);
        head = weights.tied() ? embedding : weights.matrix(HEAD, config.vocabulary(), hidden);
    }

    /** Returns the logits that follow the last token of a step. */
    Tensor logits(Graph.Scope ops, Pass pass) {
        Tensor x = ops.embedding(embedding, pass.ids());
        for (int layer = 0; layer < blocks.size(); layer++) {
            x = block(ops.scope("layer" + layer), pass, layer, x);
        }
        return ops.linear(ops.rmsNorm(x, finalNorm, config.epsilon()), head);
    }

    private Tensor block(Graph.Scope ops, Pass pass, int layer, Tensor input) {
        Block block = blocks.get(layer);
        Tensor normed = ops.rmsNorm(input, block.attentionNorm(), config.epsilon());
        Tensor q = ops.rope(heads(ops.linear(normed, block.query())), pass.cos(), pass.sin());
        Tensor k = ops.rope(heads(ops.linear(normed, block.key())), pass.cos(), pass.sin());
        Tensor v = heads(ops.linear(normed, block.value()));
        Tensor attended = pass.attend(ops, layer, q, k, v).reshape(q.shape(0), q.shape(1) * q.shape(2));
        Tensor x = ops.add(needed(layer, input), ops.linear(needed(layer, attended), block.output()));

        normed = ops.rmsNorm(x, block.feedNorm(), config.epsilon());
        Tensor gated = ops.multiply(ops.silu(ops.linear(normed, block.gate())), ops.linear(normed, block.up()));
        return ops.add(x, ops.linear(gated, block.down()));
    }

    /** Returns the rows that matter after a layer's attention: after the last layer's, only the last token's. */
    private Tensor needed(int layer, Tensor rows) {
        return layer == blocks.size() - 1 ? rows.slice(0, rows.shape(0) - 1, rows.shape(0)) : rows;
    }

    private Tensor heads(Tensor rows) {
        return rows.reshape(rows.shape(0), rows.shape(1) / config.headDim(), config.headDim());
    }
}
