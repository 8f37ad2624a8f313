package dev.isomer.bench.kernels;

import dev.isomer.compiler.Axis;
import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Input;
import dev.isomer.compiler.Range;
import dev.isomer.compiler.Reductions;
import dev.isomer.compiler.Source;
import dev.isomer.compiler.Stage;
import dev.isomer.tensor.Tensor;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.stream.IntStream;

/** Maxima, rankings and nearest neighbours. The vectors hold small whole numbers, so no order of addition changes a rank. */
final class Searches {
    private static final int FEW_PLACES = 10;
    private static final int PLACES = 100;
    private static final int DIMENSIONS = 128;
    private static final int QUERIES = 4;

    private final Axis query = Axis.dynamic("query");
    private final Axis row = Axis.dynamic("row");
    private final Axis d = Axis.of("d", DIMENSIONS);

    static float[] uniform(int count) {
        SplittableRandom random = new SplittableRandom(count);
        float[] values = new float[count];
        for (int i = 0; i < count; i++) {
            values[i] = random.nextFloat();
        }
        return values;
    }

    private static byte[] bytes(int count) {
        byte[] values = new byte[count];
        new SplittableRandom(count).nextBytes(values);
        return values;
    }

    private static float[] widened(byte[] bytes) {
        float[] values = new float[bytes.length];
        for (int i = 0; i < values.length; i++) {
            values[i] = bytes[i];
        }
        return values;
    }

    KernelCase max(int count) {
        Expr term = Input.f32("x", row).at(row);
        Stage most = Stage.of(
                "most", List.of(), Range.of(row).fold(Expr.of(Float.NEGATIVE_INFINITY), held -> held.max(term)));
        float[] x = uniform(count);
        float[] out = new float[1];
        Runnable plain = () -> {
            float held = Float.NEGATIVE_INFINITY;
            for (float value : x) {
                held = Math.max(held, value);
            }
            out[0] = held;
        };
        return new KernelCase(most, Map.of("x", Tensor.wrap(x, count)), plain, Tensor.wrap(out));
    }

    KernelCase argmax(int count) {
        Stage best = Stage.of(
                "best", List.of(), Reductions.argmax(row, Input.f32("x", row).at(row)));
        float[] x = uniform(count);
        int[] out = new int[1];
        Runnable plain = () -> {
            int leader = 0;
            for (int i = 1; i < x.length; i++) {
                if (x[i] > x[leader]) {
                    leader = i;
                }
            }
            out[0] = leader;
        };
        return new KernelCase(best, Map.of("x", Tensor.wrap(x, count)), plain, Tensor.wrap(out));
    }

    private Stage ranked(Source scores, int places) {
        Axis place = Axis.of("place", places);
        return Stage.of("best", List.of(query, place), Reductions.topK(row, scores.at(query, row), places, place));
    }

    /** Ranks each row of scores by insertion. */
    private static void rank(float[] scores, int rows, int places, int[] best) {
        float[] held = new float[places];
        for (int q = 0; q < best.length / places; q++) {
            Arrays.fill(held, Float.NEGATIVE_INFINITY);
            for (int i = 0; i < rows; i++) {
                float score = scores[q * rows + i];
                if (score > held[places - 1]) {
                    int place = places - 1;
                    for (; place > 0 && score > held[place - 1]; place--) {
                        held[place] = held[place - 1];
                        best[q * places + place] = best[q * places + place - 1];
                    }
                    held[place] = score;
                    best[q * places + place] = i;
                }
            }
        }
    }

    KernelCase topTen(int queries, int rows) {
        float[] scores = uniform(queries * rows);
        int[] best = new int[queries * FEW_PLACES];
        return new KernelCase(
                ranked(Input.f32("scores", query, row), FEW_PLACES),
                Map.of("scores", Tensor.wrap(scores, queries, rows)),
                () -> rank(scores, rows, FEW_PLACES, best),
                Tensor.wrap(best, queries, FEW_PLACES));
    }

    /** The order of a stable sort. Java's stable sort takes only objects. */
    KernelCase sorted(int count) {
        Stage order = Stage.of(
                "order",
                List.of(row),
                Reductions.argsort(row, Input.f32("x", row).at(row), row));
        float[] x = uniform(count);
        Integer[] boxed = IntStream.range(0, count).boxed().toArray(Integer[]::new);
        Integer[] held = new Integer[count];
        int[] out = new int[count];
        Runnable plain = () -> {
            System.arraycopy(boxed, 0, held, 0, count);
            Arrays.sort(held, (a, b) -> Float.compare(x[a], x[b]));
            Arrays.setAll(out, place -> held[place]);
        };
        return new KernelCase(order, Map.of("x", Tensor.wrap(x, count)), plain, Tensor.wrap(out, count));
    }

