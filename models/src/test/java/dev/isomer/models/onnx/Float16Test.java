package dev.isomer.models.onnx;

import static dev.isomer.formats.onnx.OnnxWriter.FLOAT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.isomer.compiler.ElementType;
import dev.isomer.formats.onnx.OnnxWriter;
import dev.isomer.models.OnnxModel;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.Tensor;
import java.io.ByteArrayInputStream;
import java.util.Map;
import java.util.function.BiFunction;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** Where a float16 graph rounds. The expected values are those of ONNX Runtime's CPU provider. */
class Float16Test {
    private static final int HALF = 10;

    @AutoClose
    private static final Context context = Context.create();

    private static float[] run(BiFunction<OnnxWriter, String, String> body, float... x) {
        OnnxWriter g = new OnnxWriter(13);
        g.output("y", body.apply(g, g.input("x", HALF, "n")), HALF);
        try (OnnxModel model = OnnxModel.builder().context(context).load(new ByteArrayInputStream(g.toBytes()))) {
            Tensor y = model.run(Map.of("x", context.convert(Tensor.wrap(x, x.length), ElementType.F16)))
                    .get("y");
            assertThat(y.type()).isEqualTo(ElementType.F16);
            return y.toFloatArray();
        }
    }

    private static String cast(OnnxWriter g, String x, int type) {
        return g.op("Cast", Map.of("to", type), x);
    }

    @Test
    void anRmsNormSurvivesSquaresThatFloat16CannotHold() {
        float[] y =
                run((g, x) -> g.op("Div", x, g.op("Sqrt", g.op("ReduceMean", g.op("Mul", x, x)))), 800, 100, -200, 50);
        assertThat(y).containsExactly(new float[] {1.9229f, 0.2404f, -0.4807f, 0.1202f}, within(1e-4f));
    }

    @Test
    void aCastToFloat32SeesTheValueUnrounded() {
        assertThat(run((g, x) -> cast(g, g.op("Sqrt", cast(g, g.op("Mul", x, x), FLOAT)), HALF), 800, 3))
                .containsExactly(800, 3);
    }

    private static String squaredAndCast(OnnxWriter g, String x) {
        String wide = cast(g, x, FLOAT);
        return cast(g, g.op("Mul", wide, wide), HALF);
    }

    @Test
    void aCastToFloat16RoundsUnlessANodeComputesWithIt() {
        assertThat(run((g, x) -> g.op("Sqrt", squaredAndCast(g, x)), 800, 3)).containsExactly(800, 3);
        assertThat(run((g, x) -> cast(g, g.op("Sqrt", cast(g, squaredAndCast(g, x), FLOAT)), HALF), 800, 3))
                .containsExactly(Float.POSITIVE_INFINITY, 3);
    }

    @Test
    void aComputedValueIsJoinedToAnInputUnrounded() {
        BiFunction<OnnxWriter, String, String> body =
                (g, x) -> g.op("Sqrt", g.op("Concat", Map.of("axis", 0), x, g.op("Mul", x, x)));
        assertThat(run(body, 900)).containsExactly(30, 900);
    }

    /** ONNX Runtime folds such a cast where the shapes are fixed. */
    @Test
    void aCastOfWhatOnlyShapesDecideAlwaysRounds() {
        BiFunction<OnnxWriter, String, String> body =
                (g, x) -> g.op("Sub", cast(g, g.op("Add", g.op("Shape", x), g.longs(2048)), HALF), x);
        assertThat(run(body, 2048)).containsExactly(0);
    }

    @Test
    void anOutputIsRounded() {
        assertThat(run((g, x) -> g.op("Mul", x, x), 800, 47)).containsExactly(Float.POSITIVE_INFINITY, 2208);
    }
}
