package dev.isomer.models;

import static dev.isomer.formats.onnx.OnnxWriter.BOOL;
import static dev.isomer.formats.onnx.OnnxWriter.COMPLEX64;
import static dev.isomer.formats.onnx.OnnxWriter.FLOAT;
import static dev.isomer.formats.onnx.OnnxWriter.INT64;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.isomer.compiler.ElementType;
import dev.isomer.formats.onnx.OnnxWriter;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.Tensor;
import java.io.ByteArrayInputStream;
import java.lang.foreign.Arena;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.function.BiFunction;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class OnnxModelTest {
    private final Context context = Context.create();

    @AfterEach
    void close() {
        context.close();
    }

    private OnnxModel load(OnnxWriter graph) {
        return OnnxModel.builder().context(context).load(new ByteArrayInputStream(graph.toBytes()));
    }

    /** Loads a graph from one vector to a tensor of the same type. */
    private OnnxModel load(int type, BiFunction<OnnxWriter, String, String> body) {
        OnnxWriter g = new OnnxWriter(18);
        return load(g.output("y", body.apply(g, g.input("x", type, "n")), type));
    }

    private static int[] run(OnnxModel model, long... x) {
        return model.run(Map.of("x", Tensor.copyOf(x, x.length))).get("y").toIntArray();
    }

    private static void assertRefused(Runnable call, Reason reason, String... parts) {
        assertThatThrownBy(call::run)
                .isInstanceOfSatisfying(
                        IsomerException.class,
                        refusal -> assertThat(refusal.reason()).isEqualTo(reason))
                .hasMessageContainingAll(parts);
    }

    @ParameterizedTest
    @CsvSource({"11, 0.125", "13, 0.5"})
    void softmaxTakesTheAxesAfterItsOwnOnlyBeforeOpset13(int opset, float share) {
        OnnxWriter g = new OnnxWriter(opset);
        g.output("y", g.op("Softmax", Map.of("axis", 1), g.input("x", FLOAT, 3, 2, 4)), FLOAT);
        assertThat(load(g).run(Map.of("x", Tensor.zeros(ElementType.F32, 3, 2, 4)))
                        .get("y")
                        .toFloatArray())
                .hasSize(24)
                .containsOnly(share);
    }

    @Test
    void allThatIsUnsupportedIsInOneMessageAtLoad() {
        OnnxWriter g = new OnnxWriter(18);
        String x = g.op("ImageDecoder", g.op("Adam", g.op("Adam", g.input("x", COMPLEX64, 2))));
        x = g.op("Pad", Map.of("mode", "mirror"), g.op("Relu", Map.of("leak", 1), x), x, x);
        x = g.op("BatchNormalization", Map.of("training_mode", 1), x, x, x, x, x);
        g.output("y", g.op("Dropout", x, g.scalar(0.5f), g.constant(BOOL, new byte[] {1})), FLOAT);
        assertRefused(
                () -> load(g),
                Reason.UNSUPPORTED,
                "uses what is not supported: Adam, BatchNormalization with training_mode = 1, Dropout in training mode, ImageDecoder, Pad with mode = mirror,"
                        + " Relu with the attribute leak, the type complex64.");
    }

    @Test
    void anInt64ConstantKeepsAllItsBits() {
        OnnxModel sum = load(INT64, (g, x) -> g.op("Add", x, g.op("Mul", g.longs(1L << 31), g.op("Shape", x))));
        Tensor y =
                sum.run(Map.of("x", Tensor.wrap(new long[] {1, 1L << 60}, 2))).get("y");
        assertThat(y.toLongArray()).containsExactly((1L << 32) + 1, (1L << 32) + (1L << 60));
        assertRefused(y::toIntArray, Reason.INVALID_INPUT, "4294967297", "toLongArray()");
        OnnxModel tail = load(INT64, (g, x) -> {
            String end = g.op("Unsqueeze", g.op("Constant", Map.of("value_int", Long.MAX_VALUE)), g.longs(0));
            return g.op("Slice", x, g.longs(1), end);
        });
        assertThat(run(tail, 4, 5, 6)).containsExactly(5, 6);
    }

    @ParameterizedTest
    @CsvSource({
        "Add, 3000000002",
        "Mul, 2250000003000000001",
        "MatMul, 2250000003000000005",
        "ReduceSum, 1500000003",
        "ReduceProd, 3000000002",
        "CumSum, 1500000003"
    })
    void anInt64ResultMayPass32BitsThoughTheInputIsI32(String op, long last) {
        OnnxModel model =
                load(INT64, (g, x) -> g.op(op, x, op.contains("Reduce") || op.equals("CumSum") ? g.longs(0) : x));
        Tensor y = model.run(Map.of("x", Tensor.copyOf(new long[] {2, 1_500_000_001}, 2)))
                .get("y");
        assertThat(y.type()).isEqualTo(ElementType.I64);
        assertThat(y.toLongArray()).endsWith(last);
    }

    @Test
    void theRootOfASquareIsWhole() {
        long[] roots = LongStream.range(0, 200).toArray();
        assertThat(run(load(INT64, (g, x) -> g.op("Pow", g.op("Mul", x, x), g.scalar(0.5f))), roots))
                .isEqualTo(IntStream.range(0, 200).toArray());
    }

    @Test
    void anIndexOutsideItsAxisIsRefused() {
        OnnxModel model = load(INT64, (g, x) -> g.op("Gather", g.longs(7, 8, 9), x));
        assertThat(run(model, -3, 2)).containsExactly(7, 9);
        for (long index : new long[] {3, -4, Integer.MAX_VALUE, Integer.MIN_VALUE}) {
            assertRefused(() -> run(model, 0, index), Reason.INVALID_INPUT, "Gather", "outside an axis of 3 elements");
        }
    }

    @ParameterizedTest
    @CsvSource({"Div, -3", "Mod, 1"})
    void anIntegerIsNotDividedByZero(String op, int result) {
        OnnxModel model = load(INT64, (g, x) -> g.op(op, g.longs(-7), x));
        assertRefused(() -> run(model, 0), Reason.INVALID_INPUT, op, "divided by 0");
        assertThat(run(model, 2)).containsExactly(result);
    }

    @Test
    void aShapeThatIsAnInputIsFollowedFromRunToRun() {
        OnnxWriter g = new OnnxWriter(18);
        g.output(
                "y",
                g.op("Reshape", g.op("Neg", g.input("x", INT64, 6)), g.op("Neg", g.input("shape", INT64, 2))),
                INT64);
        OnnxModel model = load(g);
        int[] shape = {0, 1};
        for (int rows : new int[] {2, 3, 2}) {
            shape[0] = -rows;
            Tensor y = model.run(Map.of(
                            "x", Tensor.copyOf(new int[] {rows, 0, 0, 0, 0, 0}, 6), "shape", Tensor.wrap(shape, 2)))
                    .get("y");
            assertThat(y.shape()).containsExactly(rows, 6 / rows);
            assertThat(y.toIntArray()).startsWith(-rows);
        }
    }

    @Test
    void aConstantWithNoElementsKeepsItsShape() {
        OnnxWriter g = new OnnxWriter(18);
        g.output(
                "y", g.op("Concat", Map.of("axis", 1), g.floats(new float[0], 4, 0), g.input("x", FLOAT, 4, 2)), FLOAT);
        assertThat(load(g).run(Map.of("x", Tensor.zeros(ElementType.F32, 4, 2)))
                        .get("y")
                        .shape())
                .containsExactly(4, 2);
    }

    @Test
    void theLogarithmOfASoftmaxKeepsItsFarTail() {
        OnnxModel model = load(FLOAT, (g, x) -> g.op("Log", g.op("Softmax", x)));
        assertThat(model.run(Map.of("x", Tensor.wrap(new float[] {0, -70}, 2)))
                        .get("y")
                        .toFloatArray())
                .containsExactly(0, -70);
    }

    @Test
    void aCallerMayGiveAnOutputWhichARefusedRunLeavesAlone() {
        OnnxModel model = load(INT64, (g, x) -> g.op("Div", g.longs(12), x));
        long[] y = new long[2];
        Map<String, Tensor> outputs = Map.of("y", Tensor.wrap(y, 2));
        Map<String, Tensor> good = Map.of("x", Tensor.wrap(new int[] {3, 4}, 2));
        assertThat(model.run(good, outputs)).isEqualTo(outputs);
        assertThat(y).containsExactly(4, 3);
        Map<String, Tensor> zero = Map.of("x", Tensor.wrap(new int[] {0, 1}, 2));
        assertRefused(() -> model.run(zero, outputs), Reason.INVALID_INPUT, "divided by 0");
        assertThat(y).containsExactly(4, 3);
        assertRefused(() -> model.run(good, good), Reason.INVALID_INPUT, "no output called x", "y (int64");
        assertRefused(
                () -> model.run(good, Map.of("y", Tensor.wrap(y, 1, 2))),
                Reason.INVALID_INPUT,
                "the output y is I64[2], but the tensor given for it is I64[1, 2]");
    }

    @Test
    void anInt64OutputIsWrittenToAnI32TensorIfItFits() {
        OnnxModel model = load(INT64, (g, x) -> g.op("Mul", x, x));
        int[] y = new int[2];
        Map<String, Tensor> outputs = Map.of("y", Tensor.wrap(y, 2));
        assertThat(model.run(Map.of("x", Tensor.wrap(new int[] {3, 4}, 2)), outputs))
                .isEqualTo(outputs);
        assertRefused(
                () -> model.run(Map.of("x", Tensor.wrap(new int[] {1, 65536}, 2)), outputs),
                Reason.INVALID_INPUT,
                "4294967296");
        assertThat(y).containsExactly(9, 16);
    }

    @Test
    void outputsInACallersArenaEndWithIt() {
        OnnxModel model = load(INT64, (g, x) -> g.op("Neg", x));
        Tensor y;
        try (Arena arena = Arena.ofConfined()) {
            y = model.run(Map.of("x", Tensor.wrap(new int[] {3}, 1)), arena).get("y");
            assertThat(y.toIntArray()).containsExactly(-3);
        }
        assertRefused(y::toIntArray, Reason.CLOSED, "has been closed");
    }

    @Test
    void wrongInputsAreNamed() {
        OnnxModel model = load(INT64, (g, x) -> g.op("Neg", x));
        Tensor floats = Tensor.zeros(ElementType.F32, 2);
        assertRefused(() -> model.run(Map.of()), Reason.INVALID_INPUT, "x (int64[n]) was not given");
        assertRefused(() -> model.run(Map.of("z", floats)), Reason.INVALID_INPUT, "no input called z");
        assertRefused(() -> model.run(Map.of("x", floats)), Reason.INVALID_INPUT, "was given as F32[2]");
    }

    @Test
    void closingFreesTheMemoryAndLeavesResultsAndABorrowedContext() {
        OnnxModel model = load(INT64, (g, x) -> g.op("Add", x, g.longs(1, 2)));
        Tensor y = model.run(Map.of("x", Tensor.copyOf(new int[] {1}, 1))).get("y");
        assertThat(context.memoryInUse()).isPositive();
        model.close();
        model.close();
        assertThat(context.memoryInUse()).isZero();
        assertThat(context.add(y, y).toIntArray()).containsExactly(4, 6);
        assertRefused(() -> run(model, 1), Reason.CLOSED, "closed");
    }

    @Test
    void aLoadThatFailsLateKeepsNoMemory() {
        assertRefused(
                () -> load(FLOAT, (g, x) -> g.op("Conv", g.op("Add", x, g.scalar(1)), g.scalar(1))),
                Reason.INVALID_INPUT,
                "Conv");
        assertThat(context.memoryInUse()).isZero();
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    @Timeout(60)
    void runsOnManyThreadsAreRightUntilTheModelOrItsContextCloses(boolean whole) throws Exception {
        OnnxModel model = load(INT64, (g, x) -> g.op("Add", x, g.longs(1)));
        CountDownLatch started = new CountDownLatch(3);
        List<Future<?>> runners = new ArrayList<>();
        try (ExecutorService threads = Executors.newFixedThreadPool(3)) {
            for (int length = 1; length <= 3; length++) {
                long[] x = new long[length];
                runners.add(threads.submit(() -> assertThatThrownBy(() -> {
                            while (true) {
                                assertThat(run(model, x)).hasSize(x.length).containsOnly(1);
                                started.countDown();
                            }
                        })
                        .isInstanceOfSatisfying(
                                IsomerException.class,
                                end -> assertThat(end.reason()).isIn(Reason.CLOSED, Reason.CANCELLED))));
            }
            started.await();
            (whole ? context : model).close();
            for (Future<?> runner : runners) {
                runner.get();
            }
        }
        assertThat(context.memoryInUse()).isZero();
    }
}
