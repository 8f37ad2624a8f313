package dev.isomer.tensor;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;
import static org.junit.jupiter.api.Assumptions.assumeFalse;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Planner;
import dev.isomer.compiler.Target;
import dev.isomer.compiler.call.Launch;
import dev.isomer.compiler.launch.Backend;
import dev.isomer.compiler.launch.FrameMemory;
import dev.isomer.compiler.launch.Part;
import dev.isomer.compiler.launch.Scratch;
import dev.isomer.compiler.testing.EmulatedAvx512;
import dev.isomer.compiler.testing.Targets;
import dev.isomer.runtime.Schedule;
import dev.isomer.tensor.exec.KernelCache;
import dev.isomer.tensor.exec.Session;
import dev.isomer.tensor.harness.CallRecorder;
import dev.isomer.tensor.harness.QuantizedSamples;
import dev.isomer.tensor.kernel.KernelCall;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.quantized.ActivationQuantizer;
import dev.isomer.tensor.quantized.Planes;
import dev.isomer.tensor.quantized.QuantizedLinear;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.function.BiFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.MethodSource;

class QuantizedTest {
    private static final int OUTPUTS = 43;
    private static final int INPUTS = 512;

    static List<WeightFormat> formats() {
        return Stream.of(WeightFormat.values())
                .filter(WeightFormat::hasFileBlocks)
                .toList();
    }

    /** Returns enough blocks to hold every entry of a grid. In MXFP4 they have every exponent. */
    private static byte[] manyBlocks(WeightFormat format) {
        byte[] bytes = QuantizedSamples.blocks(format, 500, INPUTS);
        for (int block = 0; format == WeightFormat.MXFP4 && block < 256; block++) {
            bytes[bytes.length - (block + 1) * format.blockBytes()] = (byte) block;
        }
        return bytes;
    }

    private static Weights pack(Context context, WeightFormat format) {
        return pack(context, format, QuantizedSamples.blocks(format, OUTPUTS, INPUTS));
    }

    private static Weights pack(Context context, WeightFormat format, byte[] bytes) {
        int rowBytes = INPUTS / format.blockLength() * format.blockBytes();
        return context.pack(
                Tensor.wrap(MemorySegment.ofArray(bytes), ElementType.U8, bytes.length / rowBytes, rowBytes), format);
    }

    private static Tensor dequantized(Context context, Weights weights) {
        int[] ids = IntStream.range(0, (int) weights.outputs()).toArray();
        return context.embedding(weights, Tensor.wrap(MemorySegment.ofArray(ids), ElementType.I32, ids.length));
    }

    /** Rows 0 and 1 round to the extreme codes. */
    private static float[] rows(int count) {
        float[] values = new float[count * INPUTS];
        SplittableRandom random = new SplittableRandom(1);
        for (int i = 0; i < values.length; i++) {
            values[i] = i < INPUTS ? 3 : i < 2 * INPUTS ? -3 : random.nextFloat(-2, 2);
        }
        return values;
    }

    private static Tensor matrix(float[] values) {
        return Tensor.wrap(MemorySegment.ofArray(values), ElementType.F32, values.length / INPUTS, INPUTS);
    }

    @Test
    void everyFormatDequantizesToWhatTheGgufPackageGives(@TempDir Path folder) throws IOException {
        String python = System.getenv().getOrDefault("ISOMER_PYTHON", "");
        assumeFalse(python.isEmpty(), "ISOMER_PYTHON does not name a Python that has gguf");
        for (WeightFormat format : formats()) {
            Files.write(folder.resolve(format.name()), manyBlocks(format));
        }
        String script = """
            import importlib.util, os, sys
            if not importlib.util.find_spec("gguf"): sys.exit(3)
            import gguf, numpy
            numpy.seterr(over="ignore")
            for name in os.listdir():
                gguf.dequantize(numpy.fromfile(name, numpy.uint8), gguf.GGMLQuantizationType[name]).tofile(name + ".f32")
            """;
        int status = new ProcessBuilder(python, "-c", script)
                .directory(folder.toFile())
                .redirectError(ProcessBuilder.Redirect.INHERIT)
                .start()
                .onExit()
                .join()
                .exitValue();
        assumeTrue(status != 3, python + " lacks gguf");
        assertThat(status).isZero();
        try (Context context = Context.create()) {
            for (WeightFormat format : formats()) {
                MemorySegment expected = MemorySegment.ofArray(Files.readAllBytes(folder.resolve(format + ".f32")));
                assertThat(dequantized(context, pack(context, format, manyBlocks(format)))
                                .segment()
                                .mismatch(expected))
                        .as("the first byte of %s that differs", format)
                        .isEqualTo(-1);
            }
        }
    }

