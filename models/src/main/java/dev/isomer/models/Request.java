package dev.isomer.models;

import dev.isomer.models.generation.DraftPolicy;
import dev.isomer.models.generation.SharedDecoder;
import dev.isomer.models.generation.Speculation;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.text.chat.AnswerText;
import dev.isomer.text.chat.Prompt;
import dev.isomer.text.chat.TextFormat;
import dev.isomer.text.grammar.GrammarBudget;
import java.time.Duration;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** One generation: take a place, make the prompt, wait for a turn, read the prompt, then choose and append a token at a time. */
final class Request {
    /** How much of an answer must fit for it to start, so that a short one never has to give way. */
    private static final int HEADROOM = 256;

    private final TextFormat format;
    private final SharedDecoder decoder;
    private final int[] prompt;
    private final GenerationOptions options;
    private final AnswerBuilder answer;
    private final ModelCall call;

    /** Takes a place, makes and checks the prompt, and joins the queue. One of {@link #run}, {@link #verify} and {@link #abandon} must follow. */
    Request(
            TextFormat format,
            SharedDecoder decoder,
            int contextLength,
            Function<GrammarBudget, Prompt> preparation,
            GenerationOptions options,
            Consumer<? super String> onText) {
        this.format = format;
        this.decoder = decoder;
        this.options = options;
        this.call = new ModelCall(decoder, options);
        try {
            call.requireWanted();
            Prompt prepared = preparation.apply(call.grammarBudget());
            this.prompt = prepared.ids();
            AnswerText text =
                    new AnswerText(prepared, options.stopStrings(), options.listeners(onText), call::requireWanted);
            check(prompt, contextLength);
            call.requireInVocabulary("The prompt", prompt);
            this.answer = new AnswerBuilder(format, prompt, contextLength, options, text);
            // The last token of an answer is never read.
            call.join(prompt.length + Math.min(answer.room(), HEADROOM) - 1);
        } catch (RuntimeException | Error refusal) {
            call.close();
            throw refusal;
        }
    }

    /** Any thread may call this. */
    void cancel() {
        call.cancel();
    }

    void abandon() {
        call.close();
    }

    /** Generates the answer, with drafts if there is a policy for them. */
    Generation run(@Nullable DraftPolicy drafts) {
        try (call;
                SharedDecoder.Text read = call.begin()) {
            return generate(read, drafts);
        }
    }

    Verification verify(RecordedAnswer recorded) {
        try (call;
                SharedDecoder.Text read = call.begin()) {
            call.requireInVocabulary("The recorded answer", recorded.ids);
            return new Replay(recorded, read, answer).run(readPrompt(read));
        }
    }

    private Duration readPrompt(SharedDecoder.Text read) {
        Consumer<? super ScoredToken> listener = options.promptListener();
        return listener == null
                ? read.append(prompt)
                : new Scorer(format, options).read(read, prompt, prompt.length, listener);
    }

    private Generation generate(SharedDecoder.Text read, @Nullable DraftPolicy drafts) {
        Duration prefill = readPrompt(read);
        try (Speculation steps = new Speculation(decoder, read, prompt, drafts, answer::probe)) {
            int token = answer.next(read.logits());
            while (!answer.ended()) {
                // A token of a draft takes no step, before which this would be checked.
                call.requireWanted();
                token = answer.next(steps.append(token, answer.room()));
            }
            return answer.build(read.cached(), prefill, steps.stats());
        }
    }

    private static void check(int[] prompt, int contextLength) {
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
    }
}
