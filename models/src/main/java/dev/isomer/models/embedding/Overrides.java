package dev.isomer.models.embedding;

import dev.isomer.models.Pooling;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** What a user sets in place of a model's own settings. Null keeps the model's. */
public record Overrides(
        @Nullable Pooling pooling,
        @Nullable Boolean normalized,
        @Nullable Integer maxTokens,
        @Nullable Boolean truncate,
        @Nullable Integer dimensions,
        Map<String, String> prompts,
        @Nullable String defaultPrompt) {}
