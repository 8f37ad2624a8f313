package dev.isomer.models.decoder;

import dev.isomer.models.weights.Parameters;
import dev.isomer.models.weights.Projection;
import dev.isomer.tensor.Graph;
import dev.isomer.tensor.Tensor;
import java.util.List;
import java.util.function.UnaryOperator;

/** The feed-forward half of a block whose activation gates a second projection, as in SwiGLU and GeGLU. */
record GatedMlp(Projection gate, Projection up, Projection down) {
    static final List<String> PROJECTIONS = List.of("ffn_gate", "ffn_up", "ffn_down");

    /** Takes the {@code weights} of one layer. */
    static GatedMlp of(Config config, Parameters weights) {
        int inner = config.intermediate();
        return new GatedMlp(
                weights.projection("ffn_gate", inner, config.hidden()),
                weights.projection("ffn_up", inner, config.hidden()),
                weights.projection("ffn_down", config.hidden(), inner));
    }

    Tensor apply(Graph.Scope ops, UnaryOperator<Tensor> activation, Tensor x) {
        return down.apply(ops, ops.multiply(activation.apply(gate.apply(ops, x)), up.apply(ops, x)));
    }
}
