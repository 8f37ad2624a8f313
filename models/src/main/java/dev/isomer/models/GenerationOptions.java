package dev.isomer.models;

import dev.isomer.models.sampling.Sampler;
import java.util.Objects;

/** How one answer is generated. Immutable. */
public final class GenerationOptions {
    private static final GenerationOptions DEFAULTS = builder().build();

    private final int maxTokens;
    private final double temperature;
    private final long seed;
    private final boolean ignoresEndTokens;
    private final LogitsListener logitsListener;

    private GenerationOptions(Builder builder) {
        maxTokens = builder.maxTokens;
        temperature = builder.temperature;
        seed = builder.seed;
        ignoresEndTokens = builder.ignoresEndTokens;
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
        return temperature;
    }

    /** Returns the seed of the sampler. */
    public long seed() {
        return seed;
    }

    /** Returns whether generation goes on past an end token. */
    public boolean ignoresEndTokens() {
        return ignoresEndTokens;
    }

    /** Returns what sees each step's logits. */
    public LogitsListener logitsListener() {
        return logitsListener;
    }

    /** Collects options, and refuses a bad one at the call that sets it. */
    public static final class Builder {
        private int maxTokens = Integer.MAX_VALUE;
        private double temperature;
        private long seed;
        private boolean ignoresEndTokens;
        private LogitsListener logitsListener = LogitsListener.NONE;

        private Builder() {}

        /** Sets the most tokens to generate, at least 1. An end token counts. */
        public Builder maxTokens(int tokens) {
            maxTokens = TextModel.positive("The number of tokens to generate", tokens);
            return this;
        }

        /** Sets the temperature, a finite number of at least 0. The default is 0. */
        public Builder temperature(double value) {
            temperature = Sampler.checkedTemperature(value);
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
