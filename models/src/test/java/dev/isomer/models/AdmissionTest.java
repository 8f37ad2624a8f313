package dev.isomer.models;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

@Timeout(120)
class AdmissionTest {
    private static final GenerationOptions FEW = tokens(3).build();

    @TempDir
    Path folder;

    private static GenerationOptions.Builder tokens(int count) {
        return GenerationOptions.builder().maxTokens(count).ignoreEndTokens(true);
    }

    private static void assertEnds(ThrowingCallable call, Reason reason) {
        assertThatThrownBy(call)
                .isInstanceOfSatisfying(
                        IsomerException.class, e -> assertThat(e.reason()).isEqualTo(reason));
    }

    private static PendingGeneration held(TextModel model, CompletableFuture<?> gate) {
        return model.startCompletion(
                "x", tokens(3).logitsListener((_, _) -> gate.join()).build(), _ -> {});
    }

    @Test
    void requestsWaitInOrderAndLeaveTheQueueWhenCancelledOrLate() {
        CompletableFuture<Boolean> gate = new CompletableFuture<>();
        try (TextModel model = TextModel.builder().maxRunning(1).maxQueued(4).load(TinyModel.write(folder))) {
            List<Integer> order = new CopyOnWriteArrayList<>();
            List<PendingGeneration> waiting = new ArrayList<>();
            try {
                var _ = held(model, gate);
                assertEnds(
                        () -> model.complete(
                                "x", tokens(1).timeout(Duration.ofMillis(1)).build()),
                        Reason.TIMED_OUT);
                assertEnds(() -> model.startCompletion("", FEW, _ -> {}), Reason.INVALID_INPUT);
                IntStream.range(0, 4)
                        .forEach(i -> waiting.add(model.startCompletion(
                                "x",
                                tokens(2).logitsListener((_, _) -> order.add(i)).build(),
                                _ -> {})));
                assertEnds(() -> model.startCompletion("x", FEW, _ -> {}), Reason.BUSY);
                waiting.get(1).cancel();
                assertEnds(waiting.get(1)::await, Reason.CANCELLED);
                assertThat(model.activity().toString()).startsWith("1 running, 3 queued");
            } finally {
                gate.complete(true);
            }
            waiting.getLast().result().toCompletableFuture().join();
            assertThat(order).containsExactly(0, 0, 2, 2, 3, 3);
            assertThat(model.activity()).hasToString("0 running, 0 queued, 0 tokens in the cache");
        }
    }

    @Test
    void aCallbackThatBlocksOrThrowsOrCallsAgainAffectsOnlyItsRequest() {
        CompletableFuture<Boolean> gate = new CompletableFuture<>();
        try (TextModel model = TextModel.builder().maxRunning(2).load(TinyModel.write(folder))) {
            PendingGeneration blocked = held(model, gate);
            try {
                RuntimeException thrown = new IllegalStateException();
                GenerationOptions throwing = tokens(3)
                        .logProbabilities(0)
                        .logProbabilitiesListener(_ -> {
                            throw thrown;
                        })
                        .build();
                assertThatThrownBy(model.startCompletion("x", throwing, _ -> {})::await)
                        .isSameAs(thrown);
                GenerationOptions nested = tokens(3)
                        .logitsListener((_, _) -> model.complete("x", FEW))
                        .build();
                assertEnds(() -> model.complete("x", nested), Reason.BUSY);
                assertThat(model.complete("x", FEW).ids()).hasSize(3);
            } finally {
                gate.complete(true);
            }
            assertThat(blocked.await().ids()).isEqualTo(model.complete("x", FEW).ids());
        }
    }

    @Test
    void closingEndsThoseThatWait() {
        TextModel model = TextModel.builder().maxRunning(1).load(TinyModel.write(folder));
        CompletableFuture<Boolean> gate = new CompletableFuture<>();
        var _ = held(model, gate);
        CompletableFuture<Boolean> queued = new CompletableFuture<>();
        Thread caller = Thread.currentThread();
        PendingGeneration waiting = model.startCompletion(
                "x",
                tokens(3)
                        .cancelWhen(
                                () -> !Thread.currentThread().equals(caller) && queued.complete(true) && gate.isDone())
                        .build(),
                _ -> {});
        queued.join();
        var _ = waiting.result().whenComplete((_, _) -> gate.complete(true));
        model.close();
        assertEnds(waiting::await, Reason.CANCELLED);
    }

    /** Two requests start in the ten pages, and each with no limit grows to fill them all, so the younger must give way. */
    @Test
    void underABoundOnTheCacheEachRequestGetsWhatItWouldGetAlone() {
        Path path = TinyModel.write(folder);
        try (TextModel model = TextModel.builder().maxCacheTokens(640).load(path);
                TextModel alone =
                        TextModel.builder().contextLength(640).prefixCache(0).load(path)) {
            assertEnds(() -> model.startCompletion(new int[640], FEW, _ -> {}), Reason.TOO_LONG);
            AtomicInteger mostTokens = new AtomicInteger();
            CompletableFuture<Boolean> secondRuns = new CompletableFuture<>();
            List<PendingGeneration> pending = new ArrayList<>();
            for (int i = 0; i < 24; i++) {
                int index = i;
                AtomicInteger seen = new AtomicInteger();
                GenerationOptions watched = options(i).toBuilder()
                        .logitsListener((_, _) -> {
                            var _ = index == 0 ? secondRuns.join() : secondRuns.complete(true);
                            seen.incrementAndGet();
                            mostTokens.accumulateAndGet(model.activity().cacheTokens(), Math::max);
                        })
                        .cancelWhen(() -> index % 5 == 4 && seen.get() == 7)
                        .build();
                pending.add(model.startCompletion(prompt(i), watched, _ -> {}));
            }
            for (int i = 0; i < pending.size(); i++) {
                if (i % 5 == 4) {
                    assertEnds(pending.get(i)::await, Reason.CANCELLED);
                } else {
                    assertThat(pending.get(i).await().logProbabilities())
                            .hasToString(alone.complete(prompt(i), options(i), _ -> {})
                                    .logProbabilities()
                                    .toString());
                }
            }
            assertThat(pending.get(1).await().finishReason()).isEqualTo(FinishReason.CONTEXT_FULL);
            assertThat(mostTokens).hasValue(640);
            assertThat(pending)
                    .anyMatch(
                            one -> pending.indexOf(one) % 5 != 4 && one.await().cachedTokens() > 0);
        }
    }

    private static int[] prompt(int index) {
        return new SplittableRandom(index % 2).ints(20 + 9L * index, 0, 270).toArray();
    }

    private static GenerationOptions options(int index) {
        return tokens(index < 3 ? Integer.MAX_VALUE : 10 + index)
                .temperature(1)
                .seed(index)
                .logProbabilities(2)
                .build();
    }
}
