package dev.isomer.text.chat;

import dev.isomer.text.grammar.Grammar;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** How a family of models sets its thoughts apart from its answer. */
enum ReasoningSyntax {
    /** gpt-oss writes messages, and those in the channel {@code analysis} are thoughts. */
    HARMONY(HarmonyReader.CHANNEL, "", HarmonyReader.END),
    GEMMA("<|channel>", "thought\n", "<channel|>"),
    MISTRAL("[THINK]", "", "[/THINK]"),
    THINK("<think>", "", "</think>");

    final String opener;

    /** The text between the opener and the thoughts. */
    final String label;

    final String closer;

    ReasoningSyntax(String opener, String label, String closer) {
        this.opener = opener;
        this.label = label;
        this.closer = closer;
    }

    /** Returns the syntax that a template's source speaks of. */
    static Optional<ReasoningSyntax> in(String source) {
        return Arrays.stream(values())
                .filter(syntax -> syntax == HARMONY
                        ? source.contains(syntax.opener + "final" + HarmonyReader.MESSAGE)
                        : source.contains(syntax.opener) || source.contains(syntax.closer))
                .findFirst();
    }

    /** Returns the syntax whose tags a vocabulary has. */
    static Optional<ReasoningSyntax> among(Predicate<String> isToken) {
        return Stream.of(GEMMA, MISTRAL, THINK)
                .filter(syntax -> isToken.test(syntax.opener) && isToken.test(syntax.closer))
                .findFirst();
    }

    List<String> markers() {
        return this == HARMONY ? HarmonyReader.MARKERS : List.of(opener, closer);
    }

    /** Returns the grammar of all that comes before the first thought. */
    Grammar opening(MarkerTokens tokens) {
        return this == HARMONY
                ? HarmonyReader.header("analysis", tokens)
                : Grammar.sequence(tokens.grammar(opener), Grammar.literal(label));
    }

    /** Returns the grammar of what stands between the closer and the answer. */
    Grammar gap(MarkerTokens tokens) {
        return this == HARMONY
                ? Grammar.sequence(tokens.grammar(HarmonyReader.START), Grammar.literal("assistant"))
                : Grammar.oneOf("", " ", "\n", "\n\n");
    }
}
