package dev.isomer.tensor;

import static dev.isomer.tensor.Samples.random;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.isomer.compiler.ElementType;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.runtime.RecordingSink;
import dev.isomer.runtime.Schedule;
import dev.isomer.runtime.TraceEvent;
import dev.isomer.runtime.task.Recording;
import dev.isomer.tensor.exec.Session;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Semaphore;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** The tests share a few small kernels, which a driver is slow to compile. */
@Timeout(120)
class GpuMemoryTest {
    private static final Tensor MATRIX = random(1, 16, 16);
    private static final Tensor BIAS = random(2, 4, 16);
    private static final Tensor X = random(3, 4, 16);
    private static final long X_BYTES = 4 * 16 * Float.BYTES;

    private final WatchedGpu gpu = new WatchedGpu();
    private final RecordingSink sink = new RecordingSink();
    private final Schedule.Dedicated pair = Schedule.dedicated(2);
    private final Context context =
            Context.builder().target(gpu).schedule(pair).sink(sink).strict().build();
    private final Context cpu = Context.create();

    @AfterEach
    void closingTheContextFreesTheDevice() {
        context.close();
        cpu.close();
        pair.close();
        assertThat(gpu.held).hasValue(0);
    }

    private static Graph.Builder rows() {
        return Graph.builder("layers").input("x", ElementType.F32, Dim.of(4), Dim.of(16));
    }

    private static Program layers(Context on, Weights weights) {
        return on.compile(rows().define(g -> {
            Tensor y = g.input("x");
            for (int i = 0; i < 3; i++) {
                y = g.add(g.linear(y, weights), BIAS);
            }
            g.output("y", y);
        }));
    }

    private static Program layers(Context on) {
        return layers(on, on.pack(MATRIX));
    }

    private static String run(Program program, Tensor x) {
        return program.run(Map.of("x", x)).get("y").digest();
    }

    private static void assertRefused(ThrowingCallable call, Reason reason, String words) {
        assertThatThrownBy(call)
                .hasMessageContaining(words)
                .hasNoSuppressedExceptions()
                .isInstanceOfSatisfying(
                        IsomerException.class, e -> assertThat(e.reason()).isEqualTo(reason));
    }

    @Test
    void aWarmRunMovesOnlyItsInputAndOutputAndWaitsOnce() {
        Weights weights = context.pack(MATRIX);
        Program program = layers(context, weights);
        assertThat(run(program, BIAS)).isEqualTo(run(layers(cpu), BIAS));
        gpu.resetCounts();
        assertThat(run(program, X)).isEqualTo(run(layers(cpu), X));
        assertThat(List.of(gpu.up.get(), gpu.down.get(), gpu.waits.get())).containsExactly(X_BYTES, X_BYTES, 1L);

        Recording recording = sink.events(Recording.class).getLast();
        assertThat(recording.audit().violations()).isEmpty();
        assertThat(recording.executions())
                .hasSize(program.nodes().size() + 1)
                .allMatch(execution -> execution.worker() == 0);
        assertThat(recording.toMap())
                .containsEntry("groups", List.of("all", "device"))
                .containsEntry("groups_merged", false);

        program.close();
        assertThat(gpu.held).hasPositiveValue().hasValue(context.memoryInUse());
        weights.close();
        assertThat(gpu.held).hasValue(0);
    }

    @Test
    void anImmediateOpKeepsItsWeightsThereAndTracesTheCallersCopies() {
        Weights weights = context.pack(MATRIX);
        var _ = context.linear(X, weights);
        gpu.resetCounts();
        int before = sink.events(TraceEvent.Copy.class).size();
        assertThat(context.linear(X, weights).digest())
                .isEqualTo(cpu.linear(X, cpu.pack(MATRIX)).digest());
        assertThat(List.of(gpu.up.get(), gpu.down.get())).containsExactly(X_BYTES, X_BYTES);
        assertThat(sink.events(TraceEvent.Copy.class).stream()
                        .skip(before)
                        .map(copy -> copy.operand() + " " + copy.bytes()))
                .containsExactly("x 256", "y 256");
        weights.close();
        assertRefused(() -> context.linear(X, weights), Reason.CLOSED, "closed");
    }

