package dev.isomer.langchain4j;

import dev.langchain4j.model.chat.request.ChatRequest;
import dev.langchain4j.model.chat.response.ChatModelStreamingEvent;
import dev.langchain4j.model.chat.response.ChatResponse;
import dev.langchain4j.model.chat.response.CompleteResponse;
import dev.langchain4j.model.chat.response.CompleteToolCall;
import dev.langchain4j.model.chat.response.PartialResponse;
import dev.langchain4j.model.chat.response.PartialResponseContext;
import dev.langchain4j.model.chat.response.PartialThinking;
import dev.langchain4j.model.chat.response.PartialThinkingContext;
import dev.langchain4j.model.chat.response.PartialToolCall;
import dev.langchain4j.model.chat.response.PartialToolCallContext;
import dev.langchain4j.model.chat.response.StreamingChatResponseHandler;
import dev.langchain4j.model.chat.response.StreamingHandle;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Flow;
import java.util.concurrent.SubmissionPublisher;
import java.util.function.Consumer;

/** Delivers an answer as it is written, by the rules of LangChain4j's two kinds of stream. */
final class Streams {
    private static final System.Logger LOG = System.getLogger(Streams.class.getPackageName());

    private Streams() {}

    /** What a handler throws goes to its {@code onError}, and the stream goes on. After a cancellation it hears nothing. */
    static void toHandler(ChatBackend backend, ChatRequest request, StreamingChatResponseHandler handler) {
        CompletableFuture<ChatResponse> answer = new CompletableFuture<>();
        Handle handle = new Handle(answer);
        Consumer<Throwable> onError = failure -> {
            try {
                handler.onError(failure);
            } catch (RuntimeException e) {
                LOG.log(System.Logger.Level.WARNING, "A streaming handler's onError threw.", e);
            }
        };
        Consumer<Runnable> deliver = callback -> {
            try {
                if (!handle.isCancelled()) {
                    callback.run();
                }
            } catch (RuntimeException e) {
                onError.accept(e);
            }
        };
        var _ = answer.whenComplete((response, failure) -> {
            if (failure == null) {

                deliver.accept(() -> handler.onCompleteResponse(response));
            } else if (!handle.isCancelled()) {
                onError.accept(failure);
            }
        });
        backend.answer(request, event -> deliver.accept(() -> dispatch(event, handler, handle)), answer);
    }

    private static void dispatch(ChatModelStreamingEvent event, StreamingChatResponseHandler handler, Handle handle) {
        switch (event) {
            case PartialResponse text -> handler.onPartialResponse(text, new PartialResponseContext(handle));
            case PartialThinking thought -> handler.onPartialThinking(thought, new PartialThinkingContext(handle));
            case PartialToolCall piece -> handler.onPartialToolCall(piece, new PartialToolCallContext(handle));
            case CompleteToolCall call -> handler.onCompleteToolCall(call);
            default -> handler.onUnmappedRawEvent(event);
        }
    }

    /** The buffer has no limit of its own, since the model's context bounds an answer. */
    static void toSubscriber(
            ChatBackend backend, ChatRequest request, Flow.Subscriber<? super ChatModelStreamingEvent> subscriber) {
        CompletableFuture<ChatResponse> answer = new CompletableFuture<>();
        SubmissionPublisher<ChatModelStreamingEvent> events =
                new SubmissionPublisher<>(Thread::startVirtualThread, Integer.MAX_VALUE);
        events.subscribe(new Cancelling<>(subscriber, answer));
        var _ = answer.whenComplete((response, failure) -> {
            if (failure == null) {

                events.submit(new CompleteResponse(response));
                events.close();
            } else {
                events.closeExceptionally(failure);
            }
        });
        backend.answer(request, events::submit, answer);
    }

    /** Cancels the answer with its subscription, since a queued request may send no event for a long time. */
    private record Cancelling<T>(Flow.Subscriber<T> subscriber, CompletableFuture<?> answer)
            implements Flow.Subscriber<T> {
        @Override
        public void onSubscribe(Flow.Subscription subscription) {
            subscriber.onSubscribe(new Flow.Subscription() {
                @Override
                public void request(long count) {
                    subscription.request(count);
                }

                @Override
                public void cancel() {
                    subscription.cancel();
                    answer.cancel(false);
                }
            });
        }

        @Override
        public void onNext(T event) {
            subscriber.onNext(event);
        }

        @Override
        public void onError(Throwable failure) {
            answer.cancel(false);
            subscriber.onError(failure);
        }

        @Override
        public void onComplete() {
            subscriber.onComplete();
        }
    }

    private record Handle(CompletableFuture<ChatResponse> answer) implements StreamingHandle {
        @Override
        public void cancel() {
            answer.cancel(false);
        }

        @Override
        public boolean isCancelled() {
            return answer.isCancelled();
        }
    }
}
