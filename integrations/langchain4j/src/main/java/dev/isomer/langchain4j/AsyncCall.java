package dev.isomer.langchain4j;

import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;

/** Runs a call to an encoder on a thread of its own, so that cancelling its future can interrupt it. */
final class AsyncCall {
    private AsyncCall() {}

    static <T> CompletableFuture<T> start(Supplier<T> call) {
        CompletableFuture<T> answer = new CompletableFuture<>();
        Thread thread = Thread.ofPlatform().name("isomer-encoder").daemon().start(() -> {
            try {
                answer.complete(call.get());
            } catch (Throwable thrown) {
                answer.completeExceptionally(thrown);
            }
        });
        var _ = answer.whenComplete((_, _) -> {
            if (answer.isCancelled()) {
                thread.interrupt();
            }
        });
        return answer;
    }
}
