package dev.isomer.models.decoder;

import dev.isomer.models.weights.Parameters;
import dev.isomer.models.weights.Projection;
import dev.isomer.tensor.Graph;
import dev.isomer.tensor.Tensor;
import java.util.List;

/** One layer's Mamba-2: a short convolution, the selective scan with a skip around it, a gate, and a norm of each group of heads. */
final class Mamba2 implements Sublayer {
    static final String CONVOLUTION = "ssm_conv1d";
    static final List<String> PROJECTIONS = List.of("ssm_in", "ssm_out");

    private final SsmSizes sizes;
    private final int layer;
    private final float epsilon;
    private final List<Projection> inputs;
    private final ShortConvolution convolution;
    private final Tensor stepBias;
    private final Tensor decayRates;
    private final Tensor skip;
    private final Tensor norm;
    private final Projection output;

    /** Takes the {@code weights} of this layer, which llama.cpp's converter may have {@code converted}. */
    Mamba2(Config config, Parameters weights, int layer, SsmSizes sizes, boolean converted) {
        this.sizes = sizes;
        this.layer = layer;
        epsilon = config.epsilon();
        inputs = weights.split("ssm_in", config.hidden(), sizes.valueWidth(), sizes.channels(), sizes.heads());
        convolution = ShortConvolution.of(config, weights, CONVOLUTION, sizes.channels(), sizes.taps());
        stepBias = weights.tensor("ssm_dt.bias", sizes.heads());
        decayRates = sizes.decayRates(weights, converted);
        skip = weights.tensor("ssm_d", sizes.heads(), 1);
        long group = sizes.valueWidth() / sizes.groups();
        long[] stored = converted ? new long[] {sizes.groups(), group} : new long[] {sizes.valueWidth()};
        norm = weights.tensor("ssm_norm.weight", stored).reshape(sizes.groups(), group);
        output = weights.projection("ssm_out", config.hidden(), sizes.valueWidth());
    }

    @Override
    public Tensor apply(Graph.Scope ops, Pass pass, Tensor input) {
        Tensor gate = inputs.get(0).apply(ops, input);
        Tensor xbc = inputs.get(1).apply(ops, input);
        Tensor dt = inputs.get(2).apply(ops, input);
        xbc = ops.silu(convolution.apply(ops, xbc, pass.recurrent(layer, SsmSizes.TAIL)));
        Tensor x = sizes.values(xbc, 0);
        Tensor y = ops.selectiveScan(
                x,
                ops.softplus(ops.add(dt, stepBias)),
                decayRates,
                sizes.keys(xbc, sizes.valueWidth()),
                sizes.keys(xbc, sizes.valueWidth() + sizes.keyWidth()),
                pass.recurrent(layer, SsmSizes.MATRICES));
        Tensor gated = ops.multiply(ops.add(y, ops.multiply(x, skip)), ops.silu(sizes.values(gate, 0)));
        Tensor groups = pass.needed(layer, gated).reshape(-1, sizes.groups(), norm.shape(1));
        Tensor normed = ops.rmsNorm(groups, Architecture.scalar(1).broadcastTo(norm.shape(1)), epsilon);
        return output.apply(ops, ops.multiply(normed, norm).reshape(-1, sizes.valueWidth()));
    }
}
