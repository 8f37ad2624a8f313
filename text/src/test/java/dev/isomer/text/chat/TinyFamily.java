package dev.isomer.text.chat;

import dev.isomer.formats.json.Json;
import dev.isomer.formats.json.JsonText;
import dev.isomer.runtime.json.JsonObject;
import dev.isomer.text.grammar.Grammar;
import dev.isomer.text.grammar.GrammarBudget;
import dev.isomer.text.tokenizer.TinyTokenizer;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** A template with {@link TinyTokenizer}'s vocabulary and some markers, whose answers a test dictates. */
final class TinyFamily {
    static final String RULED_OUT = "ruled out";
    static final List<ChatMessage> HELLO = List.of(ChatMessage.user("Hello"));
    static final Prompts.ToolUse NO_TOOLS = new Prompts.ToolUse(List.of(), List.of(), false, true);

    /** What a vocabulary makes of the markers. Folders and GGUF files of one model differ in that. */
    enum Markers {
        SPECIAL,
        ADDED,
        TEXT
    }

    final TextFormat format;
    final int size;
    private final Prompts prompts;

    TinyFamily(String template, List<String> markers, Markers kind) {
        Map<String, Object> keys = TinyTokenizer.gguf();
        List<Object> tokens = new ArrayList<>((List<?>) keys.get("tokenizer.ggml.tokens"));
        List<Object> types = new ArrayList<>((List<?>) keys.get("tokenizer.ggml.token_type"));
        for (String marker : kind == Markers.TEXT ? List.<String>of() : markers) {
            tokens.add(marker);
            types.add(kind == Markers.SPECIAL ? 3 : 4);
        }
        if (markers.contains(HarmonyReader.END)) {
            // Without this, a GGUF file's <|end|> ends the answer.
            tokens.add(TinyTokenizer.SIZE, "<|return|>");
            types.add(TinyTokenizer.SIZE, 3);
        }
        keys.putAll(Map.of(
                "tokenizer.ggml.tokens",
                tokens,
                "tokenizer.ggml.token_type",
                types,
                "tokenizer.chat_template",
                template));
        Object metadata = Json.parse(JsonText.line(keys).getBytes(StandardCharsets.UTF_8), "m");
        format = TextFormat.of(JsonObject.of(metadata, "m"), "m");
        size = tokens.size();
        prompts = new Prompts(format, size);
    }

    /** Returns the prompt of a chat, with its special tokens spelled out. */
    String spelled(List<ChatMessage> chat, List<ChatTool> tools, ChatSettings settings) {
        var stream = format.newStream();
        return Arrays.stream(format.chat(chat, tools, settings))
                .mapToObj(id ->
                        format.tokenizer().isSpecial(id) ? format.tokenizer().token(id) : stream.accept(id))
                .collect(Collectors.joining());
    }

    Dictation answer(Prompts.ToolUse use, ChatSettings settings, Grammar text, String... stops) {
        return new Dictation(prompts.chat(HELLO, use, settings, text, new GrammarBudget()), List.of(stops));
    }

    Dictation answer() {
        return answer(NO_TOOLS, ChatSettings.DEFAULTS, null);
    }

    /** One answer, with what it has streamed. */
    final class Dictation {
        final AnswerText answer;
        final List<String> text = new ArrayList<>();
        final List<String> thoughts = new ArrayList<>();
        final List<ChatCallDelta> deltas = new ArrayList<>();
        private boolean ruledOut;

        private Dictation(Prompt prompt, List<String> stops) {
            answer = new AnswerText(
                    prompt, stops, new AnswerText.Listeners(text::add, thoughts::add, deltas::add), () -> {});
        }

        int[] allowed() {
            float[] logits = answer.allowed(new float[size]);
            return IntStream.range(0, size).filter(id -> logits[id] == 0).toArray();
        }

        Dictation say(String words) {
            for (int id : format.tokenizer().encode(words)) {
                ruledOut |= !answer.complete() && Arrays.binarySearch(allowed(), id) < 0;
                if (!ruledOut && !answer.complete()) {
                    answer.accept(id);
                }
            }
            return this;
        }

        /** Says a marker in ordinary tokens. */
        Dictation spell(String words) {
            words.chars().forEach(c -> say(Character.toString(c)));
            return this;
        }

        /** Ends the answer, and returns its thoughts, text and calls with bars between them. */
        String end() {
            if (ruledOut || !(answer.complete() || Arrays.binarySearch(allowed(), TinyTokenizer.IM_END) >= 0)) {
                return RULED_OUT;
            }
            answer.finish();
            return String.join("", thoughts) + "|" + String.join("", text) + "|" + answer.toolCalls();
        }
    }
}
