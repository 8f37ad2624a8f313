package dev.isomer.runtime;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** What every built-in schedule promises, whether or not its helpers turn up. */
@Timeout(value = 120, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class ScheduleContractTest {
    private static final ExecutorService ONE_THREAD = Executors.newSingleThreadExecutor();
    private static final ExecutorService VIRTUAL = Executors.newVirtualThreadPerTaskExecutor();

    /** JUnit closes the dedicated ones after each test. */
    static Stream<Schedule> schedules() {
        Schedule.Dedicated closed = Schedule.dedicated(3);
        closed.close();
        return Stream.of(
                Schedule.sequential(),
                Schedule.hardware(),
                Schedule.hardware().withSink(new RecordingSink(16)),
                Schedule.dedicated(2),
                Schedule.dedicated(12),
                closed,
                Schedule.over(ONE_THREAD, 4),
                Schedule.over(VIRTUAL, 5),
                Schedule.over(Runnable::run, 6),
                Schedule.over(task -> {}, 7),
                Schedule.over(
                        task -> {
                            throw new RejectedExecutionException();
                        },
                        8));
    }

    @AfterAll
    static void closeExecutors() {
        ONE_THREAD.close();
        VIRTUAL.close();
    }

    @ParameterizedTest
    @MethodSource("schedules")
    void chunksTileTheRangeAsPredicted(Schedule schedule) {
        Random random = new Random(1);
        for (int i = 0; i < 200; i++) {
            assertTiles(schedule, 1 + random.nextInt(100), 1 + random.nextInt(20));
        }
        assertTiles(schedule, Long.MAX_VALUE, 1);
        assertTiles(schedule, Long.MAX_VALUE, Long.MAX_VALUE);
        assertTiles(schedule, 1, Long.MAX_VALUE);
    }

    private static void assertTiles(Schedule schedule, long n, long grain) {
        Map<Long, Long> chunks = new ConcurrentSkipListMap<>();
        schedule.forRange(
                n, grain, (start, end) -> assertThat(chunks.put(start, end)).isNull());
        assertThat(chunks).hasSize(schedule.tasksFor(n, grain));
        long longest = schedule.chunkFor(n, grain);
        long covered = 0;
        for (Map.Entry<Long, Long> chunk : chunks.entrySet()) {
            assertThat(chunk.getKey()).isEqualTo(covered);
            assertThat(chunk.getValue() - covered)
                    .isBetween(longest - 1, longest)
                    .isGreaterThanOrEqualTo(Math.min(n, grain));
            covered = chunk.getValue();
        }
        assertThat(covered).isEqualTo(n);
    }

    @ParameterizedTest
    @MethodSource("schedules")
    void anEmptyRangeRunsNothing(Schedule schedule) {
        AtomicInteger calls = new AtomicInteger();
        schedule.forRange(0, 1, (start, end) -> calls.incrementAndGet());
        assertThat(calls).hasValue(0);
        assertThat(schedule.tasksFor(0, 1)).isZero();
        assertThat(schedule.chunkFor(0, 1)).isZero();
    }

    @ParameterizedTest
    @MethodSource("schedules")
    void aBadRangeIsRefused(Schedule schedule) {
        assertThatThrownBy(() -> schedule.forRange(-1, 1, (start, end) -> {}))
                .isInstanceOf(IsomerException.class)
                .hasMessage("A range needs n >= 0 and grain >= 1, but n is -1 and grain is 1.");
        assertThatThrownBy(() -> schedule.forEach(5, 0, index -> {})).hasMessageContaining("grain is 0");
    }

    @ParameterizedTest
    @MethodSource("schedules")
    void theCallerRunsTheFirstChunk(Schedule schedule) {
        Thread[] threads = new Thread[64];
        for (int i = 0; i < 100; i++) {
            schedule.forEach(threads.length, index -> threads[(int) index] = Thread.currentThread());
            assertThat(threads[0]).isSameAs(Thread.currentThread());
        }
    }

    @ParameterizedTest
    @MethodSource("schedules")
    void manyPlatformCallersSeeAllTheirWrites(Schedule schedule) throws Exception {
        int callers = 4 * Runtime.getRuntime().availableProcessors() + 8;
        assertCallersSeeTheirWrites(schedule, Executors.newFixedThreadPool(callers), callers, 500);
    }

    @ParameterizedTest
    @MethodSource("schedules")
    void manyVirtualCallersSeeAllTheirWrites(Schedule schedule) throws Exception {
        assertCallersSeeTheirWrites(schedule, Executors.newVirtualThreadPerTaskExecutor(), 300, 20);
    }

    private static void assertCallersSeeTheirWrites(
            Schedule schedule, ExecutorService threads, int callers, int regions) throws Exception {
        Callable<int[]> caller = () -> {
            int[] counts = new int[97];
            for (int region = 0; region < regions; region++) {
                schedule.forEach(counts.length, index -> counts[(int) index]++);
            }
            return counts;
        };
        try (threads) {
            List<Future<int[]>> results = new ArrayList<>();
            for (int i = 0; i < callers; i++) {
                results.add(threads.submit(caller));
            }
            for (Future<int[]> result : results) {
                assertThat(result.get()).containsOnly(regions);
            }
        }
    }

    @ParameterizedTest
    @MethodSource("schedules")
    void oneCallersFailuresAndInterruptsNeverReachAnother(Schedule schedule) throws Exception {
        int callers = 2 * Runtime.getRuntime().availableProcessors() + 8;
        try (ExecutorService threads = Executors.newFixedThreadPool(callers)) {
            List<Future<?>> results = new ArrayList<>();
            for (int i = 0; i < callers; i++) {
                Random random = new Random(i);
                results.add(threads.submit(() -> {
                    for (int region = 0; region < 100; region++) {
                        assertEndsAsItsOwnBodyDecides(schedule, random.nextInt(3), random.nextInt(24));
                    }
                }));
            }
            for (Future<?> result : results) {
                assertThat(result.get()).isNull();
            }
        }
    }

    /** At index {@code at}, fate 1 throws and fate 2 interrupts the caller. */
    private static void assertEndsAsItsOwnBodyDecides(Schedule schedule, int fate, int at) {
        Thread caller = Thread.currentThread();
        RuntimeException failure = new RuntimeException();
        AtomicInteger started = new AtomicInteger();
        AtomicInteger ended = new AtomicInteger();
        Throwable thrown = catchThrowable(() -> schedule.forEach(24, index -> {
            started.incrementAndGet();
            // Lets other workers in, on a machine with few processors.
            LockSupport.parkNanos(index == at ? 1000 : 0);
            ended.incrementAndGet();
            if (index == at && fate == 1) {
                throw failure;
            } else if (index == at && fate == 2) {
                caller.interrupt();
            }
        }));
        assertThat(ended.get()).isEqualTo(started.get());
        assertThat(Thread.interrupted()).isEqualTo(fate == 2);
        switch (fate) {
            case 1 -> assertThat(thrown).isSameAs(failure);
            case 2 ->
                assertThat(thrown)
                        .isInstanceOfSatisfying(
                                IsomerException.class,
                                e -> assertThat(e.reason()).isEqualTo(Reason.CANCELLED));
            default -> {
                assertThat(thrown).isNull();
                assertThat(ended).hasValue(24);
            }
        }
    }

    @ParameterizedTest
    @MethodSource("schedules")
    void anUncheckedFailureIsRethrownUnchangedAndTheScheduleStillWorks(Schedule schedule) {
        for (Throwable failure : List.of(new IllegalStateException(), new StackOverflowError())) {
            assertThatThrownBy(() -> schedule.forEach(20, index -> {
                        if (failure instanceof Error error) {
                            throw error;
                        }
                        throw (Exception) failure;
                    }))
                    .isSameAs(failure)
                    .hasNoSuppressedExceptions();
        }
        assertTiles(schedule, 20, 1);
    }

    @ParameterizedTest
    @MethodSource("schedules")
    void aCheckedFailureArrivesAsTheCause(Schedule schedule) {
        IOException failure = new IOException("disk full");
        assertThatThrownBy(() -> schedule.forEach("save", 20, 1, index -> {
                    if (index == 19) {
                        throw failure;
                    }
                }))
                .hasMessage("The region \"save\" failed: java.io.IOException: disk full")
                .isInstanceOfSatisfying(
                        IsomerException.class, e -> assertThat(e.reason()).isEqualTo(Reason.BODY_FAILED))
                .cause()
                .isSameAs(failure);
    }

    @ParameterizedTest
    @MethodSource("schedules")
    void anInterruptedCallerRunsNothingAndStaysInterrupted(Schedule schedule) {
        AtomicInteger calls = new AtomicInteger();
        Thread.currentThread().interrupt();
        assertThatThrownBy(() -> schedule.forEach(20, index -> calls.incrementAndGet()))
                .isInstanceOfSatisfying(
                        IsomerException.class, e -> assertThat(e.reason()).isEqualTo(Reason.CANCELLED));
        assertThat(Thread.interrupted()).isTrue();
        assertThat(calls).hasValue(0);
    }
}