    @Test
    void theGapsOfAnUnalignedOutputAreLeftToWhoeverWritesThemMeanwhile() {
        try (Arena arena = Arena.ofShared()) {
            MemorySegment memory = arena.allocate(1 + 2 * X_BYTES, 64).asSlice(1);
            Tensor wide = Tensor.wrap(memory, ElementType.F32, 4, 32);
            gpu.onLaunch = () -> memory.fill((byte) 0x40);
            context.into(wide.slice(1, 0, 16)).add(X, BIAS);
            assertThat(wide.slice(1, 0, 16).digest()).isEqualTo(cpu.add(X, BIAS).digest());
            assertThat(wide.slice(1, 16, 32).toFloatArray()).containsOnly(Float.intBitsToFloat(0x40404040));
        }
    }

    @Test
    void anOpInJavaSeesWhatKernelsWroteAndTheySeeItsResult() {
        Graph.JavaOp reverse = (_, inputs, result) -> {
            float[] values = inputs.getFirst().toFloatArray();
            for (int i = 0; i < values.length; i++) {
                result.segment().setAtIndex(ValueLayout.JAVA_FLOAT, i, values[values.length - 1 - i]);
            }
        };
        Graph graph = rows().define(g -> g.output(
                "y",
                g.add(g.apply("reverse", reverse, List.of(g.add(g.input("x"), BIAS)), ElementType.F32, 4, 16), BIAS)));
        assertThat(run(context.compile(graph), X)).isEqualTo(run(cpu.compile(graph), X));
    }

    /** Its op in Java has the context write its result, and then read what Java has made of that. */
    private static Program callingBack(Context on) {
        Graph.JavaOp body = (_, inputs, result) -> {
            on.into(result).add(inputs.getFirst(), BIAS);
            result.segment().setAtIndex(ValueLayout.JAVA_FLOAT, 0, 7f);
            result.segment().copyFrom(on.add(result, BIAS).segment());
            on.into(result.slice(0, 2, 4)).add(result.slice(0, 0, 2), BIAS.slice(0, 0, 2));
        };
        return on.compile(rows().define(g -> g.output(
                "y", g.add(g.apply("body", body, List.of(g.add(g.input("x"), BIAS)), ElementType.F32, 4, 16), BIAS))));
    }

    @Test
    void anOpInJavaCanRunTheContextsOpsOnItsResult() {
        assertThat(run(callingBack(context), X)).isEqualTo(run(callingBack(cpu), X));
    }

    @Test
    void idsThatAKernelMadeAreChecked() {
        Graph graph = Graph.builder("lookUp")
                .input("x", ElementType.I32, Dim.of(2))
                .define(g -> g.output("y", g.embedding(MATRIX, g.add(g.input("x"), g.input("x")))));
        Program program = context.compile(graph);
        assertRefused(() -> run(program, Tensor.copyOf(new int[] {1, 9}, 2)), Reason.INVALID_INPUT, "the id 18");
        Tensor ids = Tensor.copyOf(new int[] {7, 2}, 2);
        assertThat(run(program, ids)).isEqualTo(run(cpu.compile(graph), ids));
    }

    @Test
    void aFullDeviceIsRefusedAtEveryAllocationAndLeavesTheContextUsable() {
        gpu.limit = 0;
        Weights weights = context.pack(MATRIX);
        long inUse = context.memoryInUse();
        assertRefused(
                () -> layers(context, weights),
                Reason.OUT_OF_MEMORY,
                "a program's workspace cannot be put on the device");
        assertThat(context.memoryInUse()).isEqualTo(inUse);

        gpu.limit = X_BYTES;
        assertRefused(() -> context.linear(X, weights), Reason.OUT_OF_MEMORY, "full");
        assertThat(gpu.held).hasValue(0);

        gpu.limit = Long.MAX_VALUE;
        Program program = layers(context, weights);
        gpu.limit = gpu.held.get();
        assertRefused(() -> run(program, X), Reason.OUT_OF_MEMORY, "full");
        gpu.limit = Long.MAX_VALUE;
        assertThat(run(program, X)).isEqualTo(run(layers(cpu), X));
    }