    @ParameterizedTest
    @MethodSource("formats")
    void theProductIsThatOfTheRoundedRowsAndTheWeights(WeightFormat format) {
        float[] x = rows(5);
        try (Context context = Context.create()) {
            Weights weights = pack(context, format);
            float[] w = dequantized(context, weights).toFloatArray();
            float[] y = context.linear(matrix(x), weights).toFloatArray();
            for (int at = 0; at < y.length; at++) {
                double sum = 0;
                double size = 0;
                for (int k = 0; k < INPUTS; k++) {
                    double term =
                            rounded(x, at / OUTPUTS * INPUTS + k, format.blockLength()) * w[at % OUTPUTS * INPUTS + k];
                    sum += term;
                    size += Math.abs(term);
                }
                assertThat((double) y[at]).as("element %d", at).isCloseTo(sum, within(2e-6 * size + 1e-9));
            }
        }
    }

    private static double rounded(float[] x, int at, int length) {
        float peak = 0;
        for (int i = 0; i < length; i++) {
            peak = Math.max(peak, Math.abs(x[at / length * length + i]));
        }
        float scale = peak / 127;
        return Math.rint(x[at] * (1 / scale)) * scale;
    }

    @ParameterizedTest
    @MethodSource("formats")
    void everyTargetGivesARowTheInterpretersBitsAloneOrAmongOthers(WeightFormat format) {
        float[] values = rows(101);
        Arrays.fill(values, 2 * INPUTS, 2 * INPUTS + 256, 0);
        Arrays.fill(values, 2 * INPUTS + 256, 3 * INPUTS, 0x1p-125f);
        values[3 * INPUTS + 40] = Float.NEGATIVE_INFINITY;
        values[4 * INPUTS + 300] = Float.NaN;
        Tensor many = matrix(values);
        Tensor x = many.slice(0, 0, 7);
        Tensor expected;
        String table;
        try (Context context = Context.builder().target(Targets.reference()).build()) {
            Weights weights = pack(context, format);
            expected = context.linear(x, weights);
            table = dequantized(context, weights).digest();
        }
        assertThat(Arrays.copyOfRange(expected.toFloatArray(), 2 * OUTPUTS, 3 * OUTPUTS))
                .containsOnly(0f);
        assertThat(Arrays.copyOfRange(expected.toFloatArray(), 3 * OUTPUTS, 5 * OUTPUTS))
                .containsOnly(Float.NaN);
        List<Target> targets = new ArrayList<>(Targets.underTest());
        targets.addAll(
                EmulatedAvx512.WITH_VNNI.unavailable().isEmpty() ? List.of(EmulatedAvx512.WITH_VNNI) : List.of());
        for (Target target : targets) {
            try (Context context = Context.builder().target(target).build()) {
                Weights weights = pack(context, format);
                assertThat(dequantized(context, weights).digest())
                        .as(target.name())
                        .isEqualTo(table);
                assertThat(context.linear(x, weights).digest())
                        .as(target.name())
                        .isEqualTo(expected.digest());
                if (target instanceof Backend backend
                        && (backend.emitsCode() || target.name().equals("jvm-scalar"))) {
                    // So many rows take other tiles, and mostly the form that unpacks the weights first.
                    assertThat(context.linear(many, weights).slice(0, 0, 7).digest())
                            .as(target.name())
                            .isEqualTo(expected.digest());
                }
                assertThat(context.withSchedule(Schedule.sequential())
                                .linear(x.slice(0, 6, 7), weights)
                                .digest())
                        .as(target.name())
                        .isEqualTo(expected.slice(0, 6, 7).digest());
            }
        }
    }

    @ParameterizedTest
    @MethodSource("formats")
    void packedWeightsTakeAtMostAFewPercentMoreThanTheFile(WeightFormat format) {
        long file = 4096L * 4096 / format.blockLength() * format.blockBytes();
        assertThat(Weights.bytes(format, 4096, 4096)).isBetween(file, file * 104 / 100);
        assertThat(Weights.bytes(format, 1, format.blockLength()) % 64).isZero();
    }

    @ParameterizedTest
    @MethodSource("formats")
    void someRowsOfAMatrixGiveTheirOwnColumns(WeightFormat format) {
        try (Context context = Context.create()) {
            Weights weights = pack(context, format);
            Tensor x = matrix(rows(5));
            assertThat(context.linear(x, weights.rows(32, OUTPUTS)).digest())
                    .isEqualTo(context.linear(x, weights).slice(1, 32, OUTPUTS).digest());
        }
    }

