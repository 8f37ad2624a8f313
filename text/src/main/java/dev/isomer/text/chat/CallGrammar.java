package dev.isomer.text.chat;

import dev.isomer.text.grammar.Grammar;
import dev.isomer.text.grammar.Notation;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;

/**
 * The grammars of calls in one syntax.
 *
 * @param tools the grammar of each tool's arguments in the syntax's notation, by a name that needs no escape
 * @param several whether an answer may make more than one call
 */
record CallGrammar(CallSyntax syntax, Map<String, Grammar> tools, boolean several, MarkerTokens tokens) {
    /** Returns the grammar of an answer that is nothing but calls. */
    Grammar alone() {
        return calls(tokens.grammar(syntax.opener), several && !syntax.isSingle());
    }

    /** Returns the grammar of free text in which whatever {@link CallReader} takes for an opener begins a valid call. */
    Grammar amongText() {
        Grammar opener = Grammar.choice(List.of(tokens.grammar(syntax.opener), Grammar.literal(syntax.opener)));
        Grammar call = calls(opener, several && syntax.isList());
        if (syntax == CallSyntax.LLAMA) {
            call = Grammar.choice(List.of(call, Grammar.sequence(opener, call)));
        }
        return Grammar.prose(syntax.openers(), call, syntax != CallSyntax.LLAMA);
    }

    private Grammar calls(Grammar opener, boolean repeats) {
        List<Grammar> choices = new ArrayList<>();
        tools.forEach((name, arguments) -> choices.add(call(name, arguments)));
        Grammar call = Grammar.choice(choices);
        Grammar closer = tokens.grammar(syntax.closer);
        if (syntax.isList()) {
            return Grammar.sequence(
                    opener,
                    Grammar.oneOf("[", " ["),
                    repeats ? Grammar.repeat(call, Grammar.literal(", ")) : call,
                    Grammar.literal("]"),
                    closer);
        } else if (syntax.isSingle()) {
            return call;
        }
        Grammar gap = Grammar.literal(syntax == CallSyntax.QWEN || syntax == CallSyntax.QWEN_XML ? "\n" : "");
        Grammar tagged = Grammar.sequence(opener, gap, call, gap, closer);
        return repeats ? Grammar.repeat(tagged, gap) : tagged;
    }

    private Grammar call(String name, Grammar arguments) {
        return switch (syntax) {
            case QWEN, LLAMA, MISTRAL_LIST, GRANITE_LIST, PHI -> {
                String key = syntax == CallSyntax.LLAMA ? "parameters" : "arguments";
                yield Grammar.sequence(
                        Grammar.literal("{\"name\": \"" + name + "\", \"" + key + "\": "),
                        arguments,
                        Grammar.literal("}"));
            }
            case QWEN_XML -> Grammar.sequence(Grammar.literal("<function=" + name + ">\n"), arguments);
            case MISTRAL_NAMED -> Grammar.sequence(Grammar.literal(name), tokens.grammar("[ARGS]"), arguments);
            case PYTHON -> Grammar.sequence(Grammar.literal(name), arguments);
            case GEMMA -> {
                OptionalInt quote = tokens.id(Notation.GEMMA_QUOTE);
                yield Grammar.sequence(
                        Grammar.literal("call:" + name),
                        quote.isEmpty() ? arguments : arguments.withToken(quote.getAsInt(), Notation.GEMMA_QUOTE));
            }
            case HARMONY -> Grammar.sequence(HarmonyReader.callHeader(name, tokens), arguments);
        };
    }
}
