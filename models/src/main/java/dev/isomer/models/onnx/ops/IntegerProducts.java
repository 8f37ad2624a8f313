package dev.isomer.models.onnx.ops;

import dev.isomer.formats.onnx.DataType;
import dev.isomer.tensor.Dim;
import dev.isomer.tensor.PadMode;
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.Window;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;

/** Products and convolutions of bytes. Their sums are exact, and constant weights are packed once. */
final class IntegerProducts extends QuantizedNode {
    private static final String WEIGHTS = "weights";
    private static final InputRule BIAS =
            InputRule.of(type -> type == DataType.INT32).optional();

    IntegerProducts(OnnxNode node) {
        super(node);
    }

    static void define(Section<IntegerProducts> table) {
        matrix(table.add("MatMulInteger", 10, node -> node.product(node.input(0), node.given(2), 1, 3)), 1)
                .takes(BYTE, BYTE, LIKE_FIRST.optional(), ZERO_POINT)
                .gives(_ -> DataType.INT32);
        matrix(table.add("QLinearMatMul", 10, IntegerProducts::matmul), 3)
                .takes(BYTE, FLOAT, LIKE_FIRST, BYTE, FLOAT, ZERO_POINT, FLOAT, BYTE)
                .gives(node -> node.type(7));
        matrix(table.add("com.microsoft.QGemm", 1, IntegerProducts::gemm), 3)
                .takes(BYTE, FLOAT, LIKE_FIRST, BYTE, FLOAT, ZERO_POINT, BIAS, FLOAT.optional(), ZERO_POINT)
                .reads("alpha", "transA", "transB")
                .gives(node -> node.has(8) ? node.type(8) : DataType.FLOAT32);
        matrix(table.add("com.microsoft.MatMulIntegerToFloat", 1, IntegerProducts::toFloats), 1)
                .takes(BYTE, BYTE, FLOAT, FLOAT, LIKE_FIRST.optional(), ZERO_POINT, FLOAT.optional())
                .gives(node -> node.type(2));
        matrix(table.add("com.microsoft.DynamicQuantizeMatMul", 1, IntegerProducts::dynamic), 1)
                .takes(FLOAT, BYTE, FLOAT, ZERO_POINT, FLOAT.optional());
        filters(Windowing.sliding(table, "ConvInteger", node -> node.convolution(2, 1, 3)), 1)
                .takes(BYTE, BYTE, LIKE_FIRST.optional(), ZERO_POINT)
                .gives(_ -> DataType.INT32);
        filters(Windowing.sliding(table, "QLinearConv", IntegerProducts::convolve), 3)
                .takes(BYTE, FLOAT, LIKE_FIRST, BYTE, FLOAT, ZERO_POINT, FLOAT, BYTE, BIAS)
                .gives(node -> node.type(7));
    }

    private static Operator<IntegerProducts> matrix(Operator<IntegerProducts> operator, int input) {
        return operator.packs(List.of(input), List.of(), (node, packing) -> {
            if (node.holdsBytes(input) && node.input(input).rank() == 2) {
                packing.put(
                        WEIGHTS, packing.store.pack(node.turned(input, "transB").transpose(0, 1)));
            }
        });
    }

    /** Filters in groups, which are mostly small, stay as they are. */
    private static Operator<IntegerProducts> filters(Operator<IntegerProducts> operator, int input) {
        return operator.reads("group").packs(List.of(input), List.of(), (node, packing) -> {
            if (node.holdsBytes(input)
                    && node.integer("group", 1) == 1
                    && node.input(input).rank() > 2) {
                Tensor w = channelsLast(node.input(input));
                Dim missing = Dim.of(Math.floorMod(-w.shape(-1), Integer.BYTES));
                Tensor whole = node.ops.pad(w, List.of(ZERO), List.of(missing), PadMode.EDGE);
                packing.put(WEIGHTS, packing.store.pack(node.matrix(whole, 1)));
            }
        });
    }

