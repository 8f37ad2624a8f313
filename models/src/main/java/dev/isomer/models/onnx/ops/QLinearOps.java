package dev.isomer.models.onnx.ops;

import dev.isomer.compiler.Expr;
import dev.isomer.formats.onnx.DataType;
import dev.isomer.tensor.Tensor;
import java.util.List;
import java.util.stream.IntStream;

/** What ONNX Runtime's static quantizer writes between products. Each is a standard op on the floats that its bytes stand for. */
final class QLinearOps extends QuantizedNode {
    private static final String PREFIX = "com.microsoft.QLinear";
    private static final InputRule OWN_ZERO = LIKE_FIRST.optional();
    private static final InputRule[] UNARY = {BYTE, FLOAT, OWN_ZERO, FLOAT, OWN_ZERO};
    private static final InputRule[] BINARY = {BYTE, FLOAT, OWN_ZERO, LIKE_FIRST, FLOAT, OWN_ZERO, FLOAT, OWN_ZERO};

    /** A tensor, its scale and its zero point. */
    private static final int TRIPLE = 3;

    QLinearOps(OnnxNode node) {
        super(node);
    }

    static void define(Section<QLinearOps> table) {
        table.add(PREFIX + "Add", 1, QLinearOps::add).takes(BINARY);
        table.add(PREFIX + "Mul", 1, node -> node.standard(6, node.floats(0), node.floats(3)))
                .takes(BINARY);
        table.add(PREFIX + "Sigmoid", 1, QLinearOps::unary).takes(UNARY);
        table.add(PREFIX + "LeakyRelu", 1, QLinearOps::unary).takes(UNARY).reads("alpha");
        table.add(PREFIX + "Softmax", 1, QLinearOps::softmax).takes(UNARY).reads("axis", "opset");
        table.add(PREFIX + "GlobalAveragePool", 1, QLinearOps::pool)
                .takes(UNARY)
                .reads("channels_last");
        Windowing.sliding(table, PREFIX + "AveragePool", QLinearOps::pool)
                .takes(UNARY)
                .reads("ceil_mode", "count_include_pad", "channels_last");
        table.add(PREFIX + "Where", 1, node -> node.standard(7, node.value(0), node.floats(1), node.floats(4)))
                .takes(BOOL, BYTE, FLOAT, BYTE, BYTE, FLOAT, BYTE, FLOAT, BYTE)
                .gives(node -> node.type(8));
        table.add(PREFIX + "Concat", 1, QLinearOps::concat)
                .takes(FLOAT, BYTE, NUMBER.repeated())
                .reads("axis")
                .gives(node -> node.type(1));
    }

    /** Returns what an input stands for, by the scale and the zero point after it. */
    private OnnxValue floats(int input) {
        List<Tensor> parts = List.of(input(input), single(input + 1), sole(input + 2));
        return held(
                DataType.FLOAT32,
                map(
                        parts,
                        x -> x.get(0)
                                .toFloat()
                                .sub(x.get(2).toFloat())
                                .mul(x.get(1).toFloat())));
    }

    private Tensor codes(Tensor y, int scale) {
        DataType type = Operators.of(proto).type(this);
        return map(
                List.of(y, single(scale), sole(scale + 1)),
                x -> rounded(x.get(0).div(x.get(1)), x.get(2), type));
    }

    /** Applies the standard op, and rounds its result by the scale at an input and the zero point after it. */
    private Tensor standard(int scale, OnnxValue... operands) {
        return codes(output(outputs(proto.op().substring(PREFIX.length()), operands), 0), scale);
    }

    private Tensor unary() {
        return standard(TRIPLE, floats(0));
    }

    /** Before opset 13, the axis and all that follow count as one. */
    private Tensor softmax() {
        return integer("opset") >= 13
                ? unary()
                : codes(reshape(ops.softmax(matrix(floats(0).tensor(), axis(-1))), input(0).dims()), TRIPLE);
    }

    private Tensor pool() {
        if (!flag("channels_last", false)) {
            return unary();
        }
        int rank = input(0).rank();
        require(rank > 2, "it takes an image, not " + input(0));
        int[] second = IntStream.range(0, rank)
                .map(d -> d == 0 ? 0 : d == 1 ? rank - 1 : d - 1)
                .toArray();
        return channelsLast(
                standard(TRIPLE, held(DataType.FLOAT32, floats(0).tensor().permute(second))));
    }

    private Tensor concat() {
        int count = (values.size() - 2) / TRIPLE;
        require(values.size() == 2 + count * TRIPLE, "each of its tensors needs a scale and a zero point");
        return standard(
                0,
                IntStream.range(0, count).mapToObj(i -> floats(2 + i * TRIPLE)).toArray(OnnxValue[]::new));
    }

    /** The constants are gathered first, as in ONNX Runtime, which leaves two multiply-adds for each element. */
    private Tensor add() {
        Tensor a = ops.divide(single(1), single(6));
        Tensor b = ops.divide(single(4), single(6));
        Tensor fixed = map(
                List.of(a, sole(2), b, sole(5), sole(7)),
                x -> x.get(4)
                        .toFloat()
                        .sub(Expr.fma(
                                x.get(0),
                                x.get(1).toFloat(),
                                x.get(2).mul(x.get(3).toFloat()))));
        return map(List.of(input(0), a, input(3), b, fixed), x -> {
            Expr sum = Expr.fma(x.get(0).toFloat(), x.get(1), Expr.fma(x.get(2).toFloat(), x.get(3), x.get(4)));
            return rounded(sum, Expr.of(0), type(0));
        });
    }
}
