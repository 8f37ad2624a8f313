package dev.isomer.models.generation;

import dev.isomer.models.decoder.Checkpoint;
import dev.isomer.models.decoder.Decoder;
import dev.isomer.models.decoder.Sequence;
import dev.isomer.models.decoder.StepLogits;
import dev.isomer.models.saved.ModelStore;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.runtime.TraceEvent;
import dev.isomer.tensor.Context;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A decoder for many threads. Their next tokens share a step, and a prompt takes steps of its own between those. */
public final class SharedDecoder implements AutoCloseable {
    /** A caller with more tokens than this takes steps of its own, whose attention reads each key once for them all. */
    private static final int MOST_MERGED = 8;

    private final Context context;
    private final boolean ownsContext;
    private final Decoder decoder;
    private final BooleanSupplier closing;
    private final Admission admission;
    private final StepQueue<Decoder.Part> steps;

    /**
     * Packs the weights into the borrowed context or, if there is none, into one of its own.
     *
     * @param closing once it is true, every step is cancelled
     */
    public SharedDecoder(
            @Nullable Context borrowed,
            Checkpoint checkpoint,
            Decoder.Options options,
            Admission.Limits limits,
            BooleanSupplier closing) {
        this.ownsContext = borrowed == null;
        this.context = borrowed == null ? Context.create() : borrowed;
        this.closing = closing;
        try {
            this.decoder = new Decoder(context, checkpoint, options);
        } catch (RuntimeException | Error failure) {
            if (ownsContext) {
                context.close();
            }
            throw failure;
        }
        this.admission = new Admission(limits, decoder.recurrentPages());
        decoder.limitCache(limits.pages());
        this.steps = new StepQueue<>(decoder.mostShared(), this::step);
    }

    /** Plans the first steps of a text, and keeps their schedules for a saved model. No text may be running. */
    public void keepSchedules(ModelStore store) {
        decoder.planFirstSteps();
        store.keepSchedules(context);
    }

    /** Returns the number of logits in a step. */
    public int vocabulary() {
        return decoder.vocabulary();
    }

    /** Returns the most ids that {@link Text#appendRevocably} takes. */
    public int mostRevocable() {
        return Math.min(MOST_MERGED, decoder.mostShared());
    }

    /** Admits a request, or refuses if the queue is full. */
    public Admission.Place enter() {
        return admission.enter();
    }

    public Admission.Counts counts() {
        return admission.counts();
    }

    /** Returns the tokens that the cache's pages in use can hold. */
    public int cacheTokens() {
        return decoder.cacheTokens();
    }

    /**
     * Starts an empty text.
     *
     * @param scope the scope in which it shares pages, or null for none
     * @param check runs on the caller's thread, before each step and while it waits, and may throw
     */
    public Text begin(Admission.Place place, @Nullable String scope, Runnable check) {
        return new Text(place, scope, check);
    }

    /** One caller's tokens so far. It keeps their ids, to read them again if it has had to give up its pages. */
    public final class Text implements AutoCloseable {
        private final Admission.Place place;
        private final @Nullable String scope;
        private final Runnable check;
        private int[] ids = {};
        private int length;
        private float[] logits = {};
        private int cached;
        private @Nullable Sequence sequence;

        private Text(Admission.Place place, @Nullable String scope, Runnable check) {
            this.place = place;
            this.scope = scope;
            this.check = check;
        }

        /** Returns how many ids it found in the prefix cache when it first started to read. */
        public int cached() {
            return cached;
        }

        /** Returns the logits that follow the last {@link #append}. After the first it is always the same array. */
        public float[] logits() {
            return logits;
        }

        /** Appends ids, and returns the time of the steps that they were in. */
        public Duration append(int[] more) {
            return read(more, List.of(), null);
        }

        /** Returns the most ids that {@link #appendRevocably} takes next. A short text and a long one cannot share a step's keys. */
        public int revocableNow() {
            return withinTheSameAngles(mostRevocable());
        }

        private int withinTheSameAngles(int most) {
            int room = decoder.shortText() - length;
            return room > 0 ? Math.min(room, most) : most;
        }

        /** Appends a few ids in one step, and writes the logits that follow each. The text can then {@link #rollBack} to any of them. */
        public Duration appendRevocably(int[] more, List<float[]> logitsOfEach) {
            if (more.length < 1 || more.length > revocableNow() || more.length != logitsOfEach.size()) {
                throw new IllegalArgumentException(
                        more.length + " ids, with " + logitsOfEach.size() + " rows of logits");
            }
            int before = length;
            try {
                return read(more, logitsOfEach, null);
            } catch (IsomerException refusal) {
                length = before;
                // Another caller may have run the step while this one was being interrupted.
                if (sequence != null && sequence.length() > before) {
                    rollBack(before + 1);
                }
                throw refusal;
            }
        }