    private boolean holdsBytes(int input) {
        return has(input)
                && BYTE.admits().test(type(input), type(input))
                && input(input).size() > 0;
    }

    private Tensor turned(int input, String attribute) {
        return flag(attribute, false) ? input(input).transpose(0, 1) : input(input);
    }

    /** Returns the left operand's scales or zero points so that they broadcast to the product. */
    private static Tensor byRow(Tensor given) {
        return given.rank() == 1 ? given.reshape(-1, 1) : given;
    }

    private Tensor product(Tensor a, Tensor aZero, int b, int bZero) {
        return isPacked()
                ? ops.matmulQuantized(a, byRow(aZero), weights(WEIGHTS), given(bZero))
                : ops.matmulQuantized(a, byRow(aZero), turned(b, "transB"), given(bZero));
    }

    private Tensor convolution(int xZero, int w, int wZero) {
        Window window =
                new Windowing(as(proto.op(), proto.attributes(), List.of(value(0), value(w)))).convolutionWindow();
        return isPacked()
                ? ops.convolveQuantized(input(0), sole(xZero), weights(WEIGHTS), given(wZero), window)
                : ops.convolveQuantized(input(0), sole(xZero), input(w), given(wZero), window, integer("group", 1));
    }

    /** Rounds sums, of which 1 stands for {@code scales}, to the output's scale at an input and the zero point after it. */
    private Tensor requantized(Tensor sums, Tensor scales, int output) {
        Tensor factors = ops.divide(scales, single(output));
        return map(
                List.of(sums, factors, single(output + 1)),
                x -> rounded(x.get(0).toFloat().mul(x.get(1)), x.get(2), type(output + 1)));
    }

    private Tensor scaled(Tensor sums, Tensor scales) {
        return map(sums, scales, (sum, scale) -> sum.toFloat().mul(scale));
    }

    /** Adds in floats, since quantizers give the bias of an idle channel nearly all the range of an int32. */
    private Tensor biased(Tensor sums, Tensor bias) {
        return map(
                sums,
                bias.broadcastTo(sums.dims()),
                (sum, term) -> sum.toFloat().add(term.toFloat()));
    }

    private Tensor plus(Tensor product, int bias) {
        return has(bias) ? biased(product, input(bias)) : product;
    }

    private Tensor matmul() {
        Tensor sums = product(input(0), given(2), 3, 5);
        return requantized(sums, ops.multiply(byRow(given(1)), given(4)), 6);
    }

    private Tensor gemm() {
        require(input(0).rank() == 2 && input(3).rank() == 2, "it takes matrices");
        require(has(7) == has(8), "its output needs both a scale and a zero point, or neither");
        Tensor sums = plus(product(turned(0, "transA"), sole(2), 3, 5), 6);
        Tensor scales =
                map(single(1), given(4), (a, b) -> a.mul(real("alpha", 1)).mul(b));
        return has(7) ? requantized(sums, scales, 7) : scaled(sums, scales);
    }

    private Tensor toFloats() {
        Tensor sums = product(input(0), given(4), 1, 5);
        return plus(scaled(sums, ops.multiply(byRow(given(2)), given(3))), 6);
    }

    private Tensor dynamic() {
        Map<Integer, OnnxValue> a = outputs("DynamicQuantizeLinear", value(0));
        Tensor sums = product(output(a, 0), output(a, 2), 1, 3);
        return plus(scaled(sums, ops.multiply(output(a, 1), given(2))), 4);
    }

    private Tensor convolve() {
        Tensor sums = convolution(2, 3, 5);
        UnaryOperator<Tensor> byChannel = given -> given.rank() == 0 ? given : along(given, sums, 1);
        return requantized(
                has(8) ? biased(sums, along(input(8), sums, 1)) : sums,
                ops.multiply(single(1), byChannel.apply(given(4))),
                6);
    }
}
