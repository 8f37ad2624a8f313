package dev.isomer.models.decoder;

import static dev.isomer.models.decoder.Architecture.scalar;

import dev.isomer.models.weights.Parameters;
import dev.isomer.models.weights.TensorNames;
import dev.isomer.tensor.Graph;
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.Weights;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Gemma 4's text model. As in Gemma 3, each half of a block has a norm before it and after it. Experts may stand beside the GeGLU, a
 * third part may add an embedding of the token that is the layer's own, and the logits may be capped.
 */
final class Gemma4Model implements Architecture {
    static final TensorNames NAMES = Llama.NAMES
            .with("post_attention_norm", "post_attention_layernorm")
            .with("ffn_norm", "pre_feedforward_layernorm")
            .with("post_ffw_norm", "post_feedforward_layernorm")
            .with("per_layer_token_embd", "embed_tokens_per_layer")
            .with("per_layer_model_proj", "per_layer_model_projection")
            .with("per_layer_proj_norm", "per_layer_projection_norm")
            .with("inp_gate", "per_layer_input_gate")
            .with("proj", "per_layer_projection")
            .with("post_norm", "post_per_layer_input_norm")
            .withTensor("layer_output_scale.weight", "layer_scalar")
            .with("post_ffw_norm_1", "post_feedforward_layernorm_1")
            .with("pre_ffw_norm_2", "pre_feedforward_layernorm_2")
            .with("post_ffw_norm_2", "post_feedforward_layernorm_2")
            .with("ffn_gate_inp", "router.proj")
            .withTensor("ffn_gate_inp.scale", "router.scale")
            .withTensor("ffn_down_exps.scale", "router.per_expert_scale")
            .withExperts("experts", "gate_proj", "up_proj", "down_proj");

    /**
     * What {@link Config} does not hold.
     *
     * @param embeddingWidth the length of each layer's own embedding, or 0
     * @param cap what the logits approach, or 0 for no cap
     */
    record Settings(List<Layer> layers, int embeddingWidth, float cap, MixtureOfExperts.@Nullable Sizes experts) {
        Architecture load(Config config, Parameters weights) {
            return new Gemma4Model(config, weights, this);
        }
    }

    /** The width within a layer's GeGLU, and whether one projection gives both its keys and its values. */
    record Layer(int intermediate, boolean keysAreValues) {}

    private record Block(
            Sublayer attention, Sublayer feed, @Nullable Tensor scale) {}

    private final Config config;
    private final float cap;
    private final Weights embedding;
    private final @Nullable PerLayerEmbeddings perLayer;
    private final List<Block> blocks = new ArrayList<>();
    private final Tensor finalNorm;
    private final Weights head;

    private Gemma4Model(Config config, Parameters weights, Settings settings) {
        this.config = config;
        cap = settings.cap();
        embedding = weights.matrix("token_embd", config.vocabulary(), config.hidden());
        perLayer = settings.embeddingWidth() == 0
                ? null
                : new PerLayerEmbeddings(config, weights, settings.embeddingWidth());
        for (int number = 0; number < config.layers(); number++) {
            Parameters own = weights.layer(number);
            Layer layer = settings.layers().get(number);
            Sublayer attention = SelfAttention.normingValuesToo(config, own, number, layer.keysAreValues());
            GatedMlp mlp = GatedMlp.of(own, config.hidden(), layer.intermediate());
            Sublayer geGlu = (ops, _, x) -> mlp.apply(ops, ops::geluTanh, x);
            blocks.add(new Block(
                    between(own, "attn_norm", attention, "post_attention_norm"),
                    settings.experts() == null
                            ? between(own, "ffn_norm", geGlu, "post_ffw_norm")
                            : withExperts(own, geGlu, settings.experts()),
                    own.has("layer_output_scale.weight") ? own.tensor("layer_output_scale.weight", 1) : null));
        }
        finalNorm = weights.gain("output_norm", config.hidden());
        head = weights.matrix("output", config.vocabulary(), config.hidden());
    }

    /** Returns a sublayer between the norms of these names. */
    private Sublayer between(Parameters weights, String first, Sublayer sublayer, String last) {
        Tensor before = weights.gain(first, config.hidden());
        Tensor after = weights.gain(last, config.hidden());
        return (ops, pass, x) -> norm(ops, sublayer.apply(ops, pass, norm(ops, x, before)), after);
    }

    /** The GeGLU, the router and the experts each norm the input in their own way. */
    private Sublayer withExperts(Parameters weights, Sublayer geGlu, MixtureOfExperts.Sizes sizes) {
        int hidden = config.hidden();
        Sublayer shared = between(weights, "ffn_norm", geGlu, "post_ffw_norm_1");
        MixtureOfExperts experts =
                new MixtureOfExperts(weights, hidden, sizes, ExpertRouter.SOFTMAX.withExpertScales());
        Tensor beforeRouter = weights.tensor("ffn_gate_inp.scale", hidden);
        Tensor before = weights.gain("pre_ffw_norm_2", hidden);
        Tensor after = weights.gain("post_ffw_norm_2", hidden);
        Tensor afterBoth = weights.gain("post_ffw_norm", hidden);
        return (ops, pass, x) -> {
            Tensor routed = experts.apply(
                    ops,
                    (gate, up) -> ops.multiply(ops.geluTanh(gate), up),
                    ops.multiply(norm(ops, x, beforeRouter), scalar(Config.inverseRoot(hidden))),
                    norm(ops, x, before));
            return norm(ops, ops.add(shared.apply(ops, pass, x), norm(ops, routed, after)), afterBoth);
        };
    }

    private Tensor norm(Graph.Scope ops, Tensor x, Tensor gain) {
        return ops.rmsNorm(x, gain, config.epsilon());
    }

    @Override
    public Tensor logits(Graph.Scope ops, Pass pass) {
        Tensor x = ops.multiply(ops.embedding(embedding, pass.ids()), scalar(Math.sqrt(config.hidden())));
        List<Sublayer> embeddings = perLayer == null ? List.of() : perLayer.of(ops, pass, x);
        for (int layer = 0; layer < blocks.size(); layer++) {
            Graph.Scope own = ops.scope("layer" + layer);
            Block block = blocks.get(layer);
            Tensor attended = block.attention().apply(own, pass, x);
            x = own.add(pass.needed(layer, x), attended);
            x = own.add(x, block.feed().apply(own, pass, x));
            x = embeddings.isEmpty() ? x : own.add(x, embeddings.get(layer).apply(own, pass, x));
            x = block.scale() == null ? x : own.multiply(x, block.scale());
        }
        Tensor logits = ops.linear(norm(ops, x, finalNorm), head);
        return cap == 0 ? logits : ops.multiply(ops.tanh(ops.divide(logits, scalar(cap))), scalar(cap));
    }
}
