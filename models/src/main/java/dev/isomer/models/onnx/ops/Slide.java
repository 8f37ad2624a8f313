package dev.isomer.models.onnx.ops;

import dev.isomer.compiler.Expr;
import dev.isomer.tensor.memory.View;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;

/**
 * A window's passage along one axis.
 *
 * @param before the padding before the input
 * @param after the padding that was asked for after it; the last position may reach further
 */
record Slide(long length, int size, int stride, int dilation, int before, int after, long positions) {
    /** The attributes that say how a window moves. */
    static final String ATTRIBUTES = "auto_pad=NOTSET|VALID|SAME_UPPER|SAME_LOWER dilations kernel_shape pads strides";

    /** The most taps in a window, and the most of its reach, strides and padding. */
    static final int MOST = 1 << 20;

    /** Returns a passage for each axis of {@code [batch, channels, …]} after the first two. */
    static List<Slide> of(Operation op, View x, int[] sizes) {
        int count = x.rank() - 2;
        op.require(
                count >= 1 && count <= 3 && sizes.length == count,
                "a window of " + sizes.length + " dimensions does not fit " + x);
        op.require(
                Arrays.stream(sizes).allMatch(size -> size > 0)
                        && Arrays.stream(sizes).asDoubleStream().reduce(1, (a, b) -> a * b) <= MOST,
                "a window must have from 1 to " + MOST + " elements");
        int[] strides = numbers(op, "strides", count, 1);
        int[] dilations = numbers(op, "dilations", count, 1);
        int[] pads = numbers(op, "pads", 2 * count, 0);
        String padding = padding(op);
        List<Slide> slides = new ArrayList<>();
        for (int d = 0; d < count; d++) {
            long length = x.shape(2 + d);
            long reach = (sizes[d] - 1L) * dilations[d] + 1;
            op.require(length > 0 && length < 1 << 30 && reach <= MOST, "its window does not fit " + x);
            int before = padding.equals("NOTSET") ? pads[d] : 0;
            int after = padding.equals("NOTSET") ? pads[count + d] : 0;
            if (padding.startsWith("SAME")) {
                int both = (int) Math.max(0, (Math.ceilDiv(length, strides[d]) - 1) * strides[d] + reach - length);
                before = padding.equals("SAME_UPPER") ? both / 2 : both - both / 2;
                after = both - before;
            }
            long room = length + before + after - reach;
            long positions = Math.floorDiv(room, strides[d]) + 1;
            if (op.flag("ceil_mode", false)
                    && padding.equals("NOTSET")
                    && room % strides[d] != 0
                    && positions * strides[d] < length + before) {
                positions++;
            }
            op.require(positions > 0, "its window is larger than " + x + " with its padding");
            slides.add(new Slide(length, sizes[d], strides[d], dilations[d], before, after, positions));
        }
        return slides;
    }

    static String padding(Operation op) {
        return op.choice("auto_pad");
    }

    /** Returns so many numbers of an attribute, none below {@code least}, which is also the default. */
    static int[] numbers(Operation op, String name, int count, int least) {
        int[] numbers =
                op.integers(name, IntStream.range(0, count).map(_ -> least).toArray());
        op.require(
                numbers.length == count && Arrays.stream(numbers).allMatch(number -> number >= least && number <= MOST),
                "its " + name + " must be " + count + " numbers from " + least + " to " + MOST);
        return numbers;
    }

    /** Returns how much of the padded input the window passes over. */
    long covered() {
        return (positions - 1) * stride + (size - 1L) * dilation + 1;
    }

    boolean padded() {
        return before > 0 || covered() > length;
    }

    /** Returns the index, in the padded input, of one tap at one position. */
    Expr tap(Expr position, Expr tap) {
        return position.mul(stride).add(tap.mul(dilation));
    }

    Slide withPositions(long count) {
        return new Slide(length, size, stride, dilation, before, after, count);
    }
}
