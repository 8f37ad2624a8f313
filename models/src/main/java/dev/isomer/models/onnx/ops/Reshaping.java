package dev.isomer.models.onnx.ops;

import dev.isomer.formats.onnx.DataType;
import dev.isomer.tensor.engine.View;
import dev.isomer.tensor.engine.Views;
import dev.isomer.tensor.ops.Shapes;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;

/** The ops that keep every element, under another shape or in another order. Most only make a view. */
final class Reshaping {
    private Reshaping() {}

    static void define(Operators table) {
        table.add("Identity", 1, "a>", op -> op.input(0));
        table.add("Dropout", 7, "f f?! b?!", op -> {
                    if (op.has(2)
                            && op.integer(2) != 0
                            && !(op.has(1) && op.single(1).toFloatArray()[0] == 0)) {
                        throw op.unsupported("it is in training mode");
                    }
                    op.give(
                            1,
                            op.opset() < 10 ? op.type(0) : DataType.BOOL,
                            Literals.scalar(1).broadcastTo(op.input(0).shape()));
                    return op.input(0);
                })
                .with("ratio seed")
                .outputs(2);
        table.add("Reshape", 5, "a> i!", Reshaping::reshape).with("allowzero");
        table.add("Flatten", 1, "a>", op -> {
                    int rank = op.input(0).rank();
                    int axis = op.integer("axis", 1);
                    return matrix(op, op.input(0), axis == rank ? rank : op.axis(axis, rank));
                })
                .with("axis");
        table.add("Squeeze", 1, "a> i?!", Reshaping::squeeze).with("axes");
        table.add("Unsqueeze", 1, "a> i?!", Reshaping::unsqueeze).with("axes");
        table.add("Transpose", 1, "a>", op -> {
                    int rank = op.input(0).rank();
                    int[] order = op.axes(
                            op.integers(
                                    "perm",
                                    IntStream.range(0, rank)
                                            .map(d -> rank - 1 - d)
                                            .toArray()),
                            rank);
                    op.require(order.length == rank, "its perm must name each of " + rank + " axes");
                    return op.input(0).permuted(order);
                })
                .with("perm");
        table.add(
                "Expand",
                8,
                "a> i!",
                op -> op.input(0)
                        .broadcastTo(Broadcasting.shape(List.of(op.input(0).shape(), extents(op.integers(1))))));
        table.add("DepthToSpace", 1, "a", op -> blocks(op, true)).with("blocksize mode=DCR|CRD");
        table.add("SpaceToDepth", 1, "a", op -> blocks(op, false)).with("blocksize mode=DCR|CRD");
    }

    static long[] extents(int[] numbers) {
        if (numbers.length > 64) {
            throw View.invalid("a shape has " + numbers.length + " dimensions");
        }
        return Arrays.stream(numbers).asLongStream().toArray();
    }

    /** Returns the product of the extents from one dimension up to another. */
    static long span(View x, int from, int to) {
        return Views.size(Arrays.copyOfRange(x.shape(), from, to));
    }

    /** Returns the dimensions before {@code axis} as rows, and the others as columns. */
    static View matrix(Operation op, View x, int axis) {
        return op.reshape(x, span(x, 0, axis), span(x, axis, x.rank()));
    }

    /** Returns a vector as one that broadcasts along {@code axis} of {@code x}, whose extent it must have. */
    static View along(Operation op, View vector, View x, int axis) {
        op.require(vector.size() == x.shape(axis), vector + " does not fit axis " + axis + " of " + x);
        long[] shape = new long[x.rank()];
        Arrays.setAll(shape, d -> d == axis ? vector.size() : 1);
        return op.reshape(vector, shape);
    }

    /** Returns the order that moves one dimension behind the others. */
    static int[] last(int axis, int rank) {
        return IntStream.range(0, rank)
                .map(d -> d == rank - 1 ? axis : d < axis ? d : d + 1)
                .toArray();
    }

    private static View reshape(Operation op) {
        View x = op.input(0);
        long[] shape = extents(op.integers(1));
        String mismatch = x + " cannot take the shape " + Arrays.toString(shape);
        int open = -1;
        for (int d = 0; d < shape.length; d++) {
            if (shape[d] == 0 && !op.flag("allowzero", false)) {
                op.require(d < x.rank(), mismatch);
                shape[d] = x.shape(d);
            } else if (shape[d] == -1 && open < 0) {
                open = d;
                shape[d] = 1;
            }
        }
        long size = Views.size(Views.checked(shape));
        if (open >= 0) {
            op.require(size > 0 && x.size() % size == 0, mismatch);
            shape[open] = x.size() / size;
        }
        return op.reshape(x, shape);
    }

    private static View squeeze(Operation op) {
        View x = op.input(0);
        int[] ones = IntStream.range(0, x.rank()).filter(d -> x.shape(d) == 1).toArray();
        long[] shape = x.shape();
        for (int axis : op.axes(op.integers(1, "axes", ones), x.rank())) {
            op.require(shape[axis] == 1, "axis " + axis + " of " + x + " does not have the extent 1");
            shape[axis] = -1;
        }
        return x.reshape(Arrays.stream(shape).filter(extent -> extent >= 0).toArray());
    }

    private static View unsqueeze(Operation op) {
        View x = op.input(0);
        int[] added = op.integers(1, "axes");
        long[] shape = extents(new int[x.rank() + added.length]);
        for (int axis : op.axes(added, shape.length)) {
            shape[axis] = 1;
        }
        for (int d = 0, old = 0; d < shape.length; d++) {
            shape[d] = shape[d] == 1 ? 1 : x.shape(old++);
        }
        return x.reshape(shape);
    }

    private static View blocks(Operation op, boolean toSpace) {
        View x = op.input(0);
        long size = op.integer("blocksize");
        op.require(x.rank() == 4 && size > 0 && size < 1 << 15, "it takes four dimensions and a positive block size");
        long n = x.shape(0);
        long c = toSpace ? x.shape(1) / (size * size) : x.shape(1);
        long h = toSpace ? x.shape(2) : x.shape(2) / size;
        long w = toSpace ? x.shape(3) : x.shape(3) / size;
        boolean depthFirst = op.choice("mode").equals("DCR");
        int[] order = depthFirst ? new int[] {0, 3, 4, 1, 5, 2} : new int[] {0, 1, 4, 2, 5, 3};
        if (!toSpace) {
            return op.reshape(
                    op.reshape(x, n, c, h, size, w, size).permuted(Shapes.inverse(order)), n, c * size * size, h, w);
        }
        View split = depthFirst ? op.reshape(x, n, size, size, c, h, w) : op.reshape(x, n, c, size, size, h, w);
        return op.reshape(split.permuted(order), n, c, h * size, w * size);
    }
}
