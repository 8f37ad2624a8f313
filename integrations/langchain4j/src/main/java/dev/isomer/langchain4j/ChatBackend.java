package dev.isomer.langchain4j;

import dev.isomer.models.Generation;
import dev.isomer.models.GenerationOptions;
import dev.isomer.models.Message;
import dev.isomer.models.PendingGeneration;
import dev.isomer.models.TextModel;
import dev.isomer.models.ToolCall;
import dev.isomer.models.ToolCallDelta;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.langchain4j.agent.tool.ToolExecutionRequest;
import dev.langchain4j.data.message.AiMessage;
import dev.langchain4j.exception.UnsupportedFeatureException;
import dev.langchain4j.model.chat.listener.ChatModelListener;
import dev.langchain4j.model.chat.request.ChatRequest;
import dev.langchain4j.model.chat.request.ChatRequestParameters;
import dev.langchain4j.model.chat.response.ChatModelStreamingEvent;
import dev.langchain4j.model.chat.response.ChatResponse;
import dev.langchain4j.model.chat.response.CompleteToolCall;
import dev.langchain4j.model.chat.response.PartialResponse;
import dev.langchain4j.model.chat.response.PartialThinking;
import dev.langchain4j.model.chat.response.PartialToolCall;
import dev.langchain4j.model.output.FinishReason;
import dev.langchain4j.model.output.TokenUsage;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;

/** A text model with its settings: what the blocking and the streaming adapters share. */
final class ChatBackend {
    private final TextModel model;
    private final boolean owned;
    private final String name;
    private final GenerationOptions options;
    private final ChatRequestParameters defaults;
    private final List<ChatModelListener> listeners;
    private volatile boolean closed;

    ChatBackend(
            ModelSource<TextModel> source,
            GenerationOptions options,
            ChatRequestParameters defaults,
            List<ChatModelListener> listeners) {
        this.owned = source.owned();
        this.name = Objects.requireNonNullElse(defaults.modelName(), source.name());
        this.options = options;
        // A request's parameters are laid over these, which keep its scope only if they are of this class.
        this.defaults =
                IsomerChatRequestParameters.builder().modelName(name).build().overrideWith(defaults);
        this.listeners = listeners;
        this.model = source.opener().get();
    }

    ChatRequestParameters defaults() {
        return defaults;
    }

    List<ChatModelListener> listeners() {
        return listeners;
    }

    PendingGeneration start(ChatRequest request, Consumer<ChatModelStreamingEvent> onEvent) {
        if (request.modelName() != null && !request.modelName().equals(name)) {
            throw new UnsupportedFeatureException(
                    "The request names the model \"" + request.modelName() + "\", but this one is \"" + name + "\".");
        }
        List<Message> messages =
                request.messages().stream().map(Requests::message).toList();
        try {
            if (closed) {
                throw new IsomerException(Reason.CLOSED, "The chat model is closed.");
            }
            GenerationOptions all = Requests.options(options, request.parameters())
                    .reasoningListener(piece -> onEvent.accept(new PartialThinking(piece)))
                    .toolCallListener(piece -> relay(piece, onEvent))
                    .build();
            return model.startChat(messages, all, piece -> onEvent.accept(new PartialResponse(piece)));
        } catch (IsomerException e) {
            throw Failures.translate(e);
        }
    }

    private static void relay(ToolCallDelta piece, Consumer<ChatModelStreamingEvent> onEvent) {
        onEvent.accept(PartialToolCall.builder()
                .index(piece.index())
                .id(piece.id())
                .name(piece.name())
                .partialArguments(piece.arguments())
                .build());
        piece.completed().ifPresent(call -> onEvent.accept(new CompleteToolCall(piece.index(), request(call))));
    }

    private static ToolExecutionRequest request(ToolCall call) {
        return ToolExecutionRequest.builder()
                .id(call.id())
                .name(call.name())
                .arguments(call.arguments())
                .build();
    }

    /** Starts a generation that completes {@code answer}, with a refusal too. Cancelling that cancels it. */
    void answer(
            ChatRequest request, Consumer<ChatModelStreamingEvent> onEvent, CompletableFuture<ChatResponse> answer) {
        try {
            PendingGeneration pending = start(request, onEvent);
            var _ = answer.whenComplete((_, _) -> pending.cancel());
            var _ = pending.result().thenApply(this::response).whenComplete((response, failure) -> {
                if (failure == null) {
                    answer.complete(response);
                } else {
                    answer.completeExceptionally(Failures.translate(failure));
                }
            });
        } catch (RuntimeException e) {
            answer.completeExceptionally(e);
        }
    }

    ChatResponse response(Generation generation) {
        List<ToolExecutionRequest> calls =
                generation.toolCalls().stream().map(ChatBackend::request).toList();
        boolean onlyCalls = !calls.isEmpty() && generation.text().isEmpty();
        return ChatResponse.builder()
                .aiMessage(AiMessage.builder()
                        .text(onlyCalls ? null : generation.text())
                        .thinking(generation.reasoning().isEmpty() ? null : generation.reasoning())
                        .toolExecutionRequests(calls)
                        .build())
                .modelName(name)
                .tokenUsage(new TokenUsage(generation.promptIds().length, generation.ids().length))
                .finishReason(
                        switch (generation.finishReason()) {
                            case END_TOKEN, STOP_STRING -> FinishReason.STOP;
                            case MAX_TOKENS, CONTEXT_FULL -> FinishReason.LENGTH;
                            case TOOL_CALLS -> FinishReason.TOOL_EXECUTION;
                        })
                .build();
    }

    void close() {
        closed = true;
        if (owned) {
            model.close();
        }
    }
}
