package dev.isomer.models.onnx.ops;

import dev.isomer.compiler.Axis;
import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Reductions;
import dev.isomer.formats.onnx.DataType;
import dev.isomer.tensor.engine.View;
import dev.isomer.tensor.ops.Linear;
import dev.isomer.tensor.ops.Shapes;
import dev.isomer.tensor.ops.Sketch;
import java.util.List;

/** Matrix products. A constant right operand is packed once, which changes no bit. */
final class Products {
    private Products() {}

    static void define(Operators table) {
        table.add("MatMul", 1, "n =", Products::matmul)
                .packs(op -> packable(op) ? List.of(panels(op, op.input(1))) : List.of());
        table.add("Gemm", 7, "f = =?", Products::gemm)
                .with("alpha beta transA transB")
                .packs(op -> packable(op) ? List.of(panels(op, turned(op, 1, "transB"))) : List.of());
    }

    private static boolean packable(Operation op) {
        return op.input(1).rank() == 2 && op.input(1).size() > 0 && op.type(1).isFloat();
    }

    /** Returns {@code [..., terms, columns]} as {@code [..., panels, terms, rows]}, with zeros after the last column. */
    static View panels(Operation op, View matrix) {
        int lanes = Linear.panel(matrix.type());
        long count = Math.ceilDiv(matrix.shape(-1), lanes);
        long[] rows = Shapes.leading(matrix, 1);
        View zero = op.stored(Literals.scalar(0), matrix.type());
        View whole = Slicing.padded(op, matrix, new long[matrix.rank()], Shapes.append(rows, count * lanes), zero);
        return op.ops().convert(whole.reshape(Shapes.append(rows, count, lanes)).transpose(-3, -2), matrix.type());
    }

    /** Returns rows times so many columns that lie in panels. */
    static View linear(Operation op, View x, View panels, long columns) {
        op.require(
                x.rank() > 0 && x.shape(-1) == panels.shape(1),
                x + " cannot be multiplied by [" + panels.shape(1) + ", " + columns + "]");
        View y = op.ops().result(ElementType.F32, Shapes.append(Shapes.leading(x, 1), columns), false);
        return op.submit(Linear.call(op.ops(), x, panels, y), x, panels);
    }

    private static View matmul(Operation op) {
        if (!op.value(1).packed().isEmpty()) {
            return linear(op, op.input(0), op.weights().getFirst(), op.input(1).shape(1));
        }
        return Patterns.attention(op).orElseGet(() -> {
            View product = product(op, op.input(0), op.input(1));
            return op.type(0) != DataType.INT64
                    ? product
                    : op.unwrapped(
                            product,
                            product(
                                    op,
                                    op.stored(op.input(0), ElementType.F32),
                                    op.stored(op.input(1), ElementType.F32)));
        });
    }

    /** Multiplies floats or integers as NumPy does: a vector is a row on the left, and a column on the right. */
    static View product(Operation op, View a, View b) {
        op.require(
                a.rank() > 0 && b.rank() > 0 && a.shape(-1) == b.shape(b.rank() == 1 ? 0 : -2),
                a + " cannot be multiplied by " + b);
        View left = a.rank() == 1 ? a.reshape(1, a.size()) : a;
        View right = b.rank() == 1 ? b.reshape(b.size(), 1) : b;
        long[] shape = Broadcasting.shape(List.of(Shapes.leading(left, 2), Shapes.leading(right, 2)));
        View y;
        if (a.type().isFloat()) {
            y = op.ops().matmul(left, right);
        } else {
            Sketch sketch = op.sketch();
            List<Axis> batch = sketch.axes(shape);
            Axis m = sketch.axis(left.shape(-2));
            Axis n = sketch.axis(right.shape(-1));
            Axis k = sketch.axis(left.shape(-1));
            y = sketch.result(
                    Shapes.append(batch, m, n),
                    Reductions.sum(
                            k,
                            sketch.element(left, Shapes.append(batch, m, k))
                                    .mul(sketch.element(right, Shapes.append(batch, k, n)))));
        }
        shape = a.rank() == 1 ? shape : Shapes.append(shape, a.shape(-2));
        return y.reshape(b.rank() == 1 ? shape : Shapes.append(shape, b.shape(-1)));
    }

    private static View turned(Operation op, int input, String attribute) {
        op.require(op.input(input).rank() == 2, "it takes matrices, not " + op.input(input));
        return op.flag(attribute, false) ? op.input(input).transpose(0, 1) : op.input(input);
    }

    private static View gemm(Operation op) {
        View a = turned(op, 0, "transA");
        View b = turned(op, 1, "transB");
        View product = op.value(1).packed().isEmpty()
                ? product(op, a, b)
                : linear(op, a, op.weights().getFirst(), b.shape(1));
        float alpha = op.real("alpha", 1);
        float beta = op.real("beta", 1);
        View scaled = alpha == 1 ? product : op.map(product, x -> x.mul(alpha));
        return !op.has(2) || beta == 0
                ? scaled
                : op.map(
                        scaled, op.input(2).broadcastTo(product.shape()), (x, c) -> x.add(beta == 1 ? c : c.mul(beta)));
    }
}
