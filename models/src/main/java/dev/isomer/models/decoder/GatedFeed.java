package dev.isomer.models.decoder;

import dev.isomer.models.weights.Projection;
import dev.isomer.models.weights.WeightSlab;
import dev.isomer.tensor.Graph;
import dev.isomer.tensor.Tensor;
import java.util.List;
import java.util.function.UnaryOperator;

/** The feed-forward half of a block whose activation gates a second projection, as in SwiGLU and GeGLU. */
record GatedFeed(Projection gate, Projection up, Projection down) {
    GatedFeed(Config config, Parameters weights, String block) {
        this(
                weights.projections(
                        block,
                        config.hidden(),
                        new WeightSlab.Matrix("ffn_gate", config.intermediate()),
                        new WeightSlab.Matrix("ffn_up", config.intermediate())),
                weights.projection(block, "ffn_down", config.hidden(), config.intermediate()));
    }

    private GatedFeed(List<Projection> gateAndUp, Projection down) {
        this(gateAndUp.get(0), gateAndUp.get(1), down);
    }

    Tensor apply(Graph.Scope ops, UnaryOperator<Tensor> activation, Tensor x) {
        return down.apply(ops, ops.multiply(activation.apply(gate.apply(ops, x)), up.apply(ops, x)));
    }
}
