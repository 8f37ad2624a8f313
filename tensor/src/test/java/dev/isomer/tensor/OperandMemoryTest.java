package dev.isomer.tensor;

import static dev.isomer.compiler.ElementType.F16;
import static dev.isomer.compiler.ElementType.F32;
import static dev.isomer.compiler.ElementType.I32;
import static dev.isomer.runtime.Reason.CANCELLED;
import static dev.isomer.runtime.Reason.CLOSED;
import static dev.isomer.runtime.Reason.INVALID_INPUT;
import static dev.isomer.runtime.Reason.OUT_OF_MEMORY;
import static dev.isomer.tensor.Refusals.assertRefused;
import static dev.isomer.tensor.Samples.counting;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.Axis;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Input;
import dev.isomer.compiler.LoopSchedule;
import dev.isomer.compiler.Plan;
import dev.isomer.compiler.Reductions;
import dev.isomer.compiler.Stage;
import dev.isomer.compiler.Target;
import dev.isomer.compiler.testing.Guarded;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.RecordingSink;
import dev.isomer.runtime.Schedule;
import dev.isomer.runtime.TraceEvent;
import java.lang.foreign.Arena;
import java.lang.management.BufferPoolMXBean;
import java.lang.management.ManagementFactory;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.FutureTask;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.MethodSource;

class OperandMemoryTest {
    enum Memory {
        NATIVE,
        HEAP,
        CONFINED
    }

    private final RecordingSink trace = new RecordingSink();

    @AutoClose
    private final Context context = Context.builder().sink(trace).build();

    @AutoClose
    private final Arena confined = Arena.ofConfined();

    private Tensor countingIn(Memory memory, long... shape) {
        Tensor values = counting(shape);
        return switch (memory) {
            case NATIVE -> values;
            case HEAP -> Tensor.wrap(values.toFloatArray(), shape);
            case CONFINED -> Tensor.wrap(confined.allocate(4 * values.size()).copyFrom(values.segment()), F32, shape);
        };
    }

    private void assumeMachineCode() {
        assumeTrue(context.target().name().startsWith("avx"), "this machine has no machine-code target");
    }

    @ParameterizedTest
    @EnumSource
    void machineCodeCopiesNoOperand(Memory memory) {
        assumeMachineCode();
        Tensor output = countingIn(memory, 2, 2);
        assertThat(context.into(output).matmul(countingIn(memory, 2, 3), counting(3, 2)))
                .isSameAs(output);
        assertThat(output.toFloatArray()).containsExactly(10, 13, 28, 40);
        assertThat(trace.events(TraceEvent.Copy.class)).isEmpty();
    }

    @ParameterizedTest
    @EnumSource
    void bytecodeCopiesNoTableToReadAFewRows(Memory memory) {
        try (Context jvm =
                Context.builder().target(Target.named("jvm")).sink(trace).build()) {
            Tensor ids = Tensor.copyOf(new int[] {999, 2}, 2);
            assertThat(jvm.embedding(countingIn(memory, 1000, 32), ids).digest())
                    .isEqualTo(jvm.embedding(counting(1000, 32), ids).digest());
            assertThat(trace.events(TraceEvent.Copy.class)).isEmpty();
        }
    }

    @ParameterizedTest
    @MethodSource("targets")
    void workersShareALargeCallOnAnyMemoryFromAnyKindOfThread(Target target) throws Exception {
        int count = target.name().equals("reference") ? 100 : 1 << 20;
        String expected = context.add(counting(count), counting(count)).digest();
        try (var two = Schedule.dedicated(2);
                Context other = Context.builder().target(target).schedule(two).build()) {
            for (Thread.Builder kind : List.of(Thread.ofPlatform(), Thread.ofVirtual())) {
                FutureTask<List<String>> digests = new FutureTask<>(() -> {
                    try (Arena own = Arena.ofConfined()) {
                        Tensor array = Tensor.wrap(counting(count).toFloatArray(), count);
                        Tensor sum = other.into(Tensor.zeros(own, F32, count)).add(array, array);
                        Tensor twice = other.into(array).add(array, array);
                        return List.of(sum.digest(), twice.digest());
                    }
                });
                kind.start(digests);
                assertThat(digests.get()).containsExactly(expected, expected);
            }
        }
    }

