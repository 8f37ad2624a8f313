package dev.isomer.tensor.stablehlo;

import dev.isomer.tensor.Window;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.function.ToIntFunction;
import java.util.stream.Collectors;
import java.util.stream.LongStream;

/** Sliding windows in StableHLO's operations. */
public final class HloWindows {
    private HloWindows() {}

    /** Returns the convolution, of this shape, of an image with weights {@code [outputs, terms]}. */
    public static HloValue convolve(HloValue x, HloValue weights, Window window, int groups, long[] shape) {
        List<Window.Span> spans = window.spans();
        long[] filters = LongStream.concat(
                        LongStream.of(shape[1], x.shape(1) / groups),
                        spans.stream().mapToLong(Window.Span::size))
                .toArray();
        HloValue w = weights.reshape(filters);
        String space = spans.size() == 1 ? "0]" : "0, 1]";
        String attributes = "{window_strides = " + array("", spans, Window.Span::stride) + ", rhs_dilation = "
                + array("", spans, Window.Span::dilation)
                + ", padding = " + padding(0, spans) + ", dimension_numbers = #stablehlo.conv<[b, f, " + space
                + "x[o, i, " + space + "->[b, f, " + space
                + ">, feature_group_count = " + groups + " : i64, batch_group_count = 1 : i64}";
        return x.typed("\"stablehlo.convolution\"(" + x.name() + ", " + w.name() + ") " + attributes, "f32", shape, w);
    }

    /** Returns the reduction, of this shape, of the elements under each position of a window. */
    public static HloValue reduce(HloValue x, Window window, String op, float start, long[] shape) {
        List<Window.Span> spans = window.spans();
        HloValue init = x.body().filled(start, "f32");
        String body = "({^bb0(%window.a: tensor<f32>, %window.b: tensor<f32>): %window.c = stablehlo." + op
                + " %window.a, %window.b : tensor<f32> stablehlo.return %window.c : tensor<f32>})";
        String attributes = "{window_dimensions = " + array("1, 1, ", spans, Window.Span::size) + ", window_strides = "
                + array("1, 1, ", spans, Window.Span::stride) + ", window_dilations = "
                + array("1, 1, ", spans, Window.Span::dilation) + ", padding = " + padding(2, spans) + "}";
        return x.typed(
                "\"stablehlo.reduce_window\"(" + x.name() + ", " + init.name() + ") " + body + " " + attributes,
                "f32",
                shape,
                init);
    }

    private static String array(String leading, List<Window.Span> spans, ToIntFunction<Window.Span> number) {
        return spans.stream()
                .map(span -> Integer.toString(number.applyAsInt(span)))
                .collect(Collectors.joining(", ", "array<i64: " + leading, ">"));
    }

    private static String padding(int unpadded, List<Window.Span> spans) {
        List<List<Integer>> pairs = new ArrayList<>(Collections.nCopies(unpadded, List.of(0, 0)));
        spans.forEach(span -> pairs.add(List.of(span.paddingBefore(), span.paddingAfter())));
        return "dense<" + pairs + "> : tensor<" + pairs.size() + "x2xi64>";
    }
}
