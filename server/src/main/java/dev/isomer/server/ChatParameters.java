package dev.isomer.server;

import dev.isomer.models.GenerationOptions;
import dev.isomer.models.Message;
import dev.isomer.models.ResponseFormat;
import dev.isomer.models.TextModel;
import dev.isomer.models.Tool;
import dev.isomer.models.ToolCall;
import dev.isomer.models.ToolChoice;
import java.util.List;
import java.util.stream.Collectors;

/** The parameters that only a chat has. */
final class ChatParameters {
    /** OpenAI's limit too. */
    static final int MOST_ALTERNATIVES = 20;

    private static final String NO_PARAMETERS =
            "{\"type\":\"object\",\"properties\":{},\"additionalProperties\":false}";

    private ChatParameters() {}

    static List<Message> messages(RequestFields request) {
        List<Message> messages = request.objects("messages").stream()
                .map(ChatParameters::message)
                .toList();
        if (messages.isEmpty()) {
            throw request.invalid("messages", "is empty");
        }
        return messages;
    }

    private static Message message(RequestFields message) {
        return switch (message.string("role")) {
            case "system", "developer" -> named(Message.system(content(message)), message);
            case "user" -> named(Message.user(content(message)), message);
            case "assistant" -> named(assistant(message), message);
            case "tool" -> {
                // The call's id already says which tool it was.
                message.ignore("name");
                yield message.about(
                        "tool_call_id", () -> Message.tool(message.string("tool_call_id"), content(message)));
            }
            default -> throw message.invalid("role", "must be system, developer, user, assistant or tool");
        };
    }

    private static Message named(Message turn, RequestFields message) {
        String name = message.string("name", "");
        return name.isEmpty() ? turn : turn.withName(name);
    }

    private static Message assistant(RequestFields message) {
        // Clients send an earlier answer back with what they added to it.
        message.ignore("annotations", "parsed");
        message.requireNeutral("refusal");
        List<ToolCall> calls = message.has("tool_calls")
                ? message.objects("tool_calls").stream()
                        .map(ChatParameters::call)
                        .toList()
                : List.of();
        // Servers differ in the name, and some send both.
        String thoughts = message.string("reasoning_content", message.string("reasoning", ""));
        return Message.assistant(message.has("content") ? content(message) : "", calls)
                .withReasoning(thoughts);
    }

    private static ToolCall call(RequestFields call) {
        RequestFields function = function(call);
        call.ignore("index");
        function.ignore("parsed_arguments");
        return call.about(
                "function",
                () -> ToolCall.of(call.string("id"), function.string("name"), function.jsonString("arguments")));
    }

    private static String content(RequestFields message) {
        if (!(message.get("content") instanceof List)) {
            return message.string("content");
        }
        return message.objects("content").stream().map(ChatParameters::part).collect(Collectors.joining("\n"));
    }

    private static String part(RequestFields part) {
        part.requireNeutral("type", "text");
        part.ignore("cache_control", "prompt_cache_breakpoint");
        return part.string("text");
    }

    private static RequestFields function(RequestFields owner) {
        owner.requireNeutral("type", "function");
        return owner.object("function");
    }

    static GenerationOptions.Builder options(RequestFields request, TextModel model) {
        GenerationOptions.Builder options = SamplingParameters.read(request, model);
        request.integer("max_tokens", 1, Integer.MAX_VALUE).ifPresent(options::maxTokens);
        // It replaced max_tokens, so it wins.
        request.integer("max_completion_tokens", 1, Integer.MAX_VALUE).ifPresent(options::maxTokens);
        int alternatives = request.integer("top_logprobs", 0, MOST_ALTERNATIVES).orElse(0);
        if (request.bool("logprobs", false)) {
            options.logProbabilities(alternatives);
        } else if (alternatives > 0) {
            throw request.invalid("top_logprobs", "needs \"logprobs\": true");
        }
        ToolChoice choice = request.about("tool_choice", () -> toolChoice(request));
        if (request.has("tools")) {
            List<Tool> tools =
                    request.objects("tools").stream().map(ChatParameters::tool).toList();
            var _ = request.about("tools", () -> options.tools(tools));
        }
        options.toolChoice(choice);
        options.parallelToolCalls(request.bool("parallel_tool_calls", true));
        if (request.has("response_format")) {
            options.responseFormat(responseFormat(request.object("response_format")));
        }
        reasoning(request, options);
        request.requireNeutral("modalities", List.of("text"));

        request.requireNeutral("verbosity", "medium");
        request.requireNeutral("functions");
        request.requireNeutral("function_call", "none");
        request.ignore("metadata", "store", "service_tier", "prediction");
        request.ignore("prompt_cache_options", "prompt_cache_retention");
        return options;
    }

    private static void reasoning(RequestFields request, GenerationOptions.Builder options) {
        String effort = request.string("reasoning_effort", "");
        if (effort.equals("none")) {
            options.reasoning(false);
        } else if (!effort.isEmpty()) {
            var _ = request.about("reasoning_effort", () -> options.reasoningEffort(effort));
        }
        // llama.cpp's names, for which -1 is no limit.
        for (String key : List.of("thinking_budget_tokens", "reasoning_budget_tokens")) {
            request.integer(key, -1, Integer.MAX_VALUE)
                    .filter(tokens -> tokens >= 0)
                    .ifPresent(options::reasoningBudget);
        }
        if (request.has("chat_template_kwargs")) {
            String variables = request.objectText("chat_template_kwargs");
            var _ = request.about("chat_template_kwargs", () -> options.templateVariables(variables));
        }
    }

    private static Tool tool(RequestFields tool) {
        RequestFields function = function(tool);
        String parameters = function.has("parameters") ? function.objectText("parameters") : NO_PARAMETERS;
        Tool made = tool.about(
                "function", () -> Tool.of(function.string("name"), function.string("description", ""), parameters));
        return made.withStrict(function.bool("strict", false));
    }

    private static ToolChoice toolChoice(RequestFields request) {
        if (request.has("tool_choice") && !(request.get("tool_choice") instanceof String)) {
            return ToolChoice.named(function(request.object("tool_choice")).string("name"));
        }
        return switch (request.string("tool_choice", "auto")) {
            case "auto" -> ToolChoice.auto();
            case "none" -> ToolChoice.none();
            case "required" -> ToolChoice.required();
            default ->
                throw request.invalid(
                        "tool_choice", "must be auto, none, required, or an object that names a function");
        };
    }

    private static ResponseFormat responseFormat(RequestFields format) {
        return switch (format.string("type")) {
            case "text" -> ResponseFormat.text();
            case "json_object" -> ResponseFormat.json();
            case "json_schema" -> {
                RequestFields named = format.object("json_schema");
                // The schema is enforced whether or not it is called strict.
                named.ignore("name", "description", "strict");
                yield ResponseFormat.lazyJsonSchema(named.objectText("schema"));
            }
            default -> throw format.invalid("type", "must be text, json_object or json_schema");
        };
    }
}
