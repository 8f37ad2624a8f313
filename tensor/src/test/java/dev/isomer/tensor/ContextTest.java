package dev.isomer.tensor;

import static dev.isomer.compiler.ElementType.BF16;
import static dev.isomer.compiler.ElementType.F32;
import static dev.isomer.runtime.Reason.CANCELLED;
import static dev.isomer.runtime.Reason.CLOSED;
import static dev.isomer.runtime.Reason.INVALID_INPUT;
import static dev.isomer.runtime.Reason.OUT_OF_MEMORY;
import static dev.isomer.tensor.Refusals.assertRefused;
import static dev.isomer.tensor.Samples.counting;
import static dev.isomer.tensor.Samples.random;
import static org.assertj.core.api.Assertions.assertThat;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.Axis;
import dev.isomer.compiler.Input;
import dev.isomer.compiler.Target;
import dev.isomer.runtime.RangeBody;
import dev.isomer.runtime.Reason;
import dev.isomer.runtime.RecordingSink;
import dev.isomer.runtime.Schedule;
import dev.isomer.runtime.TraceEvent;
import java.lang.foreign.Arena;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ContextTest {
    private final RecordingSink trace = new RecordingSink();

    @AutoClose
    private final Context context = Context.builder().sink(trace).build();

    private int compilations() {
        return trace.events(TraceEvent.Compilation.class).size();
    }

    /** Runs {@code before} at the start of each region. */
    private record Announcing(Runnable before) implements Schedule {
        @Override
        public String name() {
            return "announcing";
        }

        @Override
        public int parallelism() {
            return 1;
        }

        @Override
        public void forRange(String label, long n, long grain, RangeBody body) {
            before.run();
            Schedule.sequential().forRange(label, n, grain, body);
        }
    }

    @Test
    void closeFreesWhatIsOwnedAndLaterUseThrows() {
        Tensor x = counting(2, 2);
        Weights weights = context.pack(x);
        Tensor result = context.linear(x, weights);
        Context view = context.withSchedule(Schedule.sequential());
        Ops into = context.into(counting(2, 2));
        Axis i = Axis.dynamic("i");
        Algorithm copy = Algorithm.of("y", List.of(i), Input.f32("x", i).at(i));
        Kernel kernel = context.compile(copy);
        context.close();
        context.close();
        weights.close();
        assertThat(context.memoryInUse()).isZero();
        assertThat(result.toFloatArray()).containsExactly(1, 3, 3, 13);
        assertRefused(CLOSED, () -> context.add(x, x), "the context is closed");
        assertRefused(CLOSED, () -> view.silu(counting(0)), "the context is closed");
        assertRefused(CLOSED, () -> into.silu(x), "the context is closed");
        assertRefused(CLOSED, () -> context.pack(x), "the context is closed");
        assertRefused(CLOSED, () -> context.compile(copy), "the context is closed");
        assertRefused(CLOSED, () -> context.run(kernel, Map.of("x", counting(2))), "the context is closed");
        try (Context other = Context.create()) {
            assertRefused(CLOSED, () -> other.linear(x, weights), "closed");
        }
    }

    @Test
    void closeClosesNothingBorrowed() {
        try (Schedule.Dedicated schedule = Schedule.dedicated(2)) {
            Context.builder().schedule(schedule).build().close();
            context.withSchedule(schedule).close();
            context.withSchedule(schedule).silu(random(1, 1 << 16));
            assertThat(trace.events(TraceEvent.Region.class)).singleElement().matches(region -> region.tasks() == 2);
            assertThat(trace.events(TraceEvent.Downgrade.class))
                    .noneMatch(event -> event.reason().contains("closed"));
        }
    }

    @Test
    void closeCancelsARunningCallAndWaitsForIt() throws InterruptedException {
        Tensor x = counting(2, 2);
        Weights weights = context.pack(x);
        Thread closer = new Thread(context::close);
        Context view = context.withSchedule(new Announcing(() -> {
            closer.start();
            while (closer.getState() != Thread.State.WAITING && closer.isAlive()) {
                LockSupport.parkNanos(100_000);
            }
            assertThat(context.memoryInUse())
                    .as("the bytes held while the call runs")
                    .isPositive();
        }));
        assertRefused(CANCELLED, () -> view.linear(x, weights), "closed while it ran");
        closer.join();
        assertThat(context.memoryInUse()).isZero();
    }

    @Test
    void closeInsideACallIsRefusedRatherThanLeftToDeadlock() {
        assertRefused(
                INVALID_INPUT,
                () -> context.withSchedule(new Announcing(context::close)).silu(counting(2)),
                "inside");
        assertThat(context.add(counting(2), counting(2)).toFloatArray()).containsExactly(0, 2);
    }

    @Test
    void anInterruptCancelsACallAndTheContextLivesOn() {
        Thread.currentThread().interrupt();
        assertRefused(CANCELLED, () -> context.add(counting(2), counting(2)), "interrupt");
        assertThat(Thread.interrupted()).isTrue();
        assertThat(context.add(counting(2), counting(2)).toFloatArray()).containsExactly(0, 2);
    }

    @Test
    void theMemoryCapCountsWeightsAtTheirStoredWidth() {
        try (Context capped = Context.builder().memoryLimit(100_000).build()) {
            Weights first = capped.pack(Tensor.zeros(BF16, 256, 128));
            assertThat(capped.memoryInUse()).isEqualTo(65_536);
            Context view = capped.withSchedule(Schedule.sequential());
            assertRefused(
                    OUT_OF_MEMORY, () -> view.pack(Tensor.zeros(F32, 128, 128)), "65536 bytes", "limit of 100000");
            first.close();
            first.close();
            assertRefused(CLOSED, () -> capped.linear(counting(128), first), "closed");
            assertThat(view.pack(Tensor.zeros(F32, 128, 128)).outputs()).isEqualTo(128);
            assertThat(capped.memoryInUse()).isEqualTo(65_536);
        }
        assertRefused(INVALID_INPUT, () -> Context.builder().memoryLimit(-1), "-1");
    }

    @Test
    @SuppressWarnings("MustBeClosedChecker") // The test uses the memory after closing it.
    void aFailedPackHoldsNoMemory() {
        Arena arena = Arena.ofShared();
        Tensor dead = Tensor.zeros(arena, F32, 3, 3);
        arena.close();
        assertRefused(CLOSED, () -> context.pack(dead), "closed");
        assertThat(context.memoryInUse()).isZero();
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void manyThreadsShareOneContextAndCompileAKernelOnce(boolean virtual)
            throws InterruptedException, ExecutionException {
        Tensor w = random(0, 131, 67);
        CountDownLatch start = new CountDownLatch(1);
        List<Future<String>> digests = new ArrayList<>();
        try (ExecutorService threads =
                Executors.newThreadPerTaskExecutor((virtual ? Thread.ofVirtual() : Thread.ofPlatform()).factory())) {
            for (int i = 0; i < 64; i++) {
                Tensor x = random(i, 37, 131);
                digests.add(threads.submit(() -> {
                    start.await();
                    return context.matmul(x, w).digest();
                }));
            }
            start.countDown();
        }
        for (int i = 0; i < digests.size(); i++) {
            assertThat(digests.get(i).get())
                    .isEqualTo(context.matmul(random(i, 37, 131), w).digest());
        }
        assertThat(compilations()).isEqualTo(1);
    }

    @Test
    void viewsAndCallsOfSimilarLengthsShareKernels() {
        context.silu(counting(400));
        try (Schedule.Dedicated other = Schedule.dedicated(context.schedule().parallelism())) {
            Context view = context.withSchedule(other);
            for (int length = 401; length < 1500; length += 37) {
                view.silu(counting(length));
            }
            assertThat(compilations()).isEqualTo(1);
            assertThat(view.schedule()).isSameAs(other);
            assertThat(trace.events(TraceEvent.Region.class))
                    .map(TraceEvent.Region::schedule)
                    .startsWith(context.schedule().name(), other.name());
        }
    }

    @Test
    void aContextsSinkWinsOverItsSchedules() {
        RecordingSink attached = new RecordingSink();
        Schedule schedule = Schedule.sequential().withSink(attached);
        context.withSchedule(schedule).silu(counting(5));
        assertThat(attached.events()).isEmpty();
        try (Context plain = Context.builder().schedule(schedule).build()) {
            plain.silu(counting(5));
        }
        assertThat(attached.events(TraceEvent.KernelRun.class)).hasSize(1);
        assertThat(trace.events(TraceEvent.KernelRun.class)).hasSize(1);
    }

    @Test
    void aStrictContextRefusesADowngrade() {
        Schedule.Dedicated closed = Schedule.dedicated(2);
        closed.close();
        try (Context strict = Context.builder()
                .target(Target.best())
                .schedule(closed)
                .strict()
                .build()) {
            assertRefused(Reason.UNSUPPORTED, () -> strict.silu(random(1, 1 << 16)), "closed");
        }
    }
}
