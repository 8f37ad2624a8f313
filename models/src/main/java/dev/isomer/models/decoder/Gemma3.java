package dev.isomer.models.decoder;

import dev.isomer.tensor.Graph;
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.Weights;
import java.util.ArrayList;
import java.util.List;

/**
 * Gemma 3's text model: a norm before and after each half of a block, normed queries and keys, and a GeGLU. Most layers
 * attend through a sliding window, with rotary angles of their own.
 */
final class Gemma3 implements Architecture {
    private record Block(
            Tensor beforeAttention,
            SelfAttention attention,
            Tensor afterAttention,
            Tensor beforeFeed,
            GatedFeed feed,
            Tensor afterFeed) {}

    private final float epsilon;
    private final Weights embedding;
    private final Tensor embeddingScale;
    private final List<Block> blocks = new ArrayList<>();
    private final Tensor finalNorm;
    private final Weights head;

    Gemma3(Config config, Parameters weights) {
        int hidden = config.hidden();
        epsilon = config.epsilon();
        embedding = weights.embedding();
        embeddingScale = Tensor.copyOf(new float[] {(float) Math.sqrt(hidden)}, 1);
        for (int layer = 0; layer < config.layers(); layer++) {
            String name = "blk." + layer + ".";
            blocks.add(new Block(
                    weights.gain(name + "attn_norm", hidden),
                    new SelfAttention(config, weights, layer, true),
                    weights.gain(name + "post_attention_norm", hidden),
                    weights.gain(name + "ffn_norm", hidden),
                    new GatedFeed(config, weights, name),
                    weights.gain(name + "post_ffw_norm", hidden)));
        }
        finalNorm = weights.gain("output_norm", hidden);
        head = weights.head(embedding);
    }

    @Override
    public Tensor logits(Graph.Scope ops, Pass pass) {
        Tensor x = ops.multiply(ops.embedding(embedding, pass.ids()), embeddingScale);
        for (int layer = 0; layer < blocks.size(); layer++) {
            x = block(ops.scope("layer" + layer), pass, layer, x);
        }
        return ops.linear(ops.rmsNorm(x, finalNorm, epsilon), head);
    }

    private Tensor block(Graph.Scope ops, Pass pass, int layer, Tensor input) {
        Block block = blocks.get(layer);
        Tensor attended = block.attention().apply(ops, pass, ops.rmsNorm(input, block.beforeAttention(), epsilon));
        Tensor x = ops.add(pass.needed(layer, input), ops.rmsNorm(attended, block.afterAttention(), epsilon));

        Tensor normed = ops.rmsNorm(x, block.beforeFeed(), epsilon);
        return ops.add(x, ops.rmsNorm(block.feed().apply(ops, ops::geluTanh, normed), block.afterFeed(), epsilon));
    }
}
