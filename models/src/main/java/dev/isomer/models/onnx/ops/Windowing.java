package dev.isomer.models.onnx.ops;

import dev.isomer.formats.onnx.DataType;
import dev.isomer.models.weights.ConstantStore;
import dev.isomer.tensor.Averaging;
import dev.isomer.tensor.Convolution;
import dev.isomer.tensor.Dim;
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.Weights;
import dev.isomer.tensor.Window;
import java.util.Arrays;
import java.util.List;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Convolution and pooling. */
class Windowing extends OnnxNode {
    /** The most taps in a window, and the most of its strides, dilations and padding. */
    private static final int MOST = 1 << 20;

    Windowing(OnnxNode node) {
        super(node);
    }

    static void define(Section<Windowing> table) {
        sliding(table, "Conv", node -> node.convolve(node.convolutionWindow()))
                .takes(ANY_FLOAT, LIKE_FIRST, LIKE_FIRST.optional())
                .reads("group")
                .packs((node, store) -> node.pack(store, Convolution.of(node.filters())));
        sliding(table, "ConvTranspose", node -> node.convolve(node.transposed()))
                .takes(FLOAT, LIKE_FIRST, LIKE_FIRST.optional())
                .reads("group", "output_padding", "output_shape")
                .packs((node, store) -> node.pack(store, Convolution.transposed(node.filters())));
        sliding(table, "AveragePool", Windowing::average).reads("ceil_mode", "count_include_pad");
    }

    static <F extends OnnxNode> Operator<F> sliding(Section<F> table, String name, Function<F, Tensor> op) {
        return table.add(name, 1, op)
                .reads("dilations", "kernel_shape", "pads", "strides")
                .choice("auto_pad", "NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER");
    }

    /** Returns so many numbers of an attribute, none below {@code least}, which is also the default. */
    private int[] numbers(String name, int count, int least) {
        int[] numbers = integers(name, IntStream.range(0, count).map(_ -> least).toArray());
        boolean valid = numbers.length == count && Arrays.stream(numbers).allMatch(n -> n >= least && n <= MOST);
        require(valid, "its " + name + " must be " + count + " numbers from " + least + " to " + MOST);
        return numbers;
    }

    Window unpadded(int[] sizes) {
        require(Window.of(sizes).taps() <= MOST, "a window must have from 1 to " + MOST + " elements");
        return Window.of(sizes)
                .withStride(numbers("strides", sizes.length, 1))
                .withDilation(numbers("dilations", sizes.length, 1));
    }

    Window filters() {
        int[] sizes = new int[Math.max(0, input(1).rank() - 2)];
        Arrays.setAll(sizes, d -> (int) input(1).shape(2 + d));
        boolean agree = Arrays.equals(sizes, integers("kernel_shape", sizes));
        require(agree, "its kernel_shape is not that of the weights " + input(1));
        return unpadded(sizes);
    }

    private long length(Window window, int d) {
        int count = window.spans().size();
        require(input(0).rank() == count + 2, "a window of " + count + " dimensions does not fit " + input(0));
        return input(0).shape(2 + d);
    }

    /** Divides one dimension's padding between its two sides. */
    private void split(int[] pads, int d, long total) {
        int both = Math.clamp(total, 0, Integer.MAX_VALUE);
        pads[d] = choice("auto_pad").equals("SAME_UPPER") ? both / 2 : both - both / 2;
        pads[pads.length / 2 + d] = both - pads[d];
    }

    private static Window with(Window window, int[] pads) {
        return window.withPadding(Arrays.copyOf(pads, pads.length / 2))
                .withPaddingAfter(Arrays.copyOfRange(pads, pads.length / 2, pads.length));
    }

    /** Adds the padding that the attribute {@code pads} gives. */
    Window explicit(Window window) {
        return with(window, numbers("pads", 2 * window.spans().size(), 0));
    }

    private Window padded(Window window) {
        int[] pads = numbers("pads", 2 * window.spans().size(), 0);
        for (int d = 0; d < pads.length / 2 && !choice("auto_pad").equals("NOTSET"); d++) {
            Window.Span span = window.spans().get(d);
            long missing =
                    span.reach() - 1 - (span.stride() == 1 ? 0 : Math.floorMod(length(window, d) - 1, span.stride()));
            split(pads, d, choice("auto_pad").equals("VALID") ? 0 : missing);
        }
        return with(window, pads);
    }

    Window convolutionWindow() {
        return padded(filters());
    }

    private Convolution transposed() {
        Window window = filters();
        int[] pads = numbers("pads", 2 * window.spans().size(), 0);
        int[] extra = numbers("output_padding", pads.length / 2, 0);
        int[] wanted = numbers("output_shape", extra.length, 1);
        boolean fitted = has("output_shape") || choice("auto_pad").startsWith("SAME");
        for (int d = 0; d < extra.length && fitted; d++) {
            Window.Span span = window.spans().get(d);
            long beyond = has("output_shape") ? length(window, d) * span.stride() - wanted[d] : 0;
            long excess = beyond - span.stride() + span.reach() + extra[d];
            split(pads, d, excess);
            extra[d] += (int) Math.max(0, -excess);
        }
        return Convolution.transposed(with(window, pads), extra);
    }

    private @Nullable Weights pack(ConstantStore store, Convolution options) {
        return type(1) == DataType.FLOAT64 ? null : store.pack(input(1), options.withGroups(integer("group", 1)));
    }

    Dim groups(String attribute) {
        int count = integer(attribute, 1);
        require(
                count > 0 && input(0).shape(1) % count == 0,
                "the channels of " + input(0) + " do not make " + count + " groups");
        return Dim.of(count);
    }

    /** Returns a convolution as a matrix product, given the elements under its taps in the order of {@link Patches#gather}. */
    Tensor filtered(Patches patches, Tensor taps, int bias) {
        Dim groups = groups("group");
        Dim depth = span(input(1), 1, input(1).rank());
        Dim positions = Patches.product(patches.counts());
        Tensor filters = reshape(input(1), List.of(groups, input(1).dim(0).div(groups), depth));
        Tensor products = ops.matmul(filters, reshape(taps, List.of(input(0).dim(0), groups, depth, positions)));
        Tensor y = reshape(products, List.of(input(0).dim(0), input(1).dim(0), positions));
        return patches.unflattened(has(bias) ? ops.add(y, along(input(bias), y, 1)) : y);
    }

    private Tensor convolve(Window window) {
        if (type(0) != DataType.FLOAT64) {
            return convolve(Convolution.of(window));
        }
        Patches patches = Patches.of(this, window, input(0));
        return filtered(patches, patches.gather(input(0), literal(0)), 2);
    }

    private Tensor convolve(Convolution plain) {
        Convolution options = plain.withGroups(integer("group", 1));
        options = has(2) ? options.withBias(reshape(input(2), List.of(ZERO.plus(-1)))) : options;
        Weights packed = value(1).packed();
        return packed != null ? ops.convolve(input(0), packed, options) : ops.convolve(input(0), input(1), options);
    }

    Window pool() {
        boolean ceil = flag("ceil_mode", false) && choice("auto_pad").equals("NOTSET");
        return padded(unpadded(integers("kernel_shape"))).withCeilMode(ceil);
    }

    private Tensor average() {
        Averaging options = Averaging.plain().withRunningSum(true).withPaddingCounted(flag("count_include_pad", false));
        return ops.averagePool(input(0), pool(), options);
    }
}