    @Test
    void aLaunchThatFailsAtOnceOrLaterEndsTheRunWithOneError() {
        Program program = layers(context);
        Runnable failure = () -> {
            throw new IsomerException(Reason.UNSUPPORTED, "the launch failed");
        };
        gpu.onLaunch = failure;
        assertRefused(() -> run(program, X), Reason.UNSUPPORTED, "the launch failed");
        gpu.onLaunch = () -> {};
        gpu.onFinish = failure;
        assertRefused(() -> run(program, X), Reason.UNSUPPORTED, "the launch failed");
        gpu.onFinish = () -> {};
        assertThat(run(program, X)).isEqualTo(run(layers(cpu), X));
    }

    @Test
    void anInterruptEndsARunThatWaitsForTheDevice() {
        Program program = layers(context);
        Thread caller = Thread.currentThread();
        Semaphore done = new Semaphore(0);
        gpu.onFinish = () -> {
            caller.interrupt();
            done.acquireUninterruptibly();
        };
        assertRefused(() -> run(program, X), Reason.CANCELLED, "interrupt");
        assertThat(Thread.interrupted()).isTrue();
        gpu.onFinish = () -> {};
        done.release();
        assertThat(run(program, BIAS)).isEqualTo(run(layers(cpu), BIAS));
    }

    @Test
    void aCloseCancelsARunThatWaitsForTheDevice() {
        Program program = layers(context);
        CompletableFuture<Void> waiting = new CompletableFuture<>();
        CompletableFuture<Void> closed = waiting.thenRunAsync(context::close);
        gpu.onFinish = () -> {
            waiting.complete(null);
            while (!((Session) context).lifetime().closed()) {
                Thread.onSpinWait();
            }
        };
        assertRefused(() -> run(program, X), Reason.CANCELLED, "closed while it ran");
        closed.join();
    }

    @Test
    void aStateInTheCallersMemoryIsCopiedUpAndBack() {
        Program program = context.compile(rows().state("sum", ElementType.F32, Dim.of(4), Dim.of(16))
                .define(g -> g.update(g.input("sum"), g.add(g.input("sum"), g.input("x")))));
        Tensor sum = Tensor.copyOf(BIAS);
        program.run(Map.of("x", X, "sum", sum));
        assertThat(sum.digest()).isEqualTo(cpu.add(BIAS, X).digest());
        cpu.into(sum).add(X, X);
        program.run(Map.of("x", BIAS, "sum", sum));
        assertThat(sum.digest()).isEqualTo(cpu.add(cpu.add(X, X), BIAS).digest());
        program.close();
        assertThat(gpu.held).hasValue(0);
    }

    @Test
    void aStateInTheContextsMemoryStaysOnTheDevice() {
        Program program = context.compile(rows().state("sum", ElementType.F32, Dim.of(4), Dim.of(16))
                .define(g -> {
                    g.update(g.input("sum"), g.add(g.input("sum"), g.input("x")));
                    g.output("y", g.add(g.input("sum"), g.input("x")));
                }));
        Tensor sum =
                Tensor.wrap(((Session) context).allocateState("a sum", X_BYTES).memory(), ElementType.F32, 4, 16);
        program.run(Map.of("x", X, "sum", sum));
        gpu.resetCounts();
        Tensor y = program.run(Map.of("x", BIAS, "sum", sum)).get("y");
        assertThat(List.of(gpu.up.get(), gpu.down.get())).containsExactly(X_BYTES, X_BYTES);
        Tensor first = cpu.add(Tensor.zeros(ElementType.F32, 4, 16), X);
        assertThat(y.digest()).isEqualTo(cpu.add(cpu.add(first, BIAS), BIAS).digest());
    }

    @Test
    void loopsAndConditionalsDecideByWhatKernelsWrote() {
        Tensor total = Tensor.zeros(ElementType.I32, 1);
        context.compile(ControlFlowTest.counting()).run(Map.of("total", total, "n", ControlFlowTest.scalar(5)));
        assertThat(total.toIntArray()).containsExactly(14);
    }
}
