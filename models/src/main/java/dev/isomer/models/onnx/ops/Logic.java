package dev.isomer.models.onnx.ops;

import static dev.isomer.models.onnx.ops.Arithmetic.chain;
import static dev.isomer.models.onnx.ops.Arithmetic.unary;
import static dev.isomer.models.onnx.ops.InputRule.ANY;
import static dev.isomer.models.onnx.ops.InputRule.BOOL;
import static dev.isomer.models.onnx.ops.InputRule.FLOAT;
import static dev.isomer.models.onnx.ops.InputRule.INTEGER;
import static dev.isomer.models.onnx.ops.InputRule.LIKE_FIRST;
import static dev.isomer.models.onnx.ops.InputRule.NUMBER;

import dev.isomer.compiler.Expr;
import dev.isomer.formats.onnx.DataType;
import dev.isomer.tensor.Dim;
import dev.isomer.tensor.Ops;
import dev.isomer.tensor.Tensor;
import java.util.function.BiPredicate;

/** Comparisons, and the ops on bools and bits. */
final class Logic {
    private static final Dim FALSE = Dim.of(0);

    private Logic() {}

    static void define(Operators table) {
        test(table, "Equal", 7, Ops::equal, Dim::isEqualTo).takes(ANY, LIKE_FIRST);
        test(table, "Less", 7, Ops::less, (a, b) -> !b.isAtMost(a));
        test(table, "Greater", 7, Ops::greater, (a, b) -> !a.isAtMost(b));
        test(table, "LessOrEqual", 12, Ops::lessEqual, Dim::isAtMost);
        test(table, "GreaterOrEqual", 12, Ops::greaterEqual, (a, b) -> b.isAtMost(a));
        test(table, "And", 7, Ops::logicalAnd, (a, b) -> a.value() + b.value() == 2)
                .takes(BOOL, BOOL);
        test(table, "Or", 7, Ops::logicalOr, (a, b) -> a.value() + b.value() > 0)
                .takes(BOOL, BOOL);
        test(table, "Xor", 7, Ops::logicalXor, (a, b) -> !a.isEqualTo(b)).takes(BOOL, BOOL);
        unary(table, "Not", 1, Ops::logicalNot)
                .takes(BOOL)
                .onSizes(x -> x.getFirst().plus(-1));
        table.add("BitwiseAnd", 18, node -> chain(node, Ops::bitwiseAnd)).takes(INTEGER, LIKE_FIRST);
        table.add("BitwiseOr", 18, node -> chain(node, Ops::bitwiseOr)).takes(INTEGER, LIKE_FIRST);
        table.add("BitwiseXor", 18, node -> chain(node, Ops::bitwiseXor)).takes(INTEGER, LIKE_FIRST);
        unary(table, "BitwiseNot", 18, Ops::bitwiseNot).takes(INTEGER);
        unary(table, "IsNaN", 9, Ops::isNaN).gives(_ -> DataType.BOOL);
        table.add("IsInf", 10, Logic::isInfinite)
                .takes(FLOAT)
                .attributes("detect_negative", "detect_positive")
                .gives(_ -> DataType.BOOL);
        table.add("Where", 9, node -> node.ops().where(node.input(0), node.input(1), node.input(2)))
                .takes(BOOL, ANY, ANY)
                .gives(Logic::chosenType)
                .onSizes(x -> x.get(x.getFirst().isEqualTo(FALSE) ? 2 : 1));
    }

    private static Operator test(
            Operators table, String name, int since, Arithmetic.BinaryOp op, BiPredicate<Dim, Dim> onSizes) {
        Operator test = table.add(name, since, node -> chain(node, op)).takes(NUMBER, LIKE_FIRST);
        return test.gives(_ -> DataType.BOOL).onSizes(x -> onSizes.test(x.get(0), x.get(1)) ? Dim.of(1) : FALSE);
    }

    private static Tensor isInfinite(OnnxNode node) {
        Expr above = Expr.of(node.flag("detect_positive", true) ? Float.POSITIVE_INFINITY : Float.NaN);
        Expr below = Expr.of(node.flag("detect_negative", true) ? Float.NEGATIVE_INFINITY : Float.NaN);
        return node.map(node.input(0), x -> x.eq(above).or(x.eq(below)));
    }

    private static DataType chosenType(OnnxNode node) {
        node.require(node.type(1) == node.type(2), "it chooses between " + node.type(1) + " and " + node.type(2));
        return node.type(1);
    }
}
