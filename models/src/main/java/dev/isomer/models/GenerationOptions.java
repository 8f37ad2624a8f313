package dev.isomer.models;

import dev.isomer.models.generation.StopStrings;
import dev.isomer.models.sampling.Sampling;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.util.List;
import java.util.Objects;
import java.util.OptionalInt;
import java.util.function.BooleanSupplier;

/** How one answer is generated. Immutable. */
public final class GenerationOptions {
    private static final int MOST_ALTERNATIVES = 100;
    private static final GenerationOptions DEFAULTS = builder().build();

    private final int maxTokens;
    private final Sampling sampling;
    private final long seed;
    private final boolean ignoresEndTokens;
    private final List<String> stopStrings;
    private final OptionalInt logProbabilities;
    private final BooleanSupplier cancelled;
    private final LogitsListener logitsListener;

    private GenerationOptions(Builder builder) {
        maxTokens = builder.maxTokens;
        sampling = builder.sampling;
        seed = builder.seed;
        ignoresEndTokens = builder.ignoresEndTokens;
        stopStrings = builder.stopStrings;
        logProbabilities = builder.logProbabilities;
        cancelled = builder.cancelled;
        logitsListener = builder.logitsListener;
    }

    /** Returns the defaults: the likeliest token at each step, until an end token or a full context. */
    public static GenerationOptions defaults() {
        return DEFAULTS;
    }

    /** Returns a builder that starts from the defaults. */
    public static Builder builder() {
        return new Builder();
    }

    /** Returns the most tokens to generate. */
    public int maxTokens() {
        return maxTokens;
    }

    /** Returns what the logits are divided by; at 0 the largest wins. */
    public double temperature() {
        return sampling.temperature();
    }

    /** Returns how many of the likeliest tokens may be chosen; 0 for all. */
    public int topK() {
        return sampling.topK();
    }

    /** Returns the share of the probability that the tokens which may be chosen must hold together. */
    public double topP() {
        return sampling.topP();
    }

    /** Returns the least probability of a token that may be chosen, as a fraction of the likeliest one's. */
    public double minP() {
        return sampling.minP();
    }

    /** Returns the penalty on tokens that the text already has; 1 for none. */
    public double repetitionPenalty() {
        return sampling.repetitionPenalty();
    }

    Sampling sampling() {
        return sampling;
    }

    /** Returns the seed of the sampler. */
    public long seed() {
        return seed;
    }

    /** Returns whether generation goes on past an end token. */
    public boolean ignoresEndTokens() {
        return ignoresEndTokens;
    }

    /** Returns the strings before which the answer ends. */
    public List<String> stopStrings() {
        return stopStrings;
    }

    /** Returns, if log-probabilities are wanted, how many alternatives each token gets. */
    public OptionalInt logProbabilities() {
        return logProbabilities;
    }

    BooleanSupplier cancelled() {
        return cancelled;
    }

    /** Returns what sees each step's logits. */
    public LogitsListener logitsListener() {
        return logitsListener;
    }

    /** Collects options, and refuses a bad one at the call that sets it. */
    public static final class Builder {
        private int maxTokens = Integer.MAX_VALUE;
        private Sampling sampling = Sampling.GREEDY;
        private long seed;
        private boolean ignoresEndTokens;
        private List<String> stopStrings = List.of();
        private OptionalInt logProbabilities = OptionalInt.empty();
        private BooleanSupplier cancelled = () -> false;
        private LogitsListener logitsListener = LogitsListener.NONE;

        private Builder() {}

        /** Sets the most tokens to generate, at least 1. An end token counts. */
        public Builder maxTokens(int tokens) {
            maxTokens = TextModel.positive("The number of tokens to generate", tokens);
            return this;
        }

        /** Sets the temperature, a finite number of at least 0. The default is 0. */
        public Builder temperature(double value) {
            sampling = sampling.withTemperature(value);
            return this;
        }

        /** Samples among only so many of the likeliest tokens. The default, 0, is all. */
        public Builder topK(int count) {
            sampling = sampling.withTopK(count);
            return this;
        }

        /** Samples among the fewest likeliest tokens that hold this share of the probability. The default is 1. */
        public Builder topP(double share) {
            sampling = sampling.withTopP(share);
            return this;
        }

        /** Samples among the tokens that are at least this fraction as likely as the likeliest. The default is 0. */
        public Builder minP(double fraction) {
            sampling = sampling.withMinP(fraction);
            return this;
        }

        /** Divides the positive logits, and multiplies the negative ones, of tokens that the prompt or the answer already has. The default is 1. */
        public Builder repetitionPenalty(double penalty) {
            sampling = sampling.withRepetitionPenalty(penalty);
            return this;
        }

        /** Sets the seed, which gives the same tokens on every machine. The default is 0. */
        public Builder seed(long value) {
            seed = value;
            return this;
        }

        /** Sets whether generation goes on past an end token. */
        public Builder ignoreEndTokens(boolean ignore) {
            ignoresEndTokens = ignore;
            return this;
        }

        /** Ends the answer before the first of these strings, which is never streamed. Up to 64, of up to 256 characters each. */
        public Builder stopStrings(List<String> strings) {
            stopStrings = StopStrings.checked(strings);
            return this;
        }

        /** Asks for {@link Generation#logProbabilities}, with 0 to 100 of the likeliest alternatives for each token. */
        public Builder logProbabilities(int alternatives) {
            if (alternatives < 0 || alternatives > MOST_ALTERNATIVES) {
                throw new IsomerException(
                        Reason.INVALID_INPUT,
                        "The number of alternatives must be from 0 to " + MOST_ALTERNATIVES + ", but is " + alternatives
                                + ".");
            }
            logProbabilities = OptionalInt.of(alternatives);
            return this;
        }

        /** Cancels the call, with {@link Reason#CANCELLED}, once this is true. It is asked before each step, on the thread that made the call. */
        public Builder cancelWhen(BooleanSupplier condition) {
            cancelled = Objects.requireNonNull(condition, "condition");
            return this;
        }

        /** Sets what sees each step's logits. */
        public Builder logitsListener(LogitsListener listener) {
            logitsListener = Objects.requireNonNull(listener, "listener");
            return this;
        }

        /** Returns the options. */
        public GenerationOptions build() {
            return new GenerationOptions(this);
        }
    }
}
