package dev.isomer.models.reranking;

import dev.isomer.formats.hub.ModelFiles;
import dev.isomer.formats.json.JsonText;
import dev.isomer.models.encoder.Activation;
import dev.isomer.models.encoder.EncoderLoader;
import dev.isomer.models.encoder.ModelParts;
import dev.isomer.models.encoder.Modules;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.runtime.json.JsonObject;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * How a reranker scores, as sentence-transformers' CrossEncoder reads it from a model's files.
 *
 * @param yesNo whether it takes Qwen3-Reranker's chat
 * @param generates whether it answers that as a language model, and not with a label's logit
 * @param labelsAnswers whether its two labels are yes and no, as llama.cpp's converter leaves them
 * @param prompt the instruction in that chat, or else what is put before each query
 * @param activation turns the logit into the score
 */
record RerankerSettings(boolean yesNo, boolean generates, boolean labelsAnswers, String prompt, Activation activation) {
    private static final String ACTIVATION = "activation_fn";

    /** Reads the settings, and keeps those in effect for a saved file. */
    static RerankerSettings read(EncoderLoader loader, @Nullable String instruction) {
        ModelFiles root = loader.parts().root();
        JsonObject config = loader.settings(ModelParts.CONFIG);
        JsonObject whole = loader.settings(Modules.SETTINGS);
        boolean yesNo = config.string("model_type", "").equals("qwen3");
        root.find(Modules.FILE).ifPresent(file -> requireKnownModules(loader, file, yesNo));
        if (instruction != null && !yesNo) {
            throw new IsomerException(
                    Reason.UNSUPPORTED,
                    loader.parts().given().name() + " takes no instruction. Only Qwen3-Reranker and its like do.");
        }
        String prompt = whole.has("default_prompt_name")
                ? whole.object("prompts").string(whole.string("default_prompt_name"))
                : "";
        if (instruction != null) {
            prompt = instruction;
            Map<String, @Nullable Object> kept = new TreeMap<>(whole.asMap());
            kept.putAll(Map.of("default_prompt_name", "default", "prompts", Map.of("default", prompt)));
            loader.keep(Modules.SETTINGS, JsonText.exact(kept));
        }
        Activation activation = activation(whole, ACTIVATION)
                .or(() -> config.has("sentence_transformers")
                        ? activation(config.object("sentence_transformers"), ACTIVATION)
                        : Optional.empty())
                .or(() -> activation(config, "sbert_ce_default_activation_function"))
                .orElse(Activation.SIGMOID);
        boolean generates = yesNo
                && config.has("architectures")
                && config.strings("architectures").contains("Qwen3ForCausalLM");
        boolean labelsAnswers = Map.of("0", "yes", "1", "no").equals(config.get("id2label"));
        return new RerankerSettings(yesNo, generates, yesNo && labelsAnswers, prompt, activation);
    }

    private static Optional<Activation> activation(JsonObject json, String key) {
        return json.has(key) ? Optional.of(Activation.named(json, key, Activation.SIGMOID)) : Optional.empty();
    }

    /** Other modules, tokens or templates would be ignored, and give other scores than the model was trained to. */
    private static void requireKnownModules(EncoderLoader loader, Path file, boolean yesNo) {
        ModelFiles root = loader.parts().root();
        List<JsonObject> modules = Modules.entries(root, file);
        for (int i = 0; i < modules.size(); i++) {
            JsonObject module = modules.get(i);
            String kind = Modules.kind(module);
            if (i == 1 && yesNo && kind.equals("LogitScore")) {
                ModelFiles folder = Modules.folder(root, module);
                JsonObject tokens = folder.readObject(folder.require(ModelParts.CONFIG));
                requireToken(loader, tokens, "true_token_id", "yes");
                requireToken(loader, tokens, "false_token_id", "no");
            } else if (i > 0
                    || !kind.equals("Transformer")
                    || !module.string("path", "").isEmpty()) {
                throw module.unsupported(
                        "type",
                        "is " + module.string("type")
                                + ", and a reranker's modules must be a Transformer in its own folder and, for Qwen3, a LogitScore");
            }
        }
        if (yesNo && hasOtherPairTemplate(loader)) {
            throw new IsomerException(
                    Reason.UNSUPPORTED,
                    root.name()
                            + " has its own chat template for a query and a document. Only Qwen3-Reranker's is supported.");
        }
    }

    private static void requireToken(EncoderLoader loader, JsonObject tokens, String key, String word) {
        if (!loader.tokenizer().id(word).equals(OptionalInt.of(tokens.integer(key, -1)))) {
            throw tokens.unsupported(key, "is not the id of \"" + word + "\", and only yes and no are supported");
        }
    }

    private static boolean hasOtherPairTemplate(EncoderLoader loader) {
        ModelFiles root = loader.parts().root();
        String template = root.find("chat_template.jinja")
                .map(file -> new String(root.read(file), StandardCharsets.UTF_8))
                .orElseGet(() -> String.valueOf(
                        loader.parts().settings(ModelParts.TOKENIZER_CONFIG).get("chat_template")));
        return template.contains("document") && !template.contains(YesNoFormat.QUESTION);
    }
}
