package dev.isomer.tensor.ops;

import static dev.isomer.compiler.Functions.exp;
import static dev.isomer.compiler.Functions.gelu;
import static dev.isomer.compiler.Functions.tanh;

import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.ScalarType;
import dev.isomer.tensor.kernel.Pointwise;
import dev.isomer.tensor.memory.TensorType;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.stablehlo.HloInputs;
import dev.isomer.tensor.stablehlo.HloValue;
import dev.isomer.tensor.stablehlo.Translatable;
import java.util.List;

/** The elementwise ops. */
public enum Formula implements Pointwise, Translatable {
    ADD("add"),
    SUBTRACT("subtract"),
    MULTIPLY("multiply"),
    DIVIDE("divide"),
    MINIMUM("minimum"),
    MAXIMUM("maximum"),
    CONVERT("convert"),
    SILU("silu"),
    GELU("gelu"),
    GELU_TANH("geluTanh");

    private static final float ROOT_TWO_OVER_PI = 0.7978846f;

    private final String op;

    Formula(String op) {
        this.op = op;
    }

    @Override
    public String op() {
        return op;
    }

    @Override
    public ScalarType result(List<TensorType> operands) {
        TensorType first = operands.getFirst();
        TensorType last = operands.getLast();
        if (first.isFloat() != last.isFloat()) {
            throw View.invalid(op + " takes two float or two integer tensors, not " + first + " and " + last);
        } else if (first.element().scalarType() != last.element().scalarType()) {
            throw View.invalid(op + " mixes " + first + " and " + last + ": convert one to the width of the other");
        } else if (this == SILU || this == GELU || this == GELU_TANH) {
            ShapeRules.requireFloats(op, first);
        }
        return first.element().scalarType();
    }

    @Override
    public Expr of(List<Expr> operands) {
        Expr x = operands.getFirst();
        Expr y = operands.getLast();
        return switch (this) {
            case ADD -> x.add(y);
            case SUBTRACT -> x.sub(y);
            case MULTIPLY -> x.mul(y);
            case DIVIDE -> x.div(y);
            case MINIMUM -> x.min(y);
            case MAXIMUM -> x.max(y);
            case CONVERT -> x;
            case SILU -> x.div(exp(x.neg()).add(1));
            case GELU -> gelu(x);
            case GELU_TANH ->
                x.mul(0.5f)
                        .mul(tanh(Expr.fma(x.mul(x).mul(0.044715f), x, x).mul(ROOT_TWO_OVER_PI))
                                .add(1));
        };
    }

    @Override
    public HloValue translate(HloInputs in) {
        return switch (this) {
            case ADD, SUBTRACT, MULTIPLY, MINIMUM, MAXIMUM -> in.broadcast(0).binary(op, in.get(1));
            case DIVIDE -> divide(in.broadcast(0), in.broadcast(1));
            case CONVERT -> convert(in);
            case SILU -> in.get(0).multiply(in.get(0).unary("logistic"));
            case GELU -> erfGelu(in.get(0));
            case GELU_TANH -> geluTanh(in.get(0));
        };
    }

    private static HloValue divide(HloValue a, HloValue b) {
        if (a.isFloat()) {
            return a.divide(b);
        }
        // Division by 0 or by -1 can trap. For both, the product is the quotient.
        HloValue safe = b.is("NE", 0).binary("and", b.is("NE", -1));
        HloValue divisor = b.where(safe, 1);
        HloValue quotient = a.divide(divisor);
        HloValue rest = a.binary("remainder", divisor);
        HloValue isFloor =
                rest.is("EQ", 0).binary("or", rest.binary("xor", divisor).is("GE", 0));
        return quotient.where(isFloor, quotient.add(-1)).where(safe, a.multiply(b));
    }

    private static HloValue convert(HloInputs in) {
        ElementType type = in.result().element();
        if (type == in.type(0).element()) {
            return in.stored(0);
        }
        HloValue x = in.get(0);
        if (type.isFloat()) {
            return x.convert(ElementType.F32).convert(type);
        } else if (x.isFloat()) {
            HloValue bounded = x.where(x.is("EQ", x), 0).binary("maximum", x.filled(-0x1p31f));
            HloValue fits = bounded.is("LT", 0x1p31f);
            x = bounded.where(fits, 0).convert(ElementType.I32).where(fits, Integer.MAX_VALUE);
        }
        if (type == ElementType.I32) {
            return x;
        }
        int values = 1 << (type.bytes() * Byte.SIZE);
        HloValue mask = x.filled(values - 1);
        boolean signed = type == ElementType.I16 || type == ElementType.I8;
        return (signed ? x.add(values / 2).binary("and", mask).add(-values / 2) : x.binary("and", mask)).convert(type);
    }

    /** StableHLO has no erf. This is formula 7.1.26 of Abramowitz and Stegun, whose error is below 1.5e-7. */
    private static HloValue erfGelu(HloValue x) {
        HloValue a = x.unary("abs").multiply(Math.sqrt(0.5));
        HloValue t = x.filled(1).divide(a.multiply(0.3275911).add(1));
        HloValue series = t.multiply(1.061405429);
        for (double coefficient : new double[] {-1.453152027, 1.421413741, -0.284496736, 0.254829592}) {
            series = series.add(coefficient).multiply(t);
        }
        HloValue tail = series.multiply(a.multiply(a).unary("negate").unary("exponential"))
                .multiply(0.5);
        return x.multiply(tail.where(x.is("LT", 0), x.filled(1).subtract(tail)));
    }

    private static HloValue geluTanh(HloValue x) {
        HloValue inner = x.multiply(x).multiply(0.044715).multiply(x).add(x).multiply(Math.sqrt(2 / Math.PI));
        return x.multiply(0.5).multiply(inner.unary("tanh").add(1));
    }
}
