package dev.isomer.models.decoder;

import dev.isomer.models.weights.Parameters;
import dev.isomer.models.weights.Projection;
import dev.isomer.tensor.Graph;
import dev.isomer.tensor.Tensor;
import java.util.List;
import java.util.function.UnaryOperator;

/** The feed-forward half of a block whose activation gates a second projection, as in SwiGLU and GeGLU. */
public record GatedMlp(Projection gate, Projection up, Projection down) {
    static final List<String> PROJECTIONS = List.of("ffn_gate", "ffn_up", "ffn_down");

    /** Takes the {@code weights} of one layer. */
    static GatedMlp of(Config config, Parameters weights) {
        return of(weights, config.hidden(), config.intermediate());
    }

    /** The same, with these widths. */
    public static GatedMlp of(Parameters weights, int hidden, int inner) {
        return new GatedMlp(
                weights.projection("ffn_gate", inner, hidden),
                weights.projection("ffn_up", inner, hidden),
                weights.projection("ffn_down", hidden, inner));
    }

    /** The same, where {@code ffn_up} holds the gate's rows and then its own. */
    public static GatedMlp fused(Parameters weights, int hidden, int inner) {
        List<Projection> halves = weights.split("ffn_up", hidden, inner, inner);
        return new GatedMlp(halves.getFirst(), halves.getLast(), weights.projection("ffn_down", hidden, inner));
    }

    /** Reads a layer's SwiGLU. */
    static Sublayer swiGlu(Config config, Parameters weights, int layer) {
        return of(config, weights).withSilu();
    }

    /** Returns it with SiLU as its activation. */
    Sublayer withSilu() {
        return (ops, _, x) -> apply(ops, ops::silu, x);
    }

    /** Applies it to each row. */
    public Tensor apply(Graph.Scope ops, UnaryOperator<Tensor> activation, Tensor x) {
        return down.apply(ops, ops.multiply(activation.apply(gate.apply(ops, x)), up.apply(ops, x)));
    }
}
