package dev.isomer.models.embedding;

import dev.isomer.compiler.ElementType;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.Dim;
import dev.isomer.tensor.Graph;
import dev.isomer.tensor.Program;
import dev.isomer.tensor.Tensor;
import java.nio.FloatBuffer;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** What is done to vectors once they have left the model's steps. Thread-safe. */
final class VectorMath implements AutoCloseable {
    private static final int ROWS = 64;

    private final int width;
    private final Program adding;
    private final Program scaling;

    /** Plans for vectors of up to {@code width} components. */
    VectorMath(Context context, int width) {
        this.width = width;
        adding = context.compile(Graph.builder("windows")
                .input("earlier", ElementType.F32, Dim.of(1), Dim.of(width))
                .input("window", ElementType.F32, Dim.of(1), Dim.of(width))
                .input("share", ElementType.F32, Dim.of(1), Dim.of(1))
                .define(g ->
                        g.output("sum", g.add(g.input("earlier"), g.multiply(g.input("window"), g.input("share"))))));
        try {
            scaling = context.compile(Graph.builder("normalize")
                    .input("vectors", ElementType.F32, Dim.upTo("rows", ROWS), Dim.upTo("components", width))
                    .define(g -> g.output("units", PoolingHead.normalize(g, g.input("vectors")))));
        } catch (RuntimeException | Error failure) {
            adding.close();
            throw failure;
        }
    }

    /**
     * Adds a share of a window's vector to the sum for the windows before it. One at a time, their batches cannot change a bit.
     *
     * @param earlier null for a text's first window
     */
    float[] add(float @Nullable [] earlier, float[] window, float share) {
        float[] sum = new float[width];
        adding.run(Map.of(
                "earlier", Tensor.wrap(earlier == null ? new float[width] : earlier, 1, width),
                "window", Tensor.wrap(window, 1, width),
                "share", Tensor.wrap(new float[] {share}, 1, 1),
                "sum", Tensor.wrap(sum, 1, width)));
        return sum;
    }

    /** Scales vectors of one size to length 1, in place. */
    void normalize(List<float[]> vectors) {
        for (int first = 0; first < vectors.size(); first += ROWS) {
            List<float[]> some = vectors.subList(first, Math.min(first + ROWS, vectors.size()));
            int size = some.getFirst().length;
            FloatBuffer rows = FloatBuffer.allocate(some.size() * size);
            FloatBuffer units = FloatBuffer.allocate(rows.capacity());
            some.forEach(rows::put);
            scaling.run(Map.of(
                    "vectors", Tensor.wrap(rows.array(), some.size(), size),
                    "units", Tensor.wrap(units.array(), some.size(), size)));
            some.forEach(units::get);
        }
    }

    @Override
    public void close() {
        adding.close();
        scaling.close();
    }
}
