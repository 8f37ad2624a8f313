package dev.isomer.models.onnx.ops;

import dev.isomer.compiler.ElementType;
import dev.isomer.formats.onnx.DataType;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.Dim;
import dev.isomer.tensor.Graph;
import dev.isomer.tensor.Tensor;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * How a program takes one input of its part. Runs whose arguments are equal share a program.
 *
 * <p>A few whole numbers that decide a shape are given as symbols, each the extent of a tensor with no elements, so that other numbers need
 * no new plan. Anything else that decides a shape is a parameter.
 *
 * @param sizes its elements, if they are given as symbols
 */
record PartInput(
        String name,
        DataType type,
        ElementType element,
        List<Dim> dims,
        boolean parameter,
        @Nullable List<Dim> sizes) {
    private static final int[] NO_ELEMENTS = {};

    /** Returns how to take {@code x}, and adds what the program is then to be given to {@code tensors}. */
    static PartInput of(String name, OnnxValue x, List<Dim> dims, boolean shaping, Map<String, Tensor> tensors) {
        long[] numbers = shaping ? x.wholeNumbers() : null;
        if (numbers == null) {
            tensors.put(name, x.tensor());
            return new PartInput(name, x.type(), x.tensor().type(), dims, shaping, null);
        }
        List<Dim> sizes = new ArrayList<>();
        for (long number : numbers) {
            if (number != (int) number || number == Integer.MIN_VALUE) {
                sizes.add(OnnxNode.ZERO.plus(number));
            } else {
                String symbol = symbol(name, sizes.size());
                tensors.put(symbol, Tensor.wrap(NO_ELEMENTS, Math.abs(number), 0));
                sizes.add(Dim.named(symbol).times(number < 0 ? -1 : 1));
            }
        }
        return new PartInput(name, x.type(), x.tensor().type(), x.tensor().dims(), false, sizes);
    }

    private static String symbol(String name, int position) {
        return name + "[" + position + "]";
    }

    void declare(Graph.Builder graph) {
        if (sizes != null) {
            IntStream.range(0, sizes.size())
                    .filter(i -> !sizes.get(i).isConstant())
                    .mapToObj(i -> symbol(name, i))
                    .forEach(symbol -> graph.input(symbol, ElementType.I32, Dim.named(symbol), OnnxNode.ZERO));
        } else if (parameter) {
            graph.parameter(name, element, dims.toArray(Dim[]::new));
        } else {
            graph.input(name, element, dims.toArray(Dim[]::new));
        }
    }

    OnnxValue in(Graph.Scope scope, Context context) {
        if (sizes != null) {
            return OnnxValue.of(type, sizes, dims.stream().mapToLong(Dim::value).toArray());
        }
        return OnnxValue.given(parameter ? context : scope, type, scope.input(name));
    }
}
