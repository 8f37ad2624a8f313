package dev.isomer.runtime.pool;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.RangeBody;
import dev.isomer.runtime.Reason;
import dev.isomer.runtime.RecordingSink;
import dev.isomer.runtime.Schedule;
import dev.isomer.runtime.TraceEvent;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** A failure stops the chunks that are running. Each test's other chunk would never end by itself. */
@Timeout(value = 60, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class StoppingTest {
    private static final Executor NEW_THREADS =
            task -> Thread.ofPlatform().daemon().start(task);

    private final RuntimeException failure = new IllegalStateException("bad row");
    private final CountDownLatch helperStarted = new CountDownLatch(1);

    /** A user's schedule, which has only the three required methods and knows nothing of interrupts. */
    private record Halves(String name, int parallelism) implements Schedule {
        @Override
        public void forRange(String label, long n, long grain, RangeBody body) {
            CompletableFuture<Void> helper = CompletableFuture.runAsync(() -> run(body, n / 2, n), NEW_THREADS);
            try {
                run(body, 0, n / 2);
            } finally {
                helper.join();
            }
        }

        private static void run(RangeBody body, long start, long end) {
            try {
                body.run(start, end);
            } catch (Exception e) {
                throw (RuntimeException) e;
            }
        }
    }

    static Stream<Schedule> twoWorkers() {
        return Stream.of(
                Schedule.dedicated(2),
                Schedule.over(NEW_THREADS, 2),
                Schedule.over(NEW_THREADS, 2).withSink(new RecordingSink()),
                new Halves("halves", 2),
                new Halves("traced halves", 2).withSink(new RecordingSink()));
    }

    private static void await(BooleanSupplier condition) {
        while (!condition.getAsBoolean()) {
            LockSupport.parkNanos(100_000);
        }
    }

    private static void assertCancelled(Runnable region) {
        assertThatThrownBy(region::run)
                .isInstanceOfSatisfying(
                        IsomerException.class, e -> assertThat(e.reason()).isEqualTo(Reason.CANCELLED));
    }

    @ParameterizedTest
    @MethodSource("twoWorkers")
    void oneIndexThatThrowsStopsItsSiblings(Schedule schedule) {
        assertThatThrownBy(() -> schedule.forEach(Long.MAX_VALUE, index -> {
                    if (index == 0) {
                        helperStarted.await();
                        throw failure;
                    }
                    helperStarted.countDown();
                }))
                .isSameAs(failure);
    }

    @ParameterizedTest
    @MethodSource("twoWorkers")
    void anInterruptStopsEveryChunkOfAForEach(Schedule schedule) {
        assertCancelled(() -> schedule.forEach(Long.MAX_VALUE, index -> {
            if (index == 0) {
                helperStarted.await();
                Thread.currentThread().interrupt();
            } else {
                helperStarted.countDown();
            }
        }));
        assertThat(Thread.interrupted()).isTrue();
    }

    @ParameterizedTest
    @MethodSource("twoWorkers")
    void aRangeBodyIsToldToStopOnlyAfterAFailure(Schedule schedule) {
        assertThatThrownBy(() -> schedule.forRange(2, 1, (start, _, stopping) -> {
                    if (start == 0) {
                        helperStarted.await();
                        assertThat(stopping.getAsBoolean()).isFalse();
                        throw failure;
                    }
                    helperStarted.countDown();
                    await(stopping);
                }))
                .isSameAs(failure);
    }

    @Test
    void aSinkThatFailsStopsTheOtherChunks() {
        Schedule traced = Schedule.over(NEW_THREADS, 2).withSink(event -> {
            if (event instanceof TraceEvent.Chunk) {
                throw failure;
            }
        });
        assertThatThrownBy(() -> traced.forRange(2, 1, (start, _, stopping) -> {
                    if (start == 0) {
                        helperStarted.await();
                    } else {
                        helperStarted.countDown();
                        await(stopping);
                    }
                }))
                .isSameAs(failure);
    }

    @Test
    void aHelperHearsOfAnInterruptThatTheWaitingCallerHasTaken() {
        Thread caller = Thread.currentThread();
        assertCancelled(() -> Schedule.over(NEW_THREADS, 2).forRange(2, 1, (start, _, stopping) -> {
            if (start == 0) {
                helperStarted.await();
                return;
            }
            helperStarted.countDown();
            await(() -> LockSupport.getBlocker(caller) instanceof Region);
            caller.interrupt();
            await(() -> !caller.isInterrupted());
            await(stopping);
        }));
        assertThat(Thread.interrupted()).isTrue();
    }

    @Test
    void aRegionThatWasCutShortThrowsEvenIfItsBodyClearsTheInterrupt() {
        AtomicLong done = new AtomicLong();
        assertCancelled(() -> Schedule.sequential().forRange(9, 1, (_, end, stopping) -> {
            Thread.currentThread().interrupt();
            done.set(stopping.getAsBoolean() ? 0 : end);
            var _ = Thread.interrupted();
        }));
        assertThat(done).hasValue(0);
    }
}
