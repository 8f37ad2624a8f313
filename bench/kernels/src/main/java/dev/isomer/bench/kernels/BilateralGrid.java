package dev.isomer.bench.kernels;

import dev.isomer.compiler.Axis;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Input;
import dev.isomer.compiler.Reductions;
import dev.isomer.compiler.Source;
import dev.isomer.compiler.Stage;
import java.util.Arrays;
import java.util.List;
import java.util.Map;

/**
 * An edge-preserving blur (Chen, Paris and Durand, 2007). Pixels are summed into a coarse grid over place and brightness,
 * which is blurred and then sampled. Each point of the grid holds a sum and a count.
 */
final class BilateralGrid {
    private static final int CELL = 8;
    private static final int STEPS = 10;

    /** The grid has a margin of one point for the blur, and one more at the far end for sampling. */
    private static final int EXTRA = 4;

    private static final int BINS = STEPS + EXTRA;
    private static final int BEFORE = CELL + CELL / 2;

    private final Image image;
    private final int height;
    private final int width;
    private final float[] grid;
    private final float[] spare;
    private final Image out;

    private BilateralGrid(Image image) {
        this.image = image;
        this.height = image.height / CELL + EXTRA;
        this.width = image.width / CELL + EXTRA;
        this.grid = new float[BINS * height * width * 2];
        this.spare = new float[grid.length];
        this.out = new Image(image.height, image.width);
    }

    static KernelCase of(Image image) {
        BilateralGrid plain = new BilateralGrid(image);
        return new KernelCase(algorithm(), Map.of("image", image.tensor()), plain::run, plain.out.tensor());
    }

    private static Stage algorithm() {
        Axis y = Axis.dynamic("y");
        Axis x = Axis.dynamic("x");
        Input in = Input.f32("image", y, x);
        Axis c = Axis.of("c", 2);
        Axis z = Axis.of("z", BINS);
        Axis i = Axis.of("i", y.extent().div(CELL).add(EXTRA));
        Axis j = Axis.of("j", x.extent().div(CELL).add(EXTRA));
        Axis dy = Axis.of("dy", CELL);
        Axis dx = Axis.of("dx", CELL);
        List<Axis> axes = List.of(c, z, i, j);
        Expr pixel = in.clampedAt(
                i.mul(CELL).add(dy).sub(BEFORE), j.mul(CELL).add(dx).sub(BEFORE));
        Expr bin = pixel.mul(STEPS).add(0.5f).toInt().add(1);
        Expr term = Expr.select(c.eq(0), pixel, Expr.of(1f));
        Source grid = Stage.of("grid", axes, Reductions.scatterAdd(List.of(dy, dx), List.of(bin), List.of(z), term));
        for (int along = 1; along < axes.size(); along++) {
            Expr sum = grid.at(c, z, i, j).mul(2);
            for (int d = -1; d <= 1; d += 2) {
                Expr[] place = axes.toArray(Expr[]::new);
                place[along] = place[along].add(d);
                sum = sum.add(grid.clampedAt(place));
            }
            grid = Stage.of("blurred" + along, axes, sum);
        }
        Expr level = in.at(y, x).mul(STEPS);
        return Stage.of("smooth", List.of(y, x), sample(grid, 0, level, y, x).div(sample(grid, 1, level, y, x)));
    }

    private static Expr sample(Source grid, int c, Expr level, Axis y, Axis x) {
        Expr bin = level.toInt();
        Expr[] corners = new Expr[8];
        Arrays.setAll(
                corners,
                k -> grid.at(
                        Expr.of(c),
                        bin.add(1 + (k >> 2)),
                        y.div(CELL).add(1 + ((k >> 1) & 1)),
                        x.div(CELL).add(1 + (k & 1))));
        List<Expr> shares =
                List.of(x.mod(CELL).toFloat().div(CELL), y.mod(CELL).toFloat().div(CELL), level.sub(bin.toFloat()));
        for (int axis = 0; axis < shares.size(); axis++) {
            for (int k = 0; k < 4 >> axis; k++) {
                corners[k] = corners[2 * k].add(
                        corners[2 * k + 1].sub(corners[2 * k]).mul(shares.get(axis)));
            }
        }
        return corners[0];
    }

    private int place(int z, int i, int j) {
        return ((z * height + i) * width + j) * 2;
    }

    private void run() {
        splat();
        blur(grid, spare, BINS, place(1, 0, 0));
        blur(spare, grid, height, place(0, 1, 0));
        blur(grid, spare, width, place(0, 0, 1));
        for (int y = 0; y < out.height; y++) {
            for (int x = 0; x < out.width; x++) {
                float level = image.at(y, x) * STEPS;
                int corner = place((int) level + 1, y / CELL + 1, x / CELL + 1);
                float[] shares = {(float) (x % CELL) / CELL, (float) (y % CELL) / CELL, level - (int) level};
                out.set(y, x, sample(corner, shares) / sample(corner + 1, shares));
            }
        }
    }

    private void splat() {
        Arrays.fill(grid, 0);
        for (int y = 0; y < height * CELL; y++) {
            for (int x = 0; x < width * CELL; x++) {
                float pixel = image.clampedAt(y - BEFORE, x - BEFORE);
                int at = place((int) (pixel * STEPS + 0.5f) + 1, y / CELL, x / CELL);
                grid[at] += pixel;
                grid[at + 1] += 1;
            }
        }
    }

    private static void blur(float[] from, float[] to, int extent, int stride) {
        for (int start = 0; start < to.length; start += stride) {
            int k = start / stride % extent;
            int before = k > 0 ? stride : 0;
            int after = k < extent - 1 ? stride : 0;
            for (int at = start; at < start + stride; at++) {
                to[at] = 2 * from[at] + from[at - before] + from[at + after];
            }
        }
    }

    private float sample(int corner, float[] shares) {
        return lerp(plane(corner, shares), plane(corner + place(1, 0, 0), shares), shares[2]);
    }

    private float plane(int corner, float[] shares) {
        int below = corner + place(0, 1, 0);
        return lerp(
                lerp(spare[corner], spare[corner + 2], shares[0]),
                lerp(spare[below], spare[below + 2], shares[0]),
                shares[1]);
    }

    private static float lerp(float from, float to, float share) {
        return from + (to - from) * share;
    }
}
