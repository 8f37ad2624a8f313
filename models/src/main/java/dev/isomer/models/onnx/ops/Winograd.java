package dev.isomer.models.onnx.ops;

import dev.isomer.compiler.Axis;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Input;
import dev.isomer.compiler.Range;
import dev.isomer.compiler.Reductions;
import dev.isomer.compiler.Stage;
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.ops.Linear;
import dev.isomer.tensor.kernel.KernelBuilder;
import java.util.Arrays;
import java.util.List;
import java.util.function.ToDoubleBiFunction;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * A 3×3 convolution by minimal filtering (Lavin and Gray, 2016): patches and filters are evaluated at a few points,
 * multiplied there, and interpolated into tiles of outputs. Tiles of 2×2 take 4/9 of the multiplications, and tiles of 4×4
 * take 1/4. The weights alone decide whether it is used, so the bits do not depend on the image or the machine.
 *
 * @param tile the side of a tile of outputs
 */
record Winograd(int tile) {
    private static final int TAPS = 3;

    /** With fewer channels on either side, the transforms cost more than they save. */
    private static final int FEWEST_CHANNELS = 32;

    /** Tiles of 4 make the weights four times as large. With more filters than this, reading them is the larger cost. */
    private static final int MOST_FILTERS_FOR_LARGE_TILES = 128 * 128;

    /** The points besides infinity. Reciprocal pairs keep the matrices' entries, and so the rounding errors, small. */
    private static final double[] POINTS = {0, 1, -1, 0.5, -2};

    /** Returns the method for a node, or null if it is to be computed directly. */
    static @Nullable Winograd of(Operation op) {
        View w = op.input(1);
        boolean suits = w.rank() == 4
                && w.shape(2) == TAPS
                && w.shape(3) == TAPS
                && Math.min(w.shape(0), w.shape(1)) >= FEWEST_CHANNELS
                && op.integer("group", 1) == 1
                && IntStream.concat(Arrays.stream(op.integers("strides")), Arrays.stream(op.integers("dilations")))
                        .allMatch(step -> step == 1);
        return suits ? new Winograd(w.shape(0) * w.shape(1) <= MOST_FILTERS_FOR_LARGE_TILES ? 4 : 2) : null;
    }

    /** Returns the side of the patch that a tile reads, which is also the number of points. */
    private int patch() {
        return tile + TAPS - 1;
    }

    /** Returns the coefficients of the polynomial that is 0 at every finite point but one. */
    private double[] vanishing(int spared) {
        double[] product = new double[patch()];
        product[0] = 1;
        for (int point = 0; point < patch() - 1; point++) {
            for (int k = patch() - 1; k >= 0 && point != spared; k--) {
                product[k] = (k > 0 ? product[k - 1] : 0) - POINTS[point] * product[k];
            }
        }
        return product;
    }

    /** Returns the value of the monomial {@code x^k} at a point, among polynomials with so many coefficients. */
    private double monomial(int point, int k, int coefficients) {
        return point < patch() - 1 ? StrictMath.pow(POINTS[point], k) : k == coefficients - 1 ? 1 : 0;
    }

    private double filterEntry(int point, int tap) {
        double divisor = 1;
        for (int other = 0; other < patch() - 1 && point < patch() - 1; other++) {
            divisor *= other == point ? 1 : POINTS[point] - POINTS[other];
        }
        return monomial(point, tap, TAPS) / divisor;
    }

    private static Input matrix(
            KernelBuilder sketch, Axis row, int rows, Axis column, int columns, ToDoubleBiFunction<Integer, Integer> entry) {
        float[] entries = new float[rows * columns];
        for (int i = 0; i < entries.length; i++) {
            entries[i] = (float) entry.applyAsDouble(i / columns, i % columns);
        }
        return sketch.input((View) Tensor.copyOf(entries, rows, columns), List.of(row, column));
    }

    private static Expr sum(Axis axis, Expr a, Expr b) {
        return Range.of(axis).fold(Expr.of(0f), sum -> Expr.fma(a, b, sum));
    }