    @Test
    void aConfinedArenaIsCopiedOnlyForWorkThatOtherWorkersShouldShare() {
        Tensor x = countingIn(Memory.CONFINED, 256, 256);
        Tensor same = counting(256, 256);
        try (var two = Schedule.dedicated(2)) {
            Context shared = context.withSchedule(two);
            assertThat(shared.add(x, x).digest())
                    .isEqualTo(shared.add(same, same).digest());
            assertThat(trace.events(TraceEvent.Copy.class)).isEmpty();
            assertThat(shared.matmul(x, same).digest())
                    .isEqualTo(shared.matmul(same, same).digest());
            assertThat(trace.events(TraceEvent.Copy.class))
                    .map(TraceEvent.Copy::reason)
                    .containsExactly("its arena is confined to one thread");
        }
    }

    @Test
    void arraysMayMoveBetweenTheBlocksOfACall() {
        int count = 1 << 22;
        Tensor expected = context.silu(counting(count));
        float[] values = expected.toFloatArray();
        String twice = context.add(expected, expected).digest();
        AtomicBoolean done = new AtomicBoolean();
        CompletableFuture<Void> collections = CompletableFuture.runAsync(
                () -> {
                    while (!done.get()) {
                        System.gc();
                        LockSupport.parkNanos(2_000_000);
                    }
                },
                task -> Thread.ofPlatform().start(task));
        try {
            for (int trial = 0; trial < 4; trial++) {
                Tensor x = Tensor.wrap(values.clone(), count);
                assertThat(context.into(x).add(x, x).digest()).isEqualTo(twice);
            }
        } finally {
            done.set(true);
            collections.join();
        }
    }

    @Test
    void anArrayIsCopiedRatherThanHoldUpTheCollectorForALongBlock() {
        assumeMachineCode();
        Axis m = Axis.dynamic("m");
        Axis k = Axis.dynamic("k");
        Input x = Input.f32("x", m);
        Algorithm pairs = Algorithm.of(
                "y", List.of(m), Reductions.dot(k, x.at(m), Input.f32("w", k).at(k)));
        Map<String, Tensor> tensors = Map.of("x", countingIn(Memory.HEAP, 8192), "w", counting(8192));
        LoopSchedule whole = LoopSchedule.of(pairs).tile("m", 64).vectorize("m_lane", 8);
        String divided = context.run(context.compile(pairs, whole.parallel("m_tile")), tensors)
                .get("y")
                .digest();
        assertThat(trace.events(TraceEvent.Copy.class)).isEmpty();
        assertThat(context.run(context.compile(pairs, whole), tensors).get("y").digest())
                .isEqualTo(divided);
        assertThat(trace.events(TraceEvent.Copy.class))
                .map(copy -> copy.operand() + ": " + copy.reason())
                .containsExactly(
                        "x: it is on the Java heap, and the collector would have to wait for a long block of the kernel");
    }

    @Test
    void loadsFromAllOverALargeArrayMakeABlockLongUnlessThePlannerCutsIt() {
        assumeMachineCode();
        Axis n = Axis.dynamic("n");
        Input x = Input.f32("x", Axis.dynamic("k"));
        Algorithm gather =
                Algorithm.of("y", List.of(n), x.at(Input.i32("ids", n).at(n)));
        Kernel kernel = context.compile(gather, LoopSchedule.of(gather));
        Tensor ids = Tensor.zeros(I32, 1 << 21);

        Map<String, Tensor> large = Map.of("x", Tensor.wrap(new float[1 << 22], 1 << 22), "ids", ids);
        Plan alone = context.planner().withWorkers(1).plan(gather, Map.of("n", 1 << 21, "k", 1 << 22));

        context.run(kernel, Map.of("x", Tensor.wrap(new float[1 << 10], 1 << 10), "ids", ids));
        context.run(context.compile(gather, alone.loops()), large);
        assertThat(trace.events(TraceEvent.Copy.class)).isEmpty();
        context.run(kernel, large);
        assertThat(trace.events(TraceEvent.Copy.class))
                .map(TraceEvent.Copy::operand)
                .containsExactly("x");
    }

