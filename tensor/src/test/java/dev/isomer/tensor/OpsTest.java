package dev.isomer.tensor;

import static dev.isomer.compiler.ElementType.BF16;
import static dev.isomer.compiler.ElementType.F16;
import static dev.isomer.compiler.ElementType.F32;
import static dev.isomer.compiler.ElementType.I32;
import static dev.isomer.runtime.Reason.INVALID_INPUT;
import static dev.isomer.tensor.Refusals.assertRefused;
import static dev.isomer.tensor.Samples.counting;
import static dev.isomer.tensor.Samples.random;
import static java.lang.Float.NEGATIVE_INFINITY;
import static java.lang.Float.NaN;
import static java.lang.Float.POSITIVE_INFINITY;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.testing.AwkwardValues;
import java.util.List;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What the ops promise beyond their formulas: special values, equalities between calls, and refusals. */
class OpsTest {
    @AutoClose
    private static final Context CONTEXT = Context.create();

    private static Tensor vector(float... values) {
        return Tensor.wrap(values, values.length);
    }

    private static Tensor ids(int... values) {
        return Tensor.wrap(values, values.length);
    }

    /** The reference is the series of the normal distribution whose terms all have one sign. */
    @Test
    void geluKeepsItsStatedBound() {
        float[] x = new float[100_000];
        for (int i = 0; i < x.length; i++) {
            x[i] = 16 * (i + 0.5f) / x.length - 8;
        }
        float[] y = CONTEXT.gelu(Tensor.copyOf(x, x.length)).toFloatArray();
        double worst = 0;
        for (int i = 0; i < x.length; i++) {
            double square = (double) x[i] * x[i];
            double sum = 0;
            double term = x[i];
            for (int n = 3; n < 400; n += 2) {
                sum += term;
                term *= square / n;
            }
            double exact = 0.5 + sum * Math.exp(-square / 2) / Math.sqrt(2 * Math.PI);
            worst = Math.max(worst, Math.abs(y[i] / (double) x[i] - exact));
        }
        assertThat(worst).isLessThan(1.2e-7);
        float[] ends = {Float.NEGATIVE_INFINITY, -6, Float.POSITIVE_INFINITY, Float.NaN};
        assertThat(CONTEXT.gelu(Tensor.copyOf(ends, 4)).toFloatArray())
                .containsExactly(0, 0, Float.POSITIVE_INFINITY, Float.NaN);
    }

    @Test
    void aRowsBitsDoNotDependOnTheOtherRows() {
        Tensor x = random(1, 29, 523);
        Tensor w = random(2, 523, 37);
        Tensor weight = random(3, 523);
        Weights packed = CONTEXT.pack(w.transpose(0, 1));
        List<UnaryOperator<Tensor>> ops = List.of(
                rows -> CONTEXT.matmul(rows, w),
                rows -> CONTEXT.linear(rows, packed),
                CONTEXT::softmax,
                rows -> CONTEXT.rmsNorm(rows, weight, 1e-5f),
                rows -> CONTEXT.layerNorm(rows, weight, weight, 1e-5f));
        for (UnaryOperator<Tensor> op : ops) {
            Tensor all = op.apply(x);
            for (int[] part : new int[][] {{0, 1}, {28, 29}, {3, 8}, {11, 28}}) {
                assertThat(op.apply(x.slice(0, part[0], part[1])).digest())
                        .isEqualTo(all.slice(0, part[0], part[1]).digest());
            }
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 5, 29})
    void linearGivesTheBitsOfMatmulAtEveryWidth(int rows) {
        Tensor x = random(1, rows, 523);
        for (ElementType type : List.of(F32, F16, BF16)) {
            Tensor w = CONTEXT.convert(random(2, 37, 523), type);
            assertThat(CONTEXT.linear(x, CONTEXT.pack(w)).digest())
                    .isEqualTo(CONTEXT.matmul(x, w.transpose(0, 1)).digest());
        }
    }

    @Test
    void aProductAddsBlocksOf256FusedTermsInOrder() {
        float[] x = AwkwardValues.floats(1, 1031, 0);
        float[] w = AwkwardValues.floats(2, 1031, 0);
        float total = 0;
        for (int start = 0; start < x.length; start += 256) {
            float block = 0;
            for (int k = start; k < Math.min(start + 256, x.length); k++) {
                block = Math.fma(x[k], w[k], block);
            }
            total += block;
        }
        assertThat(CONTEXT.matmul(Tensor.wrap(x, 1, 1031), Tensor.wrap(w, 1031, 1))
                        .toFloatArray())
                .containsExactly(total);
    }

    @Test
    void aNormOfTenMillionValuesStaysAccurate() {
        Tensor x = vector(0.1f).broadcastTo(10_000_000);
        assertThat(CONTEXT.rmsNorm(x, x, 0).slice(0, 0, 1).toFloatArray()[0]).isCloseTo(0.1f, within(1e-5f));
    }

    @Test
    void softmaxHasAStatedResultForEverySpecialRow() {
        assertThat(CONTEXT.softmax(vector(NEGATIVE_INFINITY, NEGATIVE_INFINITY)).toFloatArray())
                .containsExactly(0, 0);
        assertThat(CONTEXT.softmax(vector(3e38f, -3e38f, 3e38f)).toFloatArray()).containsExactly(0.5f, 0, 0.5f);
        assertThat(CONTEXT.softmax(vector(-1000, -1070, -1100, -1105)).toFloatArray())
                .containsExactly(1, (float) Math.exp(-70), (float) Math.exp(-100), 0);
        assertThat(CONTEXT.softmax(vector(1, NaN)).toFloatArray()).containsExactly(NaN, NaN);
        assertThat(CONTEXT.softmax(vector(1, POSITIVE_INFINITY)).toFloatArray()).containsExactly(NaN, NaN);
    }

