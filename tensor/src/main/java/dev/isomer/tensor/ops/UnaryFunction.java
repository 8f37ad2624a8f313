package dev.isomer.tensor.ops;

import static dev.isomer.compiler.Expr.select;

import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Functions;
import dev.isomer.compiler.ScalarType;
import dev.isomer.tensor.kernel.Pointwise;
import dev.isomer.tensor.memory.TensorType;
import dev.isomer.tensor.stablehlo.HloInputs;
import dev.isomer.tensor.stablehlo.HloValue;
import dev.isomer.tensor.stablehlo.Translatable;
import java.util.List;

/** The elementwise functions of one operand. */
public enum UnaryFunction implements Pointwise, Translatable {
    NEGATIVE("negative"),
    ABS("abs"),
    SIGN("sign"),
    RELU("relu"),
    FLOOR("floor"),
    CEIL("ceil"),
    ROUND("round"),
    BITWISE_NOT("bitwiseNot"),
    RECIPROCAL("reciprocal"),
    SQRT("sqrt"),
    EXP("exp"),
    LOG("log"),
    SIN("sin"),
    COS("cos"),
    TAN("tan"),
    SIGMOID("sigmoid"),
    TANH("tanh"),
    EXPM1("expm1"),
    SOFTPLUS("softplus"),
    ERF("erf");

    private final String op;

    UnaryFunction(String op) {
        this.op = op;
    }

    @Override
    public String op() {
        return op;
    }

    @Override
    public ScalarType result(List<TensorType> operands) {
        TensorType x = operands.getFirst();
        switch (this) {
            case NEGATIVE, ABS, SIGN, RELU, FLOOR, CEIL, ROUND -> {}
            case BITWISE_NOT -> ShapeRules.requireIntegerOperand(op, x);
            case RECIPROCAL, SQRT, EXP, LOG, SIN, COS, TAN, SIGMOID -> ShapeRules.requireFloatOperand(op, x);
            case TANH, ERF, EXPM1, SOFTPLUS -> ShapeRules.requireFloats(op, x);
        }
        return x.element().scalarType();
    }

    @Override
    public Expr of(List<Expr> operands) {
        Expr x = operands.getFirst();
        Expr one = Formula.one(x.type());
        return switch (this) {
            case NEGATIVE -> x.neg();
            case ABS -> x.abs();
            case SIGN -> select(x.gt(0), one, select(x.lt(0), -1, x));
            case RELU -> select(x.lt(0), 0, x);
            case FLOOR -> x.isFloat() ? x.floor() : x;
            case CEIL -> x.isFloat() ? x.ceil() : x;
            case ROUND -> x.isFloat() ? x.round() : x;
            case BITWISE_NOT -> x.xor(-1);
            case RECIPROCAL -> one.div(x);
            case SQRT -> x.sqrt();
            case EXP -> Functions.exp(x);
            case LOG -> Functions.log(x);
            case SIN -> Functions.sin(x);
            case COS -> Functions.cos(x);
            case TAN -> Functions.sin(x).div(Functions.cos(x));
            case SIGMOID -> one.div(Functions.exp(x.neg()).add(one));
            case TANH -> Functions.tanh(x);
            case ERF -> Functions.erf(x);
            case EXPM1 -> {
                // Near 0 the subtraction would leave few correct digits.
                Expr t = Functions.tanh(x.mul(0.5f));
                yield select(
                        x.abs().lt(1),
                        t.add(t).div(one.sub(t)),
                        Functions.exp(x).sub(1));
            }
            case SOFTPLUS -> {
                // The quotient makes up for the rounding of the sum.
                Expr small = Functions.exp(x.abs().neg());
                Expr sum = small.add(1);
                yield RELU.of(operands)
                        .add(select(sum.eq(1), small, Functions.log(sum).mul(small.div(sum.sub(1)))));
            }
        };
    }

    @Override
    public HloValue translate(HloInputs in) {
        HloValue x = in.get(0);
        return switch (this) {
            case ABS, SIGN, SQRT, LOG, TANH -> x.unary(op);
            case NEGATIVE -> x.unary("negate");
            case RELU -> x.filled(0).where(x.is("LT", 0), x);
            case FLOOR, CEIL -> x.isFloat() ? x.unary(op) : x;
            case ROUND -> x.isFloat() ? x.unary("round_nearest_even") : x;
            case BITWISE_NOT -> x.unary("not");
            case RECIPROCAL -> x.filled(1).divide(x);
            case EXP -> x.unary("exponential");
            case EXPM1 -> x.unary("exponential_minus_one");
            case SOFTPLUS ->
                RELU.translate(in)
                        .add(x.unary("abs").unary("negate").unary("exponential").unary("log_plus_one"));
            case SIN -> x.unary("sine");
            case COS -> x.unary("cosine");
            case TAN -> x.unary("sine").divide(x.unary("cosine"));
            case SIGMOID -> x.unary("logistic");
            case ERF -> x.filled(1).subtract(erfc(x.unary("abs"))).multiply(x.unary("sign"));
        };
    }

    /** Returns 1 − erf(a) for a ≥ 0, which StableHLO lacks, by formula 7.1.26 of Abramowitz and Stegun: within 1.5e-7. */
    static HloValue erfc(HloValue a) {
        HloValue t = a.filled(1).divide(a.multiply(0.3275911).add(1));
        HloValue series = t.multiply(1.061405429);
        for (double coefficient : new double[] {-1.453152027, 1.421413741, -0.284496736, 0.254829592}) {
            series = series.add(coefficient).multiply(t);
        }
        return series.multiply(a.multiply(a).unary("negate").unary("exponential"));
    }
}
