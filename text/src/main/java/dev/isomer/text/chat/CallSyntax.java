package dev.isomer.text.chat;

import dev.isomer.text.grammar.Notation;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** How a family of models writes a tool call. {@link CallReader} reads these forms, and {@link CallGrammar} holds a model to them. */
enum CallSyntax {
    /** {@code <tool_call>{"name": "f", "arguments": {}}</tool_call>}, once for each call. */
    QWEN("<tool_call>", "</tool_call>"),
    /** {@code <tool_call><function=f><parameter=a>1</parameter></function></tool_call>}, with a line for each part. */
    QWEN_XML("<tool_call>", "</tool_call>"),
    /** {@code {"name": "f", "parameters": {}}} as the whole answer, perhaps after {@code <|python_tag|>}. */
    LLAMA("<|python_tag|>", ""),
    /** {@code [TOOL_CALLS][{"name": "f", "arguments": {}}]}, with all the calls in the list. */
    MISTRAL_LIST("[TOOL_CALLS]", ""),
    /** {@code [TOOL_CALLS]f[ARGS]{}}, once for each call, perhaps with {@code [CALL_ID]id} after the name. */
    MISTRAL_NAMED("[TOOL_CALLS]", ""),
    /** Mistral's list after {@code <|tool_call|>}. */
    GRANITE_LIST("<|tool_call|>", ""),
    /** Mistral's list between {@code <|tool_call|>} and {@code <|/tool_call|>}. */
    PHI("<|tool_call|>", "<|/tool_call|>"),
    /** {@code <|tool_call_start|>[f(a=1), g()]<|tool_call_end|>}. */
    PYTHON("<|tool_call_start|>", "<|tool_call_end|>"),
    /** {@code <|tool_call>call:f{a:<|"|>text<|"|>}<tool_call|>}, once for each call. */
    GEMMA("<|tool_call>", "<tool_call|>"),
    /** A message of JSON whose header has {@code to=functions.f}. It ends the answer. */
    HARMONY("", "");

    private static final String NAME = "([\\w.-]++)";
    private static final Pattern MISTRAL_HEAD = Pattern.compile(NAME + "(?:\\[CALL_ID]\\w*+)?(?:\\[ARGS])?\\s*+\\{");
    private static final Pattern XML_HEAD = Pattern.compile("<function=" + NAME + ">");
    private static final Pattern PYTHON_HEAD = Pattern.compile(NAME + "\\(");
    private static final Pattern GEMMA_HEAD = Pattern.compile("call:" + NAME + "\\s*+\\{");
    private static final Pattern HARMONY_HEAD = Pattern.compile("to=functions\\." + NAME + "\\s++\\{");

    final String opener;
    final String closer;

    CallSyntax(String opener, String closer) {
        this.opener = opener;
        this.closer = closer;
    }

    /** Returns the syntax in which a rendered chat holds a call of {@code name}, if it is one of these. */
    static Optional<CallSyntax> in(String chat, String name) {
        String dense = chat.replaceAll("\\s", "");
        String object = "{\"name\":\"" + name + "\",";
        return Arrays.stream(values())
                .filter(syntax -> dense.contains(
                        syntax == LLAMA
                                ? "<|end_header_id|>" + object + "\"parameters\":"
                                : syntax.opener + syntax.start(name, object)))
                .filter(syntax -> syntax != GRANITE_LIST || !dense.contains(PHI.closer))
                .findFirst();
    }

    private String start(String name, String object) {
        return switch (this) {
            case QWEN, LLAMA -> object;
            case QWEN_XML -> "<function=" + name + "><parameter=";
            case MISTRAL_LIST, GRANITE_LIST, PHI -> "[" + object;
            case MISTRAL_NAMED -> name;
            case PYTHON -> "[" + name + "(";
            case GEMMA -> "call:" + name + "{";
            case HARMONY -> "to=functions." + name + "<|channel|>";
        };
    }

    /** Returns the texts that begin a call. A brace belongs to the call itself. */
    List<String> openers() {
        return this == LLAMA ? List.of(opener, "{") : this == HARMONY ? List.of() : List.of(opener);
    }

    /** Returns the parts that a vocabulary may have as special tokens. */
    List<String> markers() {
        Stream<String> inside = isMistral()
                ? Stream.of("[CALL_ID]", "[ARGS]")
                : this == GEMMA ? Stream.of(Notation.GEMMA_QUOTE) : Stream.empty();
        return Stream.concat(Stream.of(opener, closer), inside)
                .filter(marker -> !marker.isEmpty())
                .toList();
    }

    boolean isMistral() {
        return this == MISTRAL_LIST || this == MISTRAL_NAMED;
    }

    /** Returns whether one opener serves all of an answer's calls, which are in brackets. */
    boolean isList() {
        return this == MISTRAL_LIST || this == GRANITE_LIST || this == PHI || this == PYTHON;
    }

    /** Returns whether the templates take only one call in a message. */
    boolean isSingle() {
        return this == LLAMA || this == HARMONY;
    }

    /** Returns whether these models may open a call without closing their thoughts. llama.cpp expects that of the same ones. */
    boolean endsThoughts() {
        return this == QWEN_XML || this == GEMMA || isMistral();
    }

    Notation notation() {
        return switch (this) {
            case QWEN_XML -> Notation.XML_CALL;
            case PYTHON -> Notation.PYTHON_CALL;
            case GEMMA -> Notation.GEMMA;
            default -> Notation.JSON;
        };
    }

    /** Returns the parser of one call, which begins with {@code first}. */
    CallParser parser(char first, Map<String, ChatTool> tools) {
        return switch (this) {
            case QWEN_XML -> new NamedCall(XML_HEAD, tools, tool -> new XmlArguments(new ParameterTypes(tool)));
            case PYTHON -> new NamedCall(PYTHON_HEAD, tools, _ -> new LiteralArguments());
            case GEMMA -> new NamedCall(GEMMA_HEAD, tools, _ -> new LiteralArguments());
            case HARMONY -> new NamedCall(HARMONY_HEAD, tools, _ -> new JsonSpan());
            default ->
                isMistral() && first != '{'
                        ? new NamedCall(MISTRAL_HEAD, tools, _ -> new JsonSpan())
                        // With no opener to go by, an object that only has a name is no call.
                        : new JsonCall(tools.keySet(), this == LLAMA);
        };
    }
}
