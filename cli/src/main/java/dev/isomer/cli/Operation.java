package dev.isomer.cli;

import dev.isomer.compiler.ElementType;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.Convolution;
import dev.isomer.tensor.Dim;
import dev.isomer.tensor.Graph;
import dev.isomer.tensor.Ops;
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.Weights;
import dev.isomer.tensor.Window;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.stream.IntStream;

/** What {@code --op} and {@code --shape} name: one call of an op on row-major f32 operands. It holds no memory. */
record Operation(String name, List<Operand> operands, Operand result, Function<Context, Call> prepare, double flops) {
    /** The op, with whatever is packed beforehand. */
    interface Call extends BiFunction<Ops, List<Tensor>, Tensor> {}

    static final String NAMES = "matmul, attention or conv2d";
    static final String SHAPES =
            "M,N,K for matmul; B,H,KVH,Q,KV,D for attention; N,C,H,W,OUT,KERNEL,STRIDE,PAD for conv2d.";

    record Operand(String name, List<Long> extents) {
        static Operand of(String name, long... shape) {
            return new Operand(name, Arrays.stream(shape).boxed().toList());
        }

        long[] shape() {
            return extents.stream().mapToLong(Long::longValue).toArray();
        }
    }

    static Operation of(String op, String shape) {
        return switch (op.toLowerCase(Locale.ROOT)) {
            case "matmul" -> matmul(extents(op, "M,N,K", shape));
            case "attention" -> attention(extents(op, "B,H,KVH,Q,KV,D", shape));
            case "conv2d" -> conv2d(extents(op, "N,C,H,W,OUT,KERNEL,STRIDE,PAD", shape));
            default -> throw Flags.invalid("--op must be " + NAMES + ", but is " + op + ".");
        };
    }

    /** Returns the graph from the operands to the result. */
    Graph graph(Context context) {
        Call call = prepare.apply(context);
        Graph.Builder builder = Graph.builder(name);
        for (Operand operand : operands) {
            builder.input(
                    operand.name(),
                    ElementType.F32,
                    operand.extents().stream().map(Dim::of).toArray(Dim[]::new));
        }
        return builder.define(g -> g.output(
                result.name(),
                call.apply(
                        g,
                        operands.stream()
                                .map(operand -> g.input(operand.name()))
                                .toList())));
    }

    private static Operation matmul(long[] shape) {
        long m = shape[0];
        long n = shape[1];
        long k = shape[2];
        return new Operation(
                "matmul",
                List.of(Operand.of("a", m, k), Operand.of("b", k, n)),
                Operand.of("y", m, n),
                _ -> (ops, in) -> ops.matmul(in.get(0), in.get(1)),
                2.0 * m * n * k);
    }

    private static Operation attention(long[] shape) {
        long batch = shape[0];
        long heads = shape[1];
        long kvHeads = shape[2];
        long queries = shape[3];
        long keys = shape[4];
        long dim = shape[5];
        return new Operation(
                "attention",
                List.of(
                        Operand.of("q", batch, heads, queries, dim),
                        Operand.of("k", batch, kvHeads, keys, dim),
                        Operand.of("v", batch, kvHeads, keys, dim)),
                Operand.of("y", batch, heads, queries, dim),
                _ -> (ops, in) -> ops.attention(in.get(0), in.get(1), in.get(2)),
                4.0 * batch * heads * queries * keys * dim);
    }

    private static Operation conv2d(long[] shape) {
        long outputs = shape[4];
        int kernel = (int) shape[5];
        Window window = Window.of(kernel, kernel).withStride((int) shape[6]).withPadding((int) shape[7]);
        long height = Math.max(0, Math.floorDiv(shape[2] + 2 * shape[7] - kernel, shape[6]) + 1);
        long width = Math.max(0, Math.floorDiv(shape[3] + 2 * shape[7] - kernel, shape[6]) + 1);
        long terms = shape[1] * kernel * kernel;
        Function<Context, Call> prepare = context -> {
            Weights weights = context.pack(Workload.uniform(2, outputs, terms));
            return (ops, in) -> ops.convolve(in.getFirst(), weights, Convolution.of(window));
        };
        return new Operation(
                "conv2d",
                List.of(Operand.of("x", Arrays.copyOf(shape, 4))),
                Operand.of("y", shape[0], outputs, height, width),
                prepare,
                2.0 * shape[0] * outputs * height * width * terms);
    }

    private static long[] extents(String op, String form, String shape) {
        String[] parts = shape.split(",", -1);
        long[] extents = new long[parts.length];
        for (int i = 0; i < parts.length; i++) {
            String part = parts[i].strip();
            extents[i] = part.matches("[0-9]{1,9}") ? Long.parseLong(part) : -1;
        }
        if (extents.length != form.split(",", -1).length
                || IntStream.range(0, extents.length)
                        .anyMatch(i -> extents[i] < (form.endsWith("PAD") && i == extents.length - 1 ? 0 : 1))) {
            throw Flags.invalid("--op " + op + " needs --shape " + form
                    + ", whole numbers from 1 to 999999999, but the shape is \"" + shape + "\".");
        }
        return extents;
    }
}
