package dev.isomer.models.decoder;

import dev.isomer.runtime.json.JsonObject;
import java.util.List;
import java.util.Map;
import java.util.function.IntUnaryOperator;

/** Qwen 2 and 2.5: a Llama with biases on queries, keys and values, whose later layers may have a sliding window. */
final class Qwen2 extends Llama {
    Qwen2() {
        super("qwen2", "Qwen2ForCausalLM", "qwen2");
    }

    @Override
    Map<String, Object> defaults() {
        return Map.of("max_position_embeddings", 32_768, "sliding_window", 4096);
    }

    @Override
    Config.Builder read(JsonObject json) {
        return sizesAndRotation(json)
                .biased(List.of("attn_q", "attn_k", "attn_v"))
                .windows(windows(json))
                .architecture(STACK::load);
    }

    static IntUnaryOperator windows(JsonObject json) {
        boolean slides = json.has("sliding_window") && json.bool("use_sliding_window", false);
        return ConfigJson.windows(
                json, slides ? ConfigJson.window(json) : 0, layer -> layer >= json.integer("max_window_layers", 28));
    }

    @Override
    Config.Builder read(GgufConfig gguf) {
        return gguf.rotate(gguf.sizes()).architecture(STACK::load);
    }
}
