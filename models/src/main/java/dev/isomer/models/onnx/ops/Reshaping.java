package dev.isomer.models.onnx.ops;

import static dev.isomer.models.onnx.ops.InputRule.ANY;
import static dev.isomer.models.onnx.ops.InputRule.BOOL;
import static dev.isomer.models.onnx.ops.InputRule.FLOAT;
import static dev.isomer.models.onnx.ops.InputRule.INDEX;

import dev.isomer.formats.onnx.DataType;
import dev.isomer.tensor.Dim;
import dev.isomer.tensor.Tensor;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.stream.IntStream;

/** The ops that keep every element, under another shape or in another order. Most only make a view. */
final class Reshaping {
    private static final Dim ONE = Dim.of(1);

    private Reshaping() {}

    static void define(Operators table) {
        InputRule data = ANY.onlyMoved();
        InputRule shape = INDEX.decidesShape();
        table.add("Identity", 1, node -> node.input(0)).takes(data);
        table.add("Dropout", 7, Reshaping::dropout)
                .takes(FLOAT, FLOAT.optional().decidesShape(), BOOL.optional().decidesShape())
                .attributes("ratio", "seed")
                .outputs(2);
        table.add("Reshape", 5, Reshaping::reshape).takes(data, shape).attributes("allowzero");
        table.add("Flatten", 1, Reshaping::flatten).takes(data).attributes("axis");
        table.add("Squeeze", 1, Reshaping::squeeze)
                .takes(data, shape.optional())
                .attributes("axes");
        table.add("Unsqueeze", 1, Reshaping::unsqueeze)
                .takes(data, shape.optional())
                .attributes("axes");
        table.add("Transpose", 1, Reshaping::transpose).takes(data).attributes("perm");
        table.add("Expand", 8, Reshaping::expand).takes(data, shape);
        table.add("DepthToSpace", 1, node -> blocks(node, true))
                .takes(ANY)
                .attributes("blocksize")
                .choice("mode", "DCR", "CRD");
        table.add("SpaceToDepth", 1, node -> blocks(node, false))
                .takes(ANY)
                .attributes("blocksize")
                .choice("mode", "DCR", "CRD");
    }

    /** Returns the product of the extents from one dimension up to another. */
    static Dim span(Tensor x, int from, int to) {
        return x.dims().subList(from, to).stream().reduce(ONE, Dim::times);
    }

    /** Returns the dimensions before {@code axis} as rows, and the others as columns. */
    static Tensor matrix(OnnxNode node, Tensor x, int axis) {
        return node.reshape(x, List.of(span(x, 0, axis), span(x, axis, x.rank())));
    }

    /** Returns a vector as one that broadcasts along {@code axis} of {@code x}, whose extent it must have. */
    static Tensor along(OnnxNode node, Tensor vector, Tensor x, int axis) {
        Dim count = span(vector, 0, vector.rank());
        node.require(count.isEqualTo(x.dim(axis)), vector + " does not fit axis " + axis + " of " + x);
        return node.reshape(
                vector,
                IntStream.range(0, x.rank())
                        .mapToObj(d -> d == axis ? count : ONE)
                        .toList());
    }

    private static Tensor dropout(OnnxNode node) {
        if (node.has(2)
                && node.integer(2) != 0
                && !(node.has(1) && node.single(1).toFloatArray()[0] == 0)) {
            throw node.unsupported("it is in training mode");
        }
        node.give(
                1,
                node.opset() < 10 ? node.type(0) : DataType.BOOL,
                Tensor.copyOf(new int[] {1}).broadcastTo(node.input(0).dims()));
        return node.input(0);
    }

    private static Tensor reshape(OnnxNode node) {
        Tensor x = node.input(0);
        List<Dim> shape = new ArrayList<>(node.dims(1));
        for (int d = 0; d < shape.size() && !node.flag("allowzero", false); d++) {
            boolean own = d < x.rank() && shape.get(d).equals(x.dim(d));
            if (!own && shape.get(d).isEqualTo(Dim.of(0))) {
                node.require(d < x.rank(), x + " cannot take the shape " + node.dims(1));
                shape.set(d, x.dim(d));
            }
        }
        return node.reshape(x, shape);
    }