    @Test
    void productsOfOneTensorShareItsRoundingAndTakeTheirEpilogues() {
        try (Context context = Context.create()) {
            Weights gate = pack(context, WeightFormat.Q4_0);
            Weights up = pack(context, WeightFormat.Q8_0);
            BiFunction<Ops, Tensor, Tensor> gated =
                    (ops, x) -> ops.multiply(ops.silu(ops.linear(x, gate)), ops.linear(x, up));
            Graph graph = Graph.builder("gated")
                    .input("x", ElementType.F32, Dim.of(5), Dim.of(INPUTS))
                    .define(g -> g.output("y", gated.apply(g, g.input("x"))));
            try (Program program = context.compile(graph)) {
                assertThat(program.nodes())
                        .extracting(Program.Node::name)
                        .containsExactly("linear/round", "linear", "linear_1");
                Tensor x = matrix(rows(5));
                assertThat(program.run(Map.of("x", x)).get("y").digest())
                        .isEqualTo(gated.apply(context, x).digest());
            }
        }
    }

    @ParameterizedTest
    @EnumSource(names = {"Q4_0", "Q4_1", "Q5_0", "Q8_0", "Q2_K", "Q4_K", "Q6_K", "IQ4_XS", "IQ2_XS"})
    void withVnniUpToEightRowsPassOverTheWeightsOnce(WeightFormat format) {
        Backend target = EmulatedAvx512.WITH_VNNI;
        List<Algorithm> forms = new QuantizedLinear(new Planes(format, 4096, 2048, 4096), null, false).forms(target);
        for (int rows : new int[] {2, 7, 8}) {
            assertThat(Planner.of(target).withWorkers(2).candidates(forms, Map.of("m", rows), 1))
                    .singleElement()
                    .asString()
                    .contains("direct", "registers y[" + rows + "x", "prefetch low");
        }
    }

    @ParameterizedTest
    @CsvSource({"Q2_K, 2", "Q3_K, 2", "Q4_K, 2", "Q5_K, 2", "Q6_K, 2", "Q4_0, 1", "Q8_0, 1", "IQ4_XS, 1", "IQ2_XS, 1"})
    void withTheVectorApiTwoRowsShareATileWhereThatFitsOneMethod(WeightFormat format, int rows) {
        Backend target = (Backend) Target.named("jvm");
        assumeTrue(target.lanes() > 1, "this JVM has no Vector API");
        List<Algorithm> forms = new QuantizedLinear(new Planes(format, 4096, 2048, 4096), null, false).forms(target);
        assertThat(Planner.of(target).withWorkers(2).candidates(forms, Map.of("m", 64), 1))
                .singleElement()
                .asString()
                .contains("registers y[" + rows + "x");
    }

    @Test
    void theRoundingOfOneRowIsOneTask() {
        try (Session session = (Session) Context.create()) {
            KernelCall call = ActivationQuantizer.of(ElementType.F32, WeightFormat.Q4_K)
                    .call(new CallRecorder(), (View) Tensor.zeros(ElementType.F32, 1, 2048));
            Launch launch = KernelCache.bind(
                    session.planned(session.request(call, 2, Long.MAX_VALUE, List.of()))
                            .kernel(),
                    call);
            assertThat(launch.parts(2, false, new Scratch(), new FrameMemory()))
                    .extracting(Part::stage)
                    .containsExactly("sums");
        }
    }

    @Test
    void whatDoesNotFitIsRefusedByName() {
        try (Context context = Context.create()) {
            assertThatThrownBy(() -> context.pack(Tensor.zeros(ElementType.U8, 4, 100), WeightFormat.Q4_K))
                    .hasMessageContaining("a multiple of 144");
            assertThatThrownBy(() -> context.pack(Tensor.zeros(ElementType.U8, 4, 100), WeightFormat.F16))
                    .hasMessageContaining("F16 is no quantized format");
            Weights weights = pack(context, WeightFormat.Q4_0);
            assertThatThrownBy(() -> context.linear(Tensor.zeros(ElementType.F32, 2, 256), weights))
                    .hasMessageContaining("Q4_0[43, 512]");
            assertThatThrownBy(() -> context.embedding(
                            weights, Tensor.wrap(MemorySegment.ofArray(new int[] {43}), ElementType.I32, 1)))
                    .hasMessageContaining("the id 43");
            assertThatThrownBy(() -> context.convolve(
                            Tensor.zeros(ElementType.F32, 1, INPUTS, 2, 2), weights, Convolution.of(Window.of(1, 1))))
                    .hasMessageContaining("float weights");
            assertThat(context.linear(Tensor.zeros(ElementType.F32, 0, INPUTS), weights)
                            .shape())
                    .containsExactly(0, OUTPUTS);
        }
    }
}
