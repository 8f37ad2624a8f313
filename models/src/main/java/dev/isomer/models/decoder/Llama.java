package dev.isomer.models.decoder;

import dev.isomer.tensor.Graph;
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.Weights;
import java.util.ArrayList;
import java.util.List;

/**
 * The Llama architecture: pre-norm blocks of grouped-query attention with rotary positions, and a SwiGLU. Mistral adds a
 * sliding window, Qwen 2 biases, and Qwen 3 a norm of each query and key.
 */
final class Llama implements Architecture {
    private record Block(Tensor attentionNorm, SelfAttention attention, Tensor feedNorm, GatedFeed feed) {}

    private final float epsilon;
    private final Weights embedding;
    private final List<Block> blocks = new ArrayList<>();
    private final Tensor finalNorm;
    private final Weights head;

    Llama(Config config, Parameters weights, boolean normsHeads) {
        int hidden = config.hidden();
        epsilon = config.epsilon();
        embedding = weights.embedding();
        for (int layer = 0; layer < config.layers(); layer++) {
            String name = "blk." + layer + ".";
            blocks.add(new Block(
                    weights.gain(name + "attn_norm", hidden),
                    new SelfAttention(config, weights, layer, normsHeads),
                    weights.gain(name + "ffn_norm", hidden),
                    new GatedFeed(config, weights, name)));
        }
        finalNorm = weights.gain("output_norm", hidden);
        head = weights.head(embedding);
    }

    @Override
    public Tensor logits(Graph.Scope ops, Pass pass) {
        Tensor x = ops.embedding(embedding, pass.ids());
        for (int layer = 0; layer < blocks.size(); layer++) {
            x = block(ops.scope("layer" + layer), pass, layer, x);
        }
        return ops.linear(ops.rmsNorm(x, finalNorm, epsilon), head);
    }

    private Tensor block(Graph.Scope ops, Pass pass, int layer, Tensor input) {
        Block block = blocks.get(layer);
        Tensor attended = block.attention().apply(ops, pass, ops.rmsNorm(input, block.attentionNorm(), epsilon));
        Tensor x = ops.add(pass.needed(layer, input), attended);

        Tensor normed = ops.rmsNorm(x, block.feedNorm(), epsilon);
        return ops.add(x, block.feed().apply(ops, ops::silu, normed));
    }
}
