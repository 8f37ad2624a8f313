package dev.isomer.models.decoder;

import static java.util.Map.entry;

import dev.isomer.formats.file.StoredTensor;
import dev.isomer.formats.hub.ModelFiles;
import dev.isomer.formats.safetensors.Safetensors;
import dev.isomer.runtime.json.JsonObject;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** A {@code config.json} and safetensors weights, as transformers saves them. */
final class TransformersCheckpoint extends Checkpoint {
    private static final Pattern NAME = Pattern.compile("(?:blk\\.(\\d+)\\.)?(\\w+)(\\.weight|\\.bias)");

    /** Tables that older versions saved though the settings determine them, Gemma 3's image encoder, and training's heads. */
    private static final Pattern UNUSED =
            Pattern.compile("rotary_emb\\.(inv_freq|cos_cached|sin_cached)$|\\.attn\\.(masked_)?bias$"
                    + "|^(model\\.)?(vision_tower|multi_modal_projector|v_head|multiple_choice_head)\\.");

    private static final Map<String, String> LLAMA = Map.ofEntries(
            entry("token_embd", "embed_tokens"),
            entry("attn_norm", "input_layernorm"),
            entry("attn_q", "self_attn.q_proj"),
            entry("attn_k", "self_attn.k_proj"),
            entry("attn_v", "self_attn.v_proj"),
            entry("attn_q_norm", "self_attn.q_norm"),
            entry("attn_k_norm", "self_attn.k_norm"),
            entry("attn_output", "self_attn.o_proj"),
            entry("ffn_norm", "post_attention_layernorm"),
            entry("ffn_gate", "mlp.gate_proj"),
            entry("ffn_up", "mlp.up_proj"),
            entry("ffn_down", "mlp.down_proj"),
            entry("output_norm", "norm"));
    private static final Map<String, String> GEMMA = Map.of(
            "post_attention_norm", "post_attention_layernorm",
            "ffn_norm", "pre_feedforward_layernorm",
            "post_ffw_norm", "post_feedforward_layernorm");
    private static final Map<String, String> GPT2 = Map.of(
            "token_embd", "wte",
            "position_embd", "wpe",
            "attn_norm", "ln_1",
            "attn_qkv", "attn.c_attn",
            "attn_output", "attn.c_proj",
            "ffn_norm", "ln_2",
            "ffn_up", "mlp.c_fc",
            "ffn_down", "mlp.c_proj",
            "output_norm", "ln_f");

    private final ModelFiles files;
    private final boolean gpt2;
    private final Map<String, String> modules = new HashMap<>(LLAMA);
    private @Nullable Safetensors weights;

    TransformersCheckpoint(ModelFiles files, JsonObject json) {
        super(files.name(), json, ConfigJson.read(json));
        this.files = files;
        this.gpt2 = config.family() == Family.GPT2;
        modules.putAll(gpt2 ? GPT2 : config.family() == Family.GEMMA3 ? GEMMA : Map.of());
    }

    private Safetensors weights() {
        if (weights == null) {
            weights = Safetensors.open(files.weights());
        }
        return weights;
    }

    @Override
    Set<String> names() {
        Set<String> names = new LinkedHashSet<>(weights().names());
        names.removeIf(name -> UNUSED.matcher(name).find());
        return names;
    }

    @Override
    StoredTensor tensor(String stored) {
        return weights().tensor(stored);
    }

    @Override
    String storedName(String name) {
        String prefix = prefix();
        if (name.equals(Parameters.HEAD)) {
            return prefix.startsWith("language_model.") ? "language_model.lm_head.weight" : "lm_head.weight";
        }
        Matcher parts = NAME.matcher(name);
        if (!parts.matches()) {
            throw new AssertionError(name);
        }
        String layer = parts.group(1) == null ? "" : (gpt2 ? "h." : "layers.") + parts.group(1) + ".";
        return prefix + layer + Objects.requireNonNull(modules.get(parts.group(2))) + parts.group(3);
    }

    /** The body's place depends on the class that was saved. */
    private String prefix() {
        for (String prefix : List.of("", "language_model.model.", "model.language_model.")) {
            if (weights().has(prefix + modules.get("output_norm") + ".weight")) {
                return prefix;
            }
        }
        return gpt2 ? "transformer." : "model.";
    }

    @Override
    boolean transposed(String stored) {
        return gpt2 && stored.contains(".c_");
    }

    @Override
    boolean gainsLessOne() {
        return config.family() == Family.GEMMA3;
    }

    @Override
    boolean rotatesNeighbours() {
        return false;
    }

    @Override
    public void close() {
        if (weights != null) {
            weights.close();
        }
    }
}
