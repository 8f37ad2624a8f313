package dev.isomer.examples;

import dev.isomer.models.OnnxModel;
import dev.isomer.tensor.Tensor;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.IntStream;

/** {@code bench/lengths}: what a new length adds to a run of an ONNX model. A sweep has more lengths than a program keeps bound. */
final class LengthsBench {
    private static final int LONGEST = 256;

    private LengthsBench() {}

    public static void main(String[] args) {
        double[][] least = new double[2][LONGEST];
        Arrays.stream(least).forEach(times -> Arrays.fill(times, Double.POSITIVE_INFINITY));
        try (OnnxModel model = OnnxModel.load(args[0])) {
            for (int sweep = 0; sweep < Integer.parseInt(args[1]); sweep++) {
                for (int length = 1; length <= LONGEST; length++) {
                    Map<String, Tensor> inputs = inputs(model.inputs(), length);
                    for (double[] times : least) {
                        long start = System.nanoTime();
                        var _ = model.run(inputs);
                        times[length - 1] = Math.min(times[length - 1], (System.nanoTime() - start) / 1e6);
                    }
                }
            }
        }
        for (int lengths : new int[] {16, LONGEST}) {
            double first = Arrays.stream(least[0], 0, lengths).sum() / lengths;
            double again = Arrays.stream(least[1], 0, lengths).sum() / lengths;
            Report.console()
                    .line(String.format(
                            Locale.ROOT,
                            "lengths 1 to %d: new %.2f ms, repeated %.2f ms, %+.1f%%",
                            lengths,
                            first,
                            again,
                            100 * (first / again - 1)));
        }
    }

    /** A decoder gets one token after so many. An encoder gets them all. */
    private static Map<String, Tensor> inputs(List<OnnxModel.Port> ports, int length) {
        boolean decoder = ports.stream().anyMatch(port -> port.shape().size() == 4);
        Map<String, Tensor> inputs = new HashMap<>();
        for (OnnxModel.Port port : ports) {
            List<String> shape = port.shape();
            int tokens = !decoder ? length : port.name().equals("attention_mask") ? length + 1 : 1;
            inputs.put(
                    port.name(),
                    shape.size() == 4
                            ? Tensor.zeros(
                                    port.elementType(),
                                    1,
                                    Long.parseLong(shape.get(1)),
                                    length,
                                    Long.parseLong(shape.get(3)))
                            : Tensor.wrap(IntStream.range(0, tokens).map(_ -> 1).toArray(), 1, tokens));
        }
        return inputs;
    }
}
