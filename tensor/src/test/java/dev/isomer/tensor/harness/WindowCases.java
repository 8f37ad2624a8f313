package dev.isomer.tensor.harness;

import static dev.isomer.tensor.harness.Given.f32;

import dev.isomer.compiler.ElementType;
import dev.isomer.tensor.Convolution;
import dev.isomer.tensor.Convolution.Activation;
import dev.isomer.tensor.Window;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;

/** Convolution and pooling. */
final class WindowCases {
    private static final Window SAME = Window.of(3, 3).withPadding(1);
    private static final Window ODD = Window.of(2, 3)
            .withStride(2, 3)
            .withDilation(3, 1)
            .withPadding(2, 0)
            .withPaddingAfter(0, 2);
    private static final Window LINE = Window.of(5).withStride(2).withPadding(2);

    private WindowCases() {}

    static List<OpCase> all() {
        List<OpCase> cases = new ArrayList<>(List.of(
                convolve(f32(1, 31, 5, 7), 17, Convolution.of(SAME).withActivation(Activation.RELU)),
                convolve(
                        f32(2, 6, 7, 9).placed(Placement.TRANSPOSED),
                        18,
                        Convolution.of(ODD).withGroups(2).withActivation(Activation.SILU)),
                convolve(f32(1, 263, 3, 3), 33, Convolution.of(Window.of(1, 1))),
                convolve(f32(2, 5, 4, 19), 5, Convolution.of(SAME).withGroups(5)),
                convolve(Given.of(ElementType.F16, 2, 3, 37), 9, Convolution.of(LINE)),
                convolve(f32(0, 3, 4, 4), 8, Convolution.of(SAME))));
        for (boolean average : new boolean[] {false, true}) {
            cases.add(pool(average, f32(2, 3, 5, 19), SAME));
            cases.add(pool(average, f32(1, 2, 7, 9).placed(Placement.TRANSPOSED), ODD));
            cases.add(pool(average, Given.of(ElementType.BF16, 1, 17, 7), Window.of(7)));
        }
        return cases;
    }

    private static int[] shape(long[] input, long channels, Window window) {
        int[] shape = Arrays.stream(input).mapToInt(Math::toIntExact).toArray();
        shape[1] = (int) channels;
        for (int d = 2; d < shape.length; d++) {
            Window.Span span = window.spans().get(d - 2);
            shape[d] = (shape[d] + span.paddingBefore() + span.paddingAfter() - (span.size() - 1) * span.dilation() - 1)
                            / span.stride()
                    + 1;
        }
        return shape;
    }

    private static long[] extents(Given given) {
        return given.shape().stream().mapToLong(Long::longValue).toArray();
    }

    private static int taps(Window window) {
        return window.spans().stream().mapToInt(Window.Span::size).reduce(1, (a, b) -> a * b);
    }

    /** Returns the element under one tap at an output's position, or NaN in the padding. */
    private static double under(Doubles x, Window window, int[] output, int channel, int tap) {
        int[] index = output.clone();
        index[1] = channel;
        int rest = tap;
        for (int d = index.length - 1; d >= 2; d--) {
            Window.Span span = window.spans().get(d - 2);
            index[d] = output[d] * span.stride() + rest % span.size() * span.dilation() - span.paddingBefore();
            rest /= span.size();
            if (index[d] < 0 || index[d] >= x.shape[d]) {
                return Double.NaN;
            }
        }
        return x.at(index);
    }

    private static OpCase convolve(Given x, int outputs, Convolution options) {
        int[] shape = shape(extents(x), outputs, options.window());
        int taps = taps(options.window());
        int channels = (int) (x.shape().get(1) / options.groups());
        return OpCase.of(
                        "convolve",
                        (context, ops, in) -> ops.convolve(
                                in.get(0),
                                context.pack(in.get(1)),
                                options.withBias(in.get(2)).withResidual(in.get(3))),
                        in -> Doubles.of(shape, i -> {
                            int first = i[1] / (outputs / options.groups()) * channels;
                            double sum = in.get(2).at(i[1])
                                    + in.get(3).at(i)
                                    + Doubles.sum(channels * taps, k -> {
                                        double pixel =
                                                under(in.get(0), options.window(), i, first + k / taps, k % taps);
                                        return Double.isNaN(pixel)
                                                ? 0
                                                : pixel * in.get(1).at(i[1], k);
                                    });
                            return switch (options.activation()) {
                                case NONE -> sum;
                                case RELU -> Math.max(sum, 0);
                                case SILU -> sum / (1 + Math.exp(-sum));
                            };
                        }),
                        x,
                        f32(outputs, (long) channels * taps),
                        f32(outputs),
                        f32(Arrays.stream(shape).asLongStream().toArray()).placed(x.placement()))
                .summing((long) channels * taps)
                .within(1e-6 + 1e-7 * channels * taps);
    }

    private static OpCase pool(boolean average, Given x, Window window) {
        return OpCase.of(
                        average ? "averagePool" : "maxPool",
                        (_, ops, in) ->
                                average ? ops.averagePool(in.getFirst(), window) : ops.maxPool(in.getFirst(), window),
                        in -> Doubles.of(shape(extents(x), x.shape().get(1), window), i -> {
                            DoubleStream inside = IntStream.range(0, taps(window))
                                    .mapToDouble(tap -> under(in.getFirst(), window, i, i[1], tap))
                                    .filter(pixel -> !Double.isNaN(pixel));
                            return (average ? inside.average() : inside.max()).orElseThrow();
                        }),
                        x)
                .summing(taps(window));
    }
}
