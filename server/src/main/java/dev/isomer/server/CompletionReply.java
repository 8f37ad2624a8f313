package dev.isomer.server;

import dev.isomer.models.Generation;
import dev.isomer.models.ScoredToken;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** The answer of {@code /v1/completions}. */
final class CompletionReply extends Reply {
    /** The characters before the next token to be scored, the prompt's included. */
    private int offset;

    CompletionReply(String model, boolean scored, int promptCharacters) {
        super("cmpl-", model, scored);
        offset = promptCharacters;
    }

    @Override
    String objectName(boolean chunk) {
        return "text_completion";
    }

    @Override
    Map<String, ?> whole(Generation answer) {
        return choice("text", answer.text(), answer.logProbabilities(), answer);
    }

    @Override
    List<Map<String, ?>> opening() {
        return List.of();
    }

    @Override
    Map<String, ?> piece(String text, List<ScoredToken> scores) {
        return choice("text", text, scores, null);
    }

    @Override
    Map<String, ?> closing(Generation answer, List<ScoredToken> scores) {
        return choice("text", "", scores, answer);
    }

    @Override
    Map<String, ?> logprobs(List<ScoredToken> scores) {
        List<Map<String, Double>> likeliest = new ArrayList<>();
        List<Integer> offsets = new ArrayList<>();
        for (ScoredToken token : scores) {
            Map<String, Double> step = new LinkedHashMap<>();
            token.alternatives().forEach(other -> step.putIfAbsent(spelling(other), logprob(other)));
            step.putIfAbsent(spelling(token), logprob(token));
            likeliest.add(step);
            offsets.add(offset);
            for (byte each : token.bytes()) {
                // Every byte of UTF-8 but a continuation starts a character.
                offset += (each & 0xC0) == 0x80 ? 0 : 1;
            }
        }
        return OrderedJson.map(
                "tokens",
                scores.stream().map(Reply::spelling).toList(),
                "token_logprobs",
                scores.stream().map(Reply::logprob).toList(),
                "top_logprobs",
                likeliest,
                "text_offset",
                offsets);
    }
}
