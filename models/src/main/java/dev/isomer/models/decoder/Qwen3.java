package dev.isomer.models.decoder;

import dev.isomer.runtime.json.JsonObject;
import java.util.Map;

/** Qwen 3: a Llama that norms each query and key, with the windows of Qwen 2. */
final class Qwen3 extends Llama {
    private static final PreNormStack NORMING = PreNormStack.of(SelfAttention::normingHeads, GatedMlp::swiGlu);

    Qwen3() {
        super("qwen3", "Qwen3ForCausalLM", "qwen3");
    }

    @Override
    Map<String, Object> defaults() {
        return Map.of("max_position_embeddings", 32_768, "sliding_window", 4096, "head_dim", 128);
    }

    @Override
    Config.Builder read(JsonObject json) {
        return sizesAndRotation(json)
                .biased(ConfigJson.attentionBiases(json))
                .windows(Qwen2.windows(json))
                .architecture(NORMING::load);
    }

    @Override
    Config.Builder read(GgufConfig gguf) {
        return gguf.rotate(gguf.sizes()).architecture(NORMING::load);
    }
}
