package dev.isomer.tensor.ops;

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
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.ir.TensorOp;
import dev.isomer.tensor.kernel.Axes;
import dev.isomer.tensor.kernel.KernelBuilder;
import dev.isomer.tensor.kernel.KernelCall;
import dev.isomer.tensor.kernel.KernelSpec;
import dev.isomer.tensor.kernel.Layout;
import dev.isomer.tensor.kernel.Pointwise;
import dev.isomer.tensor.kernel.Site;
import dev.isomer.tensor.memory.TensorType;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.memory.Views;
import dev.isomer.tensor.sizes.Shapes;
import dev.isomer.tensor.sizes.Size;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/**
 * The exact product of bytes less their zero points. Its inputs are the left operand, its zero points, the right operand and its
 * zero points. A matrix on the right is laid out in panels of words, which a graph does once if it is a constant.
 */
public record QuantizedMatmul() implements TensorOp.Single {
    /** The words of four bytes that one dot takes. */
    private static final int WORDS = 8;

    private static final int LANES = Linear.panel(ElementType.I32);

    /** The difference between a byte's signed and unsigned ranges. */
    private static final int SHIFT = 128;

    private static final View ZERO = View.of(Tensor.copyOf(new int[1]));

    @Override
    public String name() {
        return "matmulQuantized";
    }

    @Override
    public TensorType result(List<TensorType> inputs) {
        TensorType a = inputs.get(0);
        TensorType b = inputs.get(2);
        if (a.element().bytes() != 1 || b.element().bytes() != 1) {
            throw invalid(name() + " takes I8 or U8 tensors, not " + a + " and " + b);
        }
        TensorType result = new MatrixProduct().result(List.of(a, b));
        requireZeroPoints(inputs.get(1), a, a.rank() - 1);
        requireZeroPoints(inputs.get(3), b, Math.max(0, b.rank() - 2));
        return result;
    }

    private void requireZeroPoints(TensorType zero, TensorType operand, int summed) {
        ShapeRules.requireNarrow(name(), zero);
        Size[] shape = Shapes.with(operand.shape(), summed, Size.ONE);
        if (zero.isFloat() || !Shapes.broadcastsTo(zero.shape(), shape)) {
            throw invalid("the zero points of " + operand + " must be integers that broadcast to " + Shapes.text(shape)
                    + ", not " + zero);
        }
    }

    @Override
    public View lower(Site site, List<View> inputs, TensorType result) {
        if (inDots(inputs.get(0), inputs.get(2))) {
            return product(site, inputs.get(0), inputs.get(1), inputs.get(2), inputs.get(3), result);
        }
        Elementwise subtract = new Elementwise(Formula.SUBTRACT, ElementType.I32);
        return new MatrixProduct()
                .apply(
                        site,
                        subtract.apply(site.intermediates(), inputs.get(0), inputs.get(1)),
                        subtract.apply(site.intermediates(), inputs.get(2), inputs.get(3)));
    }

    /** Returns whether a product can use the instructions that multiply bytes, whose kernel is compiled for the right operand's shape. */
    static boolean inDots(View a, View b) {
        return a.type().bytes() == 1
                && b.type().bytes() == 1
                && b.rank() == 2
                && b.count().isConstant()
                && !b.count().is(0);
    }

    /** Returns the product of operands that have no zero points. */
    static View product(Site site, View a, View b, TensorType result) {
        return product(site, a, ZERO, b, ZERO, result);
    }

    private static View product(Site site, View a, View aZero, View b, View bZero, TensorType result) {
        Site before = site.intermediates();
        // The instructions take signed bytes on one side, and unsigned bytes on the other.
        int down = a.type() == ElementType.U8 ? SHIFT : 0;
        int up = b.type() == ElementType.I8 ? SHIFT : 0;
        int terms = (int) b.shape(0);
        long columns = b.shape(1);
        long words = Math.ceilDiv(terms, 4L * WORDS) * WORDS;
        View rows = site.rows(a);
        View left = words(
                before, new Rows(Layout.of(rows, 1), terms, words, -down), rows, rows.dim(0), Size.constant(4 * words));
        View right = words(
                before, new Panels(Layout.of(b), up), b, Shapes.of(Math.ceilDiv(columns, LANES), words, LANES, 4));
        right = right.reshape(right.shape(0), words, LANES);
        View byRow = sums(before, rows, 1).reshape(Shapes.ending(a.extents(), 1, Size.ONE));
        View byColumn = sums(before, b, 0);
        View dots = site.temporary(result);
        View y = dots.reshape(new Size[] {rows.dim(0), b.dim(1)});
        before.submit(KernelCall.of(new Dots(words, columns), Map.of("x", left, "w", right, "y", y), dots));
        View[] operands = {dots, byRow, bZero, byColumn, aZero};
        if (a.rank() == 1 && bZero.rank() == 2) {
            operands[2] = bZero.reshape(-1);
        }
        return new Elementwise(new Correction(down, up, terms), null).apply(site, operands);
    }

