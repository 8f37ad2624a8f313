package dev.isomer.models.embedding;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.text.tokenizer.TokenizerPipeline;
import java.util.Arrays;

/** Puts a prompt before a text, tokenizes it, and fits it to the model's limit. Immutable. */
final class WindowTokenizer {
    private final TokenizerPipeline tokenizer;
    private final Pipeline pipeline;
    private final String prefix;

    /** The ids of the prompt alone, between the special tokens. */
    private final int[] prompt;

    /** The number of special tokens that follow a text. */
    private final int after;

    /** How many of a window's first tokens pooling leaves out. */
    private final int skipped;

    /** Refuses a limit that not even the special tokens fit. */
    WindowTokenizer(TokenizerPipeline tokenizer, Pipeline pipeline, String prefix) {
        this.tokenizer = tokenizer;
        this.prefix = prefix;
        this.pipeline = pipeline;
        prompt = encode(prefix);
        int[] special = tokenizer.encodeWithSpecialTokens("");
        after = special.length - commonStart(special, tokenizer.encodeWithSpecialTokens("a"));
        int[] read = tokenizer
                .encodeWithin(prefix, pipeline.maxTokens(), pipeline.keepsEnd())
                .ids();
        skipped = pipeline.poolsPrompt() || prefix.isEmpty() || read.length == 0
                ? 0
                : read.length - (tokenizer.isSpecial(read[read.length - 1]) ? 1 : 0);
    }

    /** Returns as much of a text as fits one window. */
    TokenizedText cut(String text) {
        if (pipeline.dropsUnknown()) {
            int[] ids = encode(prefix + text);
            int kept = Math.min(ids.length, pipeline.maxTokens());
            return TokenizedText.inOneWindow(Arrays.copyOf(ids, kept), skipped, kept < ids.length);
        }
        TokenizerPipeline.Cut cut = tokenizer.encodeWithin(prefix + text, pipeline.maxTokens(), pipeline.keepsEnd());
        return TokenizedText.inOneWindow(cut.ids(), skipped, cut.truncated());
    }

    /** Returns all of a text, in as many windows as it needs. */
    TokenizedText whole(String text) {
        int[] ids = encode(prefix + text);
        if (ids.length <= pipeline.maxTokens()) {
            return TokenizedText.inOneWindow(ids, skipped, false);
        }
        // The end of a prompt, such as a space, may join the text's first token, and then belongs to the text.
        int before = Math.min(commonStart(prompt, ids), prompt.length - after);
        int room = pipeline.maxTokens() - before - after;
        if (room < 1) {
            throw new IsomerException(
                    Reason.TOO_LONG,
                    "The prompt and special tokens take " + (before + after) + " tokens, so a window of "
                            + pipeline.maxTokens() + " has no room for the text.");
        }
        return TokenizedText.inWindows(ids, before, after, room, skipped);
    }

    private int[] encode(String text) {
        int[] ids = tokenizer.encodeWithSpecialTokens(text);
        return pipeline.dropsUnknown()
                ? Arrays.stream(ids).filter(id -> !tokenizer.isUnknown(id)).toArray()
                : ids;
    }

    private static int commonStart(int[] some, int[] others) {
        int mismatch = Arrays.mismatch(some, others);
        return mismatch < 0 ? some.length : mismatch;
    }
}
