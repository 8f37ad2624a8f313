package dev.isomer.models;

import dev.isomer.models.speech.DecodingOptions;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.util.Objects;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/** The options of one call of a {@link Transcriber}. Immutable. */
public final class TranscriptionOptions {
    private static final TranscriptionOptions DEFAULTS = builder().build();

    final DecodingOptions decoding;
    final TranscriptionListener listener;
    final BooleanSupplier cancelled;

    private TranscriptionOptions(Builder builder) {
        decoding = new DecodingOptions(
                builder.language,
                builder.translate,
                builder.prompt,
                builder.timestamps,
                builder.temperature,
                builder.fallback,
                builder.conditionOnPreviousText);
        listener = builder.listener;
        cancelled = builder.cancelled;
    }

    /** Returns the options that detect the language, and transcribe it with timestamps. */
    public static TranscriptionOptions defaults() {
        return DEFAULTS;
    }

    /** Returns a builder that starts from the defaults. */
    public static Builder builder() {
        return new Builder();
    }

    /** Builds options. */
    public static final class Builder {
        private @Nullable String language;
        private boolean translate;
        private String prompt = "";
        private boolean timestamps = true;
        private double temperature;
        private boolean fallback = true;
        private boolean conditionOnPreviousText;
        private TranscriptionListener listener = _ -> {};
        private BooleanSupplier cancelled = () -> false;

        private Builder() {}

        /** Sets the spoken language, as {@code de}, {@code de-AT} or {@code German} in any letter case. By default it is detected. */
        public Builder language(String codeOrName) {
            language = Objects.requireNonNull(codeOrName, "codeOrName");
            return this;
        }

        /** Asks for the text in English, whatever is spoken. */
        public Builder translate(boolean on) {
            translate = on;
            return this;
        }

        /** Sets a text that the model reads as if it came before, to show it names and a style. Whisper reads its last 223 tokens. */
        public Builder prompt(String text) {
            prompt = Objects.requireNonNull(text, "text");
            return this;
        }

        /** Sets whether the model times its segments, as by default. If not, each 30 s is a segment, and may end within a word. */
        public Builder timestamps(boolean on) {
            timestamps = on;
            return this;
        }

        /** Sets the temperature of a window's first attempt, from 0 to 1. The default is 0, which takes the likeliest tokens. */
        public Builder temperature(double value) {
            if (!(value >= 0 && value <= 1)) {
                throw new IsomerException(
                        Reason.INVALID_INPUT, "The temperature must be from 0 to 1, but is " + value + ".");
            }
            temperature = value;
            return this;
        }

        /** Sets whether text that repeats itself or is unlikely is decoded again at higher temperatures, as by default. */
        public Builder fallback(boolean on) {
            fallback = on;
            return this;
        }

        /** Gives each window the text before it. That keeps the style steady, but lets an error spread, so it is off by default. */
        public Builder conditionOnPreviousText(boolean on) {
            conditionOnPreviousText = on;
            return this;
        }

        /** Sets a listener for segments and progress. */
        public Builder listener(TranscriptionListener follower) {
            listener = Objects.requireNonNull(follower, "follower");
            return this;
        }

        /** Sets what is asked before each window and each token. True ends the call with {@link Reason#CANCELLED}. */
        public Builder cancelled(BooleanSupplier check) {
            cancelled = Objects.requireNonNull(check, "check");
            return this;
        }

        /** Returns the options. */
        public TranscriptionOptions build() {
            return new TranscriptionOptions(this);
        }
    }
}
