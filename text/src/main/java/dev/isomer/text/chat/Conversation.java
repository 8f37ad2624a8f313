package dev.isomer.text.chat;

import dev.isomer.formats.json.JsonText;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * Messages and the tools on offer, and the ways to rewrite them for a template that cannot take them as they are.
 *
 * @param more the request's own variables for the template
 */
record Conversation(
        List<ChatMessage> messages, List<ChatTool> tools, Map<String, @Nullable Object> more, Marking marking) {
    /**
     * What becomes of the caller's strings on their way into a prompt.
     *
     * @param answer applies to the texts of the assistant's messages that do not have their thoughts apart
     * @param text applies to all others
     */
    record Marking(UnaryOperator<String> answer, UnaryOperator<String> text) {
        static final Marking NONE = new Marking(UnaryOperator.identity(), UnaryOperator.identity());

        String content(ChatMessage message) {
            boolean mayHoldThoughts =
                    message.role().equals("assistant") && message.reasoning().isEmpty();
            return (mayHoldThoughts ? answer : text).apply(message.content());
        }
    }

    /** The tags of the form in which tools are {@link #described}. */
    static final List<String> TOOL_TAGS = List.of("<tool_call>", "</tool_call>", "<tool_response>", "</tool_response>");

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
        this(messages, tools, Map.of(), Marking.NONE);
    }

    Conversation marked(Marking newMarking) {
        return new Conversation(messages, tools, more, newMarking);
    }

    private Conversation with(List<ChatMessage> changed) {
        return new Conversation(changed, tools, more, marking);
    }

    boolean usesTools() {
        return !tools.isEmpty()
                || messages.stream().anyMatch(message -> !message.toolCalls().isEmpty());
    }

    /** Returns the template's variables, marked. */
    Map<String, @Nullable Object> variables(TemplateLayout layout) {
        return new TemplateVariables(marking, layout).of(messages, tools, more);
    }

    /** Returns it with ids of 9 letters and digits, as Mistral's templates demand. */
    Conversation withShortIds() {
        UnaryOperator<String> shorten = id -> id.matches("[A-Za-z0-9]{9}") ? id : CallReader.id(id);
        List<ChatMessage> changed = new ArrayList<>();
        for (ChatMessage message : messages) {
            List<ChatToolCall> calls = message.toolCalls().stream()
                    .map(call -> ChatToolCall.of(shorten.apply(call.id()), call.name(), call.arguments()))
                    .toList();
            changed.add(new ChatMessage(
                    message.role(),
                    message.content(),
                    message.reasoning(),
                    calls,
                    message.toolCallId().map(shorten),
                    message.name()));
        }
        return with(changed);
    }

    /**
     * Returns it as gpt-oss's template needs it: each call in a message of its own, just before its result, and any text beside
     * a call as part of the thoughts.
     */
    Conversation withSingleCalls() {
        List<ChatMessage> changed = new ArrayList<>();
        for (int at = 0; at < messages.size(); ) {
            ChatMessage message = messages.get(at++);
            if (message.toolCalls().isEmpty()) {
                changed.add(message);
                continue;
            }
            Map<String, Deque<ChatMessage>> results = new LinkedHashMap<>();
            for (; at < messages.size() && messages.get(at).toolCallId().isPresent(); at++) {
                results.computeIfAbsent(messages.get(at).toolCallId().orElseThrow(), _ -> new ArrayDeque<>())
                        .add(messages.get(at));
            }
            String thoughts = (message.reasoning() + "\n\n" + message.content()).strip();
            for (ChatToolCall call : message.toolCalls()) {
                changed.add(ChatMessage.assistant("", List.of(call)).withReasoning(thoughts));
                Deque<ChatMessage> own = results.get(call.id());
                if (own != null && !own.isEmpty()) {
                    changed.add(own.removeFirst());
                }
                thoughts = "";
            }
            results.values().forEach(changed::addAll);
        }
        return with(changed);
    }

    /** Returns it with the participants' names moved before their texts, except in the roles that keep them. */
    Conversation withNamesInText(Predicate<String> keeps) {
        return with(messages.stream()
                .map(message -> message.name().isEmpty() || keeps.test(message.role()) ? message : signed(message))
                .toList());
    }

    private static ChatMessage signed(ChatMessage message) {
        String text = message.content().isEmpty() ? "" : message.name().orElseThrow() + ": " + message.content();
        return new ChatMessage(
                message.role(), text, message.reasoning(), message.toolCalls(), message.toolCallId(), Optional.empty());
    }

    /**
     * Returns it as plain messages that describe the tools, calls and results, for a template that knows of none. The caller's
     * strings are marked before the tags join them, so the messages' texts need no more marking.
     */
    Conversation described() {
        TemplateVariables writer = new TemplateVariables(marking, TemplateLayout.USUAL);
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
                                : ChatMessage.assistant(writer.withCalls(message, CallSyntax.QWEN))
                                        .withReasoning(marking.text().apply(message.reasoning())));
            }
        }
        flush(results, plain);
        if (!tools.isEmpty()) {
            ChatMessage first = plain.getFirst();
            String offer = offer(writer);
            switch (first.role()) {
                case "system" -> plain.set(0, ChatMessage.system(first.content() + "\n\n" + offer));
                case "user" -> plain.set(0, ChatMessage.user(offer + "\n\n" + first.content()));
                default -> plain.addFirst(ChatMessage.user(offer));
            }
        }
        return new Conversation(plain, List.of(), writer.marked(more), Marking.NONE);
    }

    private static void flush(List<String> parts, List<ChatMessage> messages) {
        if (!parts.isEmpty()) {
            messages.add(ChatMessage.user(String.join("\n", parts)));
            parts.clear();
        }
    }

    private String offer(TemplateVariables writer) {
        StringBuilder text = new StringBuilder("You can call these tools:\n");
        tools.forEach(
                tool -> text.append(TemplateVariables.line(writer.tool(tool))).append('\n'));
        return text
                + "To call one, write:\n<tool_call>\n{\"name\": <its name>, \"arguments\": <a JSON object>}\n</tool_call>";
    }
}
