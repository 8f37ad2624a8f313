package dev.isomer.tensor;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.Axis;
import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Input;
import dev.isomer.compiler.LoopSchedule;
import dev.isomer.compiler.Param;
import dev.isomer.compiler.Reductions;
import dev.isomer.compiler.Target;
import dev.isomer.compiler.testing.Targets;
import dev.isomer.runtime.IsomerException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.DoubleBuffer;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.function.Supplier;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class WideValuesTest {
    @AutoClose
    private final Context context = Context.create();

    private final Axis i = Axis.dynamic("i");
    private final Axis k = Axis.dynamic("k");

    private Tensor run(Context on, Expr value, Map<String, Tensor> operands, Map<String, Number> params) {
        return on.run(on.compile(Algorithm.of("y", List.of(i), value)), operands, params)
                .get("y");
    }

    @Test
    void aPlannedDotOfDoublesAddsInTheLibrarysOrderOnEveryTarget() {
        int rows = 37;
        int columns = 600;
        double[] a =
                new SplittableRandom(1).doubles((long) rows * columns, -1, 1).toArray();
        double[] x = new SplittableRandom(2).doubles(columns, -1, 1).toArray();
        double[] expected = new double[rows];
        for (int row = 0; row < rows; row++) {
            for (int first = 0; first < columns; first += Reductions.BLOCK) {
                double sum = 0;
                for (int column = first; column < Math.min(columns, first + Reductions.BLOCK); column++) {
                    sum = Math.fma(a[row * columns + column], x[column], sum);
                }
                expected[row] += sum;
            }
            expected[row] *= 0.1;
        }
        Expr y = Reductions.dot(
                        k, Input.f64("a", i, k).at(i, k), Input.f64("x", k).at(k))
                .mul(Param.f64("scale"));
        for (Target target : Targets.underTest()) {
            try (Context on = Context.builder().target(target).build()) {
                assertThat(run(
                                        on,
                                        y,
                                        Map.of("a", Tensor.copyOf(a, rows, columns), "x", Tensor.wrap(x, columns)),
                                        Map.of("scale", 0.1))
                                .toDoubleArray())
                        .as(target.name())
                        .isEqualTo(expected);
            }
        }
    }

    @Test
    void searchesTellApartWhatThirtyTwoBitsCannot() {
        Tensor doubles = Tensor.wrap(new double[] {1, 1 + 0x1p-52, 1, -0.0, 0, -1, 1, Double.NaN, 2}, 3, 3);
        assertThat(run(context, Reductions.argmax(k, Input.f64("x", i, k).at(i, k)), Map.of("x", doubles), Map.of())
                        .toIntArray())
                .containsExactly(1, 0, 1);
        Tensor longs = Tensor.wrap(new long[] {1L << 40, 1, 2, Long.MAX_VALUE, Long.MAX_VALUE, Long.MAX_VALUE}, 2, 3);
        assertThat(run(context, Reductions.argmin(k, Input.i64("x", i, k).at(i, k)), Map.of("x", longs), Map.of())
                        .toIntArray())
                .containsExactly(1, 0);
    }

    @Test
    void aLongSearchAmongDoublesIsDivided() {
        double[] values = new double[200_000];
        Arrays.fill(values, 1);
        values[70_001] = Math.nextUp(1.0);
        values[150_000] = Math.nextUp(1.0);
        Algorithm search = Algorithm.of(
                "y", List.of(i), Reductions.argmax(k, Input.f64("x", i, k).at(i, k)));
        Kernel kernel = context.compile(
                search, LoopSchedule.of(search).divide("k", 65_536).vectorize("k_partial.k_way", 16));
        assertThat(context.run(kernel, Map.of("x", Tensor.wrap(values, 1, values.length)))
                        .get("y")
                        .toIntArray())
                .containsExactly(70_001);
    }

    @Test
    void aLongParameterKeepsEveryBitOrIsRefused() {
        Expr y = Input.i64("x", i).at(i).add(Param.i64("p"));
        Map<String, Tensor> x = Map.of("x", Tensor.wrap(new long[] {0, -1, 1}, 3));
        assertThat(run(context, y, x, Map.of("p", Long.MAX_VALUE)).toLongArray())
                .containsExactly(Long.MAX_VALUE, Long.MAX_VALUE - 1, Long.MIN_VALUE);
        for (double inexact : new double[] {0.5, 0x1p63, Double.NaN}) {
            assertThatThrownBy(() -> run(context, y, x, Map.of("p", inexact)))
                    .hasMessageContaining("the parameter p is a 64-bit integer, which " + inexact + " is not");
        }
    }

    @Test
    void anIndexThatPassesThroughLongsIsCheckedExactly() {
        Input x = Input.f32("x", i);
        Map<String, Tensor> given = Map.of("x", Tensor.wrap(new float[] {1, 2, 3}, 3));
        Expr next = i.toLong().add(Long.MAX_VALUE).sub(Long.MAX_VALUE - 1);
        assertThat(run(context, Expr.select(next.lt(3), x.at(next.toInt()), 0), given, Map.of())
                        .toFloatArray())
                .containsExactly(2, 3, 0);
        assertThatThrownBy(() -> run(context, x.at(next.toInt()), given, Map.of()))
                .hasMessageContaining("is 3 where i = 2");
    }

    @Test
    void tensorsKeepAllSixtyFourBits() throws NoSuchAlgorithmException {
        Tensor doubles = Tensor.wrap(
                DoubleBuffer.wrap(new double[] {0.1, -0.0, Double.longBitsToDouble(-1), 4}), ElementType.F64, 2, 2);
        assertThat(doubles.transpose(0, 1).toDoubleArray()).isEqualTo(new double[] {0.1, Double.NaN, -0.0, 4});
        byte[] bytes = ByteBuffer.allocate(32)
                .order(ByteOrder.LITTLE_ENDIAN)
                .putDouble(0.1)
                .putDouble(-0.0)
                .putDouble(Double.NaN)
                .putDouble(4)
                .array();
        assertThat(doubles.digest())
                .isEqualTo(HexFormat.of()
                        .formatHex(MessageDigest.getInstance("SHA-256").digest(bytes)));
        long[] longs = {Long.MIN_VALUE, 1L << 40};
        assertThat(Tensor.copyOf(Tensor.wrap(longs, 2)).toLongArray()).isEqualTo(longs);
        assertThat(Tensor.copyOf(new long[] {-7}, 1).type()).isEqualTo(ElementType.I32);
        assertThat(Tensor.copyOf(new long[] {-7}, 1).toLongArray()).containsExactly(-7);
        assertThat(Tensor.copyOf(new float[] {0.1f}, 1).toDoubleArray()).containsExactly(0.1f);
        assertThatThrownBy(doubles::toFloatArray).hasMessageContaining("read it with toDoubleArray()");
        assertThatThrownBy(Tensor.wrap(longs, 2)::toIntArray).hasMessageContaining("read it with toLongArray()");
    }

    @Test
    void convertTakesAndGivesThemAloneAndInAGraph() {
        Tensor longs = Tensor.wrap(new long[] {(1L << 53) - 1, -3}, 2);
        Tensor doubles = context.convert(longs, ElementType.F64);
        assertThat(doubles.toDoubleArray()).containsExactly(0x1p53 - 1, -3);
        assertThat(context.convert(doubles, ElementType.I64).digest()).isEqualTo(longs.digest());
        Graph graph = Graph.builder("wide")
                .input("x", ElementType.F64, Dim.of(2))
                .define(g -> {
                    Tensor floats = g.convert(g.input("x"), ElementType.F32);
                    g.output("y", g.convert(g.add(floats, floats), ElementType.I64));
                });
        try (Program program = context.compile(graph)) {
            assertThat(program.run(Map.of("x", doubles)).get("y").toLongArray()).containsExactly(1L << 54, -6);
        }
        assertThatThrownBy(() -> graph.exportStableHlo(new StringBuilder()))
                .hasMessageContaining("elements cannot be exported to StableHLO");
    }

    @Test
    void opsThatComputeInF32RefuseThem() {
        Tensor wide = Tensor.zeros(ElementType.F64, 1, 1, 2, 2);
        Tensor matrix = Tensor.zeros(ElementType.F32, 2, 2);
        Tensor images = matrix.reshape(1, 1, 2, 2);
        Weights filter = context.pack(Tensor.zeros(ElementType.F32, 1, 1));
        List<Supplier<Object>> calls = List.of(
                () -> context.gelu(wide),
                () -> context.linear(wide, context.pack(matrix)),
                () -> context.softmax(wide),
                () -> context.rmsNorm(matrix, Tensor.zeros(ElementType.F64, 2), 1),
                () -> context.attention(
                        images, images, images, Attention.plain().withMask(wide)),
                () -> context.maxPool(wide, Window.of(1, 1)),
                () -> context.convolve(
                        images, filter, Convolution.of(Window.of(1, 1)).withResidual(wide)));
        for (Supplier<Object> call : calls) {
            assertThatThrownBy(call::get)
                    .isInstanceOf(IsomerException.class)
                    .hasMessageContaining("takes elements of up to 32 bits, not ");
        }
    }
}
