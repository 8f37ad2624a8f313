package dev.isomer.models.decoder;

import dev.isomer.models.weights.Parameters;
import dev.isomer.models.weights.Projection;
import dev.isomer.models.weights.WeightSlab.Matrix;
import dev.isomer.tensor.Dim;
import dev.isomer.tensor.Graph;
import dev.isomer.tensor.Ops;
import dev.isomer.tensor.Tensor;
import java.util.List;

/** One layer's Gated DeltaNet: a short convolution, the gated delta rule on keys of unit length, and a gated norm of each head. */
final class GatedDeltaNet implements Sublayer {
    /** What is added to the squared length of a query or a key. */
    private static final float LENGTH_EPSILON = 1e-6f;

    private final SsmSizes sizes;
    private final boolean converted;
    private final int layer;
    private final float epsilon;
    private final List<Projection> qkvAndGate;
    private final List<Projection> betaAndAlpha;
    private final ShortConvolution convolution;
    private final Tensor queryGain;
    private final Tensor keyGain;
    private final Tensor stepBias;
    private final Tensor decayRates;
    private final Tensor norm;
    private final Projection output;

    /**
     * Takes the {@code weights} of this layer.
     *
     * @param converted whether llama.cpp's converter wrote them. It deals the heads to the keys in turn, where transformers gives a key
     *     to neighbouring heads
     */
    GatedDeltaNet(Config config, Parameters weights, int layer, SsmSizes sizes, boolean converted) {
        this.sizes = sizes;
        this.converted = converted;
        this.layer = layer;
        epsilon = config.epsilon();
        qkvAndGate = pair(
                config,
                weights,
                "attn_qkv_gate",
                new Matrix("attn_qkv", sizes.channels()),
                new Matrix("attn_gate", sizes.valueWidth()));
        betaAndAlpha = pair(
                config,
                weights,
                "ssm_beta_alpha",
                new Matrix("ssm_beta", sizes.heads()),
                new Matrix("ssm_alpha", sizes.heads()));
        convolution = ShortConvolution.of(config, weights, "ssm_conv1d", sizes.channels(), sizes.taps());
        // An RMS norm leaves a length of √keyDim. A key is to have 1, and a query 1/√keyDim.
        keyGain = Architecture.scalar(Config.inverseRoot(sizes.keyDim())).broadcastTo(sizes.keyDim());
        queryGain = Architecture.scalar(1f / sizes.keyDim()).broadcastTo(sizes.keyDim());
        stepBias = weights.tensor("ssm_dt.bias", sizes.heads());
        decayRates = sizes.decayRates(weights, converted);
        norm = weights.tensor("ssm_norm.weight", sizes.dim());
        output = weights.projection("ssm_out", config.hidden(), sizes.valueWidth());
    }

    private static List<Projection> pair(Config config, Parameters weights, String fused, Matrix first, Matrix second) {
        return weights.has(fused + ".weight")
                ? weights.split(fused, config.hidden(), first.outputs(), second.outputs())
                : weights.projections(config.hidden(), first, second);
    }

    @Override
    public Tensor apply(Graph.Scope ops, Pass pass, Tensor x) {
        Tensor qkv = qkvAndGate.getFirst().apply(ops, x);
        Tensor gate = qkvAndGate.getLast().apply(ops, x);
        Tensor beta = betaAndAlpha.getFirst().apply(ops, x);
        Tensor alpha = betaAndAlpha.getLast().apply(ops, x);
        qkv = ops.silu(convolution.apply(ops, qkv, pass.recurrent(layer, SsmSizes.TAIL)));
        Tensor y = ops.gatedDeltaRule(
                unit(ops, sizes.keys(qkv, 0), queryGain),
                unit(ops, sizes.keys(qkv, sizes.keyWidth()), keyGain),
                sizes.values(qkv, 2 * sizes.keyWidth()),
                ops.multiply(ops.softplus(ops.add(alpha, stepBias)), decayRates),
                ops.sigmoid(beta),
                pass.recurrent(layer, SsmSizes.MATRICES));
        Tensor normed = ops.rmsNorm(pass.needed(layer, y), norm, epsilon).reshape(-1, sizes.valueWidth());
        return output.apply(ops, ops.multiply(normed, ops.silu(pass.needed(layer, gate))));
    }

    private Tensor unit(Ops ops, Tensor keys, Tensor gain) {
        Tensor normed = ops.rmsNorm(keys, gain, LENGTH_EPSILON / sizes.keyDim());
        return converted && sizes.heads() > sizes.groups()
                ? ops.tile(normed, List.of(Dim.of(1), Dim.of(sizes.heads() / sizes.groups()), Dim.of(1)))
                : normed;
    }
}
