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
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.engine.View;
import dev.isomer.tensor.engine.Vocabulary;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;

/** Rotary position embedding. Its result has the pairs in the two halves of the last dimension. */
public record Rope(Layout x, Layout cos, Layout sin, long pairs) implements Recipe {
    /** Returns the call that pairs element {@code i} with {@code i + dim/2}. */
    public static Call call(Site site, View input, View cosines, View sines) {
        return call(site, input, cosines, sines, false);
    }

    /**
     * Rotates the pairs {@code (2i, 2i + 1)}, and writes them at {@code (i, i + dim/2)}. Queries and keys that both
     * pass through this have the same products as if they had kept their places.
     */
    public static Tensor neighbours(Vocabulary ops, Tensor x, Tensor cos, Tensor sin) {
        return ops.submit(
                Use.of("rope", x, cos, sin).with(Use.FOREIGN, "a rotation of neighbours"),
                call(ops, (View) x, (View) cos, (View) sin, true));
    }

    private static Call call(Site site, View input, View cosines, View sines, boolean neighbours) {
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
        View x = paired(input, neighbours);
        View cos = cosines.broadcastTo(angles);
        View sin = sines.broadcastTo(angles);
        Rope recipe =
                new Rope(neighbours ? withPairStrides(x) : Layout.of(x, 1), Layout.of(cos), Layout.of(sin), pairs);
        return new Call(recipe, Map.of("x", x, "cos", cos, "sin", sin, "y", paired(result, false)), Map.of(), result);
    }

    /** Returns the last dimension as {@code [2, pairs]}. */
    private static View paired(View view, boolean neighbours) {
        long pairs = view.shape(-1) / 2;
        long step = view.stride(-1);
        long[] rows = Arrays.copyOf(view.strides(), view.rank() - 1);
        return view.restrided(
                append(Shapes.leading(view, 1), 2, pairs),
                neighbours ? append(rows, step, 2 * step) : append(rows, pairs * step, step));
    }

    /** A small stride that is compiled in is loaded with permutes, and any other with a gather. */
    private static Layout withPairStrides(View x) {
        List<Long> strides = new ArrayList<>(Layout.of(x).strides().subList(0, x.rank() - 2));
        strides.addAll(List.of(x.stride(-2), x.stride(-1)));
        return new Layout(x.type(), strides);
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
