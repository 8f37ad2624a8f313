package dev.isomer.models.decoder;

import dev.isomer.models.weights.Parameters;
import dev.isomer.tensor.Graph;
import dev.isomer.tensor.Ops;
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.Weights;
import java.util.ArrayList;
import java.util.List;

/**
 * The outline that most families share: an embedding, blocks of two sublayers that each follow an RMS norm, a last norm, and a head.
 *
 * @param mixers the first half of each block, such as attention
 * @param feeds the second half
 * @param feedNorm the name of the norm between them
 * @param finalNorm the name of the last norm
 */
record PreNormStack(
        Sublayer.Reader mixers, Sublayer.Reader feeds, String feedNorm, String finalNorm, Multipliers multipliers) {
    /** What multiplies the embedding, each sublayer's result and the logits. */
    private record Multipliers(float embedding, float residual, float logits) {}

    static PreNormStack of(Sublayer.Reader mixers, Sublayer.Reader feeds) {
        return new PreNormStack(mixers, feeds, "ffn_norm", "output_norm", new Multipliers(1, 1, 1));
    }

    PreNormStack withFeedNorm(String name) {
        return new PreNormStack(mixers, feeds, name, finalNorm, multipliers);
    }

    PreNormStack withFinalNorm(String name) {
        return new PreNormStack(mixers, feeds, feedNorm, name, multipliers);
    }

    /** Multiplies the embedding and each sublayer's result, and divides the logits. */
    PreNormStack withMultipliers(double embedding, double residual, double logitsDivisor) {
        Multipliers factors = new Multipliers((float) embedding, (float) residual, (float) (1 / logitsDivisor));
        return new PreNormStack(mixers, feeds, feedNorm, finalNorm, factors);
    }

    /** Takes the model's weights. */
    Architecture load(Config config, Parameters weights) {
        return new Model(this, config, weights);
    }

    private static final class Model implements Architecture.Stack {
        private record Block(Tensor mixerNorm, Sublayer mixer, Tensor feedNorm, Sublayer feed) {}

        private final float epsilon;
        private final Multipliers multipliers;
        private final Weights embedding;
        private final List<Block> blocks = new ArrayList<>();
        private final Tensor finalNorm;
        private final Weights head;

        Model(PreNormStack stack, Config config, Parameters weights) {
            int hidden = config.hidden();
            epsilon = config.epsilon();
            multipliers = stack.multipliers();
            embedding = weights.matrix("token_embd", config.vocabulary(), hidden);
            for (int layer = 0; layer < config.layers(); layer++) {
                Parameters own = weights.layer(layer);
                blocks.add(new Block(
                        own.gain("attn_norm", hidden),
                        stack.mixers().read(config, own, layer),
                        own.gain(stack.feedNorm(), hidden),
                        stack.feeds().read(config, own, layer)));
            }
            finalNorm = weights.gain(stack.finalNorm(), hidden);
            head = weights.matrix("output", config.vocabulary(), hidden);
        }

        @Override
        public Tensor logits(Graph.Scope ops, Pass pass) {
            return times(ops, ops.linear(hidden(ops, pass), head), multipliers.logits());
        }

        @Override
        public Tensor hidden(Graph.Scope ops, Pass pass) {
            Tensor x = times(ops, ops.embedding(embedding, pass.ids()), multipliers.embedding());
            for (int layer = 0; layer < blocks.size(); layer++) {
                x = block(ops.scope("layer" + layer), pass, layer, x);
            }
            return ops.rmsNorm(x, finalNorm, epsilon);
        }

        private Tensor block(Graph.Scope ops, Pass pass, int layer, Tensor input) {
            Block block = blocks.get(layer);
            Tensor mixed = block.mixer().apply(ops, pass, ops.rmsNorm(input, block.mixerNorm(), epsilon));
            Tensor x = ops.add(pass.needed(layer, input), times(ops, mixed, multipliers.residual()));
            Tensor fed = block.feed().apply(ops, pass, ops.rmsNorm(x, block.feedNorm(), epsilon));
            return ops.add(x, times(ops, fed, multipliers.residual()));
        }

        private static Tensor times(Ops ops, Tensor x, float factor) {
            return factor == 1 ? x : ops.multiply(x, Architecture.scalar(factor));
        }
    }
}
