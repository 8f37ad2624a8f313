package dev.isomer.text.chat;

import dev.isomer.formats.json.JsonText;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.text.jinja.Template;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** Messages and the tools on offer, and the variables that transformers would give a chat template for them. */
record Conversation(List<ChatMessage> messages, List<ChatTool> tools, Marking marking) {
    /**
     * What becomes of the caller's strings on their way into a prompt.
     *
     * @param answer applies to the texts of the assistant's messages
     * @param text applies to all others
     */
    record Marking(UnaryOperator<String> answer, UnaryOperator<String> text) {
        static final Marking NONE = new Marking(UnaryOperator.identity(), UnaryOperator.identity());

        String content(ChatMessage message) {
            return (message.role().equals("assistant") ? answer : text).apply(message.content());
        }
    }

    /** The tags of the form in which tools are {@link #described}. */
    static final List<String> TOOL_TAGS = List.of("<tool_call>", "</tool_call>", "<tool_response>", "</tool_response>");

    private static final Template TO_JSON = Template.parse("{{ value | tojson }}", "a tool's JSON");

    Conversation {
        if (messages.isEmpty()) {
            throw new IsomerException(Reason.INVALID_INPUT, "A chat needs at least one message.");
        }
        Set<String> ids = new HashSet<>();
        for (ChatMessage message : messages) {
            message.toolCalls().forEach(call -> ids.add(call.id()));
            if (message.toolCallId().isPresent()
                    && !ids.contains(message.toolCallId().get())) {
                throw new IsomerException(
                        Reason.INVALID_INPUT,
                        "A tool's result is for the call "
                                + JsonText.line(message.toolCallId().get())
                                + ", but no earlier message has a call with that id.");
            }
        }
    }

    Conversation(List<ChatMessage> messages, List<ChatTool> tools) {
        this(messages, tools, Marking.NONE);
    }

    Conversation marked(Marking newMarking) {
        return new Conversation(messages, tools, newMarking);
    }

    boolean usesTools() {
        return !tools.isEmpty()
                || messages.stream().anyMatch(message -> !message.toolCalls().isEmpty());
    }

    /** Returns {@code messages} and {@code tools}, marked. */
    Map<String, @Nullable Object> variables() {
        UnaryOperator<String> text = marking.text();
        List<Object> turns = new ArrayList<>();
        for (ChatMessage message : messages) {
            Map<String, @Nullable Object> turn = object("role", message.role(), "content", marking.content(message));
            if (!message.toolCalls().isEmpty()) {
                turn.put(
                        "tool_calls",
                        message.toolCalls().stream()
                                .map(call -> call(call, text))
                                .toList());
            }
            message.toolCallId().ifPresent(id -> turn.put("tool_call_id", text.apply(id)));
            message.name().ifPresent(name -> turn.put("name", text.apply(name)));
            turns.add(turn);
        }
        // Templates test the tools against none, which an undefined name is not.
        return object(
                "messages",
                turns,
                "tools",
                tools.isEmpty()
                        ? null
                        : tools.stream().map(tool -> tool(tool, text)).toList());
    }

    private static Object call(ChatToolCall call, UnaryOperator<String> text) {
        Map<String, @Nullable Object> entry = object("id", text.apply(call.id()), "type", "function");
        entry.put("function", function(call, text));
        return entry;
    }

    private static Object function(ChatToolCall call, UnaryOperator<String> text) {
        return object("name", text.apply(call.name()), "arguments", json(call.arguments(), text));
    }

    private static Object tool(ChatTool tool, UnaryOperator<String> text) {
        Map<String, @Nullable Object> function =
                object("name", text.apply(tool.name()), "description", text.apply(tool.description()));
        function.put("parameters", json(tool.parameters(), text));
        return object("type", "function", "function", function);
    }

    private static @Nullable Object json(String json, UnaryOperator<String> text) {
        return strings(JsonArguments.object(json, "A tool's JSON"), text);
    }

    private static @Nullable Object strings(@Nullable Object value, UnaryOperator<String> text) {
        if (value instanceof List<?> list) {
            List<@Nullable Object> items = new ArrayList<>();
            list.forEach(item -> items.add(strings(item, text)));
            return items;
        } else if (value instanceof Map<?, ?> map) {
            Map<String, @Nullable Object> members = new LinkedHashMap<>();
            map.forEach((key, item) -> members.put(text.apply(String.valueOf(key)), strings(item, text)));
            return members;
        }
        return value instanceof String string ? text.apply(string) : value;
    }

