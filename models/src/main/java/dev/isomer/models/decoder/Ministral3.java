package dev.isomer.models.decoder;

import static dev.isomer.models.decoder.Architecture.scalar;

import dev.isomer.compiler.ElementType;
import dev.isomer.runtime.json.JsonObject;
import dev.isomer.tensor.Tensor;
import java.util.Map;
import java.util.Optional;

/** Ministral 3: a Mistral whose queries grow longer, in steps, past the context that it was first trained with. */
final class Ministral3 extends Family {
    private static final String BETA = "llama_4_scaling_beta";

    private static final Map<String, Object> ROPE = Map.ofEntries(
            Map.entry("rope_type", "yarn"),
            Map.entry("rope_theta", 1_000_000),
            Map.entry("factor", 16),
            Map.entry("original_max_position_embeddings", 16_384),
            Map.entry("mscale", 1),
            Map.entry("mscale_all_dim", 1),
            Map.entry(BETA, 0.1));

    Ministral3() {
        super("ministral3", "Ministral3ForCausalLM", "mistral3", Llama.NAMES);
    }

    @Override
    Optional<String> multimodalType() {
        return Optional.of("mistral3");
    }

    @Override
    Map<String, Object> defaults() {
        return Map.of(
                "max_position_embeddings", 262_144,
                "num_key_value_heads", 8,
                "head_dim", 128,
                "rms_norm_eps", 1e-5,
                "rope_parameters", ROPE);
    }

    @Override
    Config.Builder read(JsonObject json) {
        RopeJson rope = RopeJson.of(json);
        return Llama.sizesAndRotation(json)
                .windows(_ -> ConfigJson.window(json))
                .architecture(stack(rope.numberOrZero(BETA), rope.originalContext())::load);
    }

    /** Mistral Small 3 has this name in GGUF too, and its queries keep their length. */
    @Override
    Config.Builder read(GgufConfig gguf) {
        RopeGguf rope = new RopeGguf(gguf);
        Config.Builder config = gguf.sizes().rotatingNeighbours();
        double beta = gguf.numberUnlessZero("attention.temperature_scale", 0);
        return rope.withRefinedYarn(config.heads.dim())
                .inEveryLayer(config)
                .architecture(stack(beta, rope.originalContext())::load);
    }

    private static PreNormStack stack(double beta, double originalContext) {
        if (beta == 0) {
            return Llama.STACK;
        }
        // 1 + beta × log(1 + floor(position / originalContext))
        Sublayer lengthen = (ops, pass, queries) -> {
            Tensor positions = ops.convert(pass.positions(), ElementType.F32);
            Tensor passed = ops.floor(ops.divide(positions, scalar(originalContext)));
            Tensor factors = ops.add(ops.multiply(ops.log(ops.add(passed, scalar(1))), scalar(beta)), scalar(1));
            return ops.multiply(queries, factors.reshape(-1, 1, 1));
        };
        return PreNormStack.of(
                (config, weights, layer) ->
                        SelfAttention.plain(config, weights, layer).withQueries(lengthen),
                GatedMlp::swiGlu);
    }
}
