package dev.isomer.cli;

import dev.isomer.compiler.ElementType;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.Ops;
import dev.isomer.tensor.Tensor;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.Arrays;
import java.util.Locale;
import java.util.SplittableRandom;
import java.util.function.Consumer;

/** One call of an op, on seeded f32 operands in native memory, into an output that is allocated once. */
record Workload(Consumer<Ops> call, Tensor output, double flops) {
    /** Returns the workload that {@code --op} and {@code --shape} name. */
    static Workload of(String op, String shape) {
        return switch (op.toLowerCase(Locale.ROOT)) {
            case "matmul" -> matmul(extents(op, "M,N,K", shape));
            case "attention" -> attention(extents(op, "B,H,KVH,Q,KV,D", shape));
            default -> throw Flags.invalid("--op must be matmul or attention, but is " + op + ".");
        };
    }

    void run(Context context) {
        call.accept(context.into(output));
    }

    private static Workload matmul(long[] shape) {
        long m = shape[0];
        long n = shape[1];
        long k = shape[2];
        Tensor output = Tensor.zeros(ElementType.F32, m, n);
        Tensor a = uniform(1, m, k);
        Tensor b = uniform(2, k, n);
        return new Workload(ops -> ops.matmul(a, b), output, 2.0 * m * n * k);
    }

    private static Workload attention(long[] shape) {
        long batch = shape[0];
        long heads = shape[1];
        long kvHeads = shape[2];
        long queries = shape[3];
        long keys = shape[4];
        long dim = shape[5];
        Tensor output = Tensor.zeros(ElementType.F32, batch, heads, queries, dim);
        Tensor q = uniform(1, batch, heads, queries, dim);
        Tensor k = uniform(2, batch, kvHeads, keys, dim);
        Tensor v = uniform(3, batch, kvHeads, keys, dim);
        return new Workload(ops -> ops.attention(q, k, v), output, 4.0 * batch * heads * queries * keys * dim);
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

    /** Returns values in [-1, 1) that are the same on every machine, as the digest must be. */
    private static Tensor uniform(long seed, long... shape) {
        Tensor tensor = Tensor.zeros(ElementType.F32, shape);
        MemorySegment memory = tensor.segment();
        SplittableRandom random = new SplittableRandom(seed);
        for (long i = 0, size = tensor.size(); i < size; i++) {
            memory.setAtIndex(ValueLayout.JAVA_FLOAT, i, (random.nextLong() >> 40) * 0x1p-23f);
        }
        return tensor;
    }
}
