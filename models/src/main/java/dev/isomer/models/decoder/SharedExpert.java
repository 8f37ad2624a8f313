package dev.isomer.models.decoder;

import dev.isomer.models.weights.Parameters;
import dev.isomer.models.weights.Projection;
import dev.isomer.tensor.Graph;
import dev.isomer.tensor.Tensor;
import java.util.List;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * The gated MLP that every token takes, beside the experts that are chosen for it.
 *
 * @param share gives each token a logit, whose sigmoid multiplies the result
 */
record SharedExpert(GatedMlp mlp, @Nullable Projection share) {
    /** Takes the {@code weights} of one layer. */
    static SharedExpert of(Parameters weights, int hidden, int inner) {
        List<Projection> halves = weights.has("ffn_gate_up_shexp.weight")
                ? weights.split("ffn_gate_up_shexp", hidden, inner, inner)
                : List.of(
                        weights.projection("ffn_gate_shexp", inner, hidden),
                        weights.projection("ffn_up_shexp", inner, hidden));
        Projection down = weights.projection("ffn_down_shexp", hidden, inner);
        return new SharedExpert(new GatedMlp(halves.getFirst(), halves.getLast(), down), null);
    }

    /** The same, with a {@link #share}. */
    static SharedExpert gated(Parameters weights, int hidden, int inner) {
        return new SharedExpert(of(weights, hidden, inner).mlp(), weights.projection("ffn_gate_inp_shexp", 1, hidden));
    }

    /** Returns it as a SwiGLU, whose result is added to that of the routed experts. */
    Sublayer beside(Sublayer routed) {
        return (ops, pass, x) -> ops.add(routed.apply(ops, pass, x), apply(ops, ops::silu, x));
    }

    Tensor apply(Graph.Scope ops, UnaryOperator<Tensor> activation, Tensor x) {
        Tensor y = mlp.apply(ops, activation, x);
        return share == null ? y : ops.multiply(y, ops.sigmoid(share.apply(ops, x)));
    }
}
