package dev.isomer.compiler.lower;

import dev.isomer.compiler.ScalarType;
import dev.isomer.compiler.ir.Access;
import dev.isomer.compiler.ir.Index;
import dev.isomer.compiler.ir.Value;
import dev.isomer.compiler.lang.AxisNode;
import dev.isomer.compiler.lang.Comparison;
import dev.isomer.compiler.lang.Form;
import dev.isomer.compiler.lang.Node;
import dev.isomer.compiler.lang.Op;
import dev.isomer.compiler.lang.ParamNode;
import dev.isomer.compiler.schedule.Nest;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Lowers the expressions of one register tile, a point at a time. The folds in them must have run already.
 *
 * @param lanes how many lanes of each vector are in use, or null in a tile of scalars
 * @param packs the copies that its folds make as they go, if there are any
 */
record Expressions(
        Unit unit,
        Nest nest,
        Emitter code,
        @Nullable Index lanes,
        @Nullable FoldPacks packs) {

    Expressions(Unit unit, Nest nest, Emitter code, @Nullable Index lanes) {
        this(unit, nest, code, lanes, null);
    }

    Value value(Node written, Point point) {
        Node node = nest.effective(written);
        Value value = point.values.get(node);
        SignedDots signed = value == null ? SignedDots.of(this, node) : null;
        if (signed != null) {
            value = signed.at(List.of(point)).getFirst();
            point.values.put(node, value);
        } else if (value == null) {
            value = switch (node.form()) {
                case Form.Constant constant -> code.constant(constant.bits(), node.type());
                case Form.Variable _ -> variable(node, point);
                case Form.Apply apply -> apply(node, apply, point);
                case Form.Select select -> select(select, point);
                case Form.Dot dot -> Dots.of(this, dot, List.of(point)).getFirst();
                case Form.Load load -> load(load, point);
                case Form.Tuple _ -> throw new AssertionError("a tuple is stored part by part");
                case Form.Result result ->
                    Objects.requireNonNull(point.results(result.fold())).get(result.position());
            };
            point.values.put(node, value);
        }
        return value;
    }

    /** Where a select compares an axis with a constant, all of a point's lanes may be known to take one branch. */
    private Value select(Form.Select select, Point point) {
        if (select.test() == Comparison.LT
                && nest.effective(select.left()) instanceof AxisNode axis
                && select.right().form() instanceof Form.Constant(long bits)) {
            Index at = (Index) point.meaning(axis);
            if (at.high() < (int) bits || at.low() >= (int) bits) {
                return value(at.high() < (int) bits ? select.then() : select.otherwise(), point);
            }
        }
        return code.select(
                select.test(),
                value(select.left(), point),
                value(select.right(), point),
                value(select.then(), point),
                value(select.otherwise(), point));
    }

    private Value variable(Node node, Point point) {
        if (node instanceof ParamNode) {
            Index argument = unit.memory().invariant(node);
            Value bits = node.type().isWide() ? code.wideArgument(argument) : code.fromIndex(argument);
            return node.isFloat() ? code.apply(Op.FROM_BITS, bits) : bits;
        }
        return node instanceof AxisNode ? value((Index) point.meaning(node)) : (Value) point.meaning(node);
    }

    private Value apply(Node node, Form.Apply apply, Point point) {
        Op op = apply.op();
        if (!node.isFloat() && (op == Op.DIV || op == Op.MOD)) {
            return divide(op, apply.operands().get(0), apply.operands().get(1), point);
        }
        Value products = ShortProducts.sum(this, node, point);
        if (products != null) {
            return products;
        }
        Value[] operands = new Value[apply.operands().size()];
        for (int i = 0; i < operands.length; i++) {
            Node operand = apply.operands().get(i);
            operands[i] = value(op == Op.LOOKUP && i == 0 ? unmasked(operand) : operand, point);
        }
        return new Primitives(unit.machine(), code).apply(op, operands);
    }

    /** A look-up takes just the low half of each byte, so a mask that keeps those halves can be left out. */
    private static Node unmasked(Node indices) {
        return indices.form() instanceof Form.Apply(Op op, List<Node> operands)
                        && op == Op.AND
                        && operands.getLast().form() instanceof Form.Constant(long mask)
                        && (~mask & 0x0f0f0f0f) == 0
                ? operands.getFirst()
                : indices;
    }

    /** Vector units do not divide integers, so all but a power of two goes through index arithmetic, or for an i64 through floats. */
    private Value divide(Op op, Node dividend, Node divisor, Point point) {
        if (divisor.form() instanceof Form.Constant(long by) && by > 0 && Long.bitCount(by) == 1) {
            // An unrolled loop often leaves a constant remainder.
            Index known = dividend.structural() && dividend.fitsIndex()
                    ? combine(op, index(dividend, point, false), Index.of(by), false)
                    : null;
            if (known != null && known.isConstant()) {
                return value(known);
            }
            return op == Op.DIV
                    ? code.apply(Op.SHR, value(dividend, point), Long.numberOfTrailingZeros(by))
                    : code.apply(Op.AND, value(dividend, point), by - 1);
        } else if (dividend.type().isWide()) {
            return LongDivision.of(code, op, value(dividend, point), value(divisor, point));
        }
        return value(combine(op, index(dividend, point, false), index(divisor, point, false), false));
    }

    Value value(Index index) {
        return LaneValues.of(unit, code, index);
    }

    private Value load(Form.Load load, Point point) {
        Nest producer = unit.forwarded().get(load.array());
        if (producer == null) {
            return code.load(access(load, point));
        }
        List<Index> position = position(load, point);
        Point element = new Point(null);
        for (int d = 0; d < position.size(); d++) {
            element.bind(producer.stage().axes().get(d), position.get(d));
        }
        return new Expressions(unit, producer, code, lanes)
                .value(producer.stage().value(), element);
    }

    Access access(Form.Load load, Point point) {
        return unit.memory().of(load.array()).at(position(load, point), lanes);
    }

    private List<Index> position(Form.Load load, Point point) {
        List<Index> position = new ArrayList<>();
        for (int d = 0; d < load.operands().size(); d++) {
            Index index = index(load.operands().get(d), point, true);
            Index last = unit.memory().extent(load.array().shape().get(d)).plus(-1);
            position.add(
                    load.clamps(d, unit.schedule().guarded()) ? index.min(last).max(Index.ZERO) : index);
        }
        return position;
    }

    /**
     * Returns an integer expression as an index.
     *
     * @param checked whether the launch check proves that its structural parts do not overflow 32 bits
     */
    Index index(Node written, Point point, boolean checked) {
        Node node = nest.effective(written);
        if (node instanceof AxisNode) {
            return (Index) point.meaning(node);
        } else if (node instanceof ParamNode || node.form() instanceof Form.Constant) {
            return unit.memory().invariant(node);
        }
        Map<Node, Index> known = checked ? point.checkedIndices : point.wrappedIndices;
        Index index = known.get(node);
        if (index != null) {
            return index;
        }
        if (node.form() instanceof Form.Apply(Op op, List<Node> operands)
                && op.isIndexArithmetic()
                && node.fitsIndex()) {
            Index left = index(operands.get(0), point, checked);
            index = combine(op, left, index(operands.get(1), point, checked), checked && node.structural());
        } else if (node.form() instanceof Form.Load load
                && node.type() == ScalarType.I32
                && !unit.forwarded().containsKey(load.array())) {
            index = code.loadIndex(access(load, point));
        } else {
            index = code.toIndex(value(node, point));
        }
        known.put(node, index);
        return index;
    }

    /** Applies 32-bit index arithmetic. {@code fits} promises that the result does not overflow. */
    static Index combine(Op op, Index a, Index b, boolean fits) {
        Index exact = switch (op) {
            case ADD -> a.plus(b);
            case SUB -> a.minus(b);
            case MUL -> a.times(b);
            case DIV -> a.div(b);
            case MOD -> a.mod(b);
            case MIN -> a.min(b);
            case MAX -> a.max(b);
            default -> throw new AssertionError(op);
        };
        // A product that was multiplied out may fit although its terms overflow 64 bits. Wrapping hides those terms.
        boolean termsFit = exact.low() > -Index.FAR && exact.high() < Index.FAR;
        return op == Op.MIN || op == Op.MAX || op == Op.MOD || (fits && termsFit) ? exact : exact.wrapped();
    }
}
