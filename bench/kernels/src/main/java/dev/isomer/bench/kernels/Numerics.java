package dev.isomer.bench.kernels;

import static dev.isomer.bench.kernels.Searches.uniform;

import dev.isomer.compiler.Axis;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Input;
import dev.isomer.compiler.Range;
import dev.isomer.compiler.Reductions;
import dev.isomer.compiler.Source;
import dev.isomer.compiler.Stage;
import dev.isomer.tensor.Tensor;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;

/** Sums, sparse and dense products, and forces. */
final class Numerics {
    private static final float SOFTENING = 0.01f;

    private Numerics() {}

    /** A prefix sum of {@code 2^levels} elements, in as many passes, each of which doubles the reach. */
    static KernelCase doublingSum(int levels) {
        Axis n = Axis.dynamic("n");
        Source last = Input.f32("x", n);
        for (int level = 0; level < levels; level++) {
            last = Stage.of("sum" + level, List.of(n), last.at(n).add(last.atOr(Expr.of(0f), n.sub(1 << level))));
        }
        float[] x = uniform(1 << levels);
        float[][] turns = new float[2][x.length];
        Runnable plain = () -> {
            for (int level = 0; level < levels; level++) {
                float[] from = level == 0 ? x : turns[(level - 1) % 2];
                float[] to = turns[level % 2];
                int reach = 1 << level;
                System.arraycopy(from, 0, to, 0, reach);
                for (int i = reach; i < to.length; i++) {
                    to[i] = from[i] + from[i - reach];
                }
            }
        };
        return new KernelCase(
                (Stage) last,
                Map.of("x", Tensor.wrap(x, x.length)),
                plain,
                Tensor.wrap(turns[(levels - 1) % 2], x.length));
    }

    /** A square matrix in compressed sparse rows, with 1 to 39 entries a row, times a vector. */
    static KernelCase sparseProduct(int rows) {
        Axis row = Axis.dynamic("row");
        Axis entry = Axis.dynamic("entry");
        Input starts = Input.i32("starts", Axis.of("bound", row.extent().add(1)));
        Expr term = Input.f32("x", row).at(Input.i32("columns", entry).at(entry));
        Expr value = Input.f32("values", entry).at(entry);
        Stage y = Stage.of(
                "y",
                List.of(row),
                Range.of(entry, starts.at(row), starts.at(row.add(1)))
                        .fold(Expr.of(0f), sum -> Expr.fma(value, term, sum)));

        SplittableRandom random = new SplittableRandom(rows);
        int[] bounds = new int[rows + 1];
        Arrays.setAll(bounds, i -> i == 0 ? 0 : bounds[i - 1] + random.nextInt(1, 40));
        int[] columns = random.ints(bounds[rows], 0, rows).toArray();
        float[] values = uniform(columns.length);
        float[] x = uniform(rows);
        float[] out = new float[rows];
        Runnable plain = () -> {
            for (int i = 0; i < rows; i++) {
                float sum = 0;
                for (int k = bounds[i]; k < bounds[i + 1]; k++) {
                    sum += values[k] * x[columns[k]];
                }
                out[i] = sum;
            }
        };
        Map<String, Tensor> inputs = Map.of(
                "starts", Tensor.wrap(bounds, bounds.length),
                "columns", Tensor.wrap(columns, columns.length),
                "values", Tensor.wrap(values, values.length),
                "x", Tensor.wrap(x, rows));
        return new KernelCase(y, inputs, plain, Tensor.wrap(out, rows));
    }

