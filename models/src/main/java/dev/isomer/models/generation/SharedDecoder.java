package dev.isomer.models.generation;

import dev.isomer.compiler.ElementType;
import dev.isomer.models.decoder.Config;
import dev.isomer.models.decoder.Decoder;
import dev.isomer.models.safetensors.Safetensors;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.engine.Session;
import java.time.Duration;
import java.util.Arrays;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/** A decoder for many threads. They take turns a step at a time, and hold nothing between steps but their own pages. */
public final class SharedDecoder implements AutoCloseable {
    // Fair, or the thread that has just ended a step would start the next before a waiting one woke.
    private final ReentrantLock turn = new ReentrantLock(true);
    private final Session session;
    private final boolean ownsSession;
    private final Decoder decoder;
    private final int vocabulary;
    private final int batch;

    /** Packs the weights into the borrowed context or, if there is none, into one of its own. */
    public SharedDecoder(
            @Nullable Context borrowed, Config config, Safetensors weights, ElementType cacheType, int batch) {
        this.ownsSession = borrowed == null;
        this.session = (Session) (borrowed == null ? Context.create() : borrowed);
        this.vocabulary = config.vocabulary();
        this.batch = batch;
        try {
            this.decoder = new Decoder(session, config, weights, cacheType, batch);
        } catch (RuntimeException | Error failure) {
            if (ownsSession) {
                session.close();
            }
            throw failure;
        }
    }

    /** Returns the number of logits in a step. */
    public int vocabulary() {
        return vocabulary;
    }

    /** Returns an empty sequence, which is cancelled at its next step once {@code closing} is true. */
    public Sequence newSequence(BooleanSupplier closing) {
        turn.lock();
        try {
            return new Sequence(decoder.newSequence(), closing);
        } finally {
            turn.unlock();
        }
    }

    /** One caller's tokens so far. */
    public final class Sequence implements AutoCloseable {
        private final Decoder.Sequence tokens;
        private final BooleanSupplier closing;

        private Sequence(Decoder.Sequence tokens, BooleanSupplier closing) {
            this.tokens = tokens;
            this.closing = closing;
        }

        /** Appends ids, writes the logits that follow the last, and returns the time that its own steps took. */
        public Duration append(int[] ids, float[] logits) {
            long nanos = 0;
            for (int from = 0; from < ids.length; from += batch) {
                int[] part = Arrays.copyOfRange(ids, from, from + Math.min(batch, ids.length - from));
                awaitTurn();
                try {
                    nanos += step(part, logits);
                } finally {
                    turn.unlock();
                }
            }
            return Duration.ofNanos(nanos);
        }

        private long step(int[] ids, float[] logits) {
            if (closing.getAsBoolean()) {
                throw new IsomerException(Reason.CANCELLED, "The model was closed during the call.");
            }
            // A borrowed context may be closed at any time, and must not free memory that the step reads.
            session.lifetime().enter();
            try {
                long start = System.nanoTime();
                tokens.append(ids, logits);
                return System.nanoTime() - start;
            } finally {
                session.lifetime().exit();
            }
        }

        @Override
        public void close() {
            turn.lock();
            try {
                tokens.close();
            } finally {
                turn.unlock();
            }
        }
    }

    @SuppressWarnings("LockNotBeforeTry") // The caller unlocks.
    private void awaitTurn() {
        try {
            turn.lockInterruptibly();
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new IsomerException(Reason.CANCELLED, "Interrupted while generating.", e);
        }
    }

    /** Frees the model's memory. No sequence may be in use. Idempotent. */
    @Override
    public void close() {
        decoder.close();
        if (ownsSession) {
            session.close();
        }
    }
}
