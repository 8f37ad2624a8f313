package dev.isomer.tensor.harness;

import static dev.isomer.tensor.harness.Given.f32;

import dev.isomer.compiler.ElementType;
import dev.isomer.tensor.Averaging;
import dev.isomer.tensor.Convolution;
import dev.isomer.tensor.Convolution.Activation;
import dev.isomer.tensor.Resampling;
import dev.isomer.tensor.Resampling.Coordinates;
import dev.isomer.tensor.Resampling.Interpolation;
import dev.isomer.tensor.Window;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;

/** Convolution, pooling and resizing. */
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
                convolve(f32(0, 3, 4, 4), 8, Convolution.of(SAME)),
                convolve(f32(1, 0, 4, 4), 8, Convolution.of(SAME)),
                convolve(
                        f32(1, 2, 3, 4, 5), 9, Convolution.of(Window.of(2, 3, 2).withPadding(1))),
                convolve(f32(1, 32, 3, 5), 33, Convolution.of(SAME)).within(2e-4),
                transposed(f32(2, 4, 3, 5), 6, Convolution.transposed(ODD, 1, 2).withGroups(2)),
                transposed(f32(1, 3, 7), 9, Convolution.transposed(LINE)),
                OpCase.of(
                        "maxPool of bytes",
                        (_, ops, in) -> ops.maxPool(
                                in.getFirst(), Window.of(2).withStride(2).withCeilMode(true)),
                        in -> Doubles.of(
                                new int[] {1, 2, 19},
                                i -> Math.max(
                                        in.getFirst().at(0, i[1], 2 * i[2]),
                                        in.getFirst().at(0, i[1], Math.min(36, 2 * i[2] + 1)))),
                        Given.of(ElementType.I8, 1, 2, 37)),
                OpCase.of(
                                "averagePool with the padding",
                                (_, ops, in) -> ops.averagePool(
                                        in.getFirst(),
                                        ODD,
                                        Averaging.plain()
                                                .withPaddingCounted(true)
                                                .withRunningSum(true)),
                                in -> Doubles.of(
                                        shape(new long[] {1, 2, 7, 9}, 2, ODD),
                                        i -> Doubles.sum(6, tap -> orZero(under(in.getFirst(), ODD, i, i[1], tap)))
                                                / 6),
                                f32(1, 2, 7, 9))
                        .summing(6),
                OpCase.of(
                        "resize to the nearest",
                        (_, ops, in) -> ops.resize(
                                in.getFirst(),
                                Resampling.of(Interpolation.NEAREST)
                                        .withSize(0, 6)
                                        .withSize(-1, 21)),
                        in -> Doubles.of(new int[] {6, 21}, i -> in.getFirst().at(i[0] / 2, i[1] / 3)),
                        f32(3, 7).placed(Placement.TRANSPOSED)),
                OpCase.of(
                        "resize linearly",
                        (_, ops, in) -> ops.resize(
                                in.getFirst(),
                                Resampling.of(Interpolation.LINEAR)
                                        .withSize(1, 19)
                                        .withCoordinates(Coordinates.ALIGN_CORNERS)),
                        in -> Doubles.of(
                                new int[] {3, 19},
                                i -> (in.getFirst().at(i[0], i[1] / 2)
                                                + in.getFirst().at(i[0], (i[1] + 1) / 2))
                                        / 2),
                        Given.of(ElementType.F16, 3, 10))));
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

    private static double orZero(double pixel) {
        return Double.isNaN(pixel) ? 0 : pixel;
    }

    /** Each element of the input adds its filters to the outputs under the window at its own position. */
    private static OpCase transposed(Given x, int outputs, Convolution options) {
        List<Window.Span> spans = options.window().spans();
        int[] shape = Arrays.stream(extents(x)).mapToInt(Math::toIntExact).toArray();
        long[] filters = extents(x);
        int channels = shape[1] / options.groups();
        int each = outputs / options.groups();
        filters[0] = shape[1];
        filters[1] = each;
        shape[1] = outputs;
        for (int d = 2; d < shape.length; d++) {
            Window.Span span = spans.get(d - 2);
            filters[d] = span.size();
            shape[d] = (shape[d] - 1) * span.stride()
                    + (span.size() - 1) * span.dilation()
                    + 1
                    + options.outputPadding().get(d - 2)
                    - span.paddingBefore()
                    - span.paddingAfter();
        }
        int taps = taps(options.window());
        return OpCase.of(
                        "convolve transposed",
                        (_, ops, in) -> ops.convolve(in.get(0), in.get(1), options),
                        in -> Doubles.of(
                                shape,
                                i -> Doubles.sum(channels * taps, k -> {
                                    int[] pixel = i.clone();
                                    int[] weight = i.clone();
                                    pixel[1] = i[1] / each * channels + k / taps;
                                    weight[0] = pixel[1];
                                    weight[1] = i[1] % each;
                                    for (int d = i.length - 1, rest = k % taps; d >= 2; d--) {
                                        Window.Span span = spans.get(d - 2);
                                        weight[d] = rest % span.size();
                                        rest /= span.size();
                                        int place = i[d] + span.paddingBefore() - weight[d] * span.dilation();
                                        pixel[d] = place / span.stride();
                                        if (place < 0 || place % span.stride() != 0 || pixel[d] >= in.get(0).shape[d]) {
                                            return 0;
                                        }
                                    }
                                    return in.get(0).at(pixel) * in.get(1).at(weight);
                                })),
                        x,
                        f32(filters))
                .summing((long) channels * taps)
                .within(1e-5);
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
