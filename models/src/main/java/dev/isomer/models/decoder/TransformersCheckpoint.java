package dev.isomer.models.decoder;

import dev.isomer.formats.hub.ModelFiles;
import dev.isomer.formats.safetensors.Safetensors;
import dev.isomer.models.saved.SavedTensors;
import dev.isomer.models.weights.TensorNames;
import dev.isomer.runtime.json.JsonObject;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A {@code config.json} and safetensors weights, as transformers saves them. */
final class TransformersCheckpoint extends Checkpoint {
    /** Tables that older versions saved though the settings determine them, encoders of images and sound, and other heads. */
    private static final Pattern UNUSED =
            Pattern.compile("rotary_emb\\.(inv_freq|cos_cached|sin_cached)$|\\.attn\\.(masked_)?bias$"
                    + "|^(model\\.)?(visual|vision_tower|audio_tower|embed_vision|embed_audio|multi_modal_projector"
                    + "|mtp|v_head|multiple_choice_head)\\.");

    private final ModelFiles files;
    private @Nullable Safetensors weights;

    TransformersCheckpoint(ModelFiles files, SavedTensors saved, JsonObject json, Family family) {
        super(files.name(), saved, json, family, ConfigJson.read(family, json));
        this.files = files;
    }

    @Override
    Safetensors tensors() {
        if (weights == null) {
            weights = saved.safetensors(() -> Safetensors.open(files.weights()));
        }
        return weights;
    }

    /** The places of the body and the head depend on the class that was saved. */
    @Override
    TensorNames names() {
        TensorNames names = Stream.of("", "language_model.model.", "model.language_model.")
                .map(family.names()::withPrefix)
                .filter(each -> Stream.of(EMBEDDING, "blk.0.attn_norm.weight")
                        .map(each::stored)
                        .anyMatch(tensors()::has))
                .findFirst()
                .orElse(family.names());
        boolean inner = names.prefix().startsWith("language_model.");
        return names.withExact(HEAD, inner ? "language_model.lm_head.weight" : "lm_head.weight");
    }

    @Override
    boolean unused(String stored) {
        return UNUSED.matcher(stored).find();
    }

    @Override
    public void close() {
        if (weights != null) {
            weights.close();
        }
        super.close();
    }
}
