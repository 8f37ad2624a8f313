package dev.isomer.models.embedding;

import dev.isomer.models.Pooling;
import org.jspecify.annotations.Nullable;

/** What a user sets in place of a model's own settings. Null keeps the model's. */
public record Overrides(
        @Nullable Pooling pooling,
        @Nullable Boolean normalized,
        @Nullable Integer maxTokens,
        @Nullable Boolean truncate) {}
