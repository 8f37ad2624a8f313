package dev.isomer.models.generation;

import dev.isomer.compiler.text.JsonObject;
import dev.isomer.compiler.text.TextFile;
import dev.isomer.models.Message;
import dev.isomer.models.jinja.Template;
import dev.isomer.models.tokenizer.GgufTokenizer;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** A model's chat template, with the special tokens that it may name. Immutable. */
final class ChatTemplate {
    static final String FILE = "chat_template.jinja";

    private static final String KEY = "chat_template";
    private static final List<String> TOKENS =
            List.of("bos_token", "eos_token", "unk_token", "sep_token", "pad_token", "cls_token", "mask_token");
    private static final String GGUF_KEY = "tokenizer.chat_template";

    /** GGUF's words for the same tokens. The misspelling is the format's own. */
    private static final Map<String, String> GGUF_ROLES = Map.of(
            "bos_token",
            "bos",
            "eos_token",
            "eos",
            "unk_token",
            "unknown",
            "sep_token",
            "seperator",
            "pad_token",
            "padding",
            "mask_token",
            "mask");

    private final Template template;
    private final Map<String, String> tokens;

    private ChatTemplate(Template template, Map<String, String> tokens) {
        this.template = template;
        this.tokens = tokens;
    }

    /** Reads the template in {@code file}, which wins as it does in transformers, or else the one in {@code settings}. */
    static ChatTemplate of(String model, Optional<Path> file, JsonObject settings) {
        Template template;
        if (file.isPresent()) {
            template = Template.parse(TextFile.read(file.get()), file.get().toString());
        } else if (settings.has(KEY)) {
            template = Template.parse(source(settings), settings.source() + ": \"" + KEY + "\"");
        } else {
            throw absent(model, FILE + " or tokenizer_config.json");
        }
        Map<String, String> tokens = new HashMap<>();
        for (String name : TOKENS) {
            TextFormat.specialToken(settings, name).ifPresent(token -> tokens.put(name, token));
        }
        return new ChatTemplate(template, tokens);
    }

    /** Reads the template in a GGUF file's metadata. */
    static ChatTemplate ofGguf(String model, JsonObject metadata) {
        if (!metadata.has(GGUF_KEY)) {
            throw absent(model, "its key " + GGUF_KEY);
        }
        Template template = Template.parse(metadata.string(GGUF_KEY), metadata.source() + ": \"" + GGUF_KEY + "\"");
        List<?> vocabulary = metadata.list("tokenizer.ggml.tokens");
        Map<String, String> tokens = new HashMap<>();
        GGUF_ROLES.forEach((name, role) ->
                GgufTokenizer.id(metadata, role).ifPresent(id -> tokens.put(name, String.valueOf(vocabulary.get(id)))));
        return new ChatTemplate(template, tokens);
    }

    private static IsomerException absent(String model, String place) {
        return new IsomerException(
                Reason.UNSUPPORTED,
                model + " has no chat template, in " + place
                        + ". It can still continue a text: use --raw, or TextModel.complete.");
    }

    private static String source(JsonObject settings) {
        if (!(settings.get(KEY) instanceof List)) {
            return settings.string(KEY);
        }
        List<String> names = new ArrayList<>();
        for (JsonObject named : settings.objects(KEY)) {
            names.add(named.string("name"));
            if (names.getLast().equals("default")) {
                return named.string("template");
            }
        }
        throw settings.unsupported(KEY, "has no template named default, only " + names);
    }

    /** Returns the conversation's text, up to where the assistant's answer starts. */
    String render(List<Message> messages) {
        if (messages.isEmpty()) {
            throw new IsomerException(Reason.INVALID_INPUT, "A chat needs at least one message.");
        }
        List<Map<String, String>> turns = new ArrayList<>();
        for (Message message : messages) {
            Map<String, String> turn = new LinkedHashMap<>();
            turn.put("role", message.role());
            turn.put("content", message.content());
            turns.add(turn);
        }
        Map<String, @Nullable Object> variables = new HashMap<>(tokens);
        variables.put("messages", turns);
        variables.put("add_generation_prompt", true);
        // Templates test these against none, which an undefined name is not.
        variables.put("tools", null);
        variables.put("documents", null);
        return template.render(variables);
    }
}
