package dev.isomer.models.onnx.ops;

import static dev.isomer.compiler.Expr.select;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.Axis;
import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Input;
import dev.isomer.compiler.Range;
import dev.isomer.compiler.ScalarType;
import dev.isomer.models.onnx.ops.Interpolator.Beyond;
import dev.isomer.tensor.Dim;
import dev.isomer.tensor.Tensor;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.BinaryOperator;
import java.util.stream.IntStream;

/** The ops that read an image at coordinates which are themselves tensors. */
final class Warping extends OnnxNode {
    /** The most samples along one side of a bin of {@code RoiAlign}. */
    private static final int MOST_SAMPLES = 1 << 10;

    Warping(OnnxNode node) {
        super(node);
    }

    static void define(Section<Warping> table) {
        table.add("GridSample", 16, Warping::grid)
                .takes(ANY_FLOAT, ANY_FLOAT)
                .reads("align_corners")
                .choice("mode", "linear", "nearest", "cubic", "bilinear", "bicubic")
                .choice("padding_mode", "zeros", "border", "reflection");
        table.add("AffineGrid", 20, Warping::affine).takes(ANY_FLOAT, SIZES).reads("align_corners");
        table.add("RoiAlign", 10, Warping::regions)
                .takes(ANY_FLOAT, LIKE_FIRST, INDEX)
                .reads("output_height", "output_width", "sampling_ratio", "spatial_scale")
                .choice("mode", "avg", "max")
                .choice("coordinate_transformation_mode", "half_pixel", "output_half_pixel");
    }

    /** Returns {@code [batch, channels, count]} for points {@code [batch, count, dimensions]}. */
    static Tensor sample(OnnxNode node, Interpolator interpolator, Tensor image, Tensor points) {
        Map<String, Tensor> inputs = Map.of("image", node.widened(image), "points", points);
        return node.applied(interpolator.algorithm(points.type(), image.rank() - 2), inputs)
                .getFirst();
    }

    private Tensor grid() {
        Tensor x = input(0);
        Tensor grid = input(1);
        int count = x.rank() - 2;
        require(count >= 1 && count <= 3, "it takes images of 1 to 3 dimensions, not " + x);
        require(
                grid.rank() == x.rank() && grid.dim(-1).isEqualTo(Dim.of(count)),
                "the grid " + grid + " does not fit " + x);
        boolean aligned = flag("align_corners", false);
        // A grid names the last dimension first.
        Tensor turned = convert(ops.flip(grid, -1), widened(x).type());
        Tensor points = map(turned, ops.vectorOf(x.dims().subList(2, x.rank())), (place, pixels) -> {
            Expr extent = pixels.to(place.type());
            return (aligned
                            ? place.add(1).mul(extent.sub(1))
                            : place.add(1).mul(extent).sub(1))
                    .mul(0.5);
        });
        Beyond beyond = switch (choice("padding_mode")) {
            case "zeros" -> Beyond.ZEROS;
            case "border" -> Beyond.BORDER;
            default -> aligned ? Beyond.MIRROR_AT_CENTRES : Beyond.MIRROR_AT_EDGES;
        };
        int width = choice("mode").equals("nearest") ? 1 : choice("mode").endsWith("linear") ? 2 : 4;
        points = reshape(points, List.of(grid.dim(0), span(grid, 1, count + 1), grid.dim(-1)));
        List<Dim> shape = new ArrayList<>(grid.dims().subList(0, count + 1));
        shape.add(1, x.dim(1));
        return reshape(sample(this, new Interpolator(width, beyond), x, points), shape);
    }

    private Tensor affine() {
        List<Dim> size = value(1).dims();
        int count = size.size() - 2;
        require(count == 2 || count == 3, "its size must have 4 or 5 numbers");
        Tensor theta = widened(input(0)).broadcastTo(List.of(size.getFirst(), Dim.of(count), Dim.of(count + 1L)));
        theta = theta.unsqueeze(IntStream.rangeClosed(1, count).toArray());
        Tensor grid = theta.slice(-1, count, count + 1L).squeeze(-1);
        for (int d = 0; d < count; d++) {
            Tensor steps = steps(size.get(size.size() - 1 - d), theta.type());
            Tensor column = theta.slice(-1, d, d + 1L).squeeze(-1);
            Tensor spread = steps.unsqueeze(IntStream.rangeClosed(1, d + 1).toArray());
            grid = map(List.of(spread, column, grid), x -> Expr.fma(x.get(0), x.get(1), x.get(2)));
        }
        return grid;
    }