    /** Returns the filters at each pair of points, as {@code [pairs, panels, channels, rows]}. */
    View pack(Operation op) {
        View w = op.dense(op.input(1).permuted(2, 3, 1, 0));
        KernelBuilder sketch = op.sketch();
        Axis a = sketch.fixed("a", patch());
        Axis b = sketch.fixed("b", patch());
        Axis i = sketch.fixed("i", TAPS);
        Axis j = sketch.fixed("j", TAPS);
        Axis filter = sketch.axis(w.shape(2) * w.shape(3));
        Input g = matrix(sketch, a, patch(), i, TAPS, this::filterEntry);
        Expr weight = sketch.element(w.reshape(TAPS, TAPS, w.shape(2) * w.shape(3)), List.of(i, j, filter));
        View filters = sketch.result(List.of(a, b, filter), sum(i, g.at(a, i), sum(j, g.at(b, j), weight)));
        return Products.panels(op, filters.reshape((long) patch() * patch(), w.shape(2), w.shape(3)));
    }

    /** Convolves {@code [batch, height, width, channels]}. The result has whole tiles, so it may have extra positions. */
    View convolve(Operation op, View x, List<Slide> slides) {
        long down = Math.ceilDiv(slides.getFirst().positions(), tile);
        long across = Math.ceilDiv(slides.getLast().positions(), tile);
        long outputs = op.input(1).shape(0);
        View patches = patches(op, x, slides, down, across);
        View products = products(
                op, patches.reshape((long) patch() * patch(), x.shape(0) * down * across, x.shape(3)), outputs);
        return tiles(op, products.reshape(patch(), patch(), x.shape(0), down, across, outputs))
                .reshape(x.shape(0), down * tile, across * tile, outputs);
    }

    private View patches(Operation op, View x, List<Slide> slides, long down, long across) {
        View image = Convolving.padded(
                op,
                x,
                List.of(
                        slides.getFirst().withPositions(down * tile),
                        slides.getLast().withPositions(across * tile)),
                1);
        KernelBuilder sketch = op.sketch();
        List<Axis> own = Convolving.axes(sketch, image, "in");
        Axis n = own.getFirst();
        Axis c = own.getLast();
        Axis row = sketch.fixed("row", down);
        Axis column = sketch.fixed("column", across);
        Axis a = sketch.fixed("a", patch());
        Axis b = sketch.fixed("b", patch());
        Axis i = sketch.fixed("i", patch());
        Input evaluate = matrix(sketch, a, patch(), i, patch(), (point, k) -> vanishing(point)[k]);
        Expr pixel = sketch.input(image, own).at(n, row.mul(tile).add(i), own.get(2), c);
        Stage bands = Stage.of("bands", List.of(n, row, own.get(2), a, c), sum(i, evaluate.at(a, i), pixel));
        return sketch.result(
                List.of(a, b, n, row, column, c),
                sum(i, evaluate.at(b, i), bands.at(n, row, column.mul(tile).add(i), a, c)));
    }

    private static View products(Operation op, View patches, long outputs) {
        View w = op.weights().getFirst();
        KernelBuilder sketch = op.sketch();
        Axis pair = sketch.fixed("pair", patches.shape(0));
        Axis m = sketch.fixed("m", patches.shape(1));
        Axis c = sketch.fixed("c", patches.shape(2));
        Axis o = sketch.fixed("o", outputs);
        Input filters =
                sketch.input(w, List.of(pair, sketch.fixed("panel", w.shape(1)), c, sketch.fixed("lane", w.shape(-1))));
        Expr weight = filters.at(pair, o.div(Linear.panel(w.type())), c, o.mod(Linear.panel(w.type())));
        return sketch.result(
                List.of(pair, m, o), Reductions.dot(c, sketch.element(patches, List.of(pair, m, c)), weight));
    }

    private View tiles(Operation op, View products) {
        KernelBuilder sketch = op.sketch();
        Axis a = sketch.fixed("a", patch());
        Axis b = sketch.fixed("b", patch());
        Axis n = sketch.axis(products.shape(2));
        Axis row = sketch.fixed("row", products.shape(3));
        Axis column = sketch.fixed("column", products.shape(4));
        Axis o = sketch.fixed("o", products.shape(5));
        Axis i = sketch.fixed("i", tile);
        Axis j = sketch.fixed("j", tile);
        Input interpolate = matrix(sketch, i, tile, a, patch(), (k, point) -> monomial(point, k, tile));
        Expr product = sketch.element(products, List.of(a, b, n, row, column, o));
        Stage bands = Stage.of("bands", List.of(n, row, column, b, i, o), sum(a, interpolate.at(i, a), product));
        return sketch.result(
                List.of(n, row, i, column, j, o), sum(b, interpolate.at(j, b), bands.at(n, row, column, b, i, o)));
    }
}