    private static Tensor flatten(OnnxNode node) {
        int rank = node.input(0).rank();
        int axis = node.integer("axis", 1);
        return matrix(node, node.input(0), axis == rank ? rank : node.axis(axis, rank));
    }

    private static Tensor squeeze(OnnxNode node) {
        Tensor x = node.input(0);
        int[] axes = node.has(1) || node.has("axes")
                ? node.axes(node.integers(1, "axes"), x.rank())
                : IntStream.range(0, x.rank())
                        .filter(d -> x.dim(d).isEqualTo(ONE))
                        .toArray();
        List<Dim> shape = new ArrayList<>(x.dims());
        for (int axis : Arrays.stream(axes).boxed().sorted().toList().reversed()) {
            node.require(
                    shape.remove(axis).isEqualTo(ONE), "axis " + axis + " of " + x + " does not have the extent 1");
        }
        return x.reshape(shape);
    }

    private static Tensor unsqueeze(OnnxNode node) {
        int[] added = node.integers(1, "axes");
        List<Dim> shape = new ArrayList<>(node.input(0).dims());
        Arrays.stream(node.axes(added, shape.size() + added.length)).sorted().forEach(axis -> shape.add(axis, ONE));
        return node.input(0).reshape(shape);
    }

    private static Tensor transpose(OnnxNode node) {
        int rank = node.input(0).rank();
        int[] reversed = IntStream.range(0, rank).map(d -> rank - 1 - d).toArray();
        return node.input(0).permute(node.integers("perm", reversed));
    }

    /** Unlike a broadcast, it also keeps an extent where the shape has 1. */
    private static Tensor expand(OnnxNode node) {
        Tensor x = node.input(0);
        List<Dim> shape = new ArrayList<>(node.dims(1));
        shape.addAll(0, Collections.nCopies(Math.max(0, x.rank() - shape.size()), ONE));
        for (int d = 0, at = shape.size() - x.rank(); d < x.rank(); d++, at++) {
            boolean unit = x.dim(d).isConstant() && x.shape(d) == 1;
            if (!unit
                    && (shape.get(at).equals(ONE)
                            || (!shape.get(at).isEqualTo(x.dim(d))
                                    && shape.get(at).isEqualTo(ONE)))) {
                shape.set(at, x.dim(d));
            }
        }
        return x.broadcastTo(shape);
    }

    private static Tensor blocks(OnnxNode node, boolean toSpace) {
        Tensor x = node.input(0);
        int block = node.integer("blocksize");
        node.require(
                x.rank() == 4 && block > 0 && block < 1 << 15, "it takes four dimensions and a positive block size");
        Dim size = Dim.of(block);
        Dim n = x.dim(0);
        Dim c = toSpace ? x.dim(1).div(size.times(size)) : x.dim(1);
        Dim h = toSpace ? x.dim(2) : x.dim(2).div(size);
        Dim w = toSpace ? x.dim(3) : x.dim(3).div(size);
        boolean depthFirst = node.choice("mode").equals("DCR");
        if (toSpace) {
            Tensor split = depthFirst
                    ? node.reshape(x, List.of(n, size, size, c, h, w)).permute(0, 3, 4, 1, 5, 2)
                    : node.reshape(x, List.of(n, c, size, size, h, w)).permute(0, 1, 4, 2, 5, 3);
            return node.reshape(split, List.of(n, c, h.times(size), w.times(size)));
        }
        Tensor split = node.reshape(x, List.of(n, c, h, size, w, size));
        split = depthFirst ? split.permute(0, 3, 5, 1, 2, 4) : split.permute(0, 1, 3, 5, 2, 4);
        return node.reshape(split, List.of(n, c.times(size).times(size), h, w));
    }
}
