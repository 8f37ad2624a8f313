package dev.isomer.models.onnx.ops;

import static dev.isomer.compiler.Expr.select;

import dev.isomer.compiler.Expr;
import dev.isomer.formats.onnx.DataType;
import dev.isomer.tensor.Dim;
import dev.isomer.tensor.ScatterMode;
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.Window;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The ops with a window that the library has no kernel for. They lay its taps out in memory, or scatter them back. */
final class Unfolding extends Windowing {
    Unfolding(OnnxNode node) {
        super(node);
    }

    static void defineUnfolded(Section<Unfolding> table) {
        sliding(table, "MaxPool", Unfolding::greatest)
                .takes(NUMBER)
                .reads("ceil_mode", "storage_order")
                .outputs(2);
        sliding(table, "LpPool", Unfolding::norm).takes(ANY_FLOAT).reads("ceil_mode", "p");
        table.add("GlobalLpPool", 2, node -> node.norm(node.input(0), true, node.from(2)))
                .takes(ANY_FLOAT)
                .reads("p");
        table.add("MaxUnpool", 9, Unfolding::unpool)
                .takes(ANY_FLOAT, INDEX, SIZES.optional())
                .reads("kernel_shape", "pads", "strides");
        table.add("Col2Im", 18, Unfolding::fold).takes(ANY_NUMBER, SIZES, SIZES).reads("dilations", "pads", "strides");
        table.add("DeformConv", 19, Unfolding::deformed)
                .takes(ANY_FLOAT, LIKE_FIRST, LIKE_FIRST, LIKE_FIRST.optional(), LIKE_FIRST.optional())
                .reads("dilations", "kernel_shape", "pads", "strides", "group", "offset_group");
    }

    private Tensor greatest() {
        boolean wide = type(0) == DataType.FLOAT64;
        if (!wide && !proto.wants(1)) {
            return ops.maxPool(input(0), pool());
        }
        Tensor x = widened(input(0));
        Patches patches = Patches.of(this, pool(), x);
        Tensor taps = patches.gather(x, convert(scalar(Float.NEGATIVE_INFINITY), x.type()));
        Tensor y = ops.max(taps, true, 2);
        // The padding has the highest number, so it loses every tie.
        Tensor candidates = map(
                List.of(taps, y, patches.pixels()),
                v -> select(v.get(0).eq(v.get(1)).or(v.get(0).ne(v.get(0))), v.get(2), Integer.MAX_VALUE));
        Tensor planes = reshape(ops.arange(span(x, 0, 2)), List.of(x.dim(0), x.dim(1), ONE));
        long pixels = Patches.product(patches.image()).value();
        Tensor indices = map(
                planes,
                ops.min(candidates, 2),
                (plane, pixel) -> plane.toLong()
                        .mul(pixels)
                        .add((flag("storage_order", false) ? columnMajor(pixel) : pixel).toLong()));
        give(1, DataType.INT64, patches.unflattened(indices));
        return patches.unflattened(y.squeeze(2));
    }

    private Expr columnMajor(Expr pixel) {
        Expr rest = pixel;
        Expr turned = Expr.of(0);
        for (int d = input(0).rank() - 1; d >= 2; d--) {
            turned = turned.mul(input(0).shape(d)).add(rest.mod(input(0).shape(d)));
            rest = rest.div(input(0).shape(d));
        }
        return turned;
    }

    private Tensor norm() {
        Patches patches = Patches.of(this, pool(), input(0));
        return patches.unflattened(norm(patches.gather(widened(input(0)), literal(0)), false, 2));
    }

    private Tensor norm(Tensor x, boolean keepDims, int... axes) {
        int p = integer("p", 2);
        require(p > 0 && axes.length > 0, "it needs an image, and a positive p");
        if (p <= 2) {
            return (p == 1 ? Reducing.L1 : Reducing.L2).of(ops, x, keepDims, axes);
        }
        return ops.power(ops.sum(ops.power(ops.abs(x), literal(p)), keepDims, axes), literal(1.0 / p));
    }

    private Tensor unpool() {
        Tensor x = input(0);
        List<Window.Span> spans = explicit(unpadded(integers("kernel_shape"))).spans();
        require(x.rank() == spans.size() + 2, "a window of " + spans.size() + " dimensions does not fit " + x);
        List<Dim> shape = new ArrayList<>(x.dims().subList(0, 2));
        for (Window.Span span : spans) {
            shape.add(x.dim(shape.size())
                    .plus(-1)
                    .times(span.stride())
                    .plus(span.reach() - span.paddingBefore() - span.paddingAfter()));
        }
        List<Dim> wanted = has(2) ? value(2).dims() : shape;
        if (wanted.size() != shape.size()
                || !IntStream.of(from(0)).allMatch(d -> wanted.get(d).isEqualTo(shape.get(d)))) {
            // ONNX's node test counts the indices in the window's shape, and ONNX Runtime in the one that is given.
            throw unsupported("its output_shape is not the one that follows from its window");
        }
        List<Dim> flat = List.of(span(x, 0, x.rank()));
        Tensor zeros = Tensor.zeros(x.type()).broadcastTo(List.of(Patches.product(shape)));
        return reshape(ops.scatter(zeros, reshape(input(1), flat), reshape(x, flat), 0, ScatterMode.REPLACE), shape);
    }

    /** The padding is added up in one more pixel, which is then dropped. */
    private Tensor fold() {
        Tensor x = input(0);
        Window window = explicit(unpadded(integers(2, "block_shape")));
        Patches patches = new Patches(this, window, value(1).dims());
        require(x.rank() == 3, "it takes [batch, channels × taps, positions], not " + x);
        Dim channels = x.dim(1).div(window.taps());
        Dim pixels = Patches.product(patches.image());
        Tensor taps = reshape(x, List.of(x.dim(0), channels, Dim.of(window.taps()), Patches.product(patches.counts())));
        Tensor zeros = Tensor.zeros(x.type()).broadcastTo(List.of(x.dim(0), channels, pixels.plus(1)));
        Tensor sums =
                ops.scatter(zeros, patches.pixels(), taps, 2, ScatterMode.ADD).slice(2, ZERO, pixels);
        return reshape(
                sums,
                Stream.concat(Stream.of(x.dim(0), channels), patches.image().stream())
                        .toList());
    }

    private Tensor deformed() {
        Tensor x = input(0);
        Patches patches = Patches.of(this, explicit(filters()), x);
        int count = patches.image().size();
        Dim groups = groups("offset_group");
        Dim taps = Dim.of(patches.window().taps());
        Dim positions = Patches.product(patches.counts());
        Dim images = x.dim(0).times(groups);
        Tensor plain = ops.concat(
                IntStream.range(0, count)
                        .mapToObj(d -> patches.coordinates(d).unsqueeze(2))
                        .toList(),
                2);
        Tensor offsets = reshape(input(2), List.of(images, taps, Dim.of(count), positions))
                .transpose(2, 3);
        Tensor points = map(offsets, plain, (offset, place) -> offset.add(place.to(offset.type())));
        Tensor grouped = reshape(
                x,
                Stream.concat(Stream.of(images, x.dim(1).div(groups)), patches.image().stream())
                        .toList());
        Interpolator linear = new Interpolator(2, Interpolator.Beyond.ZEROS);
        Tensor read = Warping.sample(
                this, linear, grouped, reshape(points, List.of(images, taps.times(positions), Dim.of(count))));
        read = has(4) ? ops.multiply(read, reshape(input(4), List.of(images, ONE, taps.times(positions)))) : read;
        return filtered(patches, read, 3);
    }
}
