package dev.isomer.models.onnx.ops;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.Axis;
import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Input;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BinaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Reads an image between its pixels, whose centres lie at whole numbers.
 *
 * @param width the pixels that it weighs along each dimension: 1 for the nearest, 2 for a line and 4 for a cubic
 */
record Interpolator(int width, Beyond beyond) {
    private static final double CUBIC = -0.75;

    /** What lies outside the image. A mirror stands at the outer edges of the last pixels, or at their centres. */
    enum Beyond {
        ZEROS,
        BORDER,
        MIRROR_AT_EDGES,
        MIRROR_AT_CENTRES
    }

    /** Returns the algorithm that reads {@code image [batch, channels, …]} at {@code points [batch, count, dimensions]}. */
    Algorithm algorithm(ElementType type, int dimensions) {
        Axis n = Axis.dynamic("n");
        Axis c = Axis.dynamic("c");
        Axis p = Axis.dynamic("p");
        List<Axis> pixels = IntStream.range(0, dimensions)
                .mapToObj(d -> Axis.dynamic("d" + d))
                .toList();
        Input image = Input.of(
                "image", type, Stream.concat(Stream.of(n, c), pixels.stream()).toList());
        Input points = Input.of("points", type, List.of(n, p, Axis.of("coordinate", dimensions)));
        List<Expr> point = IntStream.range(0, dimensions)
                .mapToObj(d -> points.at(n, p, Expr.of(d)))
                .toList();
        return Algorithm.of("sample", List.of(n, c, p), at(image, List.of(n, c), pixels, point, Expr::add));
    }

    /** Joins the weighted pixels around a point, in the part of the image that {@code index} starts to name. */
    Expr at(Input image, List<Expr> index, List<Axis> pixels, List<Expr> point, BinaryOperator<Expr> join) {
        if (point.isEmpty()) {
            Expr[] whole = index.toArray(Expr[]::new);
            return beyond == Beyond.ZEROS
                    ? image.atOr(Expr.of(0).to(image.type().scalarType()), whole)
                    : image.clampedAt(whole);
        }
        Expr x = point.getFirst().max(-0x1p30).min(0x1p30);
        Expr base = width == 1 ? x.round() : x.floor();
        List<Expr> terms = new ArrayList<>();
        for (int tap = -((width - 1) / 2); tap <= width / 2; tap++) {
            List<Expr> longer = new ArrayList<>(index);
            longer.add(mirrored(base.toInt().add(tap), pixels.getFirst().extent()));
            Expr inner = at(image, longer, pixels.subList(1, pixels.size()), point.subList(1, point.size()), join);
            terms.add(width == 1 ? inner : inner.mul(weight(x.sub(base).sub(tap).abs(), tap)));
        }
        return terms.stream().reduce(join).orElseThrow();
    }

    /** The cubic is Keys' kernel. */
    private Expr weight(Expr distance, int tap) {
        if (width == 2) {
            return distance.neg().add(1);
        }
        return tap == 0 || tap == 1
                ? distance.mul(CUBIC + 2)
                        .sub(CUBIC + 3)
                        .mul(distance)
                        .mul(distance)
                        .add(1)
                : distance.sub(1).mul(distance.sub(2)).mul(distance.sub(2)).mul(CUBIC);
    }

    private Expr mirrored(Expr index, Expr extent) {
        if (beyond == Beyond.ZEROS || beyond == Beyond.BORDER) {
            return index;
        }
        boolean edges = beyond == Beyond.MIRROR_AT_EDGES;
        Expr period = extent.sub(edges ? 0 : 1).mul(2);
        Expr place = index.mod(period);
        return place.min(period.sub(place).sub(edges ? 1 : 0));
    }
}
