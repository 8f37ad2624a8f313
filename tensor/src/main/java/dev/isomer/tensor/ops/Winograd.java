package dev.isomer.tensor.ops;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.Axis;
import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Input;
import dev.isomer.compiler.Range;
import dev.isomer.compiler.Reductions;
import dev.isomer.compiler.Stage;
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.Window;
import dev.isomer.tensor.kernel.KernelBuilder;
import dev.isomer.tensor.kernel.KernelCall;
import dev.isomer.tensor.kernel.KernelSpec;
import dev.isomer.tensor.kernel.Layout;
import dev.isomer.tensor.kernel.Site;
import dev.isomer.tensor.memory.TensorType;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.sizes.Shapes;
import dev.isomer.tensor.sizes.Size;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.ToDoubleBiFunction;

/**
 * A 3×3 convolution by minimal filtering (Lavin and Gray, 2016): patches and filters are evaluated at a few points,
 * multiplied there, and interpolated into tiles of outputs. Tiles of 2×2 take 4/9 of the multiplications, and tiles of 4×4
 * take 1/4. The window and the weights' shape alone decide whether it is used, so the bits do not depend on the image or the machine.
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

    /** The matrices that evaluate a filter and a patch, and the one that interpolates a tile. */
    private record Transforms(View filter, View patch, View tile) {}

    private static final Map<Integer, Transforms> TRANSFORMS =
            Map.of(2, new Winograd(2).tabulate(), 4, new Winograd(4).tabulate());

    /** Returns the side of the tiles for a convolution of one group, or 0 if it is to be computed directly. */
    static int tile(Window window, long outputs, long channels) {
        boolean suits = window.spans().size() == 2
                && Math.min(outputs, channels) >= FEWEST_CHANNELS
                && window.spans().stream()
                        .allMatch(span -> span.size() == TAPS && span.stride() == 1 && span.dilation() == 1);
        return !suits ? 0 : outputs * channels <= MOST_FILTERS_FOR_LARGE_TILES ? 4 : 2;
    }

    /** Returns the side of the patch that a tile reads, which is also the number of points. */
    int patch() {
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

    private Transforms tabulate() {
        return new Transforms(
                matrix(patch(), TAPS, this::filterEntry),
                matrix(patch(), patch(), (point, k) -> vanishing(point)[k]),
                matrix(tile, patch(), (k, point) -> monomial(point, k, tile)));
    }

    private static View matrix(int rows, int columns, ToDoubleBiFunction<Integer, Integer> entry) {
        float[] entries = new float[rows * columns];
        for (int i = 0; i < entries.length; i++) {
            entries[i] = (float) entry.applyAsDouble(i / columns, i % columns);
        }
        return View.of(Tensor.copyOf(entries, rows, columns));
    }

    private Transforms transforms() {
        return Objects.requireNonNull(TRANSFORMS.get(tile));
    }

    private static Expr sum(Axis axis, Expr a, Expr b) {
        return Range.of(axis).fold(Expr.of(0f), sum -> Expr.fma(a, b, sum));
    }

    /** Returns {@code [outputs, channels, 3, 3]} at each pair of points, as {@code [pairs, channels, outputs]}. */
    View filters(Site site, View stored) {
        View w = site.dense(stored.permuted(2, 3, 1, 0));
        KernelBuilder kernel = new KernelBuilder(site, "filters");
        Axis a = kernel.fixed("a", patch());
        Axis b = kernel.fixed("b", patch());
        Axis i = kernel.fixed("i", TAPS);
        Axis j = kernel.fixed("j", TAPS);
        Axis filter = kernel.axis(w.dim(2).times(w.dim(3)));
        Input g = kernel.input(transforms().filter(), List.of(a, i));
        Expr weight = kernel.element(w.reshape(TAPS, TAPS, -1), List.of(i, j, filter));
        return kernel.result(List.of(a, b, filter), sum(i, g.at(a, i), sum(j, g.at(b, j), weight)))
                .reshape(-1, w.shape(2), w.shape(3));
    }

    /** Convolves {@code [batch, height, width, channels]}. The result has whole tiles, so it may have extra positions. */
    View convolve(Site site, View x, View w, long outputs, List<WindowAxis> sweeps) {
        long down = Math.ceilDiv(sweeps.getFirst().positions().value(), tile);
        long across = Math.ceilDiv(sweeps.getLast().positions().value(), tile);
        long channels = x.shape(3);
        Size batch = x.dim(0);
        // One image has few tiles, and a product that knows how many fits its registers to them.
        long known = batch.isEqualTo(Size.ONE) ? down * across : 0;
        Size pairs = Size.constant((long) patch() * patch());
        Size count = batch.times(down * across);
        Size[] grid = {Size.constant(patch()), Size.constant(patch()), batch, Size.constant(down), Size.constant(across)
        };
        View image = ZeroPadding.apply(
                site,
                x,
                List.of(
                        sweeps.getFirst().withPositions(down * tile),
                        sweeps.getLast().withPositions(across * tile)));
        View patches = step(
                site,
                new Patches(this, down, across, channels),
                image,
                transforms().patch(),
                Shapes.append(grid, x.dim(3)));
        View rows = patches.reshape(new Size[] {pairs, count, x.dim(3)});
        Size width = Size.constant(outputs);
        View products = step(site, new Products(pairs.value(), known, channels, outputs), rows, w, pairs, count, width)
                .reshape(Shapes.append(grid, width));
        Size[] leading = {batch};
        return step(
                        site,
                        new Tiles(this, Layout.of(products, 3), down, across, outputs),
                        products,
                        transforms().tile(),
                        Shapes.append(leading, Shapes.of(down, tile, across, tile, outputs)))
                .reshape(Shapes.append(leading, Shapes.of(down * tile, across * tile, outputs)));
    }

    private static View step(Site site, KernelSpec spec, View x, View w, Size... shape) {
        View y = site.temporary(TensorType.of(ElementType.F32, Shapes.checked(shape)));
        return site.intermediates().submit(KernelCall.of(spec, Map.of("x", x, "w", w, "y", y), y));
    }

    /** A transform along both dimensions of a patch or a tile. */
    private interface TwoPasses extends KernelSpec {
        /** Unless the first pass is {@code staged}, the second repeats its work, which needs no workspace. */
        Algorithm form(boolean staged);

        @Override
        default Algorithm algorithm() {
            return form(true);
        }

        @Override
        default List<Algorithm> frugalForms() {
            return List.of(form(false));
        }
    }

    /** Evaluates each patch of the padded image at each pair of points. */
    private record Patches(Winograd method, long down, long across, long channels) implements TwoPasses {
        @Override
        public String label() {
            return "patches";
        }

        @Override
        public Algorithm form(boolean staged) {
            int tile = method.tile();
            Axis n = Axis.dynamic("n");
            Axis height = Axis.of("in1", down * tile + TAPS - 1);
            Axis width = Axis.of("in2", across * tile + TAPS - 1);
            Axis c = Axis.of("c", channels);
            Axis row = Axis.of("row", down);
            Axis column = Axis.of("column", across);
            Axis a = Axis.of("a", method.patch());
            Axis b = Axis.of("b", method.patch());
            Axis i = Axis.of("i", method.patch());
            Axis j = Axis.of("j", method.patch());
            Input evaluate = Input.f32("w", a, i);
            Expr place = column.mul(tile).add(j);
            Expr pixel = Input.f32("x", n, height, width, c).at(n, row.mul(tile).add(i), staged ? width : place, c);
            Expr band = sum(i, evaluate.at(a, i), pixel);
            if (staged) {
                band = Stage.of("bands", List.of(n, row, width, a, c), band).at(n, row, place, a, c);
            }
            Expr y = sum(j, evaluate.at(b, j), band);
            return Algorithm.of("convolve_patches", Stage.of("y", List.of(a, b, n, row, column, c), y));
        }
    }

    /** A matrix product for each pair of points. {@code tiles} is 0 if their number is not compiled in. */
    private record Products(long pairs, long tiles, long channels, long filters) implements KernelSpec {
        @Override
        public String label() {
            return "products";
        }

        @Override
        public Algorithm algorithm() {
            int lanes = Linear.panel(ElementType.F32);
            Axis pair = Axis.of("pair", pairs);
            Axis m = tiles > 0 ? Axis.of("m", tiles) : Axis.dynamic("m");
            Axis c = Axis.of("c", channels);
            Axis o = Axis.of("o", filters);
            Expr weight = Input.f32(
                            "w", pair, Axis.of("panel", Math.ceilDiv(filters, lanes)), c, Axis.of("lane", lanes))
                    .at(pair, o.div(lanes), c, o.mod(lanes));
            Expr y = Reductions.dot(c, Input.f32("x", pair, m, c).at(pair, m, c), weight);
            return Algorithm.of("convolve_products", Stage.of("y", List.of(pair, m, o), y));
        }

        @Override
        public Map<String, String> dimensions() {
            return Convolve.dimensions("m", "o", "m");
        }
    }

    /** Interpolates the products into tiles of outputs. */
    private record Tiles(Winograd method, Layout x, long down, long across, long filters) implements TwoPasses {
        @Override
        public String label() {
            return "tiles";
        }

        @Override
        public Algorithm form(boolean staged) {
            Axis a = Axis.of("a", method.patch());
            Axis b = Axis.of("b", method.patch());
            Axis n = Axis.dynamic("n");
            Axis row = Axis.of("row", down);
            Axis column = Axis.of("column", across);
            Axis o = Axis.of("o", filters);
            Axis i = Axis.of("i", method.tile());
            Axis j = Axis.of("j", method.tile());
            Input interpolate = Input.f32("w", i, a);
            Expr product = x.input("x", List.of(a, b, n, row, column, o)).at(a, b, n, row, column, o);
            Expr band = sum(a, interpolate.at(i, a), product);
            if (staged) {
                band = Stage.of("bands", List.of(n, row, column, b, i, o), band).at(n, row, column, b, i, o);
            }
            Expr y = sum(b, interpolate.at(j, b), band);
            return Algorithm.of("convolve_tiles", Stage.of("y", List.of(n, row, i, column, j, o), y));
        }

        @Override
        public Map<String, String> dimensions() {
            return Convolve.dimensions("n", "o", "row");
        }
    }
}
