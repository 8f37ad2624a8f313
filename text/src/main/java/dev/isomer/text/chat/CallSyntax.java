package dev.isomer.text.chat;

import dev.isomer.text.grammar.Grammar;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;

/** How a family of models writes a tool call. */
enum CallSyntax {
    /** {@code <tool_call>{"name": "f", "arguments": {}}</tool_call>}, once for each call. */
    QWEN(List.of("<tool_call>"), List.of("<tool_call>", "</tool_call>")),
    /** {@code {"name": "f", "parameters": {}}} as the whole answer, perhaps after {@code <|python_tag|>}. */
    LLAMA(List.of("<|python_tag|>", "{"), List.of("<|python_tag|>")),
    /** {@code [TOOL_CALLS][{"name": "f", "arguments": {}}]}, with all the calls in the list. */
    MISTRAL_LIST(List.of("[TOOL_CALLS]"), List.of("[TOOL_CALLS]", "[CALL_ID]", "[ARGS]")),
    /** {@code [TOOL_CALLS]f[ARGS]{}}, once for each call, perhaps with {@code [CALL_ID]id} after the name. */
    MISTRAL_NAMED(List.of("[TOOL_CALLS]"), List.of("[TOOL_CALLS]", "[CALL_ID]", "[ARGS]"));

    @SuppressWarnings("ImmutableEnumChecker") // List.of is immutable.
    final List<String> openers;

    /** The parts that a vocabulary may have as special tokens. */
    @SuppressWarnings("ImmutableEnumChecker") // List.of is immutable.
    final List<String> markers;

    CallSyntax(List<String> openers, List<String> markers) {
        this.openers = openers;
        this.markers = markers;
    }

    /** Returns the syntax in which a rendered chat holds a call of {@code name}, if it is one of these. */
    static Optional<CallSyntax> in(String chat, String name) {
        String dense = chat.replaceAll("\\s", "");
        String start = "{\"name\":\"" + name + "\",";
        if (dense.contains("<tool_call>" + start)) {
            return Optional.of(QWEN);
        } else if (dense.contains("[TOOL_CALLS][" + start)) {
            return Optional.of(MISTRAL_LIST);
        } else if (dense.contains("[TOOL_CALLS]" + name)) {
            return Optional.of(MISTRAL_NAMED);
        }
        return dense.contains("<|end_header_id|>" + start + "\"parameters\":") ? Optional.of(LLAMA) : Optional.empty();
    }

    boolean isMistral() {
        return this == MISTRAL_LIST || this == MISTRAL_NAMED;
    }

    /**
     * Returns the grammar of an answer that is one call, or {@code several}. Llama's templates take only one.
     *
     * @param tools the grammar of each tool's arguments, by a name that needs no escape
     */
    Grammar grammar(Map<String, Grammar> tools, boolean several, Function<String, Grammar> marker) {
        List<Grammar> choices = new ArrayList<>();
        String key = this == LLAMA ? "parameters" : "arguments";
        tools.forEach((name, arguments) -> choices.add(
                this == MISTRAL_NAMED
                        ? Grammar.sequence(Grammar.literal(name), marker.apply("[ARGS]"), arguments)
                        : Grammar.sequence(
                                Grammar.literal("{\"name\": \"" + name + "\", \"" + key + "\": "),
                                arguments,
                                Grammar.literal("}"))));
        Grammar call = Grammar.choice(choices);
        Grammar line = Grammar.literal("\n");
        return switch (this) {
            case QWEN -> {
                Grammar tagged =
                        Grammar.sequence(marker.apply("<tool_call>"), line, call, line, marker.apply("</tool_call>"));
                yield several ? Grammar.repeat(tagged, line) : tagged;
            }
            case LLAMA -> call;
            case MISTRAL_LIST ->
                Grammar.sequence(
                        marker.apply("[TOOL_CALLS]"),
                        Grammar.choice(List.of(Grammar.literal("["), Grammar.literal(" ["))),
                        several ? Grammar.repeat(call, Grammar.literal(", ")) : call,
                        Grammar.literal("]"));
            case MISTRAL_NAMED -> {
                Grammar opener = marker.apply("[TOOL_CALLS]");
                yield Grammar.sequence(opener, several ? Grammar.repeat(call, opener) : call);
            }
        };
    }

    /** Returns the grammar of free text in which whatever {@link CallReader} takes for an opener begins a valid call. */
    Grammar amongText(Map<String, Grammar> tools, boolean several, Function<String, Grammar> marker) {
        Function<String, Grammar> either = spelling -> openers.contains(spelling)
                ? Grammar.choice(List.of(marker.apply(spelling), Grammar.literal(spelling)))
                : marker.apply(spelling);
        Grammar call = grammar(tools, several && this == MISTRAL_LIST, either);
        if (this == LLAMA) {
            call = Grammar.choice(List.of(call, Grammar.sequence(either.apply("<|python_tag|>"), call)));
        }
        return Grammar.prose(openers, call, this != LLAMA);
    }
}
