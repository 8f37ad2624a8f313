package dev.isomer.models.decoder;

import static dev.isomer.models.weights.ModelSettings.positive;
import static dev.isomer.models.weights.ModelSettings.requireValue;

import dev.isomer.runtime.json.JsonObject;
import java.util.Map;

/** Granite: a Llama with multipliers for its embedding, its scores, what each sublayer adds, and its logits. */
final class Granite extends Family {
    Granite() {
        super("granite", "GraniteForCausalLM", "granite", Llama.NAMES);
    }

    @Override
    Map<String, Object> defaults() {
        return Map.of("max_position_embeddings", 2048);
    }

    @Override
    Config.Builder read(JsonObject json) {
        return sizes(json)
                .windows(ConfigJson.windows(json, 0, _ -> false))
                .architecture(stack(json, SelfAttention::plain, GatedMlp::swiGlu)::load);
    }

    /** Reads the sizes and attention's settings. Only the hybrid may do without rotation. */
    static Config.Builder sizes(JsonObject json) {
        requireValue(json, "hidden_act", "silu", "swish");
        Config.Builder config = ConfigJson.sizes(json)
                .biased(ConfigJson.attentionBiases(json))
                .scale((float) positive(json, "attention_multiplier", 1));
        boolean rotates =
                "granite".equals(json.get("model_type")) || "rope".equals(json.get("position_embedding_type"));
        return rotates ? config.rotaries(RopeJson.rotary(json, config.heads.dim())) : config;
    }

    static PreNormStack stack(JsonObject json, Sublayer.Reader mixers, Sublayer.Reader feeds) {
        return PreNormStack.of(mixers, feeds)
                .withMultipliers(
                        positive(json, "embedding_multiplier", 1),
                        positive(json, "residual_multiplier", 1),
                        positive(json, "logits_scaling", 1));
    }

    @Override
    Config.Builder read(GgufConfig gguf) {
        // A hybrid with attention only keeps the sizes of the layers that it lacks. Only images use the deep stack.
        gguf.ignore(
                "ssm.conv_kernel",
                "ssm.state_size",
                "ssm.group_count",
                "ssm.inner_size",
                "ssm.time_step_rank",
                "deepstack_mapping");
        return sizes(gguf).architecture(stack(gguf, SelfAttention::plain, GatedMlp::swiGlu)::load);
    }

    /** Reads the sizes and attention's settings. llama.cpp uses {@code rope.scaling.finetuned} to say whether there is rotation. */
    static Config.Builder sizes(GgufConfig gguf) {
        Config.Builder config = gguf.sizes();
        int dim = config.heads.dim();
        Rotary rotary = new RopeGguf(gguf).rotary(dim);
        config.scale((float) gguf.numberUnlessZero("attention.scale", Config.inverseRoot(dim)));
        return gguf.flag("rope.scaling.finetuned", true)
                ? config.rotaries(rotary).rotatingNeighbours()
                : config;
    }

    static PreNormStack stack(GgufConfig gguf, Sublayer.Reader mixers, Sublayer.Reader feeds) {
        return PreNormStack.of(mixers, feeds)
                .withMultipliers(
                        gguf.numberUnlessZero("embedding_scale", 1),
                        gguf.numberUnlessZero("residual_scale", 1),
                        gguf.numberUnlessZero("logit_scale", 1));
    }
}