    /** Returns the centres of so many pixels, between −1 and 1. */
    private Tensor steps(Dim pixels, ElementType type) {
        return map(
                convert(ops.arange(pixels), type),
                convert(ops.vectorOf(List.of(pixels)), type),
                (i, n) -> (flag("align_corners", false)
                                ? i.mul(2).div(n.sub(1).max(1))
                                : i.mul(2).add(1).div(n))
                        .sub(1));
    }

    private Tensor regions() {
        Tensor x = widened(input(0));
        boolean fits = x.rank() == 4 && input(1).rank() == 2 && input(1).dim(1).isEqualTo(Dim.of(4));
        require(fits, "it takes [batch, channels, height, width] and [regions, 4], not " + x + " and " + input(1));
        int[] bins = {integer("output_width", 1), integer("output_height", 1)};
        require(bins[0] > 0 && bins[1] > 0, "its output_width and output_height must be positive");
        boolean shifted =
                opset >= 16 && choice("coordinate_transformation_mode").equals("half_pixel");
        Tensor corners = map(input(1), v -> v.mul(real("spatial_scale", 1)).sub(shifted ? 0.5 : 0));
        Tensor starts = corners.slice(1, 0, 2);
        Tensor sides = map(List.of(starts, corners.slice(1, 2, 4), Tensor.copyOf(bins, 2)), v -> {
            Expr side = v.get(1).sub(v.get(0));
            return (shifted ? side : side.max(1)).div(v.get(2).to(side.type()));
        });
        int ratio = integer("sampling_ratio", 0);
        Tensor counts = map(
                sides, side -> ratio > 0 ? Expr.of(ratio) : side.ceil().toInt().max(0));
        counts = ops.checked(
                counts,
                map(counts, n -> n.le(MOST_SAMPLES)),
                proto + ": a bin takes more than " + MOST_SAMPLES + " samples along a side");
        // A gather refuses an image that is not there.
        Tensor images = ops.gather(ops.arange(x.dim(0)), input(2), 0);
        Map<String, Tensor> inputs =
                Map.of("image", x, "starts", starts, "sides", sides, "counts", counts, "images", images);
        return applied(pooling(x.type(), bins, choice("mode").equals("max")), inputs)
                .getFirst();
    }

    /** Each region has its start, the sides of a bin, and the samples along them, all as (x, y). */
    private static Algorithm pooling(ElementType type, int[] bins, boolean greatest) {
        Axis r = Axis.dynamic("r");
        Axis c = Axis.dynamic("c");
        Axis pair = Axis.of("pair", 2);
        List<Axis> pixels = List.of(Axis.dynamic("height"), Axis.dynamic("width"));
        List<Axis> bin = List.of(Axis.of("row", bins[1]), Axis.of("column", bins[0]));
        List<Axis> sample = List.of(Axis.of("i", MOST_SAMPLES), Axis.of("j", MOST_SAMPLES));
        Input image = Input.of("image", type, List.of(Axis.dynamic("n"), c, pixels.get(0), pixels.get(1)));
        Input starts = Input.of("starts", type, List.of(r, pair));
        Input sides = Input.of("sides", type, List.of(r, pair));
        Input counts = Input.i32("counts", r, pair);
        ScalarType real = type.scalarType();
        List<Expr> point = new ArrayList<>();
        Expr inside = Expr.of(1);
        for (int d = 0; d < 2; d++) {
            Expr side = sides.at(r, 1 - d);
            Expr within = sample.get(d)
                    .to(real)
                    .add(0.5)
                    .mul(side)
                    .div(counts.at(r, 1 - d).to(real));
            Expr place = starts.at(r, 1 - d).add(bin.get(d).to(real).mul(side)).add(within);
            Expr extent = pixels.get(d).extent().to(real);
            inside = inside.and(place.ge(-1)).and(place.le(extent));
            point.add(place.max(0).min(extent.sub(1)));
        }
        BinaryOperator<Expr> join = greatest ? Expr::max : Expr::add;
        Expr read = new Interpolator(2, Beyond.BORDER)
                .at(image, List.of(Input.i32("images", r).at(r), c), pixels, point, join);
        Expr term = select(inside, read, 0);
        Expr none = Expr.of(greatest ? Float.NEGATIVE_INFINITY : 0f).to(real);
        Expr row = Range.of(sample.get(1), 0, counts.at(r, 0)).fold(none, held -> join.apply(held, term));
        Expr all = Range.of(sample.get(0), 0, counts.at(r, 1)).fold(none, held -> join.apply(held, row));
        Expr count = counts.at(r, 0).mul(counts.at(r, 1));
        return Algorithm.of(
                "roiAlign",
                List.of(r, c, bin.get(0), bin.get(1)),
                select(count.gt(0), greatest ? all : all.div(count.to(real)), 0));
    }
}