    private static Map<String, @Nullable Object> object(
            String key, @Nullable Object value, String nextKey, @Nullable Object nextValue) {
        Map<String, @Nullable Object> object = new LinkedHashMap<>();
        object.put(key, value);
        object.put(nextKey, nextValue);
        return object;
    }

    /** Returns it with ids of 9 letters and digits, as Mistral's templates demand. */
    Conversation withShortIds() {
        UnaryOperator<String> shorten = id -> id.matches("[A-Za-z0-9]{9}") ? id : CallReader.id(id);
        List<ChatMessage> changed = new ArrayList<>();
        for (ChatMessage message : messages) {
            List<ChatToolCall> calls = message.toolCalls().stream()
                    .map(call -> ChatToolCall.of(shorten.apply(call.id()), call.name(), call.arguments()))
                    .toList();
            ChatMessage turn = message.toolCallId()
                    .map(id -> ChatMessage.tool(shorten.apply(id), message.content()))
                    .orElse(calls.isEmpty() ? message : ChatMessage.assistant(message.content(), calls));
            changed.add(message.name().map(turn::withName).orElse(turn));
        }
        return new Conversation(changed, tools, marking);
    }

    /** Returns it with the participants' names moved before their texts, except in the roles that keep them. */
    Conversation withNamesInText(Predicate<String> keeps) {
        return new Conversation(
                messages.stream()
                        .map(message ->
                                message.name().isEmpty() || keeps.test(message.role()) ? message : signed(message))
                        .toList(),
                tools,
                marking);
    }

    private static ChatMessage signed(ChatMessage message) {
        String text = message.content().isEmpty() ? "" : message.name().orElseThrow() + ": " + message.content();
        return switch (message.role()) {
            case "system" -> ChatMessage.system(text);
            case "user" -> ChatMessage.user(text);
            default -> ChatMessage.assistant(text, message.toolCalls());
        };
    }

    /**
     * Returns it as plain messages that describe the tools, calls and results, for a template that knows of none. The caller's
     * strings are marked before the tags join them, so the result needs no more marking.
     */
    Conversation described() {
        List<ChatMessage> plain = new ArrayList<>();
        List<String> results = new ArrayList<>();
        for (ChatMessage message : messages) {
            if (message.role().equals("tool")) {
                results.add("<tool_response>\n" + marking.content(message) + "\n</tool_response>");
                continue;
            }
            // Some templates demand that the user and the assistant take turns.
            boolean joins = message.role().equals("user");
            if (joins) {
                results.add(marking.content(message));
            }
            flush(results, plain);
            if (!joins) {
                plain.add(
                        message.role().equals("system")
                                ? ChatMessage.system(marking.content(message))
                                : ChatMessage.assistant(spelled(message)));
            }
        }
        flush(results, plain);
        if (!tools.isEmpty()) {
            ChatMessage first = plain.getFirst();
            switch (first.role()) {
                case "system" -> plain.set(0, ChatMessage.system(first.content() + "\n\n" + offer()));
                case "user" -> plain.set(0, ChatMessage.user(offer() + "\n\n" + first.content()));
                default -> plain.addFirst(ChatMessage.user(offer()));
            }
        }
        return new Conversation(plain, List.of());
    }

    private static void flush(List<String> parts, List<ChatMessage> messages) {
        if (!parts.isEmpty()) {
            messages.add(ChatMessage.user(String.join("\n", parts)));
            parts.clear();
        }
    }

    private String spelled(ChatMessage message) {
        StringBuilder text = new StringBuilder(marking.content(message));
        for (ChatToolCall call : message.toolCalls()) {
            text.append(text.isEmpty() ? "" : "\n").append("<tool_call>\n");
            text.append(line(function(call, marking.text()))).append("\n</tool_call>");
        }
        return text.toString();
    }

    private String offer() {
        StringBuilder text = new StringBuilder("You can call these tools:\n");
        tools.forEach(tool -> text.append(line(tool(tool, marking.text()))).append('\n'));
        return text
                + "To call one, write:\n<tool_call>\n{\"name\": <its name>, \"arguments\": <a JSON object>}\n</tool_call>";
    }

    private static String line(Object value) {
        return TO_JSON.render(Map.of("value", value));
    }
}
