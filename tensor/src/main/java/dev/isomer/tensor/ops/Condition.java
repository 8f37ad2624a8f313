package dev.isomer.tensor.ops;

import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.ScalarType;
import dev.isomer.tensor.kernel.Pointwise;
import dev.isomer.tensor.memory.TensorType;
import dev.isomer.tensor.stablehlo.HloInputs;
import dev.isomer.tensor.stablehlo.HloValue;
import dev.isomer.tensor.stablehlo.Translatable;
import java.util.List;

/** The comparisons and the logical ops. Each gives an i32 that is 1 or 0, so that it fuses like any other value. */
public enum Condition implements Pointwise, Translatable {
    EQUAL("equal", "EQ"),
    NOT_EQUAL("notEqual", "NE"),
    LESS("less", "LT"),
    LESS_EQUAL("lessEqual", "LE"),
    GREATER("greater", "GT"),
    GREATER_EQUAL("greaterEqual", "GE"),
    IS_NAN("isNaN", "NE"),
    LOGICAL_NOT("logicalNot", "EQ"),
    LOGICAL_AND("logicalAnd", "and"),
    LOGICAL_OR("logicalOr", "or"),
    LOGICAL_XOR("logicalXor", "xor");

    private final String op;
    private final String stableHlo;

    Condition(String op, String stableHlo) {
        this.op = op;
        this.stableHlo = stableHlo;
    }

    @Override
    public String op() {
        return op;
    }

    private boolean joins() {
        return this == LOGICAL_AND || this == LOGICAL_OR || this == LOGICAL_XOR;
    }

    @Override
    public ScalarType result(List<TensorType> operands) {
        if (!joins()) {
            ShapeRules.requireAlike(op, operands);
        }
        return ScalarType.I32;
    }

    @Override
    public Expr of(List<Expr> operands) {
        Expr x = operands.getFirst();
        Expr y = operands.getLast();
        return switch (this) {
            case EQUAL -> x.eq(y);
            case NOT_EQUAL, IS_NAN -> x.ne(y);
            case LESS -> x.lt(y);
            case LESS_EQUAL -> x.le(y);
            case GREATER -> x.gt(y);
            case GREATER_EQUAL -> x.ge(y);
            case LOGICAL_NOT -> x.eq(0);
            case LOGICAL_AND -> x.ne(0).and(y.ne(0));
            case LOGICAL_OR -> x.ne(0).or(y.ne(0));
            case LOGICAL_XOR -> x.ne(0).xor(y.ne(0));
        };
    }

    @Override
    public HloValue translate(HloInputs in) {
        HloValue x = in.broadcast(0);
        HloValue y = this == LOGICAL_NOT ? x.filled(0) : in.get(in.values().size() - 1);
        return (joins() ? x.is("NE", 0).binary(stableHlo, y.is("NE", 0)) : x.is(stableHlo, y)).convert(ElementType.I32);
    }
}
