package dev.isomer.models.onnx.ops;

import dev.isomer.compiler.Expr;
import dev.isomer.formats.onnx.DataType;
import java.util.function.BinaryOperator;

/** Comparisons, and the ops on bools and bits. */
final class Logic {
    private Logic() {}

    static void define(Operators table) {
        test(table, "Equal", 7, "a =", Expr::eq);
        test(table, "Less", 7, "n =", Expr::lt);
        test(table, "Greater", 7, "n =", Expr::gt);
        test(table, "LessOrEqual", 12, "n =", Expr::le);
        test(table, "GreaterOrEqual", 12, "n =", Expr::ge);
        test(table, "And", 7, "b b", Expr::and);
        test(table, "Or", 7, "b b", Expr::or);
        test(table, "Xor", 7, "b b", Expr::xor);
        table.add("Not", 1, "b", op -> op.map(op.input(0), x -> x.xor(Expr.of(1))));
        table.add("BitwiseAnd", 18, "w =", op -> op.map(op.input(0), op.input(1), Expr::and));
        table.add("BitwiseOr", 18, "w =", op -> op.map(op.input(0), op.input(1), Expr::or));
        table.add("BitwiseXor", 18, "w =", op -> op.map(op.input(0), op.input(1), Expr::xor));
        table.add("BitwiseNot", 18, "w", op -> op.map(op.input(0), x -> x.xor(Expr.of(-1))));
        table.add("IsNaN", 9, "f", op -> op.typed(DataType.BOOL, op.map(op.input(0), x -> x.ne(x))));
        table.add("IsInf", 10, "f", op -> {
                    Expr above = Expr.of(op.flag("detect_positive", true) ? Float.POSITIVE_INFINITY : Float.NaN);
                    Expr below = Expr.of(op.flag("detect_negative", true) ? Float.NEGATIVE_INFINITY : Float.NaN);
                    return op.typed(
                            DataType.BOOL, op.map(op.input(0), x -> x.eq(above).or(x.eq(below))));
                })
                .with("detect_negative detect_positive");
        table.add("Where", 9, "b a a", op -> {
            op.require(op.type(1) == op.type(2), "it chooses between " + op.type(1) + " and " + op.type(2));
            return op.typed(op.type(1), op.map(op.inputs(), x -> Expr.select(x.get(0), x.get(1), x.get(2))));
        });
    }

    private static void test(Operators table, String name, int since, String signature, BinaryOperator<Expr> body) {
        table.add(name, since, signature, op -> op.typed(DataType.BOOL, op.map(op.input(0), op.input(1), body)));
    }
}
