package dev.isomer.models.onnx.ops;

import static dev.isomer.models.onnx.ops.Arithmetic.scalar;
import static dev.isomer.models.onnx.ops.InputRule.FLOAT;
import static dev.isomer.models.onnx.ops.InputRule.LIKE_FIRST;
import static dev.isomer.models.onnx.ops.Reshaping.along;

import dev.isomer.compiler.Axis;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Functions;
import dev.isomer.compiler.Reductions;
import dev.isomer.formats.onnx.DataType;
import dev.isomer.tensor.Dim;
import dev.isomer.tensor.Tensor;
import java.util.List;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.stream.IntStream;

/** Softmax and the norms. */
final class Normalizing {
    private Normalizing() {}

    static void define(Operators table) {
        rowwise(table, "Softmax", (node, x) -> node.ops().softmax(x));
        rowwise(table, "LogSoftmax", Normalizing::logSoftmax);
        rowwise(
                table,
                "Hardmax",
                (node, x) -> node.ops()
                        .equal(node.ops().argmax(x, true, -1), node.ops().arange(x.dim(-1))));
        table.add("LpNormalization", 1, Normalizing::unitLength)
                .takes(FLOAT)
                .attributes("axis")
                .choice("p", "2", "1");
        table.add("LayerNormalization", 17, Normalizing::layer)
                .takes(FLOAT, LIKE_FIRST, LIKE_FIRST.optional())
                .attributes("axis", "epsilon", "stash_type")
                .outputs(3);
        table.add("RMSNormalization", 23, Normalizing::rms)
                .takes(FLOAT, FLOAT)
                .attributes("axis", "epsilon", "stash_type")
                .gives(node -> node.type(1));
        table.add("BatchNormalization", 7, Normalizing::batch)
                .takes(FLOAT, FLOAT, FLOAT, FLOAT, FLOAT)
                .attributes("epsilon", "momentum")
                .choice("spatial", "1")
                .choice("training_mode", "0");
        table.add("InstanceNormalization", 6, node -> groups(node, node.input(0).shape(1)))
                .takes(FLOAT, LIKE_FIRST, LIKE_FIRST)
                .attributes("epsilon");
        table.add("GroupNormalization", 21, node -> groups(node, node.integer("num_groups")))
                .takes(FLOAT, LIKE_FIRST, LIKE_FIRST)
                .attributes("epsilon", "num_groups", "stash_type");
    }

    private static float epsilon(OnnxNode node) {
        return node.real("epsilon", 1e-5f);
    }

    private static int axis(OnnxNode node, int usual) {
        return node.axis(node.integer("axis", usual), node.input(0).rank());
    }

    /** Adds an op on the last dimension, for any axis. Before opset 13, that and all that follow count as one. */
    private static void rowwise(Operators table, String name, BiFunction<OnnxNode, Tensor, Tensor> alongLast) {
        Function<OnnxNode, Tensor> mapping = node -> {
            Tensor x = node.input(0);
            int axis = axis(node, node.opset() < 13 ? 1 : -1);
            if (axis == x.rank() - 1) {
                return alongLast.apply(node, x);
            } else if (node.opset() < 13) {
                return node.reshape(alongLast.apply(node, Reshaping.matrix(node, x, axis)), x.dims());
            }
            return alongLast.apply(node, x.transpose(axis, -1)).transpose(axis, -1);
        };
        table.add(name, 1, mapping).takes(FLOAT).attributes("axis");
    }

    private static Tensor logSoftmax(OnnxNode node, Tensor x) {
        Tensor shifted = node.ops().subtract(x, finitePeak(node, x, -1));
        return node.ops().subtract(shifted, logSumExp(node, shifted, -1));
    }

    /** Returns what to subtract before {@code exp}. */
    static Tensor finitePeak(OnnxNode node, Tensor x, int... axes) {
        return node.map(
                node.ops().max(x, true, axes), peak -> Expr.select(peak.abs().le(Float.MAX_VALUE), peak, 0));
    }

    static Tensor logSumExp(OnnxNode node, Tensor x, int... axes) {
        return node.ops()
                .reduce("logSumExp", x, (k, v) -> Functions.log(Reductions.sum(k, Functions.exp(v))), true, axes);
    }

    private static Tensor unitLength(OnnxNode node) {
        boolean squares = node.integer("p", 2) == 2;
        BiFunction<Axis, Expr, Expr> length =
                (k, v) -> squares ? Reductions.dot(k, v, v).sqrt() : Reductions.sum(k, v.abs());
        Tensor norm = node.ops().reduce("norm", node.input(0), length, true, axis(node, -1));
        return node.map(node.input(0), norm, (v, size) -> Expr.select(size.eq(0), size, v.div(size)));
    }

