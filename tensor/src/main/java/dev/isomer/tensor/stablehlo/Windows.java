package dev.isomer.tensor.stablehlo;

import dev.isomer.tensor.Convolution;
import dev.isomer.tensor.Window;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.function.ToIntFunction;
import java.util.stream.Collectors;
import java.util.stream.LongStream;

/** Convolution and pooling in StableHLO's operations. */
final class Windows {
    private Windows() {}

    static Value convolve(Arguments in) {
        Convolution options = in.attribute("options", Convolution.class);
        List<Window.Span> spans = options.window().spans();
        Value x = in.get(0);
        long[] shape = in.result().shape();
        long[] filters = LongStream.concat(
                        LongStream.of(shape[1], x.shape(1) / options.groups()),
                        spans.stream().mapToLong(Window.Span::size))
                .toArray();
        Value w = in.get(1).reshape(filters);
        String space = spans.size() == 1 ? "0]" : "0, 1]";
        String attributes = "{window_strides = " + array("", spans, Window.Span::stride) + ", rhs_dilation = "
                + array("", spans, Window.Span::dilation)
                + ", padding = " + padding(0, spans) + ", dimension_numbers = #stablehlo.conv<[b, f, " + space
                + "x[o, i, " + space + "->[b, f, " + space
                + ">, feature_group_count = " + options.groups() + " : i64, batch_group_count = 1 : i64}";
        Value y =
                x.typed("\"stablehlo.convolution\"(" + x.name() + ", " + w.name() + ") " + attributes, "f32", shape, w);
        int next = 2;
        if (options.bias().isPresent()) {
            y = y.add(
                    in.get(next++).reshape(spans.size() == 1 ? new long[] {shape[1], 1} : new long[] {shape[1], 1, 1}));
        }
        y = options.residual().isPresent() ? y.add(in.get(next)) : y;
        return switch (options.activation()) {
            case NONE -> y;
            case RELU -> y.binary("maximum", y.filled(0));
            case SILU -> y.multiply(y.unary("logistic"));
        };
    }

    static Value maxPool(Arguments in) {
        return reduce(in, in.get(0), "maximum", Float.NEGATIVE_INFINITY);
    }

    static Value averagePool(Arguments in) {
        return reduce(in, in.get(0), "add", 0).divide(reduce(in, in.get(0).filled(1), "add", 0));
    }

    private static Value reduce(Arguments in, Value x, String op, float start) {
        List<Window.Span> spans = in.attribute("window", Window.class).spans();
        Value init = x.body().filled(start, "f32");
        String body = "({^bb0(%window.a: tensor<f32>, %window.b: tensor<f32>): %window.c = stablehlo." + op
                + " %window.a, %window.b : tensor<f32> stablehlo.return %window.c : tensor<f32>})";
        String attributes = "{window_dimensions = " + array("1, 1, ", spans, Window.Span::size) + ", window_strides = "
                + array("1, 1, ", spans, Window.Span::stride) + ", window_dilations = "
                + array("1, 1, ", spans, Window.Span::dilation) + ", padding = " + padding(2, spans) + "}";
        return x.typed(
                "\"stablehlo.reduce_window\"(" + x.name() + ", " + init.name() + ") " + body + " " + attributes,
                "f32",
                in.result().shape(),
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
