package dev.isomer.models.onnx;

import dev.isomer.formats.onnx.OnnxWriter;
import dev.isomer.tensor.Tensor;
import java.util.Arrays;
import java.util.Map;
import java.util.SplittableRandom;

/** Layers as exporters take them apart, with weights that follow from their shapes. Pinned digests depend on them. */
public final class SeededGraphs {
    private SeededGraphs() {}

    private static float[] values(long... shape) {
        SplittableRandom random = new SplittableRandom(Arrays.hashCode(shape));
        float[] values = new float[(int) Arrays.stream(shape).reduce(1, Math::multiplyExact)];
        for (int i = 0; i < values.length; i++) {
            values[i] = random.nextFloat(0.1f, 1.1f) * (shape.length > 1 && random.nextBoolean() ? -1 : 1);
        }
        return values;
    }

    public static Tensor random(long... shape) {
        return Tensor.copyOf(values(shape), shape);
    }

    public static String weights(OnnxWriter g, long... shape) {
        return g.floats(values(shape), shape);
    }

    public static String gelu(OnnxWriter g, String x, float root) {
        String gate = g.op("Add", g.op("Erf", g.op("Div", x, g.scalar(root))), g.scalar(1));
        return g.op("Mul", g.op("Mul", x, gate), g.scalar(0.5f));
    }

    /** Takes rows of 8. */
    public static String layerNorm(OnnxWriter g, String x, long axis) {
        Map<String, ?> along = Map.of("axes", new long[] {axis});
        String centred = g.op("Sub", x, g.op("ReduceMean", along, x));
        String variance = g.op("ReduceMean", along, g.op("Pow", centred, g.scalar(2)));
        String unit = g.op("Div", centred, g.op("Sqrt", g.op("Add", variance, g.scalar(1e-5f))));
        return g.op("Add", g.op("Mul", unit, weights(g, 8)), weights(g, 8));
    }

    /** Returns each position's product with each other, in {@code [batch, heads, positions, positions]}. */
    public static String scores(OnnxWriter g, String x) {
        return g.op("MatMul", x, g.op("Transpose", Map.of("perm", new long[] {0, 1, 3, 2}), x));
    }

    /** Takes 5 positions. */
    public static String attention(OnnxWriter g, String x, int axis) {
        String masked = g.op("Add", g.op("Div", scores(g, x), g.scalar(4)), weights(g, 5, 5));
        return g.op("MatMul", g.op("Softmax", Map.of("axis", axis), masked), x);
    }

    public static String convolved(OnnxWriter g, String x, int channels) {
        return g.op("Conv", Map.of("pads", new long[] {1, 1, 1, 1}), x, weights(g, channels, channels, 3, 3));
    }

    /** Takes 2 channels. */
    public static String batchNorm(OnnxWriter g, String x) {
        return g.op("BatchNormalization", x, weights(g, 2), weights(g, 2), weights(g, 2), weights(g, 2));
    }
}
