package dev.isomer.langchain4j;

import dev.isomer.models.GenerationOptions;
import dev.isomer.models.Message;
import dev.isomer.models.Tool;
import dev.isomer.models.ToolCall;
import dev.langchain4j.agent.tool.ToolExecutionRequest;
import dev.langchain4j.agent.tool.ToolSpecification;
import dev.langchain4j.data.message.AiMessage;
import dev.langchain4j.data.message.ChatMessage;
import dev.langchain4j.data.message.Content;
import dev.langchain4j.data.message.SystemMessage;
import dev.langchain4j.data.message.TextContent;
import dev.langchain4j.data.message.ToolExecutionResultMessage;
import dev.langchain4j.data.message.UserMessage;
import dev.langchain4j.exception.UnsupportedFeatureException;
import dev.langchain4j.model.chat.request.ChatRequestParameters;
import dev.langchain4j.model.chat.request.ResponseFormat;
import dev.langchain4j.model.chat.request.ResponseFormatType;
import dev.langchain4j.model.chat.request.ToolChoice;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Says a LangChain4j request in Isomer's messages and options. */
final class Requests {
    private static final String NO_PARAMETERS = "{\"type\":\"object\",\"properties\":{}}";

    private Requests() {}

    static Message message(ChatMessage message) {
        return switch (message) {
            case SystemMessage system -> Message.system(system.text());
            case UserMessage user -> {
                Message said = Message.user(text(user.contents()));
                yield user.name() == null || user.name().isEmpty() ? said : said.withName(user.name());
            }
            case AiMessage ai -> {
                if (!ai.images().isEmpty() || !ai.audios().isEmpty()) {
                    throw new UnsupportedFeatureException("An AI message with images or audio is not supported.");
                }
                yield Message.assistant(
                                Objects.requireNonNullElse(ai.text(), ""),
                                ai.toolExecutionRequests().stream()
                                        .map(Requests::call)
                                        .toList())
                        .withReasoning(Objects.requireNonNullElse(ai.thinking(), ""));
            }
            case ToolExecutionResultMessage result ->
                Message.tool(id(result.id(), result.toolName()), text(result.contents()));
            default ->
                throw new UnsupportedFeatureException("A message of type " + message.type() + " is not supported.");
        };
    }

    private static ToolCall call(ToolExecutionRequest call) {
        String arguments = call.arguments() == null || call.arguments().isBlank() ? "{}" : call.arguments();
        return ToolCall.of(id(call.id(), call.name()), call.name(), arguments);
    }

    /** Some providers give calls no ids, and pair a result with its call by the tool's name. */
    private static String id(@Nullable String id, @Nullable String tool) {
        return id != null ? id : Objects.requireNonNullElse(tool, "call");
    }

    private static String text(List<Content> contents) {
        List<String> parts = new ArrayList<>();
        for (Content content : contents) {
            if (!(content instanceof TextContent text)) {
                throw new UnsupportedFeatureException(
                        "Content of type " + content.type() + " is not supported: only text is.");
            }
            parts.add(text.text());
        }
        return String.join("\n", parts);
    }

    /** Returns {@code base} with each parameter that is set in place of its own. */
    static GenerationOptions.Builder options(GenerationOptions base, ChatRequestParameters parameters) {
        GenerationOptions.Builder options = base.toBuilder();
        ifSet(parameters.temperature(), options::temperature);
        ifSet(parameters.topP(), options::topP);
        ifSet(parameters.topK(), options::topK);
        ifSet(parameters.frequencyPenalty(), options::frequencyPenalty);
        ifSet(parameters.presencePenalty(), options::presencePenalty);
        ifSet(parameters.maxOutputTokens(), options::maxTokens);
        ifSet(parameters.responseFormat(), format -> options.responseFormat(format(format)));
        ifSet(parameters.toolChoice(), choice -> options.toolChoice(choice(choice)));
        if (parameters instanceof IsomerChatRequestParameters own) {
            ifSet(own.cacheScope(), scope -> options.cacheScope(scope).sharePrefixes(true));
            ifSet(own.reasoningEffort(), effort -> {
                if (effort.equals("none")) {
                    options.reasoning(false);
                } else {
                    options.reasoningEffort(effort);
                }
            });
            ifSet(own.reasoningBudget(), options::reasoningBudget);
        }
        if (parameters.stopSequences() != null && !parameters.stopSequences().isEmpty()) {
            options.stopStrings(parameters.stopSequences());
        }
        if (parameters.toolSpecifications() != null
                && !parameters.toolSpecifications().isEmpty()) {
            options.tools(
                    parameters.toolSpecifications().stream().map(Requests::tool).toList());
        }
        return options;
    }

    private static Tool tool(ToolSpecification tool) {
        return Tool.of(
                tool.name(),
                Objects.requireNonNullElse(tool.description(), ""),
                tool.parameters() == null ? NO_PARAMETERS : SchemaWriter.write(tool.parameters()));
    }

    private static dev.isomer.models.ToolChoice choice(ToolChoice choice) {
        return switch (choice) {
            case AUTO -> dev.isomer.models.ToolChoice.auto();
            case REQUIRED -> dev.isomer.models.ToolChoice.required();
            case NONE -> dev.isomer.models.ToolChoice.none();
        };
    }

    private static dev.isomer.models.ResponseFormat format(ResponseFormat format) {
        if (format.type() == ResponseFormatType.TEXT) {
            return dev.isomer.models.ResponseFormat.text();
        }
        return format.jsonSchema() == null || format.jsonSchema().rootElement() == null
                ? dev.isomer.models.ResponseFormat.json()
                : dev.isomer.models.ResponseFormat.lazyJsonSchema(
                        SchemaWriter.write(format.jsonSchema().rootElement()));
    }

    private static <T> void ifSet(@Nullable T value, Consumer<T> setter) {
        if (value != null) {
            setter.accept(value);
        }
    }
}
