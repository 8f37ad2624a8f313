package dev.isomer.text.chat;

import dev.isomer.formats.hub.ModelFiles;
import dev.isomer.formats.json.Json;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.runtime.json.JsonObject;
import dev.isomer.text.tokenizer.GgufTokenizer;
import dev.isomer.text.tokenizer.PromptEncoder;
import dev.isomer.text.tokenizer.StreamDecoder;
import dev.isomer.text.tokenizer.TokenizerFiles;
import dev.isomer.text.tokenizer.TokenizerPipeline;
import dev.isomer.text.tokenizer.TokenizerSettings;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** A model's conventions for text: its tokenizer, its chat template, and the tokens that start and end a text. */
public final class TextFormat {
    /** A chat may have so many messages even if the context is shorter, since a template may leave some out. */
    private static final int MIN_MESSAGE_LIMIT = 10_000;

    private final TokenizerPipeline tokenizer;
    private final Supplier<ChatFormat> chatFormat;
    private final OptionalInt start;

    /** Whether a chat gets the start token too, as in llama.cpp. In transformers only its template can write one. */
    private final boolean startsChats;

    private final Set<Long> ends;
    private final JsonObject generation;
    private final int contextLength;
    private final Runnable check;

    private TextFormat(
            TokenizerPipeline tokenizer,
            Supplier<ChatTemplate> template,
            OptionalInt start,
            boolean startsChats,
            Set<Long> ends,
            JsonObject generation) {
        this.generation = generation;
        this.tokenizer = tokenizer;
        this.chatFormat = deferringRefusal(() -> new ChatFormat(template.get(), tokenizer));
        this.start = start;
        this.startsChats = startsChats;
        this.ends = ends;
        this.contextLength = Integer.MAX_VALUE;
        this.check = () -> {};
    }

    private TextFormat(TextFormat format, int contextLength, Runnable check) {
        this.tokenizer = format.tokenizer;
        this.chatFormat = format.chatFormat;
        this.start = format.start;
        this.startsChats = format.startsChats;
        this.ends = format.ends;
        this.generation = format.generation;
        this.contextLength = contextLength;
        this.check = check;
    }

    /** Returns conventions that refuse a prompt far longer than the context without encoding all of it. */
    public TextFormat within(int contextLength) {
        return new TextFormat(this, contextLength, check);
    }

    /** Returns conventions that run {@code often} while they render and encode a prompt. It may throw, to end that. */
    public TextFormat checking(Runnable often) {
        return new TextFormat(this, contextLength, often);
    }

    /** Reads the conventions in a GGUF file's metadata. Messages call the file {@code model}. */
    public static TextFormat of(JsonObject ggufMetadata, String model) {
        TokenizerPipeline tokenizer = GgufTokenizer.of(ggufMetadata);
        Set<Long> ends = new HashSet<>();
        GgufTokenizer.ends(ggufMetadata, tokenizer).forEach(id -> ends.add(id.longValue()));
        // The rest of the metadata holds the vocabulary, which must not be kept twice.
        Map<String, @Nullable Object> sampling = new HashMap<>(ggufMetadata.asMap());
        sampling.keySet().removeIf(key -> !key.startsWith("general.sampling."));
        return new TextFormat(
                tokenizer,
                () -> ChatTemplate.ofGguf(model, ggufMetadata),
                tokenizer.startToken(),
                true,
                ends,
                JsonObject.of(sampling, ggufMetadata.source()));
    }

    /** Fetches the files on this thread, and returns the slow part, their parsing, for any thread to run. */
    public static Supplier<TextFormat> fetch(ModelFiles files, JsonObject config) {
        TokenizerFiles tokenizer = new TokenizerFiles(files);
        Optional<Path> generation = files.find("generation_config.json");
        Supplier<ChatTemplate> template = ChatTemplate.fetch(files, tokenizer.settings());
        return () -> of(
                tokenizer.read(),
                tokenizer.settings(),
                template,
                generation.map(file -> List.of(config, Json.readObject(file))).orElse(List.of(config)));
    }

    private static TextFormat of(
            TokenizerPipeline tokenizer,
            TokenizerSettings settings,
            Supplier<ChatTemplate> template,
            List<JsonObject> configs) {
        OptionalInt start = tokenizer.startToken();
        if (start.isEmpty() && settings.addsStart()) {
            start = specialId(tokenizer, settings, "bos_token");
        }
        Set<Long> ends = new HashSet<>();
        // Chat models often name the end of a turn in only one of the three files.
        for (JsonObject config : configs) {
            if (config.get("eos_token_id") instanceof List) {
                ends.addAll(config.longs("eos_token_id"));
            } else if (config.has("eos_token_id")) {
                ends.add((long) config.integer("eos_token_id"));
            }
        }
        OptionalInt end = specialId(tokenizer, settings, "eos_token");
        if (ends.isEmpty() && end.orElse(-1) >= configs.getFirst().integer("vocab_size", Integer.MAX_VALUE)) {
            throw settings.json()
                    .invalid(
                            "eos_token",
                            "is \"" + tokenizer.token(end.getAsInt())
                                    + "\", which is past the model's vocab_size, so no answer could end");
        }
        end.ifPresent(id -> ends.add((long) id));
        JsonObject generation =
                configs.size() > 1 ? configs.getLast() : JsonObject.of(Map.of(), "generation_config.json");
        return new TextFormat(tokenizer, template, start, false, ends, generation);
    }

