package dev.isomer.models.onnx;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import dev.isomer.compiler.ElementType;
import dev.isomer.formats.onnx.DataType;
import dev.isomer.formats.onnx.OnnxWriter;
import dev.isomer.models.OnnxModel;
import dev.isomer.runtime.IsomerException;
import dev.isomer.tensor.Tensor;
import java.io.ByteArrayInputStream;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.Random;
import java.util.function.DoubleUnaryOperator;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What the node tests do not reach: the precision of float64, the top bit of unsigned integers, and every narrow pattern. */
class ElementTypesTest {
    private static Tensor run(OnnxWriter graph, Map<String, Tensor> inputs) {
        try (OnnxModel model = OnnxModel.builder().load(new ByteArrayInputStream(graph.toBytes()))) {
            return model.run(inputs).get("y");
        }
    }

    private static Tensor apply(String op, Map<String, ?> attributes, DataType from, DataType to, Tensor... operands) {
        OnnxWriter g = new OnnxWriter(29);
        Map<String, Tensor> inputs = new HashMap<>();
        String[] names = new String[operands.length];
        Arrays.setAll(
                names,
                i -> g.input(
                        "x" + i,
                        from.code(),
                        Arrays.stream(operands[i].shape()).boxed().toArray()));
        IntStream.range(0, names.length).forEach(i -> inputs.put("x" + i, operands[i]));
        return run(g.output("y", g.op(op, attributes, names), to.code()), inputs);
    }

    private static double[] doubles(String op, Map<String, ?> attributes, double[]... operands) {
        Tensor[] tensors =
                Arrays.stream(operands).map(x -> Tensor.wrap(x, x.length)).toArray(Tensor[]::new);
        return apply(op, attributes, DataType.FLOAT64, DataType.FLOAT64, tensors)
                .toDoubleArray();
    }

    private static Tensor cast(Tensor x, DataType from, DataType to) {
        return apply("Cast", Map.of("to", to.code(), "saturate", 0), from, to, x);
    }

    private static Tensor bytes(ElementType type, int... values) {
        byte[] bytes = new byte[values.length];
        IntStream.range(0, bytes.length).forEach(i -> bytes[i] = (byte) values[i]);
        return Tensor.wrap(MemorySegment.ofArray(bytes), type, bytes.length);
    }

    @Test
    void functionsOfFloat64KeepItsPrecision() {
        double[] x = {-0.99, -1e-9, 1e-200, 0.3, 0.75, 3, 709.9};
        Map<String, DoubleUnaryOperator> functions =
                Map.of("Tanh", Math::tanh, "Sinh", Math::sinh, "Log1p", Math::log1p, "Asin", Math::asin);
        functions.forEach((op, function) -> {
            double[] y = doubles(op, Map.of(), x);
            for (int i = 0; i < x.length; i++) {
                double exact = function.applyAsDouble(x[i]);
                assertThat(y[i]).as(op).isCloseTo(exact, within(Double.isNaN(exact) ? 0 : 4 * Math.ulp(exact)));
            }
        });
        // x Φ(x), from a table of the normal distribution.
        assertThat(doubles("Gelu", Map.of(), new double[] {1, 4}))
                .containsExactly(new double[] {0.8413447460685429, 4 * 0.9999683287581669}, within(2e-15));
    }

    @Test
    void aLayerNormOfFloat64SeesWhatFloat32CannotHold() {
        double[] y = doubles("LayerNormalization", Map.of(), new double[] {1e12 - 1, 1e12 + 1}, new double[] {1, 1});
        double unit = 1 / Math.sqrt(1.0 + 1e-5f);
        assertThat(y).containsExactly(new double[] {-unit, unit}, within(1e-15));
    }

    @Test
    void aRemainderOfFloatsIsExactForAnyExponents() {
        Random random = new Random(1);
        double[] a = random.longs(200).mapToDouble(Double::longBitsToDouble).toArray();
        double[] b = random.longs(200).mapToDouble(Double::longBitsToDouble).toArray();
        assertThat(doubles("Mod", Map.of("fmod", 1), a, b))
                .containsExactly(IntStream.range(0, a.length)
                        .mapToDouble(i -> a[i] % b[i])
                        .toArray());
    }

