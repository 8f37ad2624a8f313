package dev.isomer.models.onnx.ops;

import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Functions;
import dev.isomer.formats.onnx.DataType;
import dev.isomer.tensor.Averaging;
import dev.isomer.tensor.Dim;
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.Window;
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
        table.add("Softmax", 1, node -> node.rowwise(node::softmax))
                .takes(ANY_FLOAT)
                .reads("axis");
        table.add("LogSoftmax", 1, node -> node.rowwise(node.ops::logSoftmax))
                .takes(ANY_FLOAT)
                .reads("axis");
        table.add("Hardmax", 1, node -> node.rowwise(node::hardmax))
                .takes(ANY_FLOAT)
                .reads("axis");
        table.add("LpNormalization", 1, Normalizing::unitLength)
                .takes(ANY_FLOAT)
                .reads("axis")
                .choice("p", "2", "1");
        table.add("MeanVarianceNormalization", 9, Normalizing::meanVariance)
                .takes(ANY_FLOAT)
                .reads("axes");
        table.add("LRN", 1, Normalizing::localResponse).reads("alpha", "beta", "bias", "size");
        table.add("LayerNormalization", 1, Normalizing::layer)
                .takes(ANY_FLOAT, LIKE_FIRST, LIKE_FIRST.optional())
                .reads("axis", "epsilon", "stash_type")
                .outputs(3);
        table.add("RMSNormalization", 23, Normalizing::rms)
                .takes(ANY_FLOAT, ANY_FLOAT)
                .reads("axis", "epsilon", "stash_type")
                .gives(node -> node.type(1));
        table.add("SimplifiedLayerNormalization", 1, Normalizing::rms)
                .takes(FLOAT, FLOAT)
                .reads("axis", "epsilon", "stash_type")
                .gives(node -> node.type(1));
        table.add("BatchNormalization", 7, Normalizing::batch)
                .takes(ANY_FLOAT, ANY_FLOAT, ANY_FLOAT, ANY_FLOAT, ANY_FLOAT)
                .reads("epsilon", "momentum")
                .choice("spatial", "1")
                .choice("training_mode", "0");
        table.add("InstanceNormalization", 6, node -> node.groups(node.input(0).shape(1)))
                .takes(ANY_FLOAT, LIKE_FIRST, LIKE_FIRST)
                .reads("epsilon");
        table.add("GroupNormalization", 21, node -> node.groups(node.integer("num_groups")))
                .takes(ANY_FLOAT, LIKE_FIRST, LIKE_FIRST)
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

    private Tensor softmax(Tensor x) {
        if (type(0) != DataType.FLOAT64) {
            return ops.softmax(x);
        }
        Tensor powers = map(x, ops.max(x, true, -1), (v, peak) -> Functions.exp(v.sub(peak.max(-Double.MAX_VALUE))));
        return map(powers, ops.sum(powers, true, -1), (power, sum) -> power.div(sum.max(1)));
    }

    private Tensor meanSquare(Tensor x, int... axes) {
        return ops.mean(map(x, v -> v.mul(v)), true, axes);
    }

    private Tensor meanVariance() {
        int[] axes = axes(integers("axes", 0, 2, 3));
        Tensor centred = ops.subtract(input(0), ops.mean(input(0), true, axes));
        return map(
                centred,
                meanSquare(centred, axes),
                (v, variance) -> v.div(variance.sqrt().add(1e-9f)));
    }

    /** The channels are pooled as the rows of an image. */
    private Tensor localResponse() {
        Tensor x = input(0);
        int size = integer("size");
        Window window = Window.of(size, 1).withPadding((size - 1) / 2, 0).withPaddingAfter(size / 2, 0);
        Tensor squares = reshape(map(x, v -> v.mul(v)), List.of(x.dim(0), ONE, x.dim(1), span(x, 2, x.rank())));
        Tensor means =
                reshape(ops.averagePool(squares, window, Averaging.plain().withPaddingCounted(true)), x.dims());
        return map(
                x,
                means,
                (v, mean) ->
                        v.div(Functions.pow(mean.mul(real("alpha", 1e-4f)).add(real("bias", 1)), real("beta", 0.75f))));
    }

    /** Divides rows by their root mean square, in f64, which the library's norms do not take. */
    private Tensor unitRows(Tensor rows) {
        return map(
                rows,
                meanSquare(rows, -1),
                (v, square) -> v.div(square.add(epsilon()).sqrt()));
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
        Tensor unit = type(0) == DataType.FLOAT64
                ? unitRows(ops.subtract(rows, ops.mean(rows, true, -1)))
                : ops.layerNorm(rows, row(literal(1), rows), row(literal(0), rows), epsilon());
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
            Tensor variance = meanSquare(ops.subtract(x, mean), from(axis(-1)));
            give(1, stash, mean);
            give(2, stash, ops.reciprocal(ops.sqrt(ops.add(variance, literal(epsilon())))));
        }
        Tensor bias = has(2) ? input(2) : literal(0);
        return axis(-1) == x.rank() - 1 && input(1).rank() <= 1 && bias.rank() <= 1 && type(0) != DataType.FLOAT64
                ? ops.layerNorm(x, row(input(1), x), row(bias, x), epsilon())
                : standardized(matrix(x, axis(-1)), input(1), bias);
    }

    private Tensor rms() {
        Tensor rows = matrix(input(0), axis(-1));
        Tensor unit =
                type(0) == DataType.FLOAT64 ? unitRows(rows) : ops.rmsNorm(rows, row(literal(1), rows), epsilon());
        return ops.multiply(unit.reshape(input(0).dims()), parameter(1).broadcastTo(input(0).dims()));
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
        Tensor y = affine(x, along(factor(), x, 1), along(offset(literal(0)), x, 1));
        return y.reshape(input(0).dims());
    }

    /** Returns a weight or a statistic. If it or the first input is float64 and the other is not, it takes the first input's width. */
    private Tensor parameter(int input) {
        boolean mixed = has(0) && (type(0) == DataType.FLOAT64) != (type(input) == DataType.FLOAT64);
        return mixed ? convert(input(input), literal(0).type()) : input(input);
    }

    private Tensor factor() {
        return ops.divide(parameter(1), ops.sqrt(ops.add(parameter(4), literal(epsilon()))));
    }

    /** Returns each channel's offset, for a batch norm of something to which {@code bias} is yet to be added. */
    private Tensor offset(Tensor bias) {
        return affine(ops.subtract(bias, parameter(3)), factor(), parameter(2));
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
        Tensor bias = offset(conv.has(2) ? conv.input(2) : literal(0));
        return Arrays.asList(null, held(DataType.FLOAT32, weights), held(DataType.FLOAT32, bias));
    }
}
