package dev.isomer.tensor.ops;

import static dev.isomer.compiler.Expr.fma;
import static dev.isomer.tensor.memory.View.invalid;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.Axis;
import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Functions;
import dev.isomer.compiler.Param;
import dev.isomer.compiler.Stage;
import dev.isomer.tensor.ir.TensorOp;
import dev.isomer.tensor.kernel.KernelCall;
import dev.isomer.tensor.kernel.KernelSpec;
import dev.isomer.tensor.kernel.Layout;
import dev.isomer.tensor.kernel.Site;
import dev.isomer.tensor.memory.TensorType;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.sizes.Shapes;
import dev.isomer.tensor.sizes.Size;
import dev.isomer.tensor.stablehlo.HloInputs;
import dev.isomer.tensor.stablehlo.HloValue;
import dev.isomer.tensor.stablehlo.Translatable;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** The ops that reduce each row and then rescale it. After the rows come the weight and the bias, as far as the op has them. */
public record Rowwise(Kind kind, float epsilon) implements TensorOp.Single, Translatable {
    private static final List<String> VECTORS = List.of("weight", "bias");
    private static final float EXP_IS_ZERO_BELOW = -104;

    /** The ops. */
    public enum Kind {
        SOFTMAX("softmax"),
        RMS_NORM("rmsNorm"),
        LAYER_NORM("layerNorm");

        private final String op;

        Kind(String op) {
            this.op = op;
        }
    }

    @Override
    public String name() {
        return kind.op;
    }

    @Override
    public String attributes() {
        return kind == Kind.SOFTMAX ? "" : "epsilon " + epsilon;
    }

    @Override
    public TensorType result(List<TensorType> inputs) {
        TensorType x = inputs.getFirst();
        ShapeRules.requireFloats(kind.op, inputs.toArray(TensorType[]::new));
        if (x.rank() == 0) {
            throw invalid("the op works along the last dimension, and " + x + " has none");
        }
        for (int i = 1; i < inputs.size(); i++) {
            if (!Shapes.equal(inputs.get(i).shape(), new Size[] {x.dim(-1)})) {
                throw invalid(kind.op + " of " + x + " needs a " + VECTORS.get(i - 1) + " of the shape ["
                        + x.dim(-1).example() + "], but got " + inputs.get(i));
            }
        }
        return x.as(ElementType.F32);
    }

    @Override
    public View lower(Site site, List<View> inputs, TensorType result) {
        View x = site.rows(inputs.getFirst());
        View y = site.result(result, false);
        Map<String, View> operands = new HashMap<>(Map.of("x", x, "y", y.reshape(x.extents())));
        List<Layout> layouts = new ArrayList<>();
        for (View vector : inputs.subList(1, inputs.size())) {
            operands.put(VECTORS.get(layouts.size()), vector);
            layouts.add(Layout.of(vector));
        }
        Map<String, Number> params = kind == Kind.SOFTMAX ? Map.of() : Map.of("epsilon", epsilon);
        return site.submit(KernelCall.of(new Spec(kind, Layout.of(x), layouts), operands, params, y));
    }

    @Override
    public HloValue translate(HloInputs in) {
        return switch (kind) {
            case SOFTMAX -> softmax(in.get(0));
            case RMS_NORM -> normalized(in.get(0), in);
            case LAYER_NORM ->
                normalized(in.get(0).subtract(mean(in.get(0))), in).add(in.get(2));
        };
    }

    static HloValue softmax(HloValue x) {
        HloValue peak = x.reduce("maximum", Float.NEGATIVE_INFINITY);
        HloValue weights = x.subtract(peak).unary("exponential");
        return weights.divide(weights.reduce("add", 0)).where(peak.is("NE", Float.NEGATIVE_INFINITY), 0);
    }

    private static HloValue mean(HloValue x) {
        HloValue sum = x.reduce("add", 0);
        return sum.divide(sum.filled(x.shape(-1)));
    }

    private HloValue normalized(HloValue x, HloInputs in) {
        HloValue scale = mean(x.multiply(x)).add(epsilon).unary("rsqrt");
        return x.multiply(scale).multiply(in.get(1));
    }

    private record Spec(Kind kind, Layout x, List<Layout> vectors) implements KernelSpec {
        @Override
        public Algorithm algorithm() {
            Axis r = Axis.dynamic("r");
            Axis c = Axis.dynamic("c");
            RowReductions rows = new RowReductions(List.of(r), c, c.extent());
            Expr value = x.input("x", List.of(r, c)).at(r, c);
            Expr count = c.extent().toFloat();
            Expr y = switch (kind) {
                case SOFTMAX -> {
                    Expr shifted = value.sub(rows.once("peak", rows.peak("peak", value)));
                    Expr weight =
                            Stage.of("weights", List.of(r, c), exp(shifted)).at(r, c);
                    yield RowReductions.share(weight, rows.once("total", rows.sum("total", sum -> sum.add(weight))));
                }
                case RMS_NORM -> normalized(rows, value, count).mul(vector(0, c));
                case LAYER_NORM -> {
                    Expr mean = rows.once(
                            "mean", rows.sum("mean", sum -> sum.add(value)).div(count));
                    yield fma(normalized(rows, value.sub(mean), count), vector(0, c), vector(1, c));
                }
            };
            return Algorithm.of(kind.op, Stage.of("y", List.of(r, c), y));
        }

        /** Masked terms skip the exponential, whose underflow is slow on some CPUs. That changes no bit. */
        private static Expr exp(Expr x) {
            Expr vanishes = x.lt(Expr.of(EXP_IS_ZERO_BELOW));
            Expr zero = Expr.of(0f);
            return Expr.select(vanishes, zero, Functions.exp(Expr.select(vanishes, zero, x)));
        }

        private static Expr normalized(RowReductions rows, Expr value, Expr count) {
            Expr meanSquare = rows.sum("scale", sum -> fma(value, value, sum)).div(count);
            return value.mul(rows.once(
                    "scale",
                    Expr.of(1f).div(meanSquare.add(Param.f32("epsilon")).sqrt())));
        }

        private Expr vector(int position, Axis c) {
            return vectors.get(position)
                    .input(VECTORS.get(position), List.of(c))
                    .at(c);
        }
    }
}
