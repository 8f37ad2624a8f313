package dev.isomer.server;

import dev.isomer.models.Generation;
import java.util.Map;

/** The tokens that a request has read and written. */
record TokenCounts(long prompt, long cached, long generated, long reasoning) {
    static final TokenCounts NONE = new TokenCounts(0, 0, 0, 0);

    static TokenCounts of(Generation answer) {
        return new TokenCounts(
                answer.promptIds().length, answer.cachedTokens(), answer.ids().length, answer.reasoningTokens());
    }

    TokenCounts plus(TokenCounts other) {
        return new TokenCounts(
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