    @Test
    void aStageThatEveryTileComputesAgainMakesABlockLong() {
        assumeMachineCode();
        int count = 1 << 16;
        Axis n = Axis.dynamic("n");
        Input x = Input.f32("x", n);
        Stage twice = Stage.of("twice", List.of(n), x.at(n).add(x.at(n)));
        Map<String, Tensor> tensors = Map.of("x", countingIn(Memory.HEAP, count), "ids", Tensor.zeros(I32, count));
        Expr id = Input.i32("ids", n).at(n);
        Expr far = twice.at(n).add(twice.clampedAt(n.add(count / 2))).add(x.at(id));
        Expr near = twice.at(n).add(twice.clampedAt(n.add(1))).add(x.at(id));
        for (Expr value : List.of(twice.at(id), far, near)) {
            Algorithm algorithm = Algorithm.of("y", List.of(n), value);
            LoopSchedule loops = LoopSchedule.of(algorithm).tile("n", 16).computeAt("twice", "n_tile");
            context.run(context.compile(algorithm, loops), tensors);
        }
        assertThat(trace.events(TraceEvent.Copy.class))
                .map(TraceEvent.Copy::operand)
                .containsExactly("x", "x");
    }

    @ParameterizedTest
    @EnumSource
    void stridedOperandsAreReadAndWrittenWhereTheyLie(Memory memory) {
        Tensor transposed = countingIn(memory, 2, 2).transpose(0, 1);
        Tensor column = countingIn(memory, 2, 3).slice(1, 2, 3);
        Tensor whole = countingIn(memory, 2, 4);
        context.into(whole.slice(1, 0, 2)).add(transposed, column);
        assertThat(whole.toFloatArray()).containsExactly(2, 4, 2, 3, 6, 8, 6, 7);
        Tensor output = whole.slice(1, 1, 3).transpose(0, 1);
        assertThat(context.into(output).matmul(transposed, column.broadcastTo(2, 2)))
                .isSameAs(output);
        assertThat(whole.toFloatArray()).containsExactly(2, 10, 17, 3, 6, 10, 17, 7);
    }

    @ParameterizedTest
    @EnumSource
    void aReadOnlyOrOverlappingOutputIsRefusedAndLeftAlone(Memory memory) {
        Tensor square = counting(2, 2);
        Tensor whole = countingIn(memory, 3, 2);
        Tensor top = whole.slice(0, 0, 2);
        Tensor readOnly = Tensor.wrap(top.segment().asReadOnly(), F32, 2, 2);
        for (Tensor output : List.of(readOnly, readOnly.transpose(0, 1))) {
            assertRefused(INVALID_INPUT, () -> context.into(output).add(square, square), "read-only");
            assertRefused(INVALID_INPUT, () -> context.into(output).matmul(square, square), "read-only");
        }
        Ops repeating = context.into(whole.slice(0, 0, 1).broadcastTo(2, 2));
        assertRefused(INVALID_INPUT, () -> repeating.add(square, square), "[0, 1]", "overlap");
        assertRefused(INVALID_INPUT, () -> repeating.matmul(square, square), "[0, 1]", "overlap");
        for (Tensor output : List.of(top, top.transpose(0, 1))) {
            assertRefused(INVALID_INPUT, () -> context.into(output).add(top.transpose(0, 1), top), "overlaps");
            assertRefused(INVALID_INPUT, () -> context.into(output).matmul(square, whole.slice(0, 1, 3)), "overlaps");
        }
        assertThat(whole.toFloatArray()).containsExactly(0, 1, 2, 3, 4, 5);
        context.into(whole.slice(0, 2, 3)).add(whole.slice(0, 0, 1), whole.slice(0, 1, 2));
        assertThat(whole.toFloatArray()).containsExactly(0, 1, 2, 3, 2, 4);
    }

    @Test
    void anOutputOfAnotherShapeOrTypeIsRefused() {
        Tensor x = counting(2, 3);
        assertRefused(INVALID_INPUT, () -> context.into(counting(3, 2)).silu(x), "F32[2, 3]", "F32[3, 2]");
        assertRefused(INVALID_INPUT, () -> context.into(Tensor.zeros(F16, 2, 3)).softmax(x), "F32[2, 3]", "F16[2, 3]");
    }

