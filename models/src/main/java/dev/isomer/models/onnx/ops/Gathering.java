package dev.isomer.models.onnx.ops;

import static dev.isomer.models.onnx.ops.InputRule.ANY;
import static dev.isomer.models.onnx.ops.InputRule.INDEX;
import static dev.isomer.models.onnx.ops.InputRule.LIKE_FIRST;
import static dev.isomer.models.onnx.ops.InputRule.NUMBER;

import dev.isomer.formats.onnx.DataType;
import dev.isomer.compiler.Expr;
import dev.isomer.tensor.Dim;
import dev.isomer.tensor.ScatterMode;
import dev.isomer.tensor.Tensor;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.stream.IntStream;

/** The ops that read or write elements by index. */
final class Gathering {
    private static final String[] REDUCTIONS = {"none", "add", "mul", "min", "max"};

    private Gathering() {}

    static void define(Operators table) {
        table.add("Gather", 1, Gathering::gather).takes(ANY.onlyMoved(), INDEX).attributes("axis");
        table.add("GatherElements", 11, Gathering::gatherElements)
                .takes(ANY, INDEX)
                .attributes("axis");
        table.add(
                        "GatherND",
                        11,
                        node -> node.ops().gatherNd(node.input(0), node.input(1), node.integer("batch_dims", 0)))
                .takes(ANY, INDEX)
                .attributes("batch_dims");
        table.add("ScatterElements", 11, node -> scatterElements(node, node.input(0)))
                .takes(ANY, INDEX, LIKE_FIRST)
                .attributes("axis")
                .choice("reduction", REDUCTIONS);
        table.add(
                        "ScatterND",
                        11,
                        node -> node.ops().scatterNd(node.input(0), node.input(1), node.input(2), mode(node)))
                .takes(ANY, INDEX, LIKE_FIRST)
                .choice("reduction", REDUCTIONS);
        table.add("OneHot", 11, Gathering::oneHot)
                .takes(NUMBER, NUMBER.decidesShape(), ANY)
                .attributes("axis")
                .gives(node -> node.type(2));
    }

    private static int axis(OnnxNode node) {
        return node.axis(node.integer("axis", 0), node.input(0).rank());
    }

    /** One index that is known, or that follows from shapes, makes a view. */
    private static Tensor gather(OnnxNode node) {
        Tensor x = node.input(0);
        int axis = axis(node);
        if (!node.value(1).isSizes() || node.input(1).size() != 1) {
            return node.ops().gather(x, node.input(1), axis);
        }
        Dim index = Slicing.forwards(node.dims(1).getFirst(), x.dim(axis));
        if (!Dim.of(0).isAtMost(index) || x.dim(axis).isAtMost(index)) {
            throw node.invalid("the index " + node.dims(1).getFirst().value() + " is outside an axis of "
                    + x.shape(axis) + " elements");
        }
        List<Dim> shape = new ArrayList<>(x.dims());
        shape.remove(axis);
        shape.addAll(axis, node.input(1).dims());
        return x.slice(axis, index, index.plus(1)).reshape(shape);
    }

    /** Returns the dimensions but for the axis in which the indices cover only the start of {@code x}. */
    private static int[] uncovered(OnnxNode node, Tensor x) {
        Tensor indices = node.input(1);
        int[] others = IntStream.range(0, x.rank()).filter(d -> d != axis(node)).toArray();
        node.require(
                indices.rank() == x.rank()
                        && IntStream.of(others).allMatch(d -> indices.dim(d).isAtMost(x.dim(d))),
                "the indices " + indices + " do not fit " + x);
        return IntStream.of(others)
                .filter(d -> !indices.dim(d).isEqualTo(x.dim(d)))
                .toArray();
    }

    private static Tensor gatherElements(OnnxNode node) {
        Tensor x = node.input(0);
        for (int d : uncovered(node, x)) {
            x = x.slice(d, Dim.of(0), node.input(1).dim(d));
        }
        return node.ops().takeAlongAxis(x, node.input(1), axis(node));
    }

    private static Tensor scatterElements(OnnxNode node, Tensor x) {
        int[] uncovered = uncovered(node, x);
        if (uncovered.length == 0) {
            return node.ops().putAlongAxis(x, node.input(1), node.input(2), axis(node), mode(node));
        }
        int d = uncovered[0];
        Dim end = node.input(1).dim(d);
        return node.ops()
                .concat(List.of(scatterElements(node, x.slice(d, Dim.of(0), end)), x.slice(d, end, x.dim(d))), d);
    }

    private static ScatterMode mode(OnnxNode node) {
        return switch (node.choice("reduction")) {
            case "add" -> node.type(0) == DataType.BOOL ? ScatterMode.MAX : ScatterMode.ADD;
            case "mul" -> ScatterMode.MULTIPLY;
            case "min" -> ScatterMode.MIN;
            case "max" -> ScatterMode.MAX;
            default -> ScatterMode.REPLACE;
        };
    }

    private static Tensor oneHot(OnnxNode node) {
        List<Dim> shape = new ArrayList<>(node.input(0).dims());
        int axis = node.axis(node.integer("axis", -1), shape.size() + 1);
        shape.add(axis, Dim.of(1));
        Tensor indices = node.input(0).reshape(shape);
        var _ = node.single(1);
        long depth = (long) node.value(1).fixed().number();
        Collections.fill(shape, Dim.of(1));
        shape.set(axis, Dim.of(depth));
        Tensor places = node.ops().arange(Dim.of(depth)).reshape(shape);
        Tensor values = node.reshape(node.input(2), List.of(Dim.of(2)));
        return node.map(List.of(indices, places, values.slice(0, 0, 1), values.slice(0, 1, 2)), v -> {
            Expr index = v.get(0).toLong();
            return Expr.select(
                    Expr.select(index.lt(0), index.add(depth), index)
                            .eq(v.get(1).toLong()),
                    v.get(3),
                    v.get(2));
        });
    }
}
