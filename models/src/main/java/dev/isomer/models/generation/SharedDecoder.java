package dev.isomer.models.generation;

import dev.isomer.models.decoder.Checkpoint;
import dev.isomer.models.decoder.Decoder;
import dev.isomer.models.decoder.Sequence;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.engine.Session;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/** A decoder for many threads. Their next tokens share a step, and a prompt takes steps of its own between those. */
public final class SharedDecoder implements AutoCloseable {
    private final Session session;
    private final boolean ownsSession;
    private final Decoder decoder;
    private final BooleanSupplier closing;
    private final StepQueue<Decoder.Part> steps;

    /**
     * Packs the weights into the borrowed context or, if there is none, into one of its own.
     *
     * @param closing once it is true, every step is cancelled
     */
    public SharedDecoder(
            @Nullable Context borrowed, Checkpoint checkpoint, Decoder.Options options, BooleanSupplier closing) {
        this.ownsSession = borrowed == null;
        this.session = (Session) (borrowed == null ? Context.create() : borrowed);
        this.closing = closing;
        try {
            this.decoder = new Decoder(session, checkpoint, options);
        } catch (RuntimeException | Error failure) {
            if (ownsSession) {
                session.close();
            }
            throw failure;
        }
        this.steps = new StepQueue<>(decoder.mostSequences(), this::step);
    }

    /** Returns the number of logits in a step. */
    public int vocabulary() {
        return decoder.vocabulary();
    }

    /** Starts a text with what is cached of its prompt. {@code cancelled} is asked before each step, on the caller's thread. */
    public Text begin(int[] prompt, BooleanSupplier cancelled) {
        return new Text(decoder.newSequence(prompt), cancelled);
    }

    /** One caller's tokens so far. */
    public final class Text implements AutoCloseable {
        private final Sequence sequence;
        private final BooleanSupplier cancelled;

        private Text(Sequence sequence, BooleanSupplier cancelled) {
            this.sequence = sequence;
            this.cancelled = cancelled;
        }

        /** Returns the number of tokens that the model has read. */
        public int length() {
            return sequence.length();
        }

        /** Appends ids, writes the logits that follow the last, and returns the time of the steps that they were in. */
        public Duration append(int[] ids, float[] logits) {
            long nanos = 0;
            for (int from = 0; from < ids.length; from += decoder.batch()) {
                if (Thread.currentThread().isInterrupted()) {
                    throw new IsomerException(Reason.CANCELLED, "Interrupted while generating.");
                } else if (cancelled.getAsBoolean()) {
                    throw new IsomerException(Reason.CANCELLED, "The call was cancelled.");
                }
                int[] part = Arrays.copyOfRange(ids, from, from + Math.min(decoder.batch(), ids.length - from));
                nanos += steps.submit(this, new Decoder.Part(sequence, part, logits), part.length == 1);
            }
            return Duration.ofNanos(nanos);
        }

        @Override
        public void close() {
            steps.leave(this);
            sequence.close();
        }
    }

    private int step(List<Decoder.Part> parts) {
        if (closing.getAsBoolean()) {
            throw new IsomerException(Reason.CANCELLED, "The model was closed during the call.");
        }
        // A borrowed context may be closed at any time, and must not free memory that the step reads.
        session.lifetime().enter();
        try {
            decoder.step(parts);
            return parts.size();
        } catch (IsomerException refusal) {
            if (parts.size() == 1 || refusal.reason() != Reason.OUT_OF_MEMORY) {
                throw refusal;
            }
            // What ran out may have been for another caller, or for the shared step itself.
            session.downgrade(
                    "a step of " + parts.size() + " sequences", "a step of one", String.valueOf(refusal.getMessage()));
            return step(parts.subList(0, 1));
        } finally {
            session.lifetime().exit();
        }
    }

    /** Frees the model's memory. No text may be in use. Idempotent. */
    @Override
    public void close() {
        decoder.close();
        if (ownsSession) {
            session.close();
        }
    }
}
