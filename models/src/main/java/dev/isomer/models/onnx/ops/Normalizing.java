package dev.isomer.models.onnx.ops;

import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Reductions;
import dev.isomer.formats.onnx.DataType;
import dev.isomer.tensor.engine.View;
import dev.isomer.tensor.ops.Shapes;
import java.util.List;
import java.util.function.UnaryOperator;

/** Softmax and the norms. */
final class Normalizing {
    private static final float EPSILON = 1e-5f;

    private Normalizing() {}

    static void define(Operators table) {
        table.add("Softmax", 1, "f", op -> rowwise(op, op.ops()::softmax)).with("axis");
        table.add(
                        "LogSoftmax",
                        1,
                        "f",
                        op -> rowwise(op, x -> {
                            int[] last = {x.rank() - 1};
                            View shifted = op.map(x, Reducing.finitePeak(op, x, last), Expr::sub);
                            return op.map(shifted, Reducing.logSumExp(op, shifted, last), Expr::sub);
                        }))
                .with("axis");
        table.add(
                        "Hardmax",
                        1,
                        "f",
                        op -> rowwise(op, x -> {
                            View best = Reducing.reduce(op, x, new int[] {x.rank() - 1}, Reductions::argmax);
                            return op.map(
                                    best,
                                    Literals.list(Gathering.table(op, x.shape(-1), i -> i)),
                                    (index, place) -> index.eq(place).toFloat());
                        }))
                .with("axis");
        table.add("LayerNormalization", 17, "f = =?", Normalizing::layer)
                .with("axis epsilon stash_type")
                .outputs(3);
        table.add("RMSNormalization", 23, "f f", op -> {
                    View x = op.input(0);
                    View rows = Reshaping.matrix(op, x, op.axis(op.integer("axis", -1), x.rank()));
                    View unit = op.ops()
                            .rmsNorm(rows, Literals.scalar(1f).broadcastTo(rows.shape(1)), op.real("epsilon", EPSILON));
                    return op.typed(
                            op.type(1),
                            op.map(unit.reshape(x.shape()), op.input(1).broadcastTo(x.shape()), Expr::mul));
                })
                .with("axis epsilon stash_type");
        table.add("BatchNormalization", 7, "f f f f f", Normalizing::batch)
                .with("epsilon momentum spatial=1 training_mode=0");
        table.add(
                        "InstanceNormalization",
                        6,
                        "f = =",
                        op -> groups(op, op.input(0).shape(1)))
                .with("epsilon");
        table.add("GroupNormalization", 21, "f = =", op -> groups(op, op.integer("num_groups")))
                .with("epsilon num_groups stash_type");
        table.add("LpNormalization", 1, "f", op -> {
                    View x = op.input(0);
                    int p = op.integer("p", 2);

                    View norm = Reducing.reduce(
                            op,
                            x,
                            new int[] {op.axis(op.integer("axis", -1), x.rank())},
                            (k, v) -> p == 1
                                    ? Reductions.sum(k, v.abs())
                                    : Reductions.dot(k, v, v).sqrt());
                    return op.map(x, norm, (v, size) -> Expr.select(size.eq(Expr.of(0f)), size, v.div(size)));
                })
                .with("axis p=2|1");
    }

    /** Returns the axis of a softmax. Before opset 13, it and all that follow count as one. */
    static int axis(Operation op) {
        return op.axis(op.integer("axis", op.opset() < 13 ? 1 : -1), op.input(0).rank());
    }

    private static View rowwise(Operation op, UnaryOperator<View> alongLast) {
        View x = op.input(0);
        if (op.opset() < 13) {
            return op.reshape(alongLast.apply(Reshaping.matrix(op, x, axis(op))), x.shape());
        }
        int[] order = Reshaping.last(axis(op), x.rank());
        return alongLast.apply(x.permuted(order)).permuted(Shapes.inverse(order));
    }

    private static View standardized(Operation op, View rows) {
        return op.ops()
                .layerNorm(
                        rows,
                        Literals.scalar(1f).broadcastTo(rows.shape(-1)),
                        Literals.scalar(0f).broadcastTo(rows.shape(-1)),
                        op.real("epsilon", EPSILON));
    }

    private static View affine(Operation op, View x, View scale, View bias) {
        return op.map(
                List.of(x, scale.broadcastTo(x.shape()), bias.broadcastTo(x.shape())),
                v -> Expr.fma(v.get(0), v.get(1), v.get(2)));
    }

    private static View layer(Operation op) {
        View x = op.input(0);
        int axis = op.axis(op.integer("axis", -1), x.rank());
        float epsilon = op.real("epsilon", EPSILON);
        if (op.wants(1) || op.wants(2)) {
            DataType stash = op.has("stash_type") ? op.type("stash_type") : DataType.FLOAT32;
            View mean = Reducing.mean(op, x, Reducing.from(axis, x));
            op.give(1, stash, mean);
            op.give(
                    2,
                    stash,
                    Reducing.reduce(
                            op,
                            op.map(x, mean, Expr::sub),
                            Reducing.from(axis, x),
                            (k, v) -> Expr.of(1f)
                                    .div(Reducing.mean(k, v.mul(v)).add(epsilon).sqrt())));
        }
        View bias = op.has(2) ? op.input(2) : Literals.scalar(0f);
        if (axis == x.rank() - 1 && op.input(1).rank() <= 1 && bias.rank() <= 1) {
            return op.ops().layerNorm(x, op.input(1).broadcastTo(x.shape(-1)), bias.broadcastTo(x.shape(-1)), epsilon);
        }
        return affine(op, standardized(op, Reshaping.matrix(op, x, axis)).reshape(x.shape()), op.input(1), bias);
    }

    private static View groups(Operation op, long count) {
        View x = op.input(0);
        op.require(count > 0 && x.shape(1) % count == 0, "the channels of " + x + " do not make " + count + " groups");
        View rows = op.reshape(x, x.shape(0), count, Reshaping.span(x, 1, x.rank()) / count);
        return affine(
                op,
                standardized(op, rows).reshape(x.shape()),
                Reshaping.along(op, op.input(1), x, 1),
                Reshaping.along(op, op.input(2), x, 1));
    }

    private static View batch(Operation op) {
        View x = op.input(0).rank() == 1 ? op.input(0).reshape(op.input(0).size(), 1) : op.input(0);
        List<View> line = batchLine(op, Literals.scalar(0f));
        return affine(op, x, Reshaping.along(op, line.getFirst(), x, 1), Reshaping.along(op, line.getLast(), x, 1))
                .reshape(op.input(0).shape());
    }

    /** Returns each channel's factor and offset, for a batch norm of something to which {@code bias} is yet to be added. */
    static List<View> batchLine(Operation op, View bias) {

        float epsilon = op.real("epsilon", EPSILON);
        View factor = op.map(
                op.input(1),
                op.input(4),
                (scale, variance) -> scale.div(variance.add(epsilon).sqrt()));
        return List.of(
                factor,
                op.map(
                        List.of(bias, op.input(3), factor, op.input(2)),
                        v -> Expr.fma(v.get(0).sub(v.get(1)), v.get(2), v.get(3))));
    }
}