    @Test
    void memoryConfinedToAnotherThreadIsRefused() {
        Tensor x = countingIn(Memory.CONFINED, 3);
        CompletableFuture.runAsync(() -> {
                    assertRefused(INVALID_INPUT, () -> context.silu(x), "confined to another thread");
                    assertRefused(INVALID_INPUT, () -> context.into(x).silu(counting(3)), "confined to another thread");
                    assertRefused(INVALID_INPUT, () -> Tensor.zeros(confined, F32, 1), "confined to another thread");
                })
                .join();
    }

    @Test
    void largeCopiesAreFreedWithoutTheCollector() {
        BufferPoolMXBean direct = ManagementFactory.getPlatformMXBeans(BufferPoolMXBean.class).stream()
                .filter(pool -> pool.getName().equals("direct"))
                .findFirst()
                .orElseThrow();
        int count = 8 << 20;
        float[] output = new float[count];
        long before = direct.getMemoryUsed();
        Axis n = Axis.dynamic("n");
        Kernel dense =
                context.compile(Algorithm.of("y", List.of(n), Input.f32("x", n).at(n)));
        context.run(
                dense, Map.of("x", Tensor.wrap(new float[] {2}).broadcastTo(count), "y", Tensor.wrap(output, count)));
        assertThat(trace.events(TraceEvent.Copy.class))
                .map(TraceEvent.Copy::bytes)
                .contains(4L * count);
        assertThat(direct.getMemoryUsed() - before).isLessThan(count);
        assertThat(output[count - 1]).isEqualTo(2);
    }

    @Test
    void aResultTooLargeForMemoryIsRefused() {
        Tensor huge = counting(1).broadcastTo(1 << 22, 1 << 22);
        assertRefused(OUT_OF_MEMORY, () -> context.silu(huge), "MaxDirectMemorySize", "Context.into");
    }

    static List<Target> targets() {
        return Target.all().stream()
                .filter(target -> target.unavailable().isEmpty())
                .toList();
    }

    @ParameterizedTest
    @MethodSource("targets")
    @SuppressWarnings("MustBeClosedChecker") // The test uses the memory after closing it.
    void closedMemoryIsRefusedOnEveryTarget(Target target) {
        try (Context other = Context.builder().target(target).build()) {
            for (Arena arena : List.of(Arena.ofShared(), Arena.ofConfined())) {
                Tensor dead = Tensor.zeros(arena, F32, 37);
                Tensor ids = Tensor.zeros(arena, I32, 1);
                arena.close();
                assertRefused(CLOSED, () -> other.silu(dead), "closed");
                assertRefused(CLOSED, () -> other.into(dead).silu(counting(37)), "closed");
                assertRefused(CLOSED, () -> other.embedding(counting(2, 2), ids), "closed");
            }
        }
    }

    /** The memory is unmapped when its arena closes, so a kernel that ran on would end the JVM. */
    @ParameterizedTest
    @MethodSource("targets")
    @SuppressWarnings("MustBeClosedChecker") // The test uses the memory after closing it.
    void anArenaThatClosesDuringCallsEndsThemOrStaysOpen(Target target) throws InterruptedException {
        try (Context other = Context.builder().target(target).build()) {
            for (int trial = 0; trial < 10; trial++) {
                Arena arena = Arena.ofShared();
                Tensor x = Tensor.wrap(Guarded.endingAtGuard(arena, 1 << 18), F32, 1 << 16);
                CountDownLatch started = new CountDownLatch(1);
                CompletableFuture<Void> calls = CompletableFuture.runAsync(
                        () -> {
                            while (true) {
                                started.countDown();
                                other.add(x, x);
                            }
                        },
                        task -> Thread.ofPlatform().start(task));
                started.await();
                LockSupport.parkNanos(200_000L * trial);
                while (!closes(arena)) {
                    Thread.onSpinWait();
                }
                // HotSpot interrupts a thread that is reading a segment when its arena closes.
                assertThatThrownBy(calls::join)
                        .cause()
                        .isInstanceOfSatisfying(
                                IsomerException.class,
                                e -> assertThat(e.reason()).isIn(CLOSED, CANCELLED));
            }
        }
    }

    private static boolean closes(Arena arena) {
        try {
            arena.close();
            return true;
        } catch (IllegalStateException inUse) {
            return false;
        }
    }
}
