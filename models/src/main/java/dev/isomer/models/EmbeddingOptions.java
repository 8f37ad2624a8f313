package dev.isomer.models;

import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * What one call of an {@link Embedder} does in place of the embedder's own settings. Immutable.
 *
 * <pre>{@code
 * embedder.embed(texts, EmbeddingOptions.builder().prompt("query").dimensions(256).build());
 * }</pre>
 */
public final class EmbeddingOptions {
    final @Nullable String prompt;
    final @Nullable Integer dimensions;
    final @Nullable Boolean truncate;
    final boolean unitLength;

    private EmbeddingOptions(Builder builder) {
        prompt = builder.prompt;
        dimensions = builder.dimensions;
        truncate = builder.truncate;
        unitLength = builder.unitLength;
    }

    /** Returns a builder of options that change nothing yet. */
    public static Builder builder() {
        return new Builder();
    }

    /** The options, one at a time. */
    public static final class Builder {
        private @Nullable String prompt;
        private @Nullable Integer dimensions;
        private @Nullable Boolean truncate;
        private boolean unitLength;

        private Builder() {}

        /** Puts one of the {@link Embedder#prompts}, by its name, before each text, in place of the default prompt. */
        public Builder prompt(String name) {
            prompt = Objects.requireNonNull(name, "name");
            return this;
        }

        /** Keeps so many of each vector's first components, as {@link Embedder.Builder#dimensions} does. */
        public Builder dimensions(int count) {
            dimensions = TextModel.positive("The number of dimensions", count);
            return this;
        }

        /** Sets whether a text of more than {@link Embedder#maxTokens} is cut. */
        public Builder truncate(boolean cut) {
            truncate = cut;
            return this;
        }

        /** Scales each vector to length 1, after it is shortened. */
        public Builder unitLength() {
            unitLength = true;
            return this;
        }

        /** Returns the options. */
        public EmbeddingOptions build() {
            return new EmbeddingOptions(this);
        }
    }
}