    @Test
    void minimumAndMaximumKeepNaNAndOrderTheZeros() {
        Tensor a = vector(NaN, 1, 0f, -0f);
        Tensor b = vector(1, NaN, -0f, 0f);
        assertThat(CONTEXT.minimum(a, b).toFloatArray()).isEqualTo(new float[] {NaN, NaN, -0f, -0f});
        assertThat(CONTEXT.maximum(a, b).toFloatArray()).isEqualTo(new float[] {NaN, NaN, 0f, 0f});
    }

    @Test
    void conversionsRoundTiesToEvenAndSaturateAsJavaDoes() {
        assertThat(CONTEXT.convert(vector(0x1.002p0f, 0x1.006p0f, 65520, -0x1p-25f, NaN), F16)
                        .toFloatArray())
                .isEqualTo(new float[] {1, 0x1.008p0f, POSITIVE_INFINITY, -0f, NaN});
        assertThat(CONTEXT.convert(vector(0x1.01p0f, 0x1.03p0f, Float.MAX_VALUE, Float.intBitsToFloat(-1)), BF16)
                        .toFloatArray())
                .isEqualTo(new float[] {1, 0x1.04p0f, POSITIVE_INFINITY, NaN});
        assertThat(CONTEXT.convert(vector(-1.9f, NaN, 3e9f, NEGATIVE_INFINITY), I32)
                        .toIntArray())
                .containsExactly(-1, 0, Integer.MAX_VALUE, Integer.MIN_VALUE);
        assertThat(CONTEXT.divide(ids(-7, 7, Integer.MIN_VALUE), ids(2, 0, -1)).toIntArray())
                .containsExactly(-4, 0, Integer.MIN_VALUE);
    }

    @Test
    void mismatchedShapesAreBothNamed() {
        Tensor x = counting(2, 4);
        Tensor other = counting(5, 3);
        Tensor three = counting(3);
        assertRefused(INVALID_INPUT, () -> CONTEXT.add(x, other), "add", "[2, 4]", "[5, 3]");
        assertRefused(INVALID_INPUT, () -> CONTEXT.matmul(x, other), "matmul", "[2, 4]", "[5, 3]");
        assertRefused(INVALID_INPUT, () -> CONTEXT.matmul(x, three), "matmul", "[2, 4]", "[3]");
        assertRefused(
                INVALID_INPUT, () -> CONTEXT.matmul(counting(2, 1, 1), counting(3, 1, 1)), "[2, 1, 1]", "[3, 1, 1]");
        assertRefused(INVALID_INPUT, () -> CONTEXT.linear(x, CONTEXT.pack(other)), "linear", "[2, 4]", "[5, 3]");
        assertRefused(INVALID_INPUT, () -> CONTEXT.rmsNorm(x, three, 0), "rmsNorm", "weight", "[2, 4]", "[3]");
        assertRefused(INVALID_INPUT, () -> CONTEXT.layerNorm(x, counting(4), three, 0), "bias", "[2, 4]", "[3]");
        assertRefused(INVALID_INPUT, () -> CONTEXT.rope(x, counting(2), three), "rope", "[2, 4]", "[3]");
        assertRefused(INVALID_INPUT, () -> CONTEXT.rope(other, three, three), "even", "[5, 3]");
        assertRefused(INVALID_INPUT, () -> CONTEXT.softmax(counting()), "last dimension", "F32[]");
        assertRefused(INVALID_INPUT, () -> CONTEXT.embedding(three, ids(0)), "[rows, dim]", "[3]");
        assertRefused(INVALID_INPUT, () -> CONTEXT.pack(three), "[outputs, inputs]", "[3]");
    }

    @Test
    void anOperandOfTheWrongKindIsRefused() {
        Tensor integers = Tensor.zeros(I32, 2, 2);
        Tensor floats = counting(2, 2);
        assertRefused(INVALID_INPUT, () -> CONTEXT.add(floats, integers), "F32[2, 2]", "I32[2, 2]");
        assertRefused(INVALID_INPUT, () -> CONTEXT.gelu(integers), "gelu takes float");
        assertRefused(INVALID_INPUT, () -> CONTEXT.matmul(floats, integers), "matmul takes two float or two integer");
        assertRefused(INVALID_INPUT, () -> CONTEXT.embedding(floats, floats), "integer ids");
        assertRefused(INVALID_INPUT, () -> CONTEXT.pack(integers), "float matrix");
    }

    @Test
    void anIdOutOfRangeIsRefused() {
        Tensor table = counting(3, 2);
        assertRefused(INVALID_INPUT, () -> CONTEXT.embedding(table, ids(0, -1)), "id -1", "3 rows");
        assertRefused(INVALID_INPUT, () -> CONTEXT.embedding(CONTEXT.pack(table), ids(3)), "id 3", "3 rows");
        assertRefused(INVALID_INPUT, () -> CONTEXT.embedding(counting(0, 2), ids(0)), "id 0", "0 rows");
        assertRefused(INVALID_INPUT, () -> CONTEXT.embedding(counting(3, 0), ids(3)), "id 3", "3 rows");
    }
}
