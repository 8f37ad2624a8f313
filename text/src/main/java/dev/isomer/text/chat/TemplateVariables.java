package dev.isomer.text.chat;

import dev.isomer.text.jinja.Template;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.StringJoiner;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Makes the variables that transformers would give a chat template for a conversation, with the caller's strings marked. */
record TemplateVariables(Conversation.Marking marking, TemplateLayout layout) {
    private static final Template TO_JSON = Template.parse("{{ value | tojson }}", "a tool's JSON");

    /** What Phi-4-mini's model card puts before the tools. */
    private static final String TOOLS_INTRODUCTION = "You are a helpful assistant with some tools.";

    Map<String, @Nullable Object> of(
            List<ChatMessage> messages, List<ChatTool> tools, Map<String, @Nullable Object> more) {
        List<Map<String, @Nullable Object>> turns =
                new ArrayList<>(messages.stream().map(this::turn).toList());
        // Templates test the tools against none, which an undefined name is not.
        List<Object> offered =
                tools.isEmpty() ? null : tools.stream().map(this::tool).toList();
        Map<String, @Nullable Object> variables = object("messages", turns, "tools", offered);
        if (offered != null && layout.tools() == TemplateLayout.ToolsAt.XML_VARIABLE) {
            variables.put("xml_tools", offered);
        } else if (offered != null && layout.tools() == TemplateLayout.ToolsAt.SYSTEM_MESSAGE) {
            if (!messages.getFirst().role().equals("system")) {
                turns.addFirst(object("role", "system", "content", TOOLS_INTRODUCTION));
            }
            turns.getFirst()
                    .put("tools", line(tools.stream().map(this::declaration).toList()));
        }
        variables.putAll(marked(more));
        return variables;
    }

    private Map<String, @Nullable Object> turn(ChatMessage message) {
        CallSyntax inText = layout.callsInText();
        String content = inText == null ? marking.content(message) : withCalls(message, inText);
        Map<String, @Nullable Object> turn = object("role", message.role(), "content", content);
        if (inText == null && !message.toolCalls().isEmpty()) {
            turn.put("tool_calls", message.toolCalls().stream().map(this::call).toList());
        }
        message.toolCallId().ifPresent(id -> turn.put("tool_call_id", text(id)));
        message.name().ifPresent(name -> turn.put("name", text(name)));
        String thoughts = text(message.reasoning());
        if (!thoughts.isEmpty() && layout.thoughts() == TemplateLayout.ThoughtsAt.BLOCK) {
            turn.put(
                    "content",
                    List.of(object("type", "thinking", "thinking", thoughts), object("type", "text", "text", content)));
        } else if (!thoughts.isEmpty() && layout.thoughts() != TemplateLayout.ThoughtsAt.NOWHERE) {
            turn.put(layout.thoughts().name().toLowerCase(Locale.ROOT), thoughts);
        }
        return turn;
    }

    /** Returns a message's text and then its calls, in Qwen's syntax or in one that is a list. */
    String withCalls(ChatMessage message, CallSyntax syntax) {
        String content = marking.content(message);
        if (message.toolCalls().isEmpty()) {
            return content;
        }
        Stream<String> calls = message.toolCalls().stream()
                .map(call -> syntax == CallSyntax.PYTHON ? python(call) : line(function(call)));
        return syntax.isList()
                ? content + calls.collect(Collectors.joining(", ", syntax.opener + "[", "]" + syntax.closer))
                : calls.map(call -> syntax.opener + "\n" + call + "\n" + syntax.closer)
                        .collect(Collectors.joining("\n", content.isEmpty() ? "" : content + "\n", ""));
    }

    private String python(ChatToolCall call) {
        StringJoiner arguments = new StringJoiner(", ", text(call.name()) + "(", ")");
        parse(call.arguments())
                .forEach((key, value) -> arguments.add(text(key) + "="
                        + switch (value) {
                            case null -> "None";
                            case Boolean truth -> truth ? "True" : "False";
                            default -> line(markedValue(value));
                        }));
        return arguments.toString();
    }

    private Object call(ChatToolCall call) {
        Map<String, @Nullable Object> entry = object("id", text(call.id()), "type", "function");
        entry.put("function", function(call));
        return entry;
    }

    private Object function(ChatToolCall call) {
        return object("name", text(call.name()), "arguments", marked(parse(call.arguments())));
    }

    Object tool(ChatTool tool) {
        return object("type", "function", "function", declaration(tool));
    }

    private Object declaration(ChatTool tool) {
        Map<String, @Nullable Object> function =
                object("name", text(tool.name()), "description", text(tool.description()));
        function.put("parameters", marked(parse(tool.parameters())));
        return function;
    }

    private static Map<String, @Nullable Object> parse(String json) {
        return JsonArguments.object(json, "A tool's JSON");
    }

    private String text(String given) {
        return marking.text().apply(given);
    }

    Map<String, @Nullable Object> marked(Map<?, ?> map) {
        Map<String, @Nullable Object> members = new LinkedHashMap<>();
        map.forEach((key, item) -> members.put(text(String.valueOf(key)), markedValue(item)));
        return members;
    }

    private @Nullable Object markedValue(@Nullable Object value) {
        if (value instanceof List<?> list) {
            List<@Nullable Object> items = new ArrayList<>();
            list.forEach(item -> items.add(markedValue(item)));
            return items;
        } else if (value instanceof Map<?, ?> map) {
            return marked(map);
        }
        return value instanceof String string ? text(string) : value;
    }

    private static Map<String, @Nullable Object> object(
            String key, @Nullable Object value, String nextKey, @Nullable Object nextValue) {
        Map<String, @Nullable Object> object = new LinkedHashMap<>();
        object.put(key, value);
        object.put(nextKey, nextValue);
        return object;
    }

    static String line(@Nullable Object value) {
        return TO_JSON.render(Collections.singletonMap("value", value));
    }
}
