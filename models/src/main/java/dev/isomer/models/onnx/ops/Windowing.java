package dev.isomer.models.onnx.ops;

import static dev.isomer.models.onnx.ops.InputRule.FLOAT;
import static dev.isomer.models.onnx.ops.InputRule.LIKE_FIRST;
import static dev.isomer.models.onnx.ops.InputRule.NUMBER;

import dev.isomer.tensor.Averaging;
import dev.isomer.tensor.Convolution;
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.Weights;
import dev.isomer.tensor.Window;
import java.util.Arrays;
import java.util.List;
import java.util.function.Function;
import java.util.stream.IntStream;

/** Convolution and pooling. */
final class Windowing {
    /** The most taps in a window, and the most of its strides, dilations and padding. */
    private static final int MOST = 1 << 20;

    private Windowing() {}

    static void define(Operators table) {
        sliding(table, "Conv", node -> convolve(node, Convolution.of(padded(node, filters(node)))))
                .takes(FLOAT, LIKE_FIRST, LIKE_FIRST.optional())
                .attributes("group")
                .packs((node, store) -> store.pack(node.input(1), grouped(node, Convolution.of(filters(node)))));
        sliding(table, "ConvTranspose", node -> convolve(node, transposed(node)))
                .takes(FLOAT, LIKE_FIRST, LIKE_FIRST.optional())
                .attributes("group", "output_padding", "output_shape")
                .packs((node, store) -> store.pack(node.input(1), grouped(node, Convolution.transposed(filters(node)))));
        sliding(table, "MaxPool", node -> node.ops().maxPool(node.input(0), pool(node)))
                .takes(NUMBER)
                .attributes("ceil_mode", "storage_order");
        sliding(table, "AveragePool", Windowing::average).takes(FLOAT).attributes("ceil_mode", "count_include_pad");
    }

    private static Operator sliding(Operators table, String name, Function<OnnxNode, Tensor> mapping) {
        return table.add(name, 1, mapping)
                .attributes("dilations", "kernel_shape", "pads", "strides")
                .choice("auto_pad", "NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER");
    }

    /** Returns so many numbers of an attribute, none below {@code least}, which is also the default. */
    private static int[] numbers(OnnxNode node, String name, int count, int least) {
        int[] numbers = node.integers(name, IntStream.range(0, count).map(_ -> least).toArray());
        boolean valid = numbers.length == count && Arrays.stream(numbers).allMatch(n -> n >= least && n <= MOST);
        node.require(valid, "its " + name + " must be " + count + " numbers from " + least + " to " + MOST);
        return numbers;
    }

    private static Window unpadded(OnnxNode node, int[] sizes) {
        node.require(Window.of(sizes).taps() <= MOST, "a window must have from 1 to " + MOST + " elements");
        return Window.of(sizes)
                .withStride(numbers(node, "strides", sizes.length, 1))
                .withDilation(numbers(node, "dilations", sizes.length, 1));
    }

    private static Window filters(OnnxNode node) {
        int[] sizes = Arrays.stream(node.input(1).shape()).skip(2).mapToInt(Math::toIntExact).toArray();
        boolean agree = Arrays.equals(sizes, node.integers("kernel_shape", sizes));
        node.require(agree, "its kernel_shape is not that of the weights " + node.input(1));
        return unpadded(node, sizes);
    }

    private static long length(OnnxNode node, Window window, int d) {
        int count = window.spans().size();
        node.require(node.input(0).rank() == count + 2, "a window of " + count + " dimensions does not fit " + node.input(0));
        return node.input(0).shape(2 + d);
    }

    private static long reach(Window.Span span) {
        return (span.size() - 1L) * span.dilation() + 1;
    }

    /** Divides one dimension's padding between its two sides. */
    private static void split(OnnxNode node, int[] pads, int d, long total) {
        int both = Math.clamp(total, 0, Integer.MAX_VALUE);
        pads[d] = node.choice("auto_pad").equals("SAME_UPPER") ? both / 2 : both - both / 2;
        pads[pads.length / 2 + d] = both - pads[d];
    }

    private static Window with(Window window, int[] pads) {
        return window.withPadding(Arrays.copyOf(pads, pads.length / 2))
                .withPaddingAfter(Arrays.copyOfRange(pads, pads.length / 2, pads.length));
    }

    private static Window padded(OnnxNode node, Window window) {
        int[] pads = numbers(node, "pads", 2 * window.spans().size(), 0);
        for (int d = 0; d < pads.length / 2 && !node.choice("auto_pad").equals("NOTSET"); d++) {
            Window.Span span = window.spans().get(d);
            long missing = reach(span) - 1 - Math.floorMod(length(node, window, d) - 1, span.stride());
            split(node, pads, d, node.choice("auto_pad").equals("VALID") ? 0 : missing);
        }
        return with(window, pads);
    }

    private static Convolution transposed(OnnxNode node) {
        Window window = filters(node);
        int[] pads = numbers(node, "pads", 2 * window.spans().size(), 0);
        int[] extra = numbers(node, "output_padding", pads.length / 2, 0);
        int[] wanted = numbers(node, "output_shape", extra.length, 1);
        for (int d = 0; d < extra.length && (node.has("output_shape") || node.choice("auto_pad").startsWith("SAME")); d++) {
            Window.Span span = window.spans().get(d);
            long spread = length(node, window, d) * span.stride();
            long excess = spread - span.stride() + reach(span) + extra[d] - (node.has("output_shape") ? wanted[d] : spread);
            split(node, pads, d, excess);
            extra[d] += (int) Math.max(0, -excess);
        }
        return Convolution.transposed(with(window, pads), extra);
    }

    private static Convolution grouped(OnnxNode node, Convolution options) {
        return options.withGroups(node.integer("group", 1));
    }

    private static Tensor convolve(OnnxNode node, Convolution plain) {
        Convolution options = grouped(node, node.has(2) ? plain.withBias(node.reshape(node.input(2), List.of(OnnxValue.size(-1)))) : plain);
        return node.packed() instanceof Weights packed
                ? node.ops().convolve(node.input(0), packed, options)
                : node.ops().convolve(node.input(0), node.input(1), options);
    }

    private static Window pool(OnnxNode node) {
        boolean ceil = node.flag("ceil_mode", false) && node.choice("auto_pad").equals("NOTSET");
        return padded(node, unpadded(node, node.integers("kernel_shape"))).withCeilMode(ceil);
    }

    private static Tensor average(OnnxNode node) {
        Averaging options = Averaging.plain().withRunningSum(true).withPaddingCounted(node.flag("count_include_pad", false));
        return node.ops().averagePool(node.input(0), pool(node), options);
    }
}