    private KernelCase search(ElementType type, Tensor queries, Tensor index, float[] scores, Runnable score) {
        Expr a = Input.of("queries", type, List.of(query, d)).at(query, d);
        Expr b = Input.of("index", type, List.of(row, d)).at(row, d);
        Expr product = type.isFloat() ? Reductions.dot(d, a, b) : Reductions.sum(d, a.mul(b));
        int[] best = new int[QUERIES * PLACES];
        Runnable plain = () -> {
            score.run();
            rank(scores, scores.length / QUERIES, PLACES, best);
        };
        return new KernelCase(
                ranked(Stage.of("scores", List.of(query, row), product), PLACES),
                Map.of("queries", queries, "index", index),
                plain,
                Tensor.wrap(best, QUERIES, PLACES));
    }

    KernelCase floatSearch(int rows) {
        float[] queries = widened(bytes(QUERIES * DIMENSIONS));
        float[] index = widened(bytes(rows * DIMENSIONS));
        float[] scores = new float[QUERIES * rows];
        Runnable score = () -> {
            for (int i = 0; i < rows; i++) {
                for (int q = 0; q < QUERIES; q++) {
                    float sum = 0;
                    for (int k = 0; k < DIMENSIONS; k++) {
                        sum += queries[q * DIMENSIONS + k] * index[i * DIMENSIONS + k];
                    }
                    scores[q * rows + i] = sum;
                }
            }
        };
        return search(
                ElementType.F32,
                Tensor.wrap(queries, QUERIES, DIMENSIONS),
                Tensor.wrap(index, rows, DIMENSIONS),
                scores,
                score);
    }

    KernelCase byteSearch(int rows) {
        byte[] queries = bytes(QUERIES * DIMENSIONS);
        byte[] index = bytes(rows * DIMENSIONS);
        float[] scores = new float[QUERIES * rows];
        Runnable score = () -> {
            for (int i = 0; i < rows; i++) {
                for (int q = 0; q < QUERIES; q++) {
                    int sum = 0;
                    for (int k = 0; k < DIMENSIONS; k++) {
                        sum += queries[q * DIMENSIONS + k] * index[i * DIMENSIONS + k];
                    }
                    scores[q * rows + i] = sum;
                }
            }
        };
        return search(
                ElementType.I8,
                Tensor.wrap(ByteBuffer.wrap(queries), ElementType.I8, QUERIES, DIMENSIONS),
                Tensor.wrap(ByteBuffer.wrap(index), ElementType.I8, rows, DIMENSIONS),
                scores,
                score);
    }

    /** One step of Lloyd's algorithm: each centre moves to the mean of the points that are nearest to it. */
    KernelCase kMeans(int count, int clusters) {
        Axis k = Axis.dynamic("k");
        Input points = Input.f32("points", row, d);
        Expr offset = points.at(row, d).sub(Input.f32("centres", k, d).at(k, d));
        Stage nearest = Stage.of("nearest", List.of(row), Reductions.argmin(k, Reductions.dot(d, offset, offset)));
        Stage sizes = Stage.of("sizes", List.of(k), Reductions.scatterAdd(row, nearest.at(row), k, Expr.of(1)));
        Expr sum = Reductions.scatterAdd(row, nearest.at(row), k, points.at(row, d));
        Stage moved = Stage.of("moved", List.of(k, d), sum.div(sizes.at(k).toFloat()));

        float[] x = widened(bytes(count * DIMENSIONS));
        float[] centres = Arrays.copyOf(x, clusters * DIMENSIONS);
        float[] out = new float[centres.length];
        return new KernelCase(
                moved,
                Map.of(
                        "points", Tensor.wrap(x, count, DIMENSIONS),
                        "centres", Tensor.wrap(centres, clusters, DIMENSIONS)),
                () -> lloyd(x, centres, out),
                Tensor.wrap(out, clusters, DIMENSIONS));
    }

    private static void lloyd(float[] points, float[] centres, float[] out) {
        int[] sizes = new int[centres.length / DIMENSIONS];
        Arrays.fill(out, 0);
        for (int point = 0; point < points.length; point += DIMENSIONS) {
            int nearest = 0;
            float least = Float.POSITIVE_INFINITY;
            for (int k = 0; k < sizes.length; k++) {
                float distance = 0;
                for (int i = 0; i < DIMENSIONS; i++) {
                    float offset = points[point + i] - centres[k * DIMENSIONS + i];
                    distance += offset * offset;
                }
                if (distance < least) {
                    least = distance;
                    nearest = k;
                }
            }
            sizes[nearest]++;
            for (int i = 0; i < DIMENSIONS; i++) {
                out[nearest * DIMENSIONS + i] += points[point + i];
            }
        }
        for (int i = 0; i < out.length; i++) {
            out[i] /= sizes[i / DIMENSIONS];
        }
    }
}
