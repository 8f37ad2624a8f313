package dev.isomer.server;

import dev.isomer.models.Generation;
import dev.isomer.models.ScoredToken;
import dev.isomer.models.TextModel;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** The answer of {@code /v1/completions}, with a choice for each prompt. An echo goes before the first text of its choice. */
final class CompletionReply extends Reply {
    /** A character of a choice is held as text, as JSON and as bytes. */
    private static final int HEAP_A_CHARACTER = 12;

    private final TextModel model;
    private final boolean echoes;
    private final Exchange exchange;
    private int index = -1;
    private @Nullable CompletionPrompt unechoed;

    /** The model's thread fills this before it gives the choice's first text. */
    private final List<ScoredToken> promptScores = new ArrayList<>();

    /** The characters before the next token to be scored, the prompt's included. */
    private int offset;

    /** The characters that the choice has been given and has yet to claim memory for. */
    private long unclaimed;

    CompletionReply(ServedModel<TextModel> served, boolean echoes, Exchange exchange) {
        super("cmpl-", served.id());
        this.model = served.model();
        this.echoes = echoes;
        this.exchange = exchange;
    }

    /** Goes on to the next choice, and claims the memory that the last one keeps meanwhile. */
    void nextChoice(CompletionPrompt prompt) {
        exchange.claim(HEAP_A_CHARACTER * unclaimed);
        unclaimed = 0;
        index++;
        offset = prompt.characters();
        unechoed = echoes ? prompt : null;
        promptScores.clear();
    }

    void addPromptScore(ScoredToken token) {
        promptScores.add(token);
    }

    @Override
    String objectName(boolean chunk) {
        return "text_completion";
    }

    @Override
    Map<String, ?> whole(Generation answer) {
        unclaimed = answer.text().length();
        return choice(answer.text(), answer.logProbabilities(), finishReason(answer));
    }

    @Override
    List<Map<String, ?>> opening() {
        return List.of();
    }

    @Override
    Map<String, ?> piece(String text, List<ScoredToken> scores) {
        return choice(text, scores, null);
    }

    @Override
    Map<String, ?> closing(Generation answer, List<ScoredToken> scores) {
        return choice("", scores, finishReason(answer));
    }

    /** Returns the choice of a prompt that has no answer. */
    Map<String, ?> echoAlone() {
        return choice("", List.of(), "length");
    }

    private Map<String, ?> choice(String text, List<ScoredToken> scores, @Nullable String finishReason) {
        ScoreColumns columns = new ScoreColumns();
        String echo = unechoed == null ? "" : echo(unechoed, columns);
        unechoed = null;
        for (ScoredToken token : scores) {
            columns.add(token, ScoredToken::bytes, offset);
            byte[] bytes = token.bytes();
            offset += TextOffsets.characters(bytes, 0, bytes.length);
        }
        return choice(index, "text", echo + text, columns.tokens.isEmpty() ? null : columns.json(), finishReason);
    }

    private String echo(CompletionPrompt prompt, ScoreColumns columns) {
        String text = prompt.text(model);
        exchange.claim((long) HEAP_A_CHARACTER * text.length());
        TextOffsets offsets = new TextOffsets(text);
        for (ScoredToken token : promptScores) {
            columns.add(token, each -> model.spelling(each.id()), offsets.next(model.spelling(token.id())));
        }
        offset = text.codePointCount(0, text.length());
        return text;
    }

    /** The {@code logprobs} of a choice. A prompt's first token has null for its own and for its alternatives. */
    private static final class ScoreColumns {
        final List<String> tokens = new ArrayList<>();
        final List<@Nullable Double> logprobs = new ArrayList<>();
        final List<@Nullable Map<String, Double>> likeliest = new ArrayList<>();
        final List<Integer> offsets = new ArrayList<>();

        void add(ScoredToken token, Function<ScoredToken, byte[]> bytes, int offset) {
            String own = spelling(bytes.apply(token));
            Map<String, Double> step = new LinkedHashMap<>();
            token.alternatives().forEach(other -> step.putIfAbsent(spelling(bytes.apply(other)), logprob(other)));
            step.putIfAbsent(own, logprob(token));
            boolean first = Double.isNaN(token.logProbability());
            tokens.add(own);
            logprobs.add(first ? null : logprob(token));
            likeliest.add(first ? null : step);
            offsets.add(offset);
        }

        Map<String, ?> json() {
            return OrderedJson.map(
                    "tokens", tokens, "token_logprobs", logprobs, "top_logprobs", likeliest, "text_offset", offsets);
        }
    }
}
