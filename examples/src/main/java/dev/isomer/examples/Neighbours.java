package dev.isomer.examples;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.Axis;
import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Input;
import dev.isomer.compiler.LoopSchedule;
import dev.isomer.compiler.Reductions;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.Kernel;
import dev.isomer.tensor.Tensor;
import java.util.Arrays;
import java.util.List;
import java.util.Map;

/** The nearest points to each query, from a matrix of distances. Each lane searches for one query. */
final class Neighbours {
    static final int K = 4;

    /** The indices, {@code [queries, K]} with the nearest first, from each side. */
    record Outcome(Tensor isomer, Tensor plainJava) {}

    private Neighbours() {}

    public static void main(String[] args) {
        try (Context context = Context.create()) {
            run(Report.console(), context, Noise.of(1, 4000, 2000));
        }
    }

    static Kernel compile(Context context) {
        Axis query = Axis.dynamic("query"), point = Axis.dynamic("point"), place = Axis.of("place", K);
        Input distances = Input.f32("distances", query, point);
        Expr index = Reductions.topK(point, distances.at(query, point).neg(), K, place);
        Algorithm nearest = Algorithm.of("nearest", List.of(query, place), index);

        LoopSchedule loops = LoopSchedule.of(nearest)
                .tile("query", 16)
                .parallel("query_tile")
                .vectorize("query_lane", 16)
                .unroll("place", K)
                .unroll("point", 4);
        return context.compile(nearest, loops);
    }

    static void plainJava(float[] distances, int queries, int points, int[] nearest) {
        float[] least = new float[K];
        for (int query = 0; query < queries; query++) {
            Arrays.fill(least, Float.POSITIVE_INFINITY);
            for (int point = 0; point < points; point++) {
                float distance = distances[query * points + point];
                if (distance < least[K - 1]) {
                    int place = K - 1;
                    for (; place > 0 && distance < least[place - 1]; place--) {
                        least[place] = least[place - 1];
                        nearest[query * K + place] = nearest[query * K + place - 1];
                    }
                    least[place] = distance;
                    nearest[query * K + place] = point;
                }
            }
        }
    }

    static Outcome run(Report report, Context context, Tensor distances) {
        int queries = (int) distances.shape(0), points = (int) distances.shape(1);
        float[] values = distances.toFloatArray();
        int[] plain = new int[queries * K];
        Kernel kernel = compile(context);
        Tensor nearest = Tensor.zeros(ElementType.I32, queries, K);
        report.compare(
                () -> plainJava(values, queries, points, plain),
                context,
                on -> on.run(kernel, Map.of("distances", distances, "nearest", nearest)));
        report.line("The same neighbours as plain Java: " + Arrays.equals(nearest.toIntArray(), plain));
        report.line(kernel.loops());
        return new Outcome(nearest, Tensor.wrap(plain, nearest.shape()));
    }
}
