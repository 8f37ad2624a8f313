package dev.isomer.tensor.ops;

import static dev.isomer.compiler.Reductions.BLOCK;
import static dev.isomer.compiler.Reductions.dot;
import static dev.isomer.tensor.kernel.Axes.append;
import static dev.isomer.tensor.kernel.Axes.index;
import static dev.isomer.tensor.memory.View.invalid;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.Axis;
import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Input;
import dev.isomer.compiler.Range;
import dev.isomer.compiler.Reductions;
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
import java.util.List;
import java.util.Map;

/** The product of two tensors' last two dimensions. */
public record Matmul() implements TensorOp.Single, Translatable {
    @Override
    public String name() {
        return "matmul";
    }

    @Override
    public TensorType result(List<TensorType> inputs) {
        TensorType a = inputs.getFirst();
        TensorType b = inputs.getLast();
        ShapeRules.requireFloats("matmul", a, b);
        Size[] batch = a.rank() < 2 || b.rank() < 2 || !a.dim(-1).isEqualTo(b.dim(-2))
                ? null
                : Shapes.broadcast(Shapes.ending(a.shape(), 2), Shapes.ending(b.shape(), 2));
        if (batch == null) {
            throw invalid("matmul takes [..., m, k] and [..., k, n], but got " + a + " and " + b);
        }
        return TensorType.of(ElementType.F32, Shapes.append(batch, a.dim(-2), b.dim(-1)));
    }

    @Override
    public View lower(Site site, List<View> inputs, TensorType result) {
        View a = inputs.getFirst();
        View b = inputs.getLast();
        View x = a.broadcastTo(Shapes.ending(result.shape(), 2, a.dim(-2), a.dim(-1)));
        View w = b.broadcastTo(Shapes.ending(result.shape(), 2, b.dim(-2), b.dim(-1)));
        View y = site.result(result, false);
        return site.submit(KernelCall.of(new Spec(Layout.of(x), Layout.of(w)), Map.of("x", x, "w", w, "y", y), y));
    }

    @Override
    public HloValue translate(HloInputs in) {
        HloValue a = in.get(0);
        HloValue b = in.get(1);
        if (b.rank() == 2) {
            return a.dot(b, -2);
        }
        long[] left = in.shape();
        long[] right = in.shape();
        left[left.length - 1] = a.shape(-1);
        right[right.length - 2] = a.shape(-1);
        return a.broadcastTo(left).dot(b.broadcastTo(right), -2);
    }

    private record Spec(Layout x, Layout w) implements KernelSpec {
        @Override
        public Algorithm algorithm() {
            return form(false);
        }

        /** With the sums over blocks as a stage, a few rows can pass along whole rows of the right operand. */
        @Override
        public List<Algorithm> forms() {
            return List.of(form(false), form(true));
        }

        private Algorithm form(boolean staged) {
            List<Axis> batch = Axes.dynamic(x.strides().size() - 2);
            Axis m = Axis.dynamic("m");
            Axis n = Axis.dynamic("n");
            Axis k = Axis.dynamic("k");
            Input left = x.input("x", append(batch, m, k));
            Input right = w.input("w", append(batch, k, n));
            Axis block = Reductions.blocks(k, BLOCK);
            Axis place = Axis.of("place", BLOCK);
            Expr term = staged ? block.mul(BLOCK).add(place).min(k.extent().sub(1)) : k;
            Expr a = left.at(index(batch, m, term));
            Expr b = right.at(index(batch, term, n));
            Expr sum = dot(k, a, b);
            if (staged) {
                Expr zero = Expr.of(0f);
                Expr inBlock = Range.of(place, Expr.of(0), k.extent().sub(block.mul(BLOCK)))
                        .fold(zero, part -> Expr.fma(a, b, part));
                Expr part =
                        Stage.of("parts", append(batch, block, m, n), inBlock).at(index(batch, block, m, n));
                sum = Range.of(block).fold(zero, total -> total.add(part));
            }
            return Algorithm.of("matmul", Stage.of("y", append(batch, m, n), sum));
        }

        @Override
        public Map<String, String> dimensions() {
            return Map.of("rows", "m", "columns", "n");
        }
    }
}