    /** The pull of all bodies on each. A body is a column: three coordinates and a mass. */
    static KernelCase nBody(int count) {
        Axis body = Axis.dynamic("body");
        Axis other = Axis.of("other", body.extent());
        Axis c = Axis.of("c", 3);
        Input bodies = Input.f32("bodies", Axis.of("part", 4), body);
        Expr[] offsets = new Expr[3];
        Arrays.setAll(offsets, k -> bodies.at(Expr.of(k), other).sub(bodies.at(Expr.of(k), body)));
        Expr square = Arrays.stream(offsets).map(offset -> offset.mul(offset)).reduce(Expr.of(SOFTENING), Expr::add);
        Expr strength = bodies.at(Expr.of(3), other).div(square.mul(square.sqrt()));
        Expr zero = Expr.of(0f);
        List<Expr> pulls = Range.of(other)
                .foldAll(
                        List.of(zero, zero, zero),
                        sums -> List.of(
                                Expr.fma(offsets[0], strength, sums.get(0)),
                                Expr.fma(offsets[1], strength, sums.get(1)),
                                Expr.fma(offsets[2], strength, sums.get(2))));
        Stage pull = Stage.of(
                "pull",
                List.of(c, body),
                Expr.select(c.eq(Expr.of(0)), pulls.get(0), Expr.select(c.eq(Expr.of(1)), pulls.get(1), pulls.get(2))));
        float[] state = uniform(4 * count);
        float[] out = new float[3 * count];
        return new KernelCase(
                pull,
                Map.of("bodies", Tensor.wrap(state, 4, count)),
                () -> attract(state, count, out),
                Tensor.wrap(out, 3, count));
    }

    private static void attract(float[] bodies, int count, float[] out) {
        for (int i = 0; i < count; i++) {
            float x = 0;
            float y = 0;
            float z = 0;
            for (int j = 0; j < count; j++) {
                float dx = bodies[j] - bodies[i];
                float dy = bodies[count + j] - bodies[count + i];
                float dz = bodies[2 * count + j] - bodies[2 * count + i];
                float square = SOFTENING + dx * dx + dy * dy + dz * dz;
                float strength = bodies[3 * count + j] / (square * (float) Math.sqrt(square));
                x += dx * strength;
                y += dy * strength;
                z += dz * strength;
            }
            out[i] = x;
            out[count + i] = y;
            out[2 * count + i] = z;
        }
    }

    /** A 3 × 3 convolution with no padding, from so many channels to as many. */
    static KernelCase convolution(int channels, int side) {
        Axis o = Axis.of("o", channels);
        Axis c = Axis.of("c", channels);
        Axis y = Axis.of("y", side);
        Axis x = Axis.of("x", side);
        Axis dy = Axis.of("dy", 3);
        Axis dx = Axis.of("dx", 3);
        Expr pixel = Input.f32("image", c, Axis.of("rows", side + 2), Axis.of("columns", side + 2))
                .at(c, y.add(dy), x.add(dx));
        Expr weight = Input.f32("filters", o, c, dy, dx).at(o, c, dy, dx);
        Stage features = Stage.of(
                "features", List.of(o, y, x), Reductions.sum(c, Reductions.sum(dy, Reductions.dot(dx, pixel, weight))));
        float[] image = uniform(channels * (side + 2) * (side + 2));
        float[] filters = uniform(channels * channels * 9);
        float[] out = new float[channels * side * side];
        Runnable plain = () -> {
            Arrays.fill(out, 0);
            for (int tap = 0; tap < filters.length; tap++) {
                int from = (tap / 9 % channels * (side + 2) + tap % 9 / 3) * (side + 2) + tap % 3;
                int to = tap / 9 / channels * side * side;
                float factor = filters[tap];
                for (int i = 0; i < side; i++) {
                    for (int j = 0; j < side; j++) {
                        out[to + i * side + j] += factor * image[from + i * (side + 2) + j];
                    }
                }
            }
        };
        Map<String, Tensor> inputs = Map.of(
                "image", Tensor.wrap(image, channels, side + 2, side + 2),
                "filters", Tensor.wrap(filters, channels, channels, 3, 3));
        return new KernelCase(features, inputs, plain, Tensor.wrap(out, channels, side, side));
    }
}
