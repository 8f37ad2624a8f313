package dev.isomer.models.decoder;

import static dev.isomer.models.weights.ModelSettings.size;

import dev.isomer.models.weights.TensorNames;
import dev.isomer.runtime.json.JsonObject;
import java.util.List;
import java.util.Map;

/** Granite 4, where all its layers are attention and it has no experts: a {@link Granite} whose gate and up are one matrix. */
final class GraniteHybrid extends Family {
    private static final TensorNames NAMES =
            Llama.NAMES.with("ffn_up", "shared_mlp.input_linear").with("ffn_down", "shared_mlp.output_linear");

    GraniteHybrid() {
        super("granitemoehybrid", "GraniteMoeHybridForCausalLM", "granite", NAMES);
    }

    @Override
    Map<String, Object> defaults() {
        return Map.of("max_position_embeddings", 2048, "num_local_experts", 8, "shared_intermediate_size", 1024);
    }

    @Override
    Config.Builder read(JsonObject json) {
        if (!List.of("attention", ConfigJson.FULL).containsAll(ConfigJson.layerTypes(json))) {
            throw json.unsupported("layer_types", "has layers other than attention, which are not supported");
        } else if (json.integer("num_local_experts", 0) != 0) {
            throw json.unsupported("num_local_experts", "is not 0, and mixtures of experts are not supported");
        }
        int inner = size(json, "shared_intermediate_size");
        Sublayer.Reader feeds =
                (config, weights, _) -> GatedMlp.fused(config, weights, inner).withSilu();
        return Granite.sizes(json).architecture(Granite.stack(json, SelfAttention::plain, feeds)::load);
    }

    /** llama.cpp's converter calls such a model a Granite. */
    @Override
    Config.Builder read(GgufConfig gguf) {
        return new Granite().read(gguf);
    }
}
