package dev.isomer.text;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.util.Objects;

/** How a {@link Tokenizer} encodes. Immutable. */
public final class EncodingOptions {
    private static final EncodingOptions DEFAULTS = builder().build();

    private final boolean specialTokens;
    private final int maxTokens;
    private final Truncation truncation;
    private final boolean keepEnd;

    private EncodingOptions(Builder builder) {
        specialTokens = builder.specialTokens;
        maxTokens = builder.maxTokens;
        truncation = builder.truncation;
        keepEnd = builder.keepEnd;
    }

    /** Returns the defaults: with special tokens, and with nothing left out. */
    public static EncodingOptions defaults() {
        return DEFAULTS;
    }

    /** Returns a builder that starts from the defaults. */
    public static Builder builder() {
        return new Builder();
    }

    /** Returns whether the texts get the tokens that the model expects around them. */
    public boolean specialTokens() {
        return specialTokens;
    }

    /** Returns the most tokens in an encoding, special ones included. */
    public int maxTokens() {
        return maxTokens;
    }

    /** Returns which text is cut to fit {@link #maxTokens}. */
    public Truncation truncation() {
        return truncation;
    }

    /** Returns whether a text that is cut loses its start. */
    public boolean keepEnd() {
        return keepEnd;
    }

    /** Collects options. Not thread-safe. */
    public static final class Builder {
        private boolean specialTokens = true;
        private int maxTokens = Integer.MAX_VALUE;
        private Truncation truncation = Truncation.LONGEST_FIRST;
        private boolean keepEnd;

        private Builder() {}

        /** Sets whether the texts get the tokens that the model expects around them, such as {@code [CLS]}. By default they do. */
        public Builder specialTokens(boolean add) {
            specialTokens = add;
            return this;
        }

        /** Cuts the texts so that an encoding has at most so many tokens, special ones included. By default there is no limit. */
        public Builder maxTokens(int tokens) {
            if (tokens < 1) {
                throw new IsomerException(Reason.INVALID_INPUT, "maxTokens must be at least 1, but is " + tokens + ".");
            }
            maxTokens = tokens;
            return this;
        }

        /** Sets which text is cut to fit {@link #maxTokens}. The default is {@link Truncation#LONGEST_FIRST}. */
        public Builder truncation(Truncation strategy) {
            truncation = Objects.requireNonNull(strategy, "strategy");
            return this;
        }

        /** Sets whether a text that is cut loses its start. By default it loses its end. */
        public Builder keepEnd(boolean keep) {
            keepEnd = keep;
            return this;
        }

        /** Returns the options. */
        public EncodingOptions build() {
            return new EncodingOptions(this);
        }
    }
}
