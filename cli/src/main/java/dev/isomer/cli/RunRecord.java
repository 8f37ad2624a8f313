package dev.isomer.cli;

import dev.isomer.formats.json.Json;
import dev.isomer.formats.json.JsonText;
import dev.isomer.models.FinishReason;
import dev.isomer.models.Generation;
import dev.isomer.models.RecordedAnswer;
import dev.isomer.models.ScoredToken;
import dev.isomer.runtime.json.JsonObject;
import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The part of the JSON of {@code run} that is the same on every machine, and that {@code verify} checks. */
record RunRecord(
        RunSettings settings,
        RecordedAnswer answer,
        String digest,
        @Nullable List<?> logprobs) {
    static Map<String, Object> json(RunSettings settings, Generation answer, String digest) {
        Map<String, Object> json = new LinkedHashMap<>();
        json.put("text", answer.text());
        json.put("reasoning", answer.reasoning());
        json.put("prompt_ids", answer.promptIds());
        json.put("ids", answer.ids());
        json.put("finish_reason", word(answer.finishReason()));
        if (settings.options().logProbabilities().isPresent()) {
            json.put("logprobs", scores(answer.logProbabilities()));
        }
        json.put("digest", digest);
        json.put("settings", settings.json());
        return json;
    }

    private static String word(FinishReason reason) {
        return reason.name().toLowerCase(Locale.ROOT);
    }

    static List<Map<String, Object>> scores(List<ScoredToken> tokens) {
        return tokens.stream().map(RunRecord::score).toList();
    }

    private static Map<String, Object> score(ScoredToken token) {
        Map<String, Object> entry = new LinkedHashMap<>();
        entry.put("id", token.id());
        entry.put("text", token.text());
        entry.put("logprob", token.logProbability());
        if (!token.alternatives().isEmpty()) {
            entry.put("top", scores(token.alternatives()));
        }
        return entry;
    }

    /** Reads what {@link #json} wrote. Messages call it {@code source}. */
    static RunRecord parse(String text, String source) {
        JsonObject json =
                JsonObject.of(Json.parseWithUniqueKeys(text.getBytes(StandardCharsets.UTF_8), source), source);
        if (!json.has("settings")) {
            throw json.invalid(
                    "settings", "is missing, so this is not what 'isomer run --json' of this release prints");
        }
        String finish = json.string("finish_reason");
        FinishReason reason = Stream.of(FinishReason.values())
                .filter(each -> word(each).equals(finish))
                .findFirst()
                .orElseThrow(() -> json.invalid("finish_reason", "is not a reason for which an answer ends"));
        return new RunRecord(
                RunSettings.read(json),
                RecordedAnswer.of(ids(json, "prompt_ids"), ids(json, "ids"), json.string("text"), reason)
                        .withReasoning(json.string("reasoning")),
                json.string("digest"),
                json.has("logprobs") ? json.list("logprobs") : null);
    }

    private static int[] ids(JsonObject json, String key) {
        List<Long> ids = json.longs(key);
        if (ids.isEmpty()) {
            throw json.invalid(key, "is empty");
        }
        for (long id : ids) {
            if (id < 0 || id > Integer.MAX_VALUE) {
                throw json.invalid(key, "holds " + id + ", which is no token's id");
            }
        }
        return ids.stream().mapToInt(Long::intValue).toArray();
    }

    /** Names a part that only the command records, if it is not that of the model's own answer. */
    Optional<String> differingPart(Generation own, String ownDigest) {
        if (!digest.equalsIgnoreCase(ownDigest)) {
            return Optional.of("digest");
        } else if (logprobs == null) {
            return Optional.empty();
        }
        byte[] written = JsonText.line(scores(own.logProbabilities())).getBytes(StandardCharsets.UTF_8);
        return Objects.equals(byValue(Json.parse(written, "the log-probabilities")), byValue(logprobs))
                ? Optional.empty()
                : Optional.of("log-probabilities");
    }

    /** A tool such as jq may have rewritten 0.0 as 0. */
    private static @Nullable Object byValue(@Nullable Object json) {
        return switch (json) {
            case Number number -> number.doubleValue() + 0.0;
            case List<?> list -> list.stream().map(RunRecord::byValue).toList();
            case Map<?, ?> map -> {
                Map<Object, @Nullable Object> values = new HashMap<>();
                map.forEach((key, value) -> values.put(key, byValue(value)));
                yield values;
            }
            case null, default -> json;
        };
    }
}
