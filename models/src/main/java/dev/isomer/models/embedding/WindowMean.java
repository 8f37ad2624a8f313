package dev.isomer.models.embedding;

import dev.isomer.compiler.ElementType;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.Dim;
import dev.isomer.tensor.Graph;
import dev.isomer.tensor.Program;
import dev.isomer.tensor.Tensor;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Averages the vectors of a long text's windows. It adds one at a time, so their batches cannot change a bit. */
final class WindowMean implements AutoCloseable {
    private final int width;
    private final boolean normalized;
    private final Program program;

    WindowMean(Context context, int width, boolean normalized) {
        this.width = width;
        this.normalized = normalized;
        program = context.compile(Graph.builder("windows")
                .input("earlier", ElementType.F32, Dim.of(1), Dim.of(width))
                .input("window", ElementType.F32, Dim.of(1), Dim.of(width))
                .input("share", ElementType.F32, Dim.of(1), Dim.of(1))
                .define(g -> {
                    Tensor sum = g.add(g.input("earlier"), g.multiply(g.input("window"), g.input("share")));
                    g.output("sum", sum);
                    g.output("unit", PoolingHead.normalize(g, sum));
                }));
    }

    /**
     * Adds the vector of a text's window to the result for the windows before it. After the last, that is the text's vector.
     *
     * @param earlier null for the first window
     */
    float[] add(float @Nullable [] earlier, float[] vector, TokenizedText text, int window) {
        float[] sum = new float[width];
        float[] unit = new float[width];
        program.run(Map.of(
                "earlier", Tensor.wrap(earlier == null ? new float[width] : earlier, 1, width),
                "window", Tensor.wrap(vector, 1, width),
                "share", Tensor.wrap(new float[] {text.share(window)}, 1, 1),
                "sum", Tensor.wrap(sum, 1, width),
                "unit", Tensor.wrap(unit, 1, width)));
        return normalized && window == text.windows() - 1 ? unit : sum;
    }

    @Override
    public void close() {
        program.close();
    }
}