        /** Returns how many of so many ids {@link #appendRevocably} takes next at no cost to the room of any request. */
        int roomForDraft(int most) {
            return place.roomForDraft(length, Math.min(most, Math.min(revocableNow(), decoder.roomForDraft(length))));
        }

        /** Returns the most ids that {@link #appendKnown} takes next. */
        public int knownNow() {
            return withinTheSameAngles(decoder.mostKnown());
        }

        /**
         * Appends ids in a step of their own, and shows {@code reader} the logits that follow each. None of them comes from the prefix
         * cache, which keeps no logits. Other callers wait while the reader runs, so it must not call a user's code.
         */
        public Duration appendKnown(int[] more, Consumer<StepLogits> reader) {
            if (more.length < 1 || more.length > knownNow()) {
                throw new IllegalArgumentException(more.length + " known ids in one step");
            }
            return read(more, List.of(), reader);
        }

        /** Keeps only so many ids. */
        public void rollBack(int kept) {
            Objects.requireNonNull(sequence).rollBack(kept);
            length = kept;
        }

        private Duration read(int[] more, List<float[]> revocable, @Nullable Consumer<StepLogits> reader) {
            if (length + more.length > ids.length) {
                ids = Arrays.copyOf(ids, 2 * length + more.length);
            }
            System.arraycopy(more, 0, ids, length, more.length);
            length += more.length;
            if (sequence != null && !sequence.canReach(length)) {
                close();
            }
            int settled = length - (reader == null ? revocable.size() : more.length);
            long nanos = 0;
            while (true) {
                place.await(length, check, this::close);
                Sequence read = sequence == null ? open(Math.min(length, settled + 1)) : sequence;
                int from = read.length();
                int count = Math.min(settled - from, Math.min(decoder.batch(), read.untilCheckpoint()));
                Decoder.Part part = count > 0
                        ? new Decoder.Part(read, Arrays.copyOfRange(ids, from, from + count), logits)
                        : new Decoder.Part(read, more, reader == null ? revocable : List.of(logits), reader);
                nanos += steps.submit(this, part, part.reader() == null && part.ids().length <= mostRevocable());
                if (read.length() == length) {
                    return Duration.ofNanos(nanos);
                }
            }
        }

        private Sequence open(int prompt) {
            Sequence opened = decoder.newSequence(Arrays.copyOf(ids, prompt), scope);
            sequence = opened;
            if (logits.length == 0) {
                logits = new float[vocabulary()];
                cached = opened.length();
            }
            return opened;
        }

        /** Gives up its pages. */
        @Override
        public void close() {
            steps.leave(this);
            if (sequence != null) {
                sequence.close();
                sequence = null;
            }
        }
    }

    /** Cancels a call once the model is being closed. */
    public void requireOpen() {
        if (closing.getAsBoolean()) {
            throw new IsomerException(Reason.CANCELLED, "The model was closed during the call.");
        }
    }

    /** Returns as many of the first parts as one step can hold. */
    private List<Decoder.Part> fitting(List<Decoder.Part> waiting) {
        int count = 1;
        int room = decoder.mostShared() - waiting.getFirst().ids().length;
        while (count < waiting.size() && waiting.get(count).ids().length <= room) {
            room -= waiting.get(count++).ids().length;
        }
        return waiting.subList(0, count);
    }

    private int step(List<Decoder.Part> waiting) {
        requireOpen();
        List<Decoder.Part> parts = fitting(waiting);
        // A borrowed context may be closed at any time, and must not free memory that the step reads.
        try {
            context.keepOpen(() -> decoder.step(parts));
            return parts.size();
        } catch (IsomerException refusal) {
            if (refusal.reason() != Reason.OUT_OF_MEMORY) {
                throw refusal;
            }
            return stepInLessMemory(parts, refusal);
        }
    }

    /** Drafts have only spare memory. So to take it from them is no downgrade, which a strict context would refuse. */
    private int stepInLessMemory(List<Decoder.Part> parts, IsomerException refusal) {
        boolean drafts = parts.stream().anyMatch(Decoder.Part::hasDraft);
        if (!drafts && decoder.freeOtherWorkspaces(parts)) {
            return step(parts);
        } else if (parts.size() == 1) {
            throw refusal;
        } else if (!drafts) {
            context.sink()
                    .accept(new TraceEvent.Downgrade(
                            "a step of " + parts.size() + " sequences",
                            "a step of one",
                            String.valueOf(refusal.getMessage())));
        }
        // What ran out may have been for another caller, or for the shared step itself.
        return step(parts.subList(0, 1));
    }

    /** Frees the model's memory. No text may be in use. Idempotent. */
    @Override
    public void close() {
        decoder.close();
        if (ownsContext) {
            context.close();
        }
    }
}