    /** Returns the conventions that {@link #toJson} gave. */
    public static TextFormat ofJson(JsonObject json, TokenizerPipeline tokenizer) {
        Supplier<ChatTemplate> template = () -> {
            if (!json.has("template")) {
                throw new IsomerException(
                        Reason.UNSUPPORTED, "The model was saved with no chat template: " + json.string("no_template"));
            }
            return ChatTemplate.ofJson(json.object("template"));
        };
        return new TextFormat(
                tokenizer,
                template,
                json.has("start") ? OptionalInt.of(json.integer("start")) : OptionalInt.empty(),
                json.bool("starts_chats"),
                new HashSet<>(json.longs("ends")),
                json.object("generation"));
    }

    /** Returns all but the tokenizer, for a saved model. It throws if the template could not be fetched. */
    public Map<String, Object> toJson() {
        Map<String, Object> json = new TreeMap<>();
        start.ifPresent(id -> json.put("start", id));
        json.put("starts_chats", startsChats);
        json.put("ends", ends.stream().sorted().toList());
        json.put("generation", new TreeMap<>(generation.asMap()));
        ChatFormat chat;
        try {
            chat = chatFormat();
        } catch (IsomerException refusal) {
            if (refusal.reason() == Reason.IO) {
                throw refusal;
            }
            json.put("no_template", String.valueOf(refusal.getMessage()));
            return json;
        }
        json.put("template", chat.template().toJson());
        return json;
    }

    /** A template that is absent or unusable is no obstacle to raw text, so only a chat hears of it. */
    private static Supplier<ChatFormat> deferringRefusal(Supplier<ChatFormat> reading) {
        try {
            ChatFormat format = reading.get();
            return () -> format;
        } catch (IsomerException refusal) {
            return () -> {
                throw new IsomerException(refusal.reason(), String.valueOf(refusal.getMessage()), refusal);
            };
        }
    }

    private static OptionalInt specialId(TokenizerPipeline tokenizer, TokenizerSettings settings, String role) {
        String token = settings.namedTokens().get(role);
        return token == null ? OptionalInt.empty() : tokenizer.id(token);
    }

    /** Returns the ids of a conversation, up to where the assistant's answer starts. */
    public int[] chat(List<ChatMessage> messages) {
        return chat(messages, List.of(), ChatSettings.DEFAULTS);
    }

    /** Returns the ids of a conversation in which some tools are offered. */
    public int[] chat(List<ChatMessage> messages, List<ChatTool> tools, ChatSettings settings) {
        if (messages.size() > Math.max(contextLength, MIN_MESSAGE_LIMIT)) {
            throw new IsomerException(
                    Reason.TOO_LONG,
                    "The chat has " + messages.size() + " messages, but the context holds " + contextLength
                            + " tokens.");
        }
        Conversation chat = new Conversation(
                messages, tools, settings.forTemplate(chatFormat().isHarmony()), Conversation.Marking.NONE);
        int[] ids = chatFormat().encode(chat, contextLength, check);
        return startsChats ? started(ids) : ids;
    }

    /** Returns whether the chat template speaks of thoughts. It refuses as {@link #chat} does if there is none. */
    public boolean reasons() {
        return chatFormat().reasons();
    }

    /** Returns {@code generation_config.json}, or a GGUF file's {@code general.sampling} keys. It may be empty. */
    public JsonObject generationSettings() {
        return generation;
    }

    ChatFormat chatFormat() {
        return chatFormat.get();
    }

    public TokenizerPipeline tokenizer() {
        return tokenizer;
    }

    /** Returns the ids of a text, after the start token if the model has one and the text does not begin with it. */
    public int[] raw(String text) {
        PromptEncoder encoder = new PromptEncoder(tokenizer, contextLength);
        encoder.count(text, check);
        return started(encoder.encode(text));
    }

    private int[] started(int[] ids) {
        if (start.isEmpty() || (ids.length > 0 && ids[0] == start.getAsInt())) {
            return ids;
        }
        int[] started = new int[ids.length + 1];
        started[0] = start.getAsInt();
        System.arraycopy(ids, 0, started, 1, ids.length);
        return started;
    }

    /** Returns the bytes that {@code id} adds in the middle of a text: none for a special token. */
    public byte[] bytes(int id) {
        return Objects.requireNonNullElse(tokenizer.bytes(id), new byte[0]);
    }

    /** Returns whether {@code id} ends an answer. */
    public boolean isEnd(int id) {
        return ends.contains((long) id);
    }

    /** Returns the ids below {@code vocabulary} that end an answer. */
    IntStream ends(int vocabulary) {
        return ends.stream().filter(id -> id >= 0 && id < vocabulary).mapToInt(Long::intValue);
    }

    /** Returns a decoder for the ids that continue a text. A space at their start is part of it. */
    public StreamDecoder newStream() {
        return tokenizer.newContinuation();
    }

    /** Returns a decoder for an answer in a chat, which drops the space that SentencePiece puts before a text. */
    public StreamDecoder newAnswerStream() {
        return tokenizer.newStream();
    }
}
