package dev.isomer.cli;

import dev.isomer.compiler.Algorithm;
import dev.isomer.models.GenerationOptions;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.json.JsonObject;
import java.util.LinkedHashMap;
import java.util.Locale;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** All that decides the answer of {@code run} besides the model and the prompt's ids. */
record RunSettings(
        boolean raw,
        GenerationOptions options,
        String cacheType,
        @Nullable Integer contextLength) {
    /** Returns the JSON, in which null stands for a flag that has no default. */
    Map<String, @Nullable Object> json() {
        Map<String, @Nullable Object> json = new LinkedHashMap<>();
        json.put("arithmetic", Algorithm.ARITHMETIC_VERSION);
        json.put("raw", raw);
        json.put("kv", cacheType.toLowerCase(Locale.ROOT));
        json.put("context", contextLength);
        json.put("tokens", limit(options.maxTokens()));
        json.put("ignore_eos", options.ignoreEndTokens());
        json.put("stop", options.stopStrings());
        json.put("temperature", options.temperature());
        json.put("top_k", options.topK());
        json.put("top_p", options.topP());
        json.put("min_p", options.minP());
        json.put("repetition_penalty", options.repetitionPenalty());
        json.put("seed", options.seed());
        json.put(
                "think",
                options.reasoningEffort()
                        .or(() -> options.reasoning().map(on -> on ? "on" : "off"))
                        .orElse(null));
        json.put("think_budget", limit(options.reasoningBudget()));
        json.put(
                "logprobs",
                options.logProbabilities().isPresent()
                        ? options.logProbabilities().getAsInt()
                        : null);
        return json;
    }

    private static @Nullable Integer limit(int tokens) {
        return tokens == Integer.MAX_VALUE ? null : tokens;
    }

    /** Reads the {@code settings} of a record. A key that it does not know might have changed the answer, so it is refused. */
    static RunSettings read(JsonObject record) {
        JsonObject json = record.object("settings");
        if (json.integer("arithmetic") != Algorithm.ARITHMETIC_VERSION) {
            throw json.unsupported(
                    "arithmetic",
                    "is " + json.integer("arithmetic") + ", but this release computes by version "
                            + Algorithm.ARITHMETIC_VERSION);
        }
        RunSettings settings;
        try {
            settings =
                    new RunSettings(json.bool("raw"), options(json), json.string("kv"), integerIfAny(json, "context"));
            var _ = ModelOptions.cacheType(settings.cacheType);
        } catch (IsomerException refusal) {
            String message = String.valueOf(refusal.getMessage());
            throw message.startsWith(json.source() + ":")
                    ? refusal
                    : Flags.invalid(json.source() + " has settings that no run can have. " + message);
        }
        for (String key : json.keys()) {
            if (!settings.json().containsKey(key)) {
                throw json.unsupported(key, "is not a setting of this release");
            }
        }
        return settings;
    }

    private static GenerationOptions options(JsonObject json) {
        ThinkOptions thinking = new ThinkOptions();
        thinking.way = json.has("think") ? json.string("think") : null;
        thinking.budget = integerIfAny(json, "think_budget");
        if (!(json.get("seed") instanceof Long seed)) {
            throw json.invalid("seed", "must be a signed 64-bit whole number");
        }
        GenerationOptions.Builder options = thinking.options(json.bool("raw")).toBuilder()
                .maxTokens(json.integer("tokens", Integer.MAX_VALUE))
                .ignoreEndTokens(json.bool("ignore_eos"))
                .stopStrings(json.strings("stop"))
                .temperature(json.number("temperature"))
                .topK(json.integer("top_k"))
                .topP(json.number("top_p"))
                .minP(json.number("min_p"))
                .repetitionPenalty(json.number("repetition_penalty"))
                .seed(seed);
        return (json.has("logprobs") ? options.logProbabilities(json.integer("logprobs")) : options).build();
    }

    private static @Nullable Integer integerIfAny(JsonObject json, String key) {
        return json.has(key) ? json.integer(key) : null;
    }
}
