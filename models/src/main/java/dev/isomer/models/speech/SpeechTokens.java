package dev.isomer.models.speech;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.runtime.json.JsonObject;
import dev.isomer.text.tokenizer.TokenizerPipeline;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/** Whisper's vocabulary: text, then {@link #end} and the other special tokens, then a timestamp for every 20 ms of a window. */
final class SpeechTokens {
    /** The smallest vocabulary of the published models that know several languages. */
    private static final int MULTILINGUAL = 51865;

    final int end;
    final int start;
    final int translate;
    final int transcribe;
    final int previous;
    final int noSpeech;
    final int noTimestamps;
    final int firstTimestamp;

    /** The latest timestamp at which a window's first segment may start. */
    final int latestStart;

    /** The tokens that are never chosen, and those that are never chosen first. */
    final int[] suppressed;

    final int[] suppressedFirst;

    /** The token of each language by its code. It is empty for a model that knows only English. */
    final Map<String, Integer> languages = new LinkedHashMap<>();

    private final TokenizerPipeline tokenizer;
    private final TokenizerPipeline plain;

    /** @param generation {@code generation_config.json}, or for a model without one its {@code config.json} */
    SpeechTokens(String model, TokenizerPipeline tokenizer, JsonObject generation, int vocabulary) {
        this.tokenizer = tokenizer;
        plain = tokenizer.withoutAddedTokens();
        end = id(model, "endoftext");
        start = id(model, "startoftranscript");
        translate = id(model, "translate");
        transcribe = id(model, "transcribe");
        previous = id(model, "startofprev");
        noTimestamps = id(model, "notimestamps");
        // It is called nospeech or nocaptions.
        noSpeech = noTimestamps - 1;
        firstTimestamp = noTimestamps + 1;
        int[] order = {end, start, translate, transcribe, previous, noSpeech, firstTimestamp, vocabulary};
        if (IntStream.range(1, order.length).anyMatch(i -> order[i - 1] >= order[i])) {
            throw new IsomerException(
                    Reason.INVALID_INPUT,
                    "The special tokens of " + model + " are not in Whisper's order, or leave no room for timestamps"
                            + " within its vocab_size of " + vocabulary + ".");
        }
        latestStart = firstTimestamp
                + Math.clamp(
                        generation.integer("max_initial_timestamp_index", vocabulary),
                        0,
                        vocabulary - firstTimestamp - 1);
        suppressed = ids(generation, "suppress_tokens", vocabulary);
        suppressedFirst = ids(generation, "begin_suppress_tokens", vocabulary);
        if (generation.bool("is_multilingual", vocabulary >= MULTILINGUAL)) {
            for (int id = start + 1; id < translate; id++) {
                languages.put(tokenizer.token(id).replaceAll("[<|>]", ""), id);
            }
        }
    }

    private int id(String model, String name) {
        String token = "<|" + name + "|>";
        return tokenizer
                .id(token)
                .orElseThrow(() -> new IsomerException(
                        Reason.INVALID_INPUT, "The tokenizer of " + model + " lacks Whisper's token " + token + "."));
    }

    /** As in transformers, an id that the model does not have rules nothing out. */
    private static int[] ids(JsonObject json, String key, int vocabulary) {
        return (json.has(key) ? json.longs(key) : List.<Long>of())
                .stream()
                        .filter(id -> id >= 0 && id < vocabulary)
                        .mapToInt(Long::intValue)
                        .toArray();
    }

    boolean isTimestamp(int id) {
        return id >= firstTimestamp;
    }

    /** Returns the frame of its window that a timestamp stands for. */
    int frame(int timestamp) {
        return 2 * (timestamp - firstTimestamp);
    }

    /** Returns the tokens of a user's text, in which the spelling of a special token is text too. */
    List<Integer> ofPrompt(String text) {
        return text.isBlank()
                ? List.of()
                : IntStream.of(plain.encode(" " + text.strip())).boxed().toList();
    }

    /** Returns the text among some tokens. */
    String text(List<Integer> ids) {
        return tokenizer.decode(
                ids.stream().mapToInt(Integer::intValue).filter(id -> id < end).toArray());
    }
}
