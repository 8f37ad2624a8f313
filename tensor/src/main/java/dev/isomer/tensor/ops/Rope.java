package dev.isomer.tensor.ops;

import static dev.isomer.tensor.engine.View.invalid;
import static dev.isomer.tensor.ops.Shapes.append;
import static dev.isomer.tensor.ops.Shapes.index;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.Axis;
import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Input;
import dev.isomer.compiler.Stage;
import dev.isomer.tensor.engine.View;
import java.util.Arrays;
import java.util.List;
import java.util.Map;

/** Rotary position embedding, which pairs the two halves of the last dimension. */
public record Rope(Layout x, Layout cos, Layout sin, long pairs) implements Recipe {
    public static Call call(Site site, View input, View cosines, View sines) {
        Shapes.requireFloats("rope", input, cosines, sines);
        if (input.rank() == 0 || input.shape(-1) % 2 != 0) {
            throw invalid("rope needs an even last dimension, but got " + input);
        }
        long pairs = input.shape(-1) / 2;
        long[] angles = append(Shapes.leading(input, 1), pairs);
        for (View table : List.of(cosines, sines)) {
            if (!Arrays.equals(Shapes.broadcast(angles, table.shape()), angles)) {
                throw invalid("rope of " + input + " needs angles that broadcast to " + Arrays.toString(angles)
                        + ", but got " + table);
            }
        }
        View result = site.result(ElementType.F32, input.shape(), false);
        View x = halves(input);
        View cos = cosines.broadcastTo(angles);
        View sin = sines.broadcastTo(angles);
        Rope recipe = new Rope(Layout.of(x, 1), Layout.of(cos), Layout.of(sin), pairs);
        return new Call(recipe, Map.of("x", x, "cos", cos, "sin", sin, "y", halves(result)), Map.of(), result);
    }

    private static View halves(View view) {
        long pairs = view.shape(-1) / 2;
        long[] strides =
                append(Arrays.copyOf(view.strides(), view.rank() - 1), pairs * view.stride(-1), view.stride(-1));
        return view.restrided(append(Shapes.leading(view, 1), 2, pairs), strides);
    }

    @Override
    public Algorithm algorithm() {
        List<Axis> rows = Shapes.dynamicAxes(cos.strides().size() - 1);
        Axis half = Axis.of("half", 2);
        Axis i = Axis.of("i", pairs);
        Input in = x.input("x", append(rows, half, i));
        Expr cosine = cos.input("cos", append(rows, i)).at(index(rows, i));
        Expr sine = sin.input("sin", append(rows, i)).at(index(rows, i));
        Expr other = in.at(index(rows, Expr.of(1).sub(half), i))
                .mul(half.mul(2).sub(1).toFloat());
        return Algorithm.of(
                "rope",
                Stage.of(
                        "y",
                        append(rows, half, i),
                        Expr.fma(other, sine, in.at(index(rows, half, i)).mul(cosine))));
    }
}
