package dev.isomer.models;

import dev.isomer.models.generation.Admission;
import dev.isomer.models.generation.SharedDecoder;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.text.grammar.GrammarBudget;
import java.time.Duration;

/** What every call of a {@link TextModel} has: a place among the other callers, and the ways in which it is cancelled. */
final class ModelCall implements AutoCloseable {
    /** Schemas that take no more units of a {@link GrammarBudget} than this need too little memory to wait for it. */
    private static final long ORDINARY_GRAMMAR = 250_000;

    private final long start = System.nanoTime();
    private final SharedDecoder decoder;
    private final GenerationOptions options;
    private final Admission.Place place;
    private volatile boolean cancelled;

    /** Takes a place, or refuses if the queue is full. */
    ModelCall(SharedDecoder decoder, GenerationOptions options) {
        this.decoder = decoder;
        this.options = options;
        this.place = decoder.enter();
    }

    GrammarBudget grammarBudget() {
        return new GrammarBudget(units -> {
            requireWanted();
            if (units > ORDINARY_GRAMMAR) {
                place.awaitRoomForLargeGrammar(this::requireWanted);
            }
        });
    }

    /** Refuses ids that the model does not have. The message calls them {@code what}. */
    void requireInVocabulary(String what, int[] ids) {
        for (int id : ids) {
            if (id < 0 || id >= decoder.vocabulary()) {
                throw new IsomerException(
                        Reason.INVALID_INPUT,
                        what + " holds the token id " + id + ", but the model's vocab_size is " + decoder.vocabulary()
                                + ".");
            }
        }
    }

    /** Joins the queue, to start with room for so many tokens. */
    void join(int tokens) {
        place.join(tokens);
    }

    /** Starts its text, which must be closed before the call is. */
    SharedDecoder.Text begin() {
        return decoder.begin(place, options.sharesPrefixes() ? options.cacheScope() : null, this::requireWanted);
    }

    /** Any thread may call this. */
    void cancel() {
        cancelled = true;
        place.wake();
    }

    void requireWanted() {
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

    /** Gives up its place. Idempotent. */
    @Override
    public void close() {
        place.close();
    }
}
