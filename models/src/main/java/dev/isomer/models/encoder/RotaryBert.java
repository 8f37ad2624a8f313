package dev.isomer.models.encoder;

import dev.isomer.models.decoder.GatedMlp;
import dev.isomer.models.decoder.Rotary;
import dev.isomer.models.weights.LayerNorm;
import dev.isomer.models.weights.Parameters;
import dev.isomer.models.weights.TokenTable;
import dev.isomer.tensor.Graph;
import dev.isomer.tensor.Ops;
import dev.isomer.tensor.Tensor;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiFunction;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** The network that nomic and gte share: BERT's post-norm blocks, with rotary positions and a gated MLP. */
final class RotaryBert implements EncoderFamily.Body {
    private record Block(RotaryAttention attention, LayerNorm attentionNorm, GatedMlp feed, LayerNorm feedNorm) {}

    private final Activation activation;
    private final BiFunction<Ops, PackedTexts, Rotary.Angles> rotation;
    private final TokenTable words;
    private final @Nullable Tensor segments;
    private final LayerNorm norm;
    private final List<Block> blocks = new ArrayList<>();

    /** Takes the weights. {@code feed} takes the MLP from those of a layer. */
    RotaryBert(
            EncoderConfig config,
            Parameters weights,
            BiFunction<Ops, PackedTexts, Rotary.Angles> rotation,
            Function<Parameters, GatedMlp> feed) {
        this.rotation = rotation;
        int hidden = config.hidden();
        float epsilon = config.epsilon();
        activation = config.activation();
        words = weights.tokens("token_embd", config.vocabulary(), hidden);
        segments = config.segments() == 0 ? null : weights.table("token_types", config.segments(), hidden);
        norm = weights.layerNorm("token_embd_norm", hidden, epsilon);
        for (int layer = 0; layer < config.layers(); layer++) {
            Parameters own = weights.layer(layer);
            blocks.add(new Block(
                    RotaryAttention.of(config, own),
                    own.layerNorm("attn_output_norm", hidden, epsilon),
                    feed.apply(own),
                    own.layerNorm("layer_output_norm", hidden, epsilon)));
        }
    }

    @Override
    public Tensor encode(Graph.Scope ops, PackedTexts texts) {
        Rotary.Angles angles = rotation.apply(ops, texts);
        Tensor x = norm.apply(ops, texts.embed(ops, words, segments));
        for (int layer = 0; layer < blocks.size(); layer++) {
            x = block(ops.scope("layer" + layer), blocks.get(layer), texts, angles, x);
        }
        return x;
    }

    private Tensor block(Graph.Scope ops, Block block, PackedTexts texts, Rotary.Angles angles, Tensor input) {
        Tensor x = block.attentionNorm().apply(ops, ops.add(block.attention().apply(ops, input, angles, texts), input));
        Tensor fed = block.feed().apply(ops, gate -> activation.apply(ops, gate), x);
        return block.feedNorm().apply(ops, ops.add(fed, x));
    }
}
