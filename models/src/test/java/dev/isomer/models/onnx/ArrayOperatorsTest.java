package dev.isomer.models.onnx;

import static dev.isomer.formats.onnx.OnnxWriter.INT64;
import static org.assertj.core.api.Assertions.assertThat;

import dev.isomer.formats.onnx.OnnxWriter;
import dev.isomer.models.OnnxModel;
import dev.isomer.tensor.Tensor;
import java.io.ByteArrayInputStream;
import java.util.Arrays;
import java.util.Map;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What ONNX's node tests leave out, since their shapes are fixed and their indices cover whole tensors. */
class ArrayOperatorsTest {
    private static OnnxModel load(OnnxWriter graph) {
        return OnnxModel.builder().load(new ByteArrayInputStream(graph.toBytes()));
    }

    private static long[] run(OnnxModel model, long... shape) {
        long[] x = LongStream.range(0, LongStream.of(shape).reduce(1, Math::multiplyExact))
                .toArray();
        return model.run(Map.of("x", Tensor.wrap(x, shape))).get("y").toLongArray();
    }

    @ParameterizedTest
    @CsvSource(delimiter = ';', textBlock = """
            1; 9223372036854775807; 2; [1, 3, 5]; [1]
            -4; 5; 1; [3, 4]; [0, 1]
            -1; -9223372036854775808; -3; [6, 3, 0]; [1]
            5; 2; -1; [5, 4, 3]; []
            """)
    void aSliceIsClampedToEachRunsLength(long start, long end, long step, String ofSeven, String ofTwo) {
        OnnxWriter g = new OnnxWriter(18);
        String y = g.op("Slice", g.input("x", INT64, "n"), g.longs(start), g.longs(end), g.longs(0), g.longs(step));
        try (OnnxModel model = load(g.output("y", y, INT64))) {
            assertThat(Arrays.toString(run(model, 7))).isEqualTo(ofSeven);
            assertThat(Arrays.toString(run(model, 2))).isEqualTo(ofTwo);
            assertThat(run(model, 0)).isEmpty();
        }
    }

    @Test
    void aScatterOfElementsLeavesTheRowsThatItsIndicesDoNotCover() {
        OnnxWriter g = new OnnxWriter(18);
        String indices = g.op("Unsqueeze", g.longs(-1, 0, 2), g.longs(0));
        String updates = g.op("Unsqueeze", g.longs(10, 20, 1L << 40), g.longs(0));
        String y = g.op(
                "ScatterElements",
                Map.of("axis", 1, "reduction", "add"),
                g.input("x", INT64, "n", 3),
                indices,
                updates);
        try (OnnxModel model = load(g.output("y", y, INT64))) {
            assertThat(run(model, 2, 3)).containsExactly(20, 1, 12 + (1L << 40), 3, 4, 5);
        }
    }
}