    /** Runs a kernel that writes bytes, and returns each four of them as a word. */
    private static View words(Site site, KernelSpec spec, View x, Size... shape) {
        View bytes = site.result(TensorType.of(ElementType.U8, shape), false);
        site.submit(KernelCall.of(spec, Map.of("x", x, "y", bytes), bytes));
        return Views.dense(
                bytes.buffer(),
                TensorType.of(
                        ElementType.I32, Shapes.ending(shape, 1, bytes.dim(-1).div(4))));
    }

    private static View sums(Site site, View matrix, int summed) {
        KernelBuilder kernel = new KernelBuilder(site, "sums");
        List<Axis> axes = kernel.axes(matrix.extents());
        return kernel.result(
                List.of(axes.get(1 - summed)), Reductions.sum(axes.get(summed), kernel.element(matrix, axes)));
    }

    private static Algorithm bytes(String name, List<Axis> axes, Expr value, int shift) {
        return Algorithm.of(
                name, Stage.of("y", axes, value.add(shift).and(0xff)).storedAs(ElementType.U8));
    }

    /** Each row's bytes plus {@code shift}, in whole dots that end in zeros. */
    private record Rows(Layout x, long terms, long words, int shift) implements KernelSpec {
        @Override
        public String label() {
            return "rows";
        }

        @Override
        public Algorithm algorithm() {
            Axis m = Axis.dynamic("m");
            Axis place = Axis.of("place", 4 * words);
            Input rows = x.input("x", List.of(m, Axis.of("k", terms)));
            Expr value = terms == 4 * words ? rows.at(m, place) : rows.atOr(Expr.of(-shift), m, place);
            return bytes("byte_rows", List.of(m, place), value, shift);
        }
    }

    /** The same for each column, in panels. */
    private record Panels(Layout x, int shift) implements KernelSpec {
        @Override
        public String label() {
            return "panels";
        }

        @Override
        public Algorithm algorithm() {
            Axis panel = Axis.dynamic("panel");
            Axis word = Axis.dynamic("word");
            Axis lane = Axis.of("lane", LANES);
            Axis place = Axis.of("place", 4);
            Expr value = x.input("x", Axes.dynamic(2))
                    .atOr(
                            Expr.of(-shift),
                            word.mul(4).add(place),
                            panel.mul(LANES).add(lane));
            return bytes("byte_panels", List.of(panel, word, lane, place), value, shift);
        }
    }

    private record Dots(long words, long columns) implements KernelSpec {
        @Override
        public String label() {
            return "dots";
        }

        @Override
        public Algorithm algorithm() {
            Axis m = Axis.dynamic("m");
            Axis n = Axis.of("n", columns);
            Axis word = Axis.of("word", words);
            Axis step = Axis.of("step", words / WORDS);
            Input x = Input.of("x", ElementType.I32, List.of(m, word));
            Input w = Linear.panels(ElementType.I32, Axis.of("panel", Math.ceilDiv(columns, LANES)), word);
            List<Expr> places = IntStream.range(0, WORDS)
                    .mapToObj(i -> step.mul(WORDS).add(i))
                    .toList();
            Expr dot = Expr.dotBytes(
                    places.stream().map(i -> Linear.weight(w, n, i)).toList(),
                    places.stream().map(i -> x.at(m, i)).toList(),
                    1);
            return Algorithm.of(
                    "matmul_bytes", Stage.of("y", List.of(m, n), Range.of(step).fold(Expr.of(0), sum -> sum.add(dot))));
        }

        @Override
        public Map<String, String> dimensions() {
            return Map.of("rows", "m", "columns", "n");
        }
    }

    /** The dots are sums of {@code (a - down)(b + up)}, and the result is that of {@code (a - aZero)(b - bZero)}. */
    private record Correction(int down, int up, int terms) implements Pointwise {
        @Override
        public String op() {
            return "correct";
        }

        @Override
        public Expr of(List<Expr> operands) {
            Expr byRow = operands.get(1).sub(down * terms);
            Expr bZero = operands.get(2);
            Expr byColumn = operands.get(3).sub(bZero.mul(terms));
            return operands.getFirst()
                    .sub(byRow.mul(bZero.add(up)))
                    .sub(byColumn.mul(operands.get(4).sub(down)));
        }

        @Override
        public ScalarType result(List<TensorType> operands) {
            return ScalarType.I32;
        }
    }
}
