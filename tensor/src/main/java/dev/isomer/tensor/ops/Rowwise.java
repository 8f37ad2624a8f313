package dev.isomer.tensor.ops;

import static dev.isomer.compiler.Expr.fma;
import static dev.isomer.tensor.engine.View.invalid;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.Axis;
import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Functions;
import dev.isomer.compiler.Param;
import dev.isomer.compiler.Stage;
import dev.isomer.tensor.engine.View;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * The ops that reduce each row and then rescale it.
 *
 * @param vectors the layouts of the weight and the bias, as far as the op has them
 */
public record Rowwise(Kind kind, Layout x, List<Layout> vectors) implements Recipe {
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

    public static Call call(Site site, Kind kind, View input, List<View> vectors, float epsilon) {
        Shapes.requireFloats(kind.op, input);
        View x = site.rows(input);
        Map<String, View> operands = new HashMap<>(Map.of("x", x));
        List<Layout> layouts = new ArrayList<>();
        for (View vector : vectors) {
            Shapes.requireFloats(kind.op, vector);
            String name = VECTORS.get(layouts.size());
            if (vector.rank() != 1 || vector.shape(0) != x.shape(1)) {
                throw invalid(kind.op + " of " + input + " needs a " + name + " of the shape [" + x.shape(1)
                        + "], but got " + vector);
            }
            operands.put(name, vector);
            layouts.add(Layout.of(vector));
        }
        View result = site.result(ElementType.F32, input.shape(), false);
        operands.put("y", result.reshape(x.shape()));
        Map<String, Number> params = kind == Kind.SOFTMAX ? Map.of() : Map.of("epsilon", epsilon);
        return new Call(new Rowwise(kind, Layout.of(x), layouts), operands, params, result);
    }

    @Override
    public Algorithm algorithm() {
        Axis r = Axis.dynamic("r");
        Axis c = Axis.dynamic("c");
        Rows rows = new Rows(List.of(r), c, c.extent());
        Expr value = x.input("x", List.of(r, c)).at(r, c);
        Expr count = c.extent().toFloat();
        Expr y = switch (kind) {
            case SOFTMAX -> {
                Expr shifted = value.sub(rows.once("peak", rows.peak("peak", value)));
                Expr weight = Stage.of("weights", List.of(r, c), exp(shifted)).at(r, c);
                yield Rows.share(weight, rows.once("total", rows.sum("total", sum -> sum.add(weight))));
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

    private static Expr normalized(Rows rows, Expr value, Expr count) {
        Expr meanSquare = rows.sum("scale", sum -> fma(value, value, sum)).div(count);
        return value.mul(rows.once(
                "scale", Expr.of(1f).div(meanSquare.add(Param.f32("epsilon")).sqrt())));
    }

    private Expr vector(int position, Axis c) {
        return vectors.get(position).input(VECTORS.get(position), List.of(c)).at(c);
    }
}
