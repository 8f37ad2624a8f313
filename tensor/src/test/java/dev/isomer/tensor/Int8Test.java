package dev.isomer.tensor;

import static dev.isomer.tensor.Samples.random;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Target;
import dev.isomer.compiler.testing.EmulatedAvx512;
import dev.isomer.compiler.testing.Targets;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.Map;
import java.util.SplittableRandom;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Holds the products with {@link WeightFormat#INT8} and {@link WeightFormat#BYTES} to their arithmetic. */
class Int8Test {
    private static final int BLOCK = 128;

    @AutoClose
    private final Context context = Context.create();

    private static float scale(float[] activations) {
        float peak = 0;
        for (float value : activations) {
            peak = Math.max(peak, Math.abs(value));
        }
        return peak / 127;
    }

    private static float weightScale(float[] weights) {
        float peak = 0;
        for (int first = 0; first < BLOCK; first += first % 32 == 30 ? 34 : 2) {
            float above = 0;
            float below = 0;
            for (int k : new int[] {0, 1, 32, 33}) {
                above += Math.max(weights[first + k], 0);
                below -= Math.min(weights[first + k], 0);
            }
            peak = Math.max(peak, Math.max(above, below));
        }
        return peak / 126;
    }

    /** As docs/arithmetic.md has it. */
    private static float product(float[] row, float[] weights) {
        float sum = 0;
        for (int from = 0; from < row.length; from += BLOCK) {
            float[] x = Arrays.copyOfRange(row, from, from + BLOCK);
            float[] w = Arrays.copyOfRange(weights, from, from + BLOCK);
            float xScale = scale(x);
            float wScale = weightScale(w);
            int dot = 0;
            for (int k = 0; k < BLOCK; k++) {
                dot += (int) Math.rint(x[k] * (1 / xScale)) * (int) Math.rint(w[k] * (1 / wScale));
            }
            sum = Math.fma((float) dot, wScale * xScale, sum);
        }
        return sum;
    }

    private static float[] products(Tensor x, Tensor w) {
        int outputs = (int) w.shape(0);
        float[] y = new float[(int) x.shape(0) * outputs];
        for (int i = 0; i < y.length; i++) {
            y[i] = product(
                    x.slice(0, i / outputs, i / outputs + 1).toFloatArray(),
                    w.slice(0, i % outputs, i % outputs + 1).toFloatArray());
        }
        return y;
    }

    @ParameterizedTest
    @CsvSource({"1, 33, 5", "17, 70, 384", "31, 32, 200"})
    void roundsEachBlockOfBothSidesAndSumsExactly(long rows, long outputs, long inputs) {
        Tensor x = random(1, rows, inputs);
        Tensor w = random(2, outputs, inputs);
        assertThat(context.linear(x, context.pack(w, WeightFormat.INT8)).toFloatArray())
                .isEqualTo(products(x, w));
    }

    @Test
    void vnniGivesTheSameBits() {
        assumeTrue(EmulatedAvx512.WITH_VNNI.unavailable().isEmpty(), "there is no emulator");
        Tensor x = random(1, 9, 130);
        Tensor w = random(2, 32, 130);
        try (Context vnni = Context.builder().target(EmulatedAvx512.WITH_VNNI).build()) {
            assertThat(vnni.linear(x, vnni.pack(w, WeightFormat.INT8)).toFloatArray())
                    .isEqualTo(products(x, w));
        }
    }

    @Test
    void theLargestCodesSaturateNothing() {
        float[] signs = new float[32 * BLOCK];
        for (int i = 0; i < signs.length; i++) {
            signs[i] = i / BLOCK % 2 == 0 ? 1 : -1;
        }
        Tensor x = Tensor.copyOf(signs, 32, BLOCK);
        assertThat(context.linear(x, context.pack(x, WeightFormat.INT8)).toFloatArray())
                .isEqualTo(products(x, x));
    }

    @Test
    void aGateOfTwoProductsKeepsTheirBits() {
        Weights both = context.pack(random(1, 64, 130), WeightFormat.INT8);
        Tensor x = random(2, 9, 130);
        Graph gate = Graph.builder("gate")
                .input("x", ElementType.F32, Dim.of(9), Dim.of(130))
                .define(g -> g.output("y", gate(g, g.input("x"), both)));
        assertThat(context.compile(gate).run(Map.of("x", x)).values())
                .extracting(Tensor::digest)
                .containsExactly(gate(context, x, both).digest());
    }

    private static Tensor gate(Ops ops, Tensor x, Weights both) {
        return ops.multiply(ops.silu(ops.linear(x, both.rows(0, 32))), ops.linear(x, both.rows(32, 64)));
    }

    @Test
    void eachExpertGivesItsMatrixsBits() {
        Tensor matrices = random(1, 2, 35, 130);
        Tensor x = random(2, 2, 130);
        Routing second = context.groupByExpert(Tensor.copyOf(new int[] {1, 1}, 2, 1), 2);
        assertThat(context.expertLinear(x, context.packExperts(matrices, WeightFormat.INT8), second)
                        .toFloatArray())
                .isEqualTo(products(x, matrices.slice(0, 1, 2).squeeze(0)));
    }

    /** Weights from -64 to 64 take a shorter way. Rows of the extremes would saturate it if it took any wider. */
    @ParameterizedTest
    @ValueSource(ints = {127, 128, 129})
    void bytesOfAnyRangeAreExact(int range) {
        int size = 32;
        SplittableRandom random = new SplittableRandom(range);
        byte[] a = new byte[size * size];
        byte[] b = new byte[size * size];
        for (int i = 0; i < a.length; i++) {
            a[i] = (byte) (i < size ? 0 : i < 2 * size ? 255 : random.nextInt());
            b[i] = (byte) (-64 + (i == 0 ? 0 : i < size ? range : random.nextInt(range + 1)));
        }
        int[] expected = new int[size * size];
        for (int i = 0; i < expected.length; i++) {
            for (int k = 0; k < size; k++) {
                expected[i] += (Byte.toUnsignedInt(a[i / size * size + k]) - 3) * (b[i % size * size + k] - 5);
            }
        }
        for (Target target : Targets.underTest()) {
            try (Context on = Context.builder().target(target).build()) {
                Tensor y = on.matmulQuantized(
                        Tensor.wrap(MemorySegment.ofArray(a), ElementType.U8, size, size),
                        Tensor.copyOf(new int[] {3}),
                        on.pack(Tensor.wrap(MemorySegment.ofArray(b), ElementType.I8, size, size), WeightFormat.BYTES),
                        Tensor.copyOf(new int[] {5}));
                assertThat(y.toIntArray()).as("%s", target).isEqualTo(expected);
            }
        }
    }

    @Test
    void weightsThatAnOpCannotUseAreRefused() {
        Tensor floats = random(1, 4, 4);
        Tensor bytes = context.convert(floats, ElementType.I8);
        Tensor zero = Tensor.copyOf(new int[1]);
        Weights rounded = context.pack(floats, WeightFormat.INT8);
        assertThatThrownBy(() -> context.pack(bytes, WeightFormat.INT8)).hasMessageContaining("from floats");
        assertThatThrownBy(() -> context.pack(floats, WeightFormat.BYTES)).hasMessageContaining("from bytes");
        assertThatThrownBy(() -> context.embedding(rounded, zero)).hasMessageContaining("serve only products");
        assertThatThrownBy(() -> context.matmulQuantized(bytes, zero, rounded, zero))
                .hasMessageContaining("use linear");
        assertThatThrownBy(() -> context.linear(floats, context.pack(bytes, WeightFormat.BYTES)))
                .hasMessageContaining("serve only matmulQuantized");
    }
}
