package dev.isomer.models.fuzz;

import static dev.isomer.formats.onnx.OnnxWriter.FLOAT;
import static dev.isomer.formats.onnx.OnnxWriter.INT32;
import static dev.isomer.formats.onnx.OnnxWriter.INT64;
import static dev.isomer.formats.onnx.OnnxWriter.INT8;

import dev.isomer.formats.onnx.OnnxWriter;
import dev.isomer.models.OnnxModel;
import dev.isomer.models.onnx.FlowGraphs;
import dev.isomer.runtime.Schedule;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.Tensor;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;

/** The ONNX target: it loads a graph, and runs it on zeros. */
final class OnnxGraphs {
    private static final int MOST_ELEMENTS = 4096;

    /** A damaged loop may never end. */
    private static final int MOST_STEPS = 200;

    /** One for all inputs, which then share their kernels. */
    static final Context CONTEXT = Context.builder()
            .schedule(Schedule.sequential())
            .memoryLimit(4 << 20)
            .build();

    private OnnxGraphs() {}

    static void run(Path file) {
        try (OnnxModel model = OnnxModel.builder().context(CONTEXT).load(file)) {
            Map<String, Tensor> inputs = new HashMap<>();
            for (OnnxModel.Port input : model.inputs()) {
                long[] shape = input.shape().stream()
                        .mapToLong(extent -> extent.matches("[0-9]{1,4}") ? Long.parseLong(extent) : 2)
                        .toArray();
                if (Arrays.stream(shape).asDoubleStream().reduce(1, (a, b) -> a * b) <= MOST_ELEMENTS) {
                    inputs.put(input.name(), Tensor.zeros(input.elementType(), shape));
                }
            }
            AtomicInteger asked = new AtomicInteger();
            model.evaluate(inputs, () -> asked.incrementAndGet() > MOST_STEPS);
        } finally {
            requireFreed();
        }
    }

    static void requireFreed() {
        if (CONTEXT.memoryInUse() != 0) {
            throw new AssertionError(CONTEXT.memoryInUse() + " bytes are still in use");
        }
    }

    /** Also writes the external data that one of them names, beside {@code scratch}. */
    static List<byte[]> seeds(Path scratch) throws IOException {
        Files.write(scratch.resolveSibling("w"), new byte[32]);
        return Stream.concat(Stream.of(image(), text(), slices(), quantized()), FlowGraphs.all().stream())
                .map(OnnxWriter::toBytes)
                .toList();
    }

    private static OnnxWriter image() {
        OnnxWriter g = new OnnxWriter(13);
        String unit = g.floats(new float[] {1, 1}, 2);
        String x = g.op(
                "Conv",
                Map.of("pads", new long[] {1, 0, 1, 0}, "group", 1),
                g.input("x", FLOAT, "n", 1, 4, 4),
                g.external("w", 0, 2, 1, 2, 2));
        x = g.op(
                "MaxPool",
                Map.of("kernel_shape", new long[] {2, 2}, "strides", new long[] {2, 1}),
                g.op("BatchNormalization", x, unit, unit, unit, unit));
        return g.output("y", g.op("Resize", Map.of("mode", "nearest"), x, "", "", g.longs(2, 2, 3, 3)), FLOAT);
    }

    private static OnnxWriter text() {
        OnnxWriter g = new OnnxWriter(11);
        String x = g.op("Gather", Map.of("axis", 0), g.floats(new float[4], 2, 2), g.input("x", INT64, "n", 1, 3));
        String scores = g.op("MatMul", x, g.op("Transpose", Map.of("perm", new long[] {0, 1, 3, 2}), x));
        String y = g.op("MatMul", g.op("Softmax", Map.of("axis", 3), g.op("Div", scores, g.scalar(2))), x);
        return g.output("y", g.op("ReduceMean", Map.of("axes", new long[] {1, 2}), y), FLOAT);
    }

    private static OnnxWriter slices() {
        OnnxWriter g = new OnnxWriter(18);
        String x = g.input("x", FLOAT, 2, 3);
        String turned = g.op("Slice", x, g.longs(2), g.longs(-9), g.longs(1), g.longs(-1));
        String both = g.op("Concat", Map.of("axis", 0), g.op("Reshape", turned, g.op("Shape", x)), x);
        return g.output("y", g.op("Pad", Map.of("mode", "edge"), both, g.longs(1, 0, 0, 2)), FLOAT);
    }

    private static OnnxWriter quantized() {
        OnnxWriter g = new OnnxWriter(13);
        g.node("DynamicQuantizeLinear", List.of(g.input("x", FLOAT, "n", 3)), List.of("q", "s", "z"), Map.of());
        return g.output("y", g.op("MatMulInteger", "q", g.constant(INT8, new byte[6], 3, 2), "z"), INT32);
    }
}
