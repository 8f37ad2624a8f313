package dev.isomer.models.onnx.ops;

import static dev.isomer.compiler.Expr.select;

import dev.isomer.compiler.Expr;
import dev.isomer.tensor.Dim;
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.Window;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The positions of a window on an image, as tensors of indices {@code [taps, positions]}, both counted in row-major order. */
record Patches(OnnxNode node, Window window, List<Dim> image) {
    Patches {
        OnnxNode.require(
                image.size() == window.spans().size(),
                "a window of " + window.spans().size() + " dimensions does not fit the extents " + image);
        OnnxNode.require(product(image).isAtMost(Dim.of(Integer.MAX_VALUE)), "the extents " + image + " are too large");
    }

    /** Takes the image's extents from {@code [batch, channels, …]}. */
    static Patches of(OnnxNode node, Window window, Tensor x) {
        return new Patches(node, window, x.dims().stream().skip(2).toList());
    }

    static Dim product(List<Dim> extents) {
        return extents.stream().reduce(OnnxNode.ONE, Dim::times);
    }

    /** Returns the number of positions along each dimension. */
    List<Dim> counts() {
        List<Dim> counts = new ArrayList<>();
        for (Window.Span span : window.spans()) {
            long length = image.get(counts.size()).value() + span.paddingBefore();
            long room = length + span.paddingAfter() - span.reach();
            OnnxNode.require(room >= 0, "its window is larger than its padded input");
            long last = room / span.stride();
            boolean partial = window.ceilMode() && room % span.stride() != 0;
            // In ceil mode, a position that starts in the padding at the end does not count.
            boolean dropped = window.ceilMode() && (last + (partial ? 1 : 0)) * span.stride() >= length;
            counts.add(Dim.of(last + (partial ? 2 : 1) - (dropped ? 1 : 0)));
        }
        return counts;
    }

    /** Returns {@code [batch, channels, positions]} with a dimension for each of the window's. */
    Tensor unflattened(Tensor y) {
        return node.reshape(
                y, Stream.concat(y.dims().stream().limit(2), counts().stream()).toList());
    }

    /** Returns where each tap lies along one dimension, which may be in the padding. */
    Tensor coordinates(int d) {
        List<Window.Span> spans = window.spans();
        Window.Span span = spans.get(d);
        List<Dim> counts = counts();
        long tapsWithin =
                spans.stream().skip(d + 1L).mapToLong(Window.Span::size).reduce(1, Math::multiplyExact);
        long positionsWithin = product(counts.subList(d + 1, counts.size())).value();
        Tensor taps = node.ops.arange(Dim.of(window.taps())).unsqueeze(1);
        return node.map(
                taps,
                node.ops.arange(product(counts)),
                (tap, position) -> tap.div(tapsWithin)
                        .mod(span.size())
                        .toLong()
                        .mul(span.dilation())
                        .add(position.div(positionsWithin)
                                .mod(counts.get(d).value())
                                .toLong()
                                .mul(span.stride()))
                        .sub(span.paddingBefore()));
    }

    /** Returns each tap's pixel, and for the padding the number of pixels. */
    Tensor pixels() {
        List<Tensor> coordinates =
                IntStream.range(0, image.size()).mapToObj(this::coordinates).toList();
        return node.map(coordinates, x -> {
            Expr inside = Expr.of(1);
            Expr pixel = Expr.of(0);
            for (int d = 0; d < x.size(); d++) {
                inside = inside.and(x.get(d).ge(0)).and(x.get(d).lt(image.get(d).value()));
                pixel = pixel.mul(image.get(d).value()).add(x.get(d).toInt());
            }
            return select(inside, pixel, product(image).value());
        });
    }

    /** Returns what lies under the taps, as {@code [batch, channels, taps, positions]}. */
    Tensor gather(Tensor x, Tensor padding) {
        Tensor flat = node.reshape(x, List.of(x.dim(0), x.dim(1), product(image)));
        return node.ops.gather(node.ops.pad(flat, List.of(OnnxNode.ZERO), List.of(OnnxNode.ONE), padding), pixels(), 2);
    }
}
