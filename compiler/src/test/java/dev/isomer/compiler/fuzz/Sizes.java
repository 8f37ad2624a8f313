package dev.isomer.compiler.fuzz;

import dev.isomer.compiler.Axis;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.ScalarType;
import dev.isomer.compiler.lang.AxisNode;
import dev.isomer.compiler.lang.Form;
import dev.isomer.compiler.lang.Intervals;
import dev.isomer.compiler.lang.Node;
import dev.isomer.compiler.lang.Op;
import java.util.HashMap;
import java.util.Map;

/** The parameters and dynamic extents that a case will be called with, and so the range of each index. */
final class Sizes extends Intervals<Long> {
    private final Map<Expr, Number> values = new HashMap<>();

    void set(Expr param, Number value) {
        values.put(param, value);
    }

    Number get(Expr param) {
        return values.get(param);
    }

    long extent(Axis axis) {
        return range(axis.extent()).high();
    }

    Interval<Long> range(Expr index) {
        return of((Node) index);
    }

    @Override
    protected Interval<Long> leaf(Node node) {
        if (node instanceof AxisNode axis) {
            return new Interval<>(0L, extent(axis) - 1);
        }
        return Interval.at(
                node.form() instanceof Form.Constant(long bits)
                        ? bits
                        : get(node).longValue());
    }

    @Override
    protected Long number(long value) {
        return value;
    }

    @Override
    protected Long apply(Op op, Long a, Long b) {
        return op.evaluate(ScalarType.I32, a, b, 0);
    }

    @Override
    protected boolean atLeast(Long value, long bound) {
        return value >= bound;
    }
}
