package dev.isomer.models.decoder;

import dev.isomer.tensor.Ops;
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.TopK;
import org.jspecify.annotations.Nullable;

/**
 * How a token's logits choose its experts and weigh them. Of experts that tie, the one with the lower number is chosen.
 *
 * @param normalized whether a token's weights are made to add up to 1
 * @param scale what then multiplies them
 * @param choiceBias whether {@code exp_probs_b} is added to the sigmoids that choose, though not to those that weigh
 * @param expertScales whether each expert has a factor of its own, in {@code ffn_down_exps.scale}
 */
record ExpertRouter(boolean sigmoid, boolean normalized, float scale, boolean choiceBias, boolean expertScales) {
    /** The softmax of the chosen experts' logits. */
    static final ExpertRouter SOFTMAX = new ExpertRouter(false, true, 1, false, false);

    /** The chosen experts' shares of the softmax of all logits. */
    static final ExpertRouter SOFTMAX_OF_ALL = new ExpertRouter(false, false, 1, false, false);

    /** Keeps a sum of sigmoids from being 0. */
    private static final float EPSILON = 1e-6f;

    /** Returns the router that weighs by each logit's sigmoid. */
    static ExpertRouter sigmoid(boolean normalized, double scale) {
        return new ExpertRouter(true, normalized, (float) scale, false, false);
    }

    ExpertRouter withChoiceBias() {
        return new ExpertRouter(sigmoid, normalized, scale, true, expertScales);
    }

    ExpertRouter withExpertScales() {
        return new ExpertRouter(sigmoid, normalized, scale, choiceBias, true);
    }

    /** Returns the ids of each token's experts, the best first, and their weights. */
    TopK choose(Ops ops, Tensor logits, int chosen, @Nullable Tensor bias) {
        if (!sigmoid) {
            TopK best = ops.topK(normalized ? logits : ops.softmax(logits), chosen);
            return normalized ? new TopK(ops.softmax(best.values()), best.indices()) : best;
        }
        Tensor scores = ops.sigmoid(logits);
        Tensor ids =
                ops.topK(bias == null ? scores : ops.add(scores, bias), chosen).indices();
        Tensor weights = ops.takeAlongAxis(scores, ids, 1);
        if (normalized) {
            weights = ops.divide(weights, ops.add(ops.sum(weights, true, 1), Architecture.scalar(EPSILON)));
        }
        return new TopK(ops.multiply(weights, Architecture.scalar(scale)), ids);
    }
}
