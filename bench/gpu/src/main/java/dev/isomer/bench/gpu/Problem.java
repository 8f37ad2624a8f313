package dev.isomer.bench.gpu;

import dev.isomer.compiler.ElementType;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.Dim;
import dev.isomer.tensor.Graph;
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.WeightFormat;
import dev.isomer.tensor.Weights;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.SplittableRandom;
import java.util.function.Function;
import java.util.stream.Collectors;

/** One op at one shape: {@code M,N,K} for matmul, {@code B,H,KVH,Q,KV,D} for attention, {@code OUTPUTS,INPUTS} for Q4_K. */
record Problem(RunPart op, List<Long> shape) {
    static final String RESULT = "y";
    private static final String WEIGHTS = "w";
    private static final WeightFormat Q4_K = WeightFormat.Q4_K;

    static Problem of(RunPart op, long... shape) {
        return new Problem(op, Arrays.stream(shape).boxed().toList());
    }

    /** Returns the Q4_K product with the least multiple of 1,024 outputs whose weights take so many bytes. */
    static Problem quantized(long inputs, long leastBytes) {
        return of(RunPart.Q4_K, Math.ceilDiv(leastBytes, 1024 * rowBytes(inputs)) * 1024, inputs);
    }

    private static long rowBytes(long inputs) {
        return inputs / Q4_K.blockLength() * Q4_K.blockBytes();
    }

    private long at(int dimension) {
        return shape.get(dimension);
    }

    /** Returns what a rate counts: the bytes of quantized weights as a file holds them, or else floating-point operations. */
    double work() {
        return switch (op) {
            case MATMUL -> 2.0 * at(0) * at(1) * at(2);
            case ATTENTION -> 4.0 * at(0) * at(1) * at(3) * at(4) * at(5);
            default -> (double) at(0) * rowBytes(at(1));
        };
    }

    String unit() {
        return op == RunPart.Q4_K ? "GB/s" : "GFLOP/s";
    }

    /**
     * Returns how far the peer's result may lie from ours, as a share of its norm. TF32's 11 bits would exceed the bound for
     * floats. In the quantized product, we round activations to 8 bits, and the peer rounds everything to bf16.
     */
    double tolerance() {
        return op == RunPart.Q4_K ? 2e-2 : 2e-5;
    }

    /** Returns seeded operands, which are the same on every machine. */
    Map<String, Tensor> operands(Arena arena) {
        SplittableRandom random = new SplittableRandom(1);
        return switch (op) {
            case MATMUL -> Map.of("a", uniform(arena, random, at(0), at(2)), "b", uniform(arena, random, at(2), at(1)));
            case ATTENTION ->
                Map.of(
                        "q", uniform(arena, random, at(0), at(1), at(3), at(5)),
                        "k", uniform(arena, random, at(0), at(2), at(4), at(5)),
                        "v", uniform(arena, random, at(0), at(2), at(4), at(5)));
            default -> Map.of("x", uniform(arena, random, 1, at(1)), WEIGHTS, blocks(arena, random));
        };
    }

    /** Returns those of the operands that are the graph's inputs. */
    static Map<String, Tensor> inputs(Map<String, Tensor> operands) {
        Map<String, Tensor> inputs = new HashMap<>(operands);
        inputs.remove(WEIGHTS);
        return inputs;
    }

    /** Returns the op as a graph. Its weights are packed into memory that the context owns. */
    Graph graph(Context context, Map<String, Tensor> operands) {
        Graph.Builder builder = Graph.builder(op.toString());
        inputs(operands)
                .forEach((name, tensor) -> builder.input(
                        name,
                        tensor.type(),
                        Arrays.stream(tensor.shape()).mapToObj(Dim::of).toArray(Dim[]::new)));
        Function<Graph.Scope, Tensor> body = switch (op) {
            case MATMUL -> g -> g.matmul(g.input("a"), g.input("b"));
            case ATTENTION -> g -> g.attention(g.input("q"), g.input("k"), g.input("v"));
            default -> {
                Weights weights = context.pack(Objects.requireNonNull(operands.get(WEIGHTS)), Q4_K);
                yield g -> g.linear(g.input("x"), weights);
            }
        };
        return builder.define(g -> {
            g.output(RESULT, body.apply(g));
            // An input that is also an output is never overwritten, so a run can be repeated on it.
            inputs(operands).keySet().forEach(name -> g.output(name + " kept", g.input(name)));
        });
    }

    private static Tensor uniform(Arena arena, SplittableRandom random, long... shape) {
        Tensor tensor = Tensor.zeros(arena, ElementType.F32, shape);
        MemorySegment memory = tensor.segment();
        for (long i = 0, size = tensor.size(); i < size; i++) {
            memory.setAtIndex(ValueLayout.JAVA_FLOAT, i, (random.nextLong() >> 40) * 0x1p-23f);
        }
        return tensor;
    }

    /** Any bytes are valid codes and sub-scales. Each block starts with its scale and offset, here such that weights centre on 0. */
    private Tensor blocks(Arena arena, SplittableRandom random) {
        Tensor tensor = Tensor.zeros(arena, ElementType.U8, at(0), rowBytes(at(1)));
        MemorySegment memory = tensor.segment();
        for (long block = 0; block < memory.byteSize(); block += Q4_K.blockBytes()) {
            for (int word = 0; word < Q4_K.blockBytes(); word += Long.BYTES) {
                memory.set(ValueLayout.JAVA_LONG, block + word, random.nextLong());
            }
            float scale = random.nextFloat(0x1p-12f, 0x1p-11f);
            memory.set(ValueLayout.JAVA_SHORT, block, Float.floatToFloat16(scale));
            memory.set(ValueLayout.JAVA_SHORT, block + Short.BYTES, Float.floatToFloat16(7.5f * scale));
        }
        return tensor;
    }

    @Override
    public String toString() {
        return op + " " + shape.stream().map(String::valueOf).collect(Collectors.joining(","));
    }
}
