package dev.isomer.models.onnx.ops;

import dev.isomer.compiler.Expr;
import dev.isomer.formats.onnx.DataType;
import dev.isomer.tensor.Dim;
import dev.isomer.tensor.Ops;
import dev.isomer.tensor.Tensor;
import java.util.function.BiPredicate;

/** Comparisons, and the ops on bools and bits. */
final class Logic extends OnnxNode {
    Logic(OnnxNode node) {
        super(node);
    }

    static void define(Section<Logic> table) {
        test(table, "Equal", 7, Ops::equal, Dim::isEqualTo)
                .takes(ANY.except(DataType::isNarrow), LIKE_FIRST)
                .takesStrings();
        test(table, "Less", 7, Ops::less, (a, b) -> !b.isAtMost(a));
        test(table, "Greater", 7, Ops::greater, (a, b) -> !a.isAtMost(b));
        test(table, "LessOrEqual", 12, Ops::lessEqual, Dim::isAtMost);
        test(table, "GreaterOrEqual", 12, Ops::greaterEqual, (a, b) -> b.isAtMost(a));
        test(table, "And", 7, Ops::logicalAnd, (a, b) -> ONE.isAtMost(a.min(b))).takes(BOOL, BOOL);
        test(table, "Or", 7, Ops::logicalOr, (a, b) -> ONE.isAtMost(a.max(b))).takes(BOOL, BOOL);
        test(table, "Xor", 7, Ops::logicalXor, (a, b) -> !a.isEqualTo(b)).takes(BOOL, BOOL);
        table.unary("Not", 1, Ops::logicalNot).takes(BOOL).onSizes(x -> ONE.minus(x.getFirst()));
        table.add("BitwiseAnd", 18, node -> node.fold(Ops::bitwiseAnd)).takes(ANY_INTEGER, LIKE_FIRST);
        table.add("BitwiseOr", 18, node -> node.fold(Ops::bitwiseOr)).takes(ANY_INTEGER, LIKE_FIRST);
        table.add("BitwiseXor", 18, node -> node.fold(Ops::bitwiseXor)).takes(ANY_INTEGER, LIKE_FIRST);
        table.unary("BitwiseNot", 18, Ops::bitwiseNot).takes(ANY_INTEGER);
        table.add("BitShift", 11, Logic::shift).takes(ANY_INTEGER, LIKE_FIRST).choice("direction", "LEFT", "RIGHT");
        InputRule floats = InputRule.of(type -> type.isFloat() || type.isMinifloat());
        table.add("IsNaN", 9, node -> node.ops.isNaN(node.floats()))
                .takes(floats)
                .gives(_ -> DataType.BOOL);
        table.add("IsInf", 10, Logic::isInfinite)
                .takes(floats)
                .gives(_ -> DataType.BOOL)
                .reads("detect_negative", "detect_positive");
        table.add("Where", 9, node -> node.ops.where(node.input(0), node.input(1), node.input(2)))
                .takes(BOOL, ANY, ANY)
                .gives(Logic::chosenType)
                .onSizes(x -> x.get(x.getFirst().isEqualTo(ZERO) ? 2 : 1));
    }

    private static Operator<?> test(
            Section<?> table, String name, int since, BinaryOp op, BiPredicate<Dim, Dim> sizes) {
        Operator<?> test = table.add(name, since, node -> node.foldOrdered(op)).takes(ANY_NUMBER, LIKE_FIRST);
        return test.gives(_ -> DataType.BOOL).onSizes(x -> sizes.test(x.get(0), x.get(1)) ? ONE : ZERO);
    }

    /** A count that is negative, or at least the type's width, shifts every bit out. */
    private Tensor shift() {
        require(has("direction"), "its attribute direction is missing");
        boolean left = choice("direction").equals("LEFT");
        return map(input(0), input(1), (x, count) -> {
            Expr inside = count.ge(0).and(count.lt(type(0).bits()));
            if (!left && type(0).isSignedInteger()) {
                return x.shiftRight(Expr.select(inside, count, type(0).bits() - 1));
            }
            return Expr.select(inside, left ? x.shiftLeft(count) : x.shiftRightUnsigned(count), 0);
        });
    }

    private Tensor floats() {
        return type(0).isMinifloat() ? map(input(0), code -> Minifloats.decode(code, type(0))) : input(0);
    }

    private Tensor isInfinite() {
        double above = flag("detect_positive", true) ? Double.POSITIVE_INFINITY : Double.NaN;
        double below = flag("detect_negative", true) ? Double.NEGATIVE_INFINITY : Double.NaN;
        return map(floats(), x -> x.eq(above).or(x.eq(below)));
    }

    private DataType chosenType() {
        require(type(1) == type(2), "it chooses between " + type(1) + " and " + type(2));
        return type(1);
    }
}
