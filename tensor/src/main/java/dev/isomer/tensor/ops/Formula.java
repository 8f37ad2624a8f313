package dev.isomer.tensor.ops;

import static dev.isomer.compiler.Functions.exp;
import static dev.isomer.compiler.Functions.gelu;
import static dev.isomer.compiler.Functions.tanh;

import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Functions;
import dev.isomer.compiler.ScalarType;
import dev.isomer.tensor.kernel.Pointwise;
import dev.isomer.tensor.memory.TensorType;
import dev.isomer.tensor.stablehlo.HloInputs;
import dev.isomer.tensor.stablehlo.HloValue;
import dev.isomer.tensor.stablehlo.Translatable;
import java.util.List;

/** Elementwise arithmetic, conversion and choice, and the activations that are made of several functions. */
public enum Formula implements Pointwise, Translatable {
    ADD("add"),
    SUBTRACT("subtract"),
    MULTIPLY("multiply"),
    DIVIDE("divide"),
    MINIMUM("minimum"),
    MAXIMUM("maximum"),
    REMAINDER("remainder"),
    POWER("power"),
    BITWISE_AND("bitwiseAnd"),
    BITWISE_OR("bitwiseOr"),
    BITWISE_XOR("bitwiseXor"),
    CLIP("clip"),
    WHERE("where"),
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
        ShapeRules.requireAlike(op, this == WHERE ? operands.subList(1, 3) : operands);
        switch (this) {
            case SILU, GELU, GELU_TANH -> ShapeRules.requireFloats(op, operands.getFirst());
            case REMAINDER, BITWISE_AND, BITWISE_OR, BITWISE_XOR ->
                ShapeRules.requireIntegerOperand(op, operands.getFirst());
            default -> {}
        }
        return operands.getLast().element().scalarType();
    }

    static Expr one(ScalarType type) {
        return switch (type) {
            case F32 -> Expr.of(1f);
            case F64 -> Expr.of(1.0);
            case I32 -> Expr.of(1);
            case I64 -> Expr.ofLong(1);
        };
    }

    /** Squares and multiplies, for each bit of the exponent. A negative one leaves nothing of any base but 1 and −1. */
    private static Expr wholePower(Expr base, Expr exponent) {
        Expr product = one(base.type());
        Expr square = base;
        for (int bit = 0; bit < base.type().bits() - 1; bit++) {
            product = Expr.select(exponent.and(1L << bit).ne(0), product.mul(square), product);
            square = square.mul(square);
        }
        return Expr.select(exponent.lt(0).and(base.abs().ne(1)), 0, product);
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
            case REMAINDER -> x.mod(y);
            case POWER -> x.isFloat() ? Functions.pow(x, y) : wholePower(x, y);
            case BITWISE_AND -> x.and(y);
            case BITWISE_OR -> x.or(y);
            case BITWISE_XOR -> x.xor(y);
            case CLIP -> {
                Expr raised = Expr.select(x.lt(operands.get(1)), operands.get(1), x);
                yield Expr.select(y.lt(raised), y, raised);
            }
            case WHERE -> Expr.select(x.ne(0), operands.get(1), y);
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
            case ADD, SUBTRACT, MULTIPLY, MINIMUM, MAXIMUM, POWER ->
                in.broadcast(0).binary(op, in.get(1));
            case DIVIDE -> divide(in.broadcast(0), in.broadcast(1));
            case REMAINDER -> {
                HloValue a = in.broadcast(0);
                HloValue b = in.broadcast(1);
                yield a.subtract(divide(a, b).multiply(b)).where(b.is("NE", 0), 0);
            }
            case BITWISE_AND -> in.broadcast(0).binary("and", in.get(1));
            case BITWISE_OR -> in.broadcast(0).binary("or", in.get(1));
            case BITWISE_XOR -> in.broadcast(0).binary("xor", in.get(1));
            case CLIP -> {
                HloValue raised = in.broadcast(1).where(in.broadcast(0).is("LT", in.get(1)), in.get(0));
                yield in.broadcast(2).where(raised.is("GT", in.get(2)), raised);
            }
            case WHERE -> in.broadcast(1).where(in.get(0).is("NE", 0), in.get(2));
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

    private static HloValue erfGelu(HloValue x) {
        HloValue tail =
                UnaryFunction.erfc(x.unary("abs").multiply(Math.sqrt(0.5))).multiply(0.5);
        return x.multiply(tail.where(x.is("LT", 0), x.filled(1).subtract(tail)));
    }

    private static HloValue geluTanh(HloValue x) {
        HloValue inner = x.multiply(x).multiply(0.044715).multiply(x).add(x).multiply(Math.sqrt(2 / Math.PI));
        return x.multiply(0.5).multiply(inner.unary("tanh").add(1));
    }
}