    private static Tensor row(float value, Tensor rows) {
        return scalar(value).broadcastTo(List.of(rows.dim(-1)));
    }

    /** Standardizes rows, gives them the shape of the node's input, and scales and shifts them. */
    private static Tensor standardized(OnnxNode node, Tensor rows, Tensor scale, Tensor bias) {
        Tensor unit = node.ops().layerNorm(rows, row(1, rows), row(0, rows), epsilon(node));
        return affine(node, unit.reshape(node.input(0).dims()), scale, bias);
    }

    private static Tensor affine(OnnxNode node, Tensor x, Tensor scale, Tensor bias) {
        List<Tensor> operands = List.of(x, scale.broadcastTo(x.dims()), bias.broadcastTo(x.dims()));
        return node.map(operands, v -> Expr.fma(v.get(0), v.get(1), v.get(2)));
    }

    private static Tensor layer(OnnxNode node) {
        Tensor x = node.input(0);
        int axis = axis(node, -1);
        if (node.wants(1) || node.wants(2)) {
            DataType stash = node.has("stash_type") ? node.type("stash_type") : DataType.FLOAT32;
            int[] axes = IntStream.range(axis, x.rank()).toArray();
            Tensor mean = node.ops().mean(x, true, axes);
            Tensor variance =
                    node.ops().mean(node.map(x, mean, (v, m) -> v.sub(m).mul(v.sub(m))), true, axes);
            node.give(1, stash, mean);
            node.give(
                    2,
                    stash,
                    node.map(variance, v -> Expr.of(1f).div(v.add(epsilon(node)).sqrt())));
        }
        Tensor bias = node.has(2) ? node.input(2) : scalar(0);
        if (axis == x.rank() - 1 && node.input(1).rank() <= 1 && bias.rank() <= 1) {
            List<Dim> row = List.of(x.dim(-1));
            return node.ops().layerNorm(x, node.input(1).broadcastTo(row), bias.broadcastTo(row), epsilon(node));
        }
        return standardized(node, Reshaping.matrix(node, x, axis), node.input(1), bias);
    }

    private static Tensor rms(OnnxNode node) {
        Tensor x = node.input(0);
        Tensor rows = Reshaping.matrix(node, x, axis(node, -1));
        Tensor unit = node.ops().rmsNorm(rows, row(1, rows), epsilon(node));
        return node.ops().multiply(unit.reshape(x.dims()), node.input(1).broadcastTo(x.dims()));
    }

    private static Tensor groups(OnnxNode node, long count) {
        Tensor x = node.input(0);
        node.require(
                count > 0 && x.shape(1) % count == 0, "the channels of " + x + " do not make " + count + " groups");
        Tensor rows = node.reshape(
                x,
                List.of(x.dim(0), Dim.of(count), Reshaping.span(x, 1, x.rank()).div(count)));
        return standardized(node, rows, along(node, node.input(1), x, 1), along(node, node.input(2), x, 1));
    }

    private static Tensor batch(OnnxNode node) {
        Tensor given = node.input(0);
        Tensor x = given.rank() == 1 ? given.reshape(List.of(given.dim(0), Dim.of(1))) : given;
        Tensor factor = factor(node);
        Tensor offset = offset(node, scalar(0), factor);
        return affine(node, x, along(node, factor, x, 1), along(node, offset, x, 1))
                .reshape(given.dims());
    }

    private static Tensor factor(OnnxNode norm) {
        return norm.map(
                norm.input(1),
                norm.input(4),
                (scale, variance) -> scale.div(variance.add(epsilon(norm)).sqrt()));
    }

    /** Returns each channel's offset, for a batch norm of something to which {@code bias} is yet to be added. */
    private static Tensor offset(OnnxNode norm, Tensor bias, Tensor factor) {
        List<Tensor> operands = List.of(bias, norm.input(3), factor, norm.input(2));
        return norm.map(operands, v -> Expr.fma(v.get(0).sub(v.get(1)), v.get(2), v.get(3)));
    }

    /** Returns the weights and the bias of one convolution that does what {@code conv} and the batch norm after it do. */
    static List<OnnxValue> folded(OnnxNode conv, OnnxNode norm) {
        Tensor factor = factor(norm);
        Tensor weights = norm.ops().multiply(conv.input(1), along(norm, factor, conv.input(1), 0));
        Tensor bias = offset(norm, conv.has(2) ? conv.input(2) : scalar(0), factor);
        return List.of(new OnnxValue(DataType.FLOAT32, weights, true), new OnnxValue(DataType.FLOAT32, bias, true));
    }
}
