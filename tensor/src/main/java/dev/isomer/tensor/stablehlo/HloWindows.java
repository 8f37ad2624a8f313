package dev.isomer.tensor.stablehlo;

import dev.isomer.tensor.Window;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.function.ToIntFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Sliding windows in StableHLO's operations. */
public final class HloWindows {
    private HloWindows() {}

    /** Returns the convolution, of this shape, of an image with filters {@code [outputs, channels / groups, taps…]}. */
    public static HloValue convolve(HloValue x, HloValue filters, Window window, int groups, long[] shape) {
        List<Window.Span> spans = window.spans();
        String movement = "window_strides = " + array("", spans, Window.Span::stride) + ", rhs_dilation = "
                + array("", spans, Window.Span::dilation) + ", padding = " + padding(0, spans);
        return convolution(x, filters, movement, groups, shape);
    }

    /** Returns the transposed one, with filters {@code [channels, outputs / groups, taps…]}, as a plain one of the spread image. */
    public static HloValue convolveTransposed(HloValue x, HloValue filters, Window window, int groups, long[] shape) {
        int count = window.spans().size();
        long[] low = new long[shape.length];
        long[] high = new long[shape.length];
        long[] interior = new long[shape.length];
        long[] spread = x.shape();
        for (int d = 2; d < shape.length; d++) {
            Window.Span span = window.spans().get(d - 2);
            long overhang = (span.size() - 1L) * span.dilation();
            spread[d] = shape[d] + overhang;
            interior[d] = span.stride() - 1L;
            low[d] = overhang - span.paddingBefore();
            high[d] = spread[d] - low[d] - (x.shape(d) - 1) * span.stride() - 1;
        }
        String edges = ", low = " + Arrays.toString(low) + ", high = " + Arrays.toString(high) + ", interior = "
                + Arrays.toString(interior);
        HloValue image = x.apply("pad", edges, "f32", spread, x.body().filled(0, "f32"));
        long[] plain = filters.shape();
        plain[0] = shape[1];
        plain[1] = x.shape(1) / groups;
        HloValue turned = filters.reshape(groups, plain[1], shape[1] / groups, window.taps())
                .transpose(0, 2, 1, 3)
                .reshape(plain);
        String spatial = IntStream.range(2, 2 + count).boxed().toList().toString();
        HloValue mirrored = turned.apply("reverse", ", dims = " + spatial, "f32", plain);
        return convolution(
                image, mirrored, "rhs_dilation = " + array("", window.spans(), Window.Span::dilation), groups, shape);
    }

    private static HloValue convolution(HloValue x, HloValue w, String movement, int groups, long[] shape) {
        String space =
                IntStream.range(0, x.rank() - 2).boxed().toList().toString().substring(1);
        String attributes = "{" + movement + ", dimension_numbers = #stablehlo.conv<[b, f, " + space
                + "x[o, i, " + space + "->[b, f, " + space
                + ">, feature_group_count = " + groups + " : i64, batch_group_count = 1 : i64}";
        return x.typed("\"stablehlo.convolution\"(" + x.name() + ", " + w.name() + ") " + attributes, "f32", shape, w);
    }

    /** Returns the reduction, of this shape, of the elements under each position of a window. */
    public static HloValue reduce(HloValue x, Window window, String op, Number start, long[] shape) {
        List<Window.Span> spans = window.spans();
        String element = x.isFloat() ? "f32" : "i32";
        HloValue init = x.body().filled(start, element);
        String scalar = init.type();
        String body = "({^bb0(%window.a: " + scalar + ", %window.b: " + scalar + "): %window.c = stablehlo." + op
                + " %window.a, %window.b : " + scalar + " stablehlo.return %window.c : " + scalar + "})";
        String attributes = "{window_dimensions = " + array("1, 1, ", spans, Window.Span::size) + ", window_strides = "
                + array("1, 1, ", spans, Window.Span::stride) + ", window_dilations = "
                + array("1, 1, ", spans, Window.Span::dilation) + ", padding = " + padding(2, spans) + "}";
        return x.typed(
                "\"stablehlo.reduce_window\"(" + x.name() + ", " + init.name() + ") " + body + " " + attributes,
                element,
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
