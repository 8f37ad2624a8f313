package dev.isomer.tensor.ops;

import static dev.isomer.tensor.kernel.Axes.append;
import static dev.isomer.tensor.kernel.Axes.index;
import static dev.isomer.tensor.memory.View.invalid;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.Axis;
import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Input;
import dev.isomer.compiler.Stage;
import dev.isomer.tensor.ir.TensorOp;
import dev.isomer.tensor.kernel.Axes;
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
import java.util.List;
import java.util.Map;

/**
 * Rotary position embedding. Its result has the pairs in the two halves of the last dimension.
 *
 * @param neighbours whether the input has them side by side instead
 */
public record Rope(boolean neighbours) implements TensorOp.Single, Translatable {
    @Override
    public String name() {
        return "rope";
    }

    @Override
    public String attributes() {
        return neighbours ? "of neighbours" : "";
    }

    @Override
    public TensorType result(List<TensorType> inputs) {
        TensorType x = inputs.getFirst();
        ShapeRules.requireFloats("rope", inputs.toArray(TensorType[]::new));
        if (x.rank() == 0 || x.dim(-1).value() % 2 != 0) {
            throw invalid("rope needs an even last dimension, but got " + x);
        }
        for (TensorType table : inputs.subList(1, inputs.size())) {
            if (!Shapes.broadcastsTo(table.shape(), angles(x))) {
                throw invalid("rope of " + x + " needs angles that broadcast to " + Shapes.text(angles(x))
                        + ", but got " + table);
            }
        }
        return x.as(ElementType.F32);
    }

    /** Returns whether the angles of a rotation of {@code [tokens, heads, dim]} with these inputs do not depend on the head. */
    public static boolean sameForAllHeads(List<TensorType> inputs) {
        return inputs.stream()
                .skip(1)
                .allMatch(table -> table.rank() < 2 || table.dim(-2).is(1));
    }

    /** Returns one element of the rotation of {@code in}, whose last axes are {@code half} and {@code i}. */
    static Expr rotated(Input in, List<Axis> rows, Axis half, Axis i, Expr cosine, Expr sine) {
        Expr other = in.at(index(rows, Expr.of(1).sub(half), i))
                .mul(half.mul(2).sub(1).toFloat());
        return Expr.fma(other, sine, in.at(index(rows, half, i)).mul(cosine));
    }

    private static Size[] angles(TensorType x) {
        return Shapes.ending(x.shape(), 1, x.dim(-1).div(2));
    }

    @Override
    public View lower(Site site, List<View> inputs, TensorType result) {
        View y = site.result(result, false);
        View x = paired(inputs.getFirst(), neighbours);
        View cos = inputs.get(1).broadcastTo(angles(result));
        View sin = inputs.get(2).broadcastTo(angles(result));
        Spec spec = new Spec(layout(x), Layout.of(cos), Layout.of(sin), x.shape(-1));
        return site.submit(KernelCall.of(spec, Map.of("x", x, "cos", cos, "sin", sin, "y", paired(y, false)), y));
    }

    /** Returns the last dimension as {@code [2, pairs]}. */
    static View paired(View view, boolean neighbours) {
        Size pairs = view.dim(-1).div(2);
        Size step = view.step(-1);
        return view.restrided(
                Shapes.ending(view.extents(), 1, Size.constant(2), pairs),
                neighbours
                        ? Shapes.ending(view.steps(), 1, step, step.times(2))
                        : Shapes.ending(view.steps(), 1, step.times(pairs), step));
    }

    /** Returns the layout of a {@link #paired} input. A small stride that is compiled in is loaded with permutes, and any other with a gather. */
    Layout layout(View x) {
        if (!neighbours) {
            return Layout.of(x, 1);
        }
        List<Long> strides = new ArrayList<>(Layout.of(x).strides().subList(0, x.rank() - 2));
        strides.addAll(List.of(x.step(-2).value(), x.step(-1).value()));
        return new Layout(x.type(), strides);
    }

    @Override
    public HloValue translate(HloInputs in) {
        HloValue x = in.get(0);
        long pairs = x.shape(-1) / 2;
        HloValue first = x.slice(-1, 0, pairs, neighbours ? 2 : 1);
        HloValue second = x.slice(-1, neighbours ? 1 : pairs, pairs, neighbours ? 2 : 1);
        return first.multiply(in.get(1))
                .subtract(second.multiply(in.get(2)))
                .concatenate(second.multiply(in.get(1)).add(first.multiply(in.get(2))));
    }

    private record Spec(Layout x, Layout cos, Layout sin, long pairs) implements KernelSpec {
        @Override
        public Algorithm algorithm() {
            List<Axis> rows = Axes.dynamic(cos.strides().size() - 1);
            Axis half = Axis.of("half", 2);
            Axis i = Axis.of("i", pairs);
            Input in = x.input("x", append(rows, half, i));
            Expr cosine = cos.input("cos", append(rows, i)).at(index(rows, i));
            Expr sine = sin.input("sin", append(rows, i)).at(index(rows, i));
            return Algorithm.of("rope", Stage.of("y", append(rows, half, i), rotated(in, rows, half, i, cosine, sine)));
        }
    }
}
