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
import dev.isomer.compiler.ScalarType;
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
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The product of two tensors' last two dimensions. A vector is a row on the left, and a column on the right. */
public record MatrixProduct() implements TensorOp.Single, Translatable {
    @Override
    public String name() {
        return "matmul";
    }

    @Override
    public TensorType result(List<TensorType> inputs) {
        TensorType a = inputs.getFirst();
        TensorType b = inputs.getLast();
        if (a.isFloat() != b.isFloat()) {
            throw invalid("matmul takes two float or two integer tensors, not " + a + " and " + b);
        }
        Size[] shape = a.rank() == 0 || b.rank() == 0 || !a.dim(-1).isEqualTo(right(b).dim(-2)) ? null : batch(a, b);
        if (shape == null) {
            throw invalid("matmul takes [..., m, k] and [..., k, n], but got " + a + " and " + b);
        }
        shape = a.rank() == 1 ? shape : Shapes.append(shape, a.dim(-2));
        shape = b.rank() == 1 ? shape : Shapes.append(shape, b.dim(-1));
        return TensorType.of(arithmetic(a.element(), b.element()).elementType(), shape);
    }

    private static ScalarType arithmetic(ElementType a, ElementType b) {
        return a.scalarType().isWide() ? a.scalarType() : b.scalarType();
    }

    private static TensorType left(TensorType a) {
        return a.rank() == 1 ? a.with(Size.ONE, a.dim(0)) : a;
    }

    private static TensorType right(TensorType b) {
        return b.rank() == 1 ? b.with(b.dim(0), Size.ONE) : b;
    }

    private static Size @Nullable [] batch(TensorType a, TensorType b) {
        return Shapes.broadcast(Shapes.ending(left(a).shape(), 2), Shapes.ending(right(b).shape(), 2));
    }

    @Override
    public View lower(Site site, List<View> inputs, TensorType result) {
        View a = inputs.getFirst();
        View b = inputs.getLast();
        if (QuantizedMatmul.inDots(a, b)) {
            return QuantizedMatmul.product(site, a, b, result);
        }
        Size[] batch = Objects.requireNonNull(batch(a.signature(), b.signature()));
        a = a.rank() == 1 ? a.reshape(left(a.signature()).shape()) : a;
        b = b.rank() == 1 ? b.reshape(right(b.signature()).shape()) : b;
        View x = a.broadcastTo(Shapes.append(batch, a.dim(-2), a.dim(-1)));
        View w = b.broadcastTo(Shapes.append(batch, b.dim(-2), b.dim(-1)));
        View y = site.result(result, false);
        View matrices = y.reshape(Shapes.append(batch, a.dim(-2), b.dim(-1)));
        return site.submit(
                KernelCall.of(new Spec(Layout.of(x), Layout.of(w)), Map.of("x", x, "w", w, "y", matrices), y));
    }

    @Override
    public HloValue translate(HloInputs in) {
        HloValue a = in.get(0).reshape(Shapes.values(left(in.type(0)).shape()));
        HloValue b = in.get(1).reshape(Shapes.values(right(in.type(1)).shape()));
        if (b.rank() > 2) {
            Size[] batch = Objects.requireNonNull(batch(in.type(0), in.type(1)));
            a = a.broadcastTo(Shapes.values(Shapes.append(batch, Shapes.of(a.shape(-2), a.shape(-1)))));
            b = b.broadcastTo(Shapes.values(Shapes.append(batch, Shapes.of(b.shape(-2), b.shape(-1)))));
        }
        return a.dot(b, -2).reshape(in.shape());
    }

    private record Spec(Layout x, Layout w) implements KernelSpec {
        @Override
        public Algorithm algorithm() {
            return form(false);
        }

        /** With the sums over blocks as a stage, a few rows can pass along whole rows of the right operand. */
        @Override
        public List<Algorithm> forms() {
            boolean floats = arithmetic(x.type(), w.type()) == ScalarType.F32;
            return floats ? List.of(form(false), form(true)) : List.of(form(false));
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
            Expr a = left.at(index(batch, m, term)).to(arithmetic(x.type(), w.type()));
            Expr b = right.at(index(batch, term, n)).to(a.type());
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
