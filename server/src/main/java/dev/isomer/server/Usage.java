package dev.isomer.server;

import dev.isomer.models.Generation;
import java.util.Map;

/** The tokens that a request has read and written. */
record Usage(long prompt, long cached, long generated, long reasoning) {
    static final Usage NONE = new Usage(0, 0, 0, 0);

    static Usage of(Generation answer) {
        return new Usage(
                answer.promptIds().length, answer.cachedTokens(), answer.ids().length, answer.reasoningTokens());
    }

    Usage plus(Usage other) {
        return new Usage(
                prompt + other.prompt, cached + other.cached, generated + other.generated, reasoning + other.reasoning);
    }

    Map<String, ?> json() {
        return OrderedJson.map(
                "prompt_tokens",
                prompt,
                "completion_tokens",
                generated,
                "total_tokens",
                prompt + generated,
                "prompt_tokens_details",
                Map.of("cached_tokens", cached),
                "completion_tokens_details",
                Map.of("reasoning_tokens", reasoning));
    }
}
