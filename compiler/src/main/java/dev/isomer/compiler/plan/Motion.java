package dev.isomer.compiler.plan;

import dev.isomer.compiler.lang.AxisNode;
import dev.isomer.compiler.lang.Form;
import dev.isomer.compiler.lang.Node;
import dev.isomer.compiler.lang.Op;
import java.util.List;

/**
 * How an index follows an axis: as {@code factor * (axis % modulus / divisor)}, where a modulus of 0 takes no remainder.
 * A factor of 0 means not at all, and {@link #ERRATIC} in no way that is known.
 */
record Motion(long factor, long divisor, long modulus) {
    static final Motion NONE = new Motion(0, 1, 0);
    static final Motion ERRATIC = new Motion(1, 0, 0);

    static Motion of(Node index, AxisNode axis) {
        if (!index.free().contains(axis)) {
            return NONE;
        } else if (index.equals(axis)) {
            return new Motion(1, 1, 0);
        } else if (index.form() instanceof Form.Load load) {
            // A page table: the loaded index stands still for as long as its own does.
            List<Node> moving = load.operands().stream()
                    .filter(own -> own.free().contains(axis))
                    .toList();
            Motion inner = moving.size() == 1 ? of(moving.getFirst(), axis) : ERRATIC;
            return inner.divisor > 1 ? inner : ERRATIC;
        }
        if (!(index.form() instanceof Form.Apply(Op op, List<Node> operands))
                || !op.isIndexArithmetic()
                || !index.fitsIndex()) {
            return ERRATIC;
        }
        Motion left = of(operands.get(0), axis);
        Motion right = of(operands.get(1), axis);
        Motion moving = left.still() ? right : left;
        if ((!left.still() && !right.still()) || moving.erratic()) {
            return ERRATIC;
        } else if (op == Op.ADD || op == Op.SUB || op == Op.MIN || op == Op.MAX) {
            return op == Op.SUB && left.still() ? new Motion(-right.factor, right.divisor, right.modulus) : moving;
        }
        long by = operands.get(left.still() ? 0 : 1).form() instanceof Form.Constant(long bits) ? bits : 0;
        if (op == Op.MUL && by != 0 && Math.abs(moving.factor) <= Integer.MAX_VALUE) {
            return new Motion(moving.factor * by, moving.divisor, moving.modulus);
        } else if (by <= 0 || left.still() || moving.factor != 1 || moving.divisor > Integer.MAX_VALUE) {
            return ERRATIC;
        }
        return op == Op.DIV
                ? new Motion(1, moving.divisor * by, moving.modulus)
                : new Motion(1, moving.divisor, moving.divisor * by);
    }

    /** Returns whether an index follows an axis only through sums, constant factors, and quotients and remainders by powers of two. */
    static boolean rearrangesBits(Node index, AxisNode axis) {
        if (!index.free().contains(axis) || index.equals(axis)) {
            return true;
        }
        if (!index.fitsIndex() || !(index.form() instanceof Form.Apply(Op op, List<Node> operands))) {
            return false;
        }
        long by = operands.getLast().form() instanceof Form.Constant constant ? constant.bits() : 0;
        return switch (op) {
            case ADD, SUB -> operands.stream().allMatch(operand -> rearrangesBits(operand, axis));
            case MUL -> by != 0 && rearrangesBits(operands.getFirst(), axis);
            case DIV, MOD ->
                by > 0 && Long.bitCount(by) == 1 && operands.getFirst().equals(axis);
            default -> false;
        };
    }

    /** Returns whether an axis takes part in an index's own arithmetic, and not only in what it loads. */
    static boolean computesWith(Node index, AxisNode axis) {
        return index.equals(axis)
                || (index.free().contains(axis)
                        && index.form() instanceof Form.Apply(Op _, List<Node> operands)
                        && operands.stream().anyMatch(operand -> computesWith(operand, axis)));
    }

    /** Returns a structural index at one value of an axis, with every other variable at 0. */
    static long at(Node index, AxisNode axis, long value) {
        return switch (index.form()) {
            case Form.Constant constant -> constant.bits();
            case Form.Apply(Op op, List<Node> operands) ->
                op.onIndices(at(operands.getFirst(), axis, value), at(operands.getLast(), axis, value));
            default -> index.equals(axis) ? value : 0;
        };
    }

    boolean still() {
        return factor == 0;
    }

    boolean erratic() {
        return divisor == 0;
    }

    /** Returns after how many indices of the axis the index stops rising evenly, or 0 if it never does. */
    long period() {
        return Math.max(divisor > 1 ? divisor : 0, modulus);
    }

    /** Returns how far the index moves while the axis takes {@code count} consecutive values. */
    double reach(double count) {
        double taken = modulus > 0 ? Math.min(count, (double) modulus) : count;
        return (double) Math.abs(factor) * (divisor > 1 ? Math.ceil(taken / (double) divisor) - 1 : taken - 1);
    }
}
