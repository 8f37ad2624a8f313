package dev.isomer.models.onnx.ops;

import dev.isomer.compiler.Expr;
import dev.isomer.formats.onnx.DataType;
import dev.isomer.tensor.Dim;
import dev.isomer.tensor.Tensor;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** Softmax and the norms. */
final class Normalizing extends OnnxNode {
    Normalizing(OnnxNode node) {
        super(node);
    }

    static void define(Section<Normalizing> table) {
        table.add("Softmax", 1, node -> node.rowwise(node.ops::softmax)).reads("axis");
        table.add("LogSoftmax", 1, node -> node.rowwise(node.ops::logSoftmax)).reads("axis");
        table.add("Hardmax", 1, node -> node.rowwise(node::hardmax)).reads("axis");
        table.add("LpNormalization", 1, Normalizing::unitLength).reads("axis").choice("p", "2", "1");
        table.add("LayerNormalization", 17, Normalizing::layer)
                .takes(FLOAT, LIKE_FIRST, LIKE_FIRST.optional())
                .reads("axis", "epsilon", "stash_type")
                .outputs(3);
        table.add("RMSNormalization", 23, Normalizing::rms)
                .takes(FLOAT, FLOAT)
                .reads("axis", "epsilon", "stash_type")
                .gives(node -> node.type(1));
        table.add("BatchNormalization", 7, Normalizing::batch)
                .takes(FLOAT, FLOAT, FLOAT, FLOAT, FLOAT)
                .reads("epsilon", "momentum")
                .choice("spatial", "1")
                .choice("training_mode", "0");
        table.add("InstanceNormalization", 6, node -> node.groups(node.input(0).shape(1)))
                .takes(FLOAT, LIKE_FIRST, LIKE_FIRST)
                .reads("epsilon");
        table.add("GroupNormalization", 21, node -> node.groups(node.integer("num_groups")))
                .takes(FLOAT, LIKE_FIRST, LIKE_FIRST)
                .reads("epsilon", "num_groups", "stash_type");
    }

    private float epsilon() {
        return real("epsilon", 1e-5f);
    }

    /** Applies an op on the last dimension to the node's axis. Before opset 13, that and all that follow count as one. */
    private Tensor rowwise(UnaryOperator<Tensor> op) {
        Tensor x = input(0);
        int axis = axis(opset < 13 ? 1 : -1);
        if (opset < 13 && axis < x.rank() - 1) {
            return reshape(op.apply(matrix(x, axis)), x.dims());
        }
        return axis == x.rank() - 1
                ? op.apply(x)
                : op.apply(x.transpose(axis, -1)).transpose(axis, -1);
    }

    private Tensor hardmax(Tensor x) {
        return ops.oneHot(ops.argmax(x, -1), x.dim(-1));
    }

    private Tensor unitLength() {
        Tensor norm = (integer("p", 2) == 2 ? Reducing.L2 : Reducing.L1).of(ops, input(0), true, axis(-1));
        return map(input(0), norm, (v, size) -> Expr.select(size.eq(0), size, v.div(size)));
    }

    private static Tensor row(Tensor value, Tensor rows) {
        return value.broadcastTo(List.of(rows.dim(-1)));
    }

    /** Standardizes rows, gives them the shape of the node's input, and scales and shifts them. */
    private Tensor standardized(Tensor rows, Tensor scale, Tensor bias) {
        Tensor unit = ops.layerNorm(rows, row(scalar(1), rows), row(scalar(0), rows), epsilon());
        return affine(unit.reshape(input(0).dims()), scale, bias);
    }

    private Tensor affine(Tensor x, Tensor scale, Tensor bias) {
        List<Tensor> operands = List.of(x, scale.broadcastTo(x.dims()), bias.broadcastTo(x.dims()));
        return map(operands, v -> Expr.fma(v.get(0), v.get(1), v.get(2)));
    }

    private Tensor layer() {
        Tensor x = input(0);
        if (proto.wants(1) || proto.wants(2)) {
            DataType stash = has("stash_type") ? type("stash_type") : DataType.FLOAT32;
            Tensor mean = ops.mean(x, true, from(axis(-1)));
            Tensor variance = ops.mean(map(ops.subtract(x, mean), v -> v.mul(v)), true, from(axis(-1)));
            give(1, stash, mean);
            give(2, stash, ops.reciprocal(ops.sqrt(ops.add(variance, scalar(epsilon())))));
        }
        Tensor bias = has(2) ? input(2) : scalar(0);
        return axis(-1) == x.rank() - 1 && input(1).rank() <= 1 && bias.rank() <= 1
                ? ops.layerNorm(x, row(input(1), x), row(bias, x), epsilon())
                : standardized(matrix(x, axis(-1)), input(1), bias);
    }

    private Tensor rms() {
        Tensor rows = matrix(input(0), axis(-1));
        Tensor unit = ops.rmsNorm(rows, row(scalar(1), rows), epsilon()).reshape(input(0).dims());
        return ops.multiply(unit, input(1).broadcastTo(unit.dims()));
    }

    private Tensor groups(long count) {
        Tensor x = input(0);
        require(count > 0 && x.shape(1) % count == 0, "the channels of " + x + " do not make " + count + " groups");
        Dim each = span(x, 1, x.rank()).div(count);
        Tensor rows = reshape(x, List.of(x.dim(0), Dim.of(count), each));
        return standardized(rows, along(input(1), x, 1), along(input(2), x, 1));
    }

    private Tensor batch() {
        Tensor x = input(0).rank() == 1 ? input(0).unsqueeze(1) : input(0);
        Tensor y = affine(x, along(factor(), x, 1), along(offset(scalar(0)), x, 1));
        return y.reshape(input(0).dims());
    }

    private Tensor factor() {
        return ops.divide(input(1), ops.sqrt(ops.add(input(4), scalar(epsilon()))));
    }

    /** Returns each channel's offset, for a batch norm of something to which {@code bias} is yet to be added. */
    private Tensor offset(Tensor bias) {
        return affine(ops.subtract(bias, input(3)), factor(), input(2));
    }

    /** Returns whether this is a batch norm after a convolution, and both have only float32 constants. */
    boolean foldsInto(OnnxNode conv) {
        List<@Nullable OnnxValue> given =
                new ArrayList<>(values.stream().skip(1).toList());
        given.addAll(conv.values.stream().skip(1).toList());
        boolean pair = conv.proto.op().equals("Conv") && proto.op().equals("BatchNormalization");
        boolean whole = values.size() == 5 && (conv.values.size() == 2 || conv.values.size() == 3);
        return pair && whole && given.stream().allMatch(x -> x != null && x.type() == DataType.FLOAT32);
    }

    /** Returns the inputs of one convolution that does what {@code conv} and this batch norm after it do. */
    List<@Nullable OnnxValue> folded(OnnxNode conv) {
        Tensor weights = ops.multiply(conv.input(1), along(factor(), conv.input(1), 0));
        Tensor bias = offset(conv.has(2) ? conv.input(2) : scalar(0));
        return Arrays.asList(null, held(DataType.FLOAT32, weights), held(DataType.FLOAT32, bias));
    }
}
