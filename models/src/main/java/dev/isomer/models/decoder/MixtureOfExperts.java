package dev.isomer.models.decoder;

import static dev.isomer.models.weights.ModelSettings.size;

import dev.isomer.models.weights.ExpertProjection;
import dev.isomer.models.weights.Parameters;
import dev.isomer.models.weights.Projection;
import dev.isomer.runtime.json.JsonObject;
import dev.isomer.tensor.Graph;
import dev.isomer.tensor.Routing;
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.TopK;
import java.util.List;
import java.util.function.BinaryOperator;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** The feed-forward half of a block that has many gated MLPs, of which a {@link ExpertRouter} chooses a few for each token. */
final class MixtureOfExperts {
    static final List<String> PROJECTIONS = List.of("ffn_gate_inp", "ffn_gate_exps", "ffn_up_exps", "ffn_down_exps");

    /** The experts of a layer, how many of them a token takes, and the width within each. */
    record Sizes(int experts, int chosen, int inner) {
        private static final int MAX_EXPERTS = 4096;

        /** transformers reads either of these as the other. */
        private static final List<String> SPELLINGS = List.of("num_experts", "num_local_experts");

        static Sizes read(JsonObject json, String expertsKey, String chosenKey, String innerKey) {
            String key = json.has(expertsKey)
                    ? expertsKey
                    : SPELLINGS.stream().filter(json::has).findFirst().orElse(expertsKey);
            int experts = size(json, key, MAX_EXPERTS);
            return new Sizes(experts, size(json, chosenKey, experts), size(json, innerKey));
        }

        static Sizes read(GgufConfig gguf) {
            int experts = gguf.size("expert_count");
            int chosen = gguf.size("expert_used_count");
            if (experts > MAX_EXPERTS) {
                throw gguf.invalid("expert_count", "is " + experts + ", but must be from 1 to " + MAX_EXPERTS);
            } else if (chosen > experts) {
                throw gguf.invalid("expert_used_count", "is " + chosen + ", but must be from 1 to " + experts);
            } else if (gguf.size("expert_group_count", 1) > 1) {
                throw gguf.unsupported("expert_group_count", "is set, and choosing among groups is not supported");
            }
            int inner = gguf.size("expert_feed_forward_length", 0);
            return new Sizes(experts, chosen, inner > 0 ? inner : gguf.size("feed_forward_length"));
        }
    }

    private final Sizes sizes;
    private final ExpertRouter router;
    private final Projection logits;
    private final @Nullable Tensor choiceBias;
    private final @Nullable Tensor expertScales;
    private final ExpertProjection gate;
    private final ExpertProjection up;
    private final ExpertProjection down;

    /** Takes the {@code weights} of one layer. */
    MixtureOfExperts(Parameters weights, int hidden, Sizes sizes, ExpertRouter router) {
        this.sizes = sizes;
        this.router = router;
        logits = weights.projection("ffn_gate_inp", sizes.experts(), hidden);
        choiceBias = router.choiceBias() ? weights.tensor("exp_probs_b.bias", sizes.experts()) : null;
        expertScales = router.expertScales() ? weights.tensor("ffn_down_exps.scale", sizes.experts()) : null;
        List<ExpertProjection> gateAndUp = weights.gateAndUpExperts(sizes.experts(), sizes.inner(), hidden);
        gate = gateAndUp.getFirst();
        up = gateAndUp.getLast();
        down = weights.experts("ffn_down_exps", sizes.experts(), hidden, sizes.inner());
    }

    /** Returns what reads each layer's experts, which are SwiGLUs. */
    static Sublayer.Reader swiGlu(Sizes sizes, ExpertRouter router) {
        return (config, weights, _) -> {
            MixtureOfExperts experts = new MixtureOfExperts(weights, config.hidden(), sizes, router);
            return (ops, _, x) -> experts.apply(ops, ops::silu, x);
        };
    }

    Tensor apply(Graph.Scope ops, UnaryOperator<Tensor> activation, Tensor x) {
        return apply(ops, (gates, values) -> ops.multiply(activation.apply(gates), values), x, x);
    }

    /**
     * @param gating joins the results of the two projections of {@code x}
     * @param routed what the router sees of each token
     */
    Tensor apply(Graph.Scope ops, BinaryOperator<Tensor> gating, Tensor routed, Tensor x) {
        TopK chosen = router.choose(ops, logits.apply(ops, routed), sizes.chosen(), choiceBias);
        Tensor weights = expertScales == null
                ? chosen.values()
                : ops.multiply(chosen.values(), ops.gather(expertScales, chosen.indices(), 0));
        Routing routing = ops.groupByExpert(chosen.indices(), sizes.experts());
        Tensor inner = gating.apply(gate.ofTokens(ops, x, routing), up.ofTokens(ops, x, routing));
        return ops.combineExperts(down.ofRows(ops, inner, routing), routing, weights);
    }
}