    @Test
    void uint64IsComparedDividedAndCastWithoutASign() {
        long[] a = {-1, -1, Long.MIN_VALUE, 7, -2, Long.MIN_VALUE + 1025};
        long[] b = {3, -2, 1, -1, Long.MAX_VALUE, 10};
        Tensor[] both = {Tensor.wrap(a, a.length), Tensor.wrap(b, b.length)};
        assertThat(apply("Div", Map.of(), DataType.UINT64, DataType.UINT64, both)
                        .toLongArray())
                .containsExactly(IntStream.range(0, a.length)
                        .mapToLong(i -> Long.divideUnsigned(a[i], b[i]))
                        .toArray());
        assertThat(apply("Less", Map.of(), DataType.UINT64, DataType.BOOL, both).toIntArray())
                .containsExactly(0, 0, 0, 1, 0, 0);
        assertThat(cast(both[0], DataType.UINT64, DataType.FLOAT64).toDoubleArray())
                .containsExactly(0x1p64, 0x1p64, 0x1p63, 7, 0x1p64, 0x1p63 + 2048);
    }

    @ParameterizedTest
    @CsvSource({
        "FLOAT8E4M3FN, 448, 2",
        "FLOAT8E4M3FNUZ, 240, 1",
        "FLOAT8E5M2, 57344, 6",
        "FLOAT8E5M2FNUZ, 57344, 1",
        "FLOAT4E2M1, 6, 0"
    })
    void everyPatternOfAMinifloatSurvivesFloat32(DataType type, double largest, int nans) {
        Tensor numbers =
                cast(bytes(ElementType.U8, IntStream.range(0, 1 << type.bits()).toArray()), type, DataType.FLOAT32);
        double[] values = numbers.toDoubleArray();
        int[] patterns = cast(numbers, DataType.FLOAT32, type).toIntArray();
        assertThat(Arrays.stream(values).filter(Double::isFinite).max()).hasValue(largest);
        assertThat(IntStream.range(0, values.length).filter(i -> !Double.isNaN(values[i])))
                .hasSize(values.length - nans)
                .allMatch(i -> patterns[i] == i);
    }

    @Test
    void anOddNumberOfInt4IsUnpackedFromTheLowBitsFirst() {
        OnnxWriter g = new OnnxWriter(21);
        String packed = g.constant(DataType.INT4.code(), new byte[] {0x78, 0x0F}, 3);
        assertThat(run(g.output("y", g.op("Identity", packed), DataType.INT4.code()), Map.of())
                        .toIntArray())
                .containsExactly(-8, 7, -1);
    }

    @Test
    void codesArePackedAcrossTheBoundariesOfBytes() {
        Tensor codes = bytes(ElementType.U8, 0, 1, 2, 3, 4, 5, 6, 7);
        assertThat(apply("Pack", Map.of("bits", 3), DataType.UINT8, DataType.UINT8, codes)
                        .toIntArray())
                .containsExactly(136, 198, 250);
    }

    @Test
    void aByteThatIsNoInt4IsRefused() {
        assertThatThrownBy(() -> cast(bytes(ElementType.I8, -8, 8), DataType.INT4, DataType.INT8))
                .isInstanceOf(IsomerException.class)
                .hasMessageContaining("holds 8, which does not fit in 4 bits");
    }

    @ParameterizedTest
    @CsvSource(delimiter = ';', textBlock = """
            ij,jk;      [7, 10, 15, 22]
            Ba,aA;      [7, 15, 10, 22]
            ii,...j->j; [20, 30]
            ij,ji->;    [29]
            ij;         one term for each input
            i,jk;       the term i does not fit
            ij,j1;      not letters
            ij,jk->ii;  repeats a label
            """)
    void einsumJoinsIntegersOrNamesWhatIsWrong(String equation, String expected) {
        Tensor x = Tensor.wrap(new int[] {1, 2, 3, 4}, 2, 2);
        String outcome;
        try {
            outcome =
                    Arrays.toString(apply("Einsum", Map.of("equation", equation), DataType.INT32, DataType.INT32, x, x)
                            .toIntArray());
        } catch (IsomerException refusal) {
            outcome = refusal.getMessage();
        }
        assertThat(outcome).contains(expected);
    }
}
