package dev.isomer.text.chat;

import dev.isomer.formats.file.TextFile;
import dev.isomer.formats.hub.ModelFiles;
import dev.isomer.formats.json.Json;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.runtime.json.JsonObject;
import dev.isomer.text.jinja.Template;
import dev.isomer.text.tokenizer.GgufTokenizer;
import dev.isomer.text.tokenizer.TokenizerSettings;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** A model's chat template, with the special tokens that it may name. Immutable. */
final class ChatTemplate {
    private static final String FILE = "chat_template.jinja";
    private static final String TOOL_FILE = "additional_chat_templates/tool_use.jinja";

    /** Where models that also take images used to keep theirs. */
    private static final String PROCESSOR_FILE = "chat_template.json";

    private static final String KEY = "chat_template";
    private static final String TOOL_USE = "tool_use";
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
    private final String source;

    /** A template for chats with tools. It is parsed when it is used, so that a fault in it is no obstacle to others. */
    private final Optional<String> toolSource;

    private final Map<String, String> tokens;

    /** Why it is not known whether there is a template for tools. */
    private final @Nullable IsomerException toolsUnknown;

    private ChatTemplate(String source, String name, Optional<String> toolSource, Map<String, String> tokens) {
        this(source, name, toolSource, tokens, null);
    }

    private ChatTemplate(
            String source,
            String name,
            Optional<String> toolSource,
            Map<String, String> tokens,
            @Nullable IsomerException toolsUnknown) {
        this.toolsUnknown = toolsUnknown;
        this.template = Template.parse(source, name);
        this.source = source;
        this.toolSource = toolSource;
        this.tokens = tokens;
    }

    /** Fetches a folder's templates, and returns their parsing. Files of their own outrank the settings, as in transformers. */
    static Supplier<ChatTemplate> fetch(ModelFiles files, TokenizerSettings settings) {
        Map<String, String> tokens = settings.namedTokens();
        Optional<Path> file = files.find(FILE);
        if (file.isPresent()) {
            return inFiles(files, file.get(), tokens);
        } else if (settings.json().has(KEY)) {
            return () -> in(settings.json(), tokens);
        }
        try {
            Path older = files.find(PROCESSOR_FILE)
                    .orElseThrow(() -> absent(files.name(), FILE + " or tokenizer_config.json"));
            return () -> in(Json.readObject(older), tokens);
        } catch (IsomerException refusal) {
            if (refusal.reason() == Reason.CANCELLED) {
                throw refusal;
            }
            // Most models that come this far are not for chats, and must load even if the hub cannot be asked.
            return () -> {
                throw refusal;
            };
        }
    }

    private static Supplier<ChatTemplate> inFiles(ModelFiles files, Path file, Map<String, String> tokens) {
        try {
            Optional<Path> toolFile = files.find(TOOL_FILE);
            return () -> new ChatTemplate(TextFile.read(file), file.toString(), toolFile.map(TextFile::read), tokens);
        } catch (IsomerException unknown) {
            if (unknown.reason() == Reason.CANCELLED) {
                throw unknown;
            }
            // Python's cache has no record of this file's absence, and only chats with tools depend on it.
            return () -> new ChatTemplate(TextFile.read(file), file.toString(), Optional.empty(), tokens, unknown);
        }
    }

    private static ChatTemplate in(JsonObject settings, Map<String, String> tokens) {
        return new ChatTemplate(
                source(settings, "default").orElseThrow(() -> noDefault(settings)),
                settings.source() + ": \"" + KEY + "\"",
                source(settings, TOOL_USE),
                tokens);
    }

    /** Reads the template in a GGUF file's metadata. */
    static ChatTemplate ofGguf(String model, JsonObject metadata) {
        if (!metadata.has(GGUF_KEY)) {
            throw absent(model, "its key " + GGUF_KEY);
        }
        List<?> vocabulary = metadata.list("tokenizer.ggml.tokens");
        Map<String, String> tokens = new HashMap<>();
        GGUF_ROLES.forEach((name, role) ->
                GgufTokenizer.id(metadata, role).ifPresent(id -> tokens.put(name, String.valueOf(vocabulary.get(id)))));
        String toolKey = GGUF_KEY + "." + TOOL_USE;
        return new ChatTemplate(
                metadata.string(GGUF_KEY),
                metadata.source() + ": \"" + GGUF_KEY + "\"",
                metadata.has(toolKey) ? Optional.of(metadata.string(toolKey)) : Optional.empty(),
                tokens);
    }

    /** Reads what {@link #toJson} gave. */
    static ChatTemplate ofJson(JsonObject json) {
        JsonObject named = json.object("tokens");
        Map<String, String> tokens = new HashMap<>();
        named.keys().forEach(name -> tokens.put(name, named.string(name)));
        return new ChatTemplate(
                json.string("source"),
                json.source(),
                json.has(TOOL_USE) ? Optional.of(json.string(TOOL_USE)) : Optional.empty(),
                tokens);
    }

    /** Returns it for a saved model, which must not be left in doubt about tools. */
    Map<String, Object> toJson() {
        requireToolsKnown();
        Map<String, Object> json = new TreeMap<>(Map.of("source", source, "tokens", new TreeMap<>(tokens)));
        toolSource.ifPresent(text -> json.put(TOOL_USE, text));
        return json;
    }

    private static IsomerException absent(String model, String place) {
        return new IsomerException(
                Reason.UNSUPPORTED,
                model + " has no chat template, in " + place
                        + ". It can still continue a text: use --raw, or TextModel.complete.");
    }

    private static Optional<String> source(JsonObject settings, String name) {
        if (!(settings.get(KEY) instanceof List)) {
            return name.equals("default") ? Optional.of(settings.string(KEY)) : Optional.empty();
        }
        return settings.objects(KEY).stream()
                .filter(named -> named.string("name").equals(name))
                .map(named -> named.string("template"))
                .findFirst();
    }

    private static IsomerException noDefault(JsonObject settings) {
        List<String> names = settings.objects(KEY).stream()
                .map(named -> named.string("name"))
                .toList();
        return settings.unsupported(KEY, "has no template named default, only " + names);
    }

    /** Refuses a chat with tools if the template that it needs is in doubt. */
    void requireToolsKnown() {
        if (toolsUnknown != null) {
            throw new IsomerException(toolsUnknown.reason(), String.valueOf(toolsUnknown.getMessage()), toolsUnknown);
        }
    }

    /** Returns the source of both templates. */
    String sources() {
        return source + toolSource.orElse("");
    }

    /** Returns the text of a {@link Conversation}'s variables, up to where the assistant's answer starts, and shows its parts to {@code listener}. */
    String render(Map<String, @Nullable Object> conversation, Consumer<String> listener) {
        Map<String, @Nullable Object> variables = new HashMap<>(tokens);
        variables.putAll(conversation);
        variables.put("add_generation_prompt", true);
        // Templates test this against none, which an undefined name is not.
        variables.putIfAbsent("documents", null);
        boolean offersTools = conversation.get("tools") != null;
        return (offersTools && toolSource.isPresent() ? Template.parse(toolSource.get(), TOOL_USE) : template)
                .renderWatched(variables, listener);
    }
}
