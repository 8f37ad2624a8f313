package dev.isomer.models.decoder;

import static dev.isomer.models.decoder.Architecture.scalar;

import dev.isomer.models.weights.Parameters;
import dev.isomer.models.weights.Projection;
import dev.isomer.tensor.Graph;
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.Weights;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.LongStream;

/**
 * Gemma 4's small embedding of a token for each layer: a row of a table, plus a projection of the token's main embedding. At the end of
 * its layer the residual stream gates it, and it is projected back and added.
 */
final class PerLayerEmbeddings {
    private record Layer(Projection gate, Projection back, Tensor norm) {}

    private final Config config;
    private final int width;
    private final Weights table;

    /** Cut where the layers begin that have only the {@link Pass#needed} rows, so that no others are computed for them. */
    private final List<Projection> projections;

    private final Tensor norm;
    private final List<Layer> layers = new ArrayList<>();

    PerLayerEmbeddings(Config config, Parameters weights, int width) {
        this.config = config;
        this.width = width;
        int hidden = config.hidden();
        long all = (long) config.layers() * width;
        long early = (long) new StateLayout(config).lastWriter() * width;
        table = weights.matrix("per_layer_token_embd", config.vocabulary(), all);
        projections = weights.split(
                "per_layer_model_proj",
                hidden,
                LongStream.of(early, all - early).filter(rows -> rows > 0).toArray());
        norm = weights.gain("per_layer_proj_norm", width);
        for (int layer = 0; layer < config.layers(); layer++) {
            Parameters own = weights.layer(layer);
            layers.add(new Layer(
                    own.projection("inp_gate", width, hidden),
                    own.projection("proj", hidden, width),
                    own.gain("post_norm", hidden)));
        }
    }

    /** Returns, for each layer, the sublayer that brings in its embeddings of a step's tokens, whose main ones are {@code embedded}. */
    List<Sublayer> of(Graph.Scope ops, Pass pass, Tensor embedded) {
        Tensor looked = ops.embedding(table, pass.ids());
        List<Sublayer> sublayers = new ArrayList<>();
        for (Projection projection : projections) {
            int first = sublayers.size();
            long from = (long) first * width;
            long columns = projection.weights().outputs();
            Tensor inputs = combine(
                    ops,
                    projection.apply(ops, pass.neededOfAll(first, embedded)),
                    pass.neededOfAll(first, looked).slice(1, from, from + columns));
            for (long column = 0; column < columns; column += width) {
                sublayers.add(gated(layers.get(sublayers.size()), inputs.slice(1, column, column + width)));
            }
        }
        return sublayers;
    }

    private Tensor combine(Graph.Scope ops, Tensor projected, Tensor looked) {
        long columns = projected.shape(1);
        Tensor scaled = ops.multiply(projected, scalar(Config.inverseRoot(config.hidden())));
        Tensor normed = ops.rmsNorm(scaled.reshape(-1, columns / width, width), norm, config.epsilon());
        Tensor sum = ops.add(normed.reshape(-1, columns), ops.multiply(looked, scalar(Math.sqrt(width))));
        return ops.multiply(sum, scalar(Math.sqrt(0.5)));
    }

    private Sublayer gated(Layer layer, Tensor input) {
        return (ops, _, x) -> {
            Tensor gated = ops.multiply(ops.geluTanh(layer.gate().apply(ops, x)), input);
            return ops.rmsNorm(layer.back().apply(ops, gated), layer.norm(), config.epsilon());
        };
    }
}
