package dev.isomer.models.decoder;

import dev.isomer.models.weights.Parameters;
import dev.isomer.models.weights.Projection;
import dev.isomer.models.weights.WeightSlab.Matrix;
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
        List<Projection> first =
                weights.projections(config.hidden(), new Matrix("ffn_gate", inner), new Matrix("ffn_up", inner));
        return new GatedMlp(first.get(0), first.get(1), weights.projection("ffn_down", config.hidden(), inner));
    }

    Tensor apply(Graph.Scope ops, UnaryOperator<Tensor> activation, Tensor x) {
        return down.apply(ops, ops.multiply(activation.apply(gate.apply(ops, x)), up.apply(ops, x)));
    }
}
