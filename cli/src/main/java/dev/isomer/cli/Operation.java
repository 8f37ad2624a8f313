package dev.isomer.cli;

import dev.isomer.compiler.ElementType;
import dev.isomer.tensor.Dim;
import dev.isomer.tensor.Graph;
import dev.isomer.tensor.Ops;
import dev.isomer.tensor.Tensor;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.function.BiFunction;

/** What {@code --op} and {@code --shape} name: one call of an op on row-major f32 operands. It holds no memory. */
record Operation(
        String name, List<Operand> operands, Operand result, BiFunction<Ops, List<Tensor>, Tensor> call, double flops) {
    static final String NAMES = "matmul or attention";
    static final String SHAPES = "M,N,K for matmul; B,H,KVH,Q,KV,D for attention.";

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
            default -> throw Flags.invalid("--op must be " + NAMES + ", but is " + op + ".");
        };
    }

    /** Returns the graph from the operands to the result. */
    Graph graph() {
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
                (ops, in) -> ops.matmul(in.get(0), in.get(1)),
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
                (ops, in) -> ops.attention(in.get(0), in.get(1), in.get(2)),
                4.0 * batch * heads * queries * keys * dim);
    }

    private static long[] extents(String op, String form, String shape) {
        String[] parts = shape.split(",", -1);
        long[] extents = new long[parts.length];
        for (int i = 0; i < parts.length; i++) {
            String part = parts[i].strip();
            extents[i] = part.matches("[0-9]{1,9}") ? Long.parseLong(part) : 0;
        }
        if (extents.length != form.split(",", -1).length
                || Arrays.stream(extents).anyMatch(extent -> extent == 0)) {
            throw Flags.invalid("--op " + op + " needs --shape " + form
                    + ", whole numbers from 1 to 999999999, but the shape is \"" + shape + "\".");
        }
        return extents;
    }
}
