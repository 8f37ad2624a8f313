package dev.isomer.models;

import dev.isomer.models.generation.Admission;
import dev.isomer.models.generation.SharedDecoder;
import dev.isomer.models.sampling.Distribution;
import dev.isomer.models.sampling.Sampler;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.text.chat.AnswerText;
import dev.isomer.text.chat.Prompt;
import dev.isomer.text.chat.TextFormat;
import dev.isomer.text.grammar.GrammarBudget;
import dev.isomer.text.tokenizer.StreamDecoder;
import java.nio.FloatBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** One generation: take a place, make the prompt, wait for a turn, read the prompt, then choose and append a token at a time. */
final class Request {
    /** How much of an answer must fit for it to start, so that a short one never has to give way. */
    private static final int HEADROOM = 256;

    /** Schemas that take no more units of a {@link GrammarBudget} than this need too little memory to wait for it. */
    private static final long ORDINARY_GRAMMAR = 250_000;

    private final long start = System.nanoTime();
    private final TextFormat format;
    private final SharedDecoder decoder;
    private final int contextLength;
    private final int[] prompt;

    private final GenerationOptions options;
    private final AnswerText answer;
    private final Admission.Place place;
    private volatile boolean cancelled;

    /** Takes a place, makes and checks the prompt, and joins the queue. Either {@link #run} or {@link #abandon} must follow. */
    Request(
            TextFormat format,
            SharedDecoder decoder,
            int contextLength,
            Function<GrammarBudget, Prompt> preparation,
            GenerationOptions options,
            Consumer<? super String> onText) {
        this.format = format;
        this.decoder = decoder;
        this.contextLength = contextLength;
        this.options = options;
        this.place = decoder.enter();
        try {
            requireWanted();
            Prompt prepared = preparation.apply(new GrammarBudget(this::compiling));
            this.prompt = prepared.ids();

            this.answer =
                    new AnswerText(prepared, options.stopStrings(), options.listeners(onText), this::requireWanted);
            check(prompt, contextLength, decoder.vocabulary());
            // The last token of an answer is never read.
            place.join(Math.min(contextLength, prompt.length + Math.min(options.maxTokens(), HEADROOM)) - 1);
        } catch (RuntimeException | Error refusal) {
            place.close();
            throw refusal;
        }
    }

    private void compiling(long units) {
        requireWanted();
        if (units > ORDINARY_GRAMMAR) {
            place.awaitRoomForLargeGrammar(this::requireWanted);
        }
    }

    /** Any thread may call this. */
    void cancel() {
        cancelled = true;
        place.wake();
    }

    void abandon() {
        place.close();
    }

    Generation run() {

        try (place;
                SharedDecoder.Text read = decoder.begin(
                        place, options.sharesPrefixes() ? options.cacheScope() : null, this::requireWanted)) {
            return generate(read);
        }
    }

    private Generation generate(SharedDecoder.Text read) {
        Duration prefill = read.append(prompt);
        int cached = read.cached();
        Duration decode = Duration.ZERO;
        Sampler sampler = new Sampler(options.sampling(), options.seed(), prompt);
        float[] logits = read.logits();

        IntStream.Builder ids = IntStream.builder();
        List<ScoredToken> scores = new ArrayList<>();
        for (int count = 1; ; count++) {
            int token = sampler.next(answer.allowed(logits));
            ids.add(token);
            if (options.logProbabilities().isPresent()) {
                scores.add(score(token, logits, options.logProbabilities().getAsInt()));
                options.logProbabilitiesListener().accept(scores.getLast());
            }
            options.logitsListener().accept(token, FloatBuffer.wrap(logits).asReadOnlyBuffer());
            FinishReason reason = accept(token, count);
            if (reason != null) {
                answer.finish();
                if (answer.stopped()) {
                    reason = FinishReason.STOP_STRING;
                } else if (reason == FinishReason.END_TOKEN
                        && !answer.toolCalls().isEmpty()) {
                    reason = FinishReason.TOOL_CALLS;
                }
                return new Generation(answer, prompt, cached, ids.build().toArray(), scores, reason, prefill, decode);
            }
            decode = decode.plus(read.append(new int[] {token}));
        }
    }

    private void requireWanted() {
        Duration limit = options.timeout().orElse(null);
        if (Thread.currentThread().isInterrupted()) {
            throw new IsomerException(Reason.CANCELLED, "Interrupted while generating.");
        } else if (cancelled || options.cancelled().getAsBoolean()) {
            throw new IsomerException(Reason.CANCELLED, "The call was cancelled.");
        } else if (limit != null && Duration.ofNanos(System.nanoTime() - start).compareTo(limit) > 0) {
            throw new IsomerException(Reason.TIMED_OUT, "The call passed its timeout of " + limit.toMillis() + " ms.");
        }
        decoder.requireOpen();
    }

    private ScoredToken score(int token, float[] logits, int alternatives) {
        Distribution distribution = new Distribution(logits);
        List<ScoredToken> likeliest = new ArrayList<>();
        for (int other : distribution.likeliest(alternatives)) {
            likeliest.add(new ScoredToken(
                    other, spelling(other), format.bytes(other), distribution.logProbability(other), List.of()));
        }
        return new ScoredToken(
                token, spelling(token), format.bytes(token), distribution.logProbability(token), likeliest);
    }

    private String spelling(int token) {
        StreamDecoder alone = format.newStream();
        return alone.accept(token) + alone.finish();
    }

    private static void check(int[] prompt, int contextLength, int vocabulary) {
        if (prompt.length == 0) {
            throw new IsomerException(
                    Reason.INVALID_INPUT, "The prompt is empty: the model needs a token to go on from.");
        }
        if (prompt.length >= contextLength) {
            throw new IsomerException(
                    Reason.TOO_LONG,
                    "The prompt has " + prompt.length + " tokens, but the context holds " + contextLength
                            + ", the answer included.");
        }
        for (int id : prompt) {
            if (id < 0 || id >= vocabulary) {
                throw new IsomerException(
                        Reason.INVALID_INPUT,
                        "The prompt holds the token id " + id + ", but the model's vocab_size is " + vocabulary + ".");
            }
        }
    }

    /** Adds a token to the answer, and returns why that ends it, if it does. */
    private @Nullable FinishReason accept(int token, int count) {
        if (format.isEnd(token) && !options.ignoreEndTokens()) {
            return FinishReason.END_TOKEN;
        }
        answer.accept(token);

        if (answer.stopped()) {
            return FinishReason.STOP_STRING;
        } else if (answer.complete()) {
            return FinishReason.END_TOKEN;
        } else if (count == options.maxTokens()) {
            return FinishReason.MAX_TOKENS;
        }
        return prompt.length + count == contextLength ? FinishReason.CONTEXT_FULL : null;
    }
}
