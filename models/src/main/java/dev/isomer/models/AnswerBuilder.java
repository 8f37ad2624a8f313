package dev.isomer.models;

import dev.isomer.models.generation.DecodeStats;
import dev.isomer.models.sampling.Sampler;
import dev.isomer.text.chat.AnswerText;
import dev.isomer.text.chat.TextFormat;
import dev.isomer.text.grammar.GrammarProbe;
import java.nio.FloatBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** An answer that grows by a token for each row of logits, until it ends. It does not know how the rows were computed. */
final class AnswerBuilder {
    private final TextFormat format;
    private final int[] prompt;
    private final int contextLength;
    private final GenerationOptions options;
    private final AnswerText text;
    private final Sampler sampler;
    private final IntStream.Builder ids = IntStream.builder();
    private final List<ScoredToken> scores = new ArrayList<>();
    private int count;
    private @Nullable FinishReason reason;

    AnswerBuilder(TextFormat format, int[] prompt, int contextLength, GenerationOptions options, AnswerText text) {
        this.format = format;
        this.prompt = prompt;
        this.contextLength = contextLength;
        this.options = options;
        this.text = text;
        this.sampler = new Sampler(options.sampling(), options.seed(), prompt);
    }

    /** Chooses the next token, tells the listeners of it, and returns it. */
    int next(float[] logits) {
        int token = sampler.next(text.allowed(logits));
        ids.add(token);
        count++;
        if (options.logProbabilities().isPresent()) {
            scores.add(new Scorer(format, options).score(token, logits));
            options.logProbabilitiesListener().accept(scores.getLast());
        }
        options.logitsListener().accept(token, FloatBuffer.wrap(logits).asReadOnlyBuffer());
        reason = accept(token);
        if (reason != null) {
            text.finish();
            if (text.stopped()) {
                reason = FinishReason.STOP_STRING;
            } else if (reason == FinishReason.END_TOKEN && !text.toolCalls().isEmpty()) {
                reason = FinishReason.TOOL_CALLS;
            }
        }
        return token;
    }

    /** Adds a token to the text, and returns why that ends it, if it does. */
    private @Nullable FinishReason accept(int token) {
        if (format.isEnd(token) && !options.ignoreEndTokens()) {
            return FinishReason.END_TOKEN;
        }
        text.accept(token);
        if (text.stopped()) {
            return FinishReason.STOP_STRING;
        } else if (text.complete()) {
            return FinishReason.END_TOKEN;
        } else if (count == options.maxTokens()) {
            return FinishReason.MAX_TOKENS;
        }
        return prompt.length + count == contextLength ? FinishReason.CONTEXT_FULL : null;
    }

    /** Returns the most tokens that it may still take. */
    int room() {
        return Math.min(options.maxTokens(), contextLength - prompt.length) - count;
    }

    /** Returns what looks ahead in the grammar, if one binds the next token. */
    @Nullable
    GrammarProbe probe() {
        return text.probe();
    }

    boolean ended() {
        return reason != null;
    }

    /** Returns the answer, which must have ended. */
    Generation build(int cached, Duration prefill, DecodeStats decode) {
        return new Generation(
                text, prompt, cached, ids.build().toArray(), scores, Objects.requireNonNull(reason), prefill, decode);
    }
}
