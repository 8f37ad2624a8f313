package dev.isomer.tensor.ops;

import static dev.isomer.tensor.memory.View.invalid;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.Axis;
import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Input;
import dev.isomer.compiler.Reductions;
import dev.isomer.compiler.Stage;
import dev.isomer.compiler.launch.Backend;
import dev.isomer.tensor.ir.TensorOp;
import dev.isomer.tensor.kernel.Axes;
import dev.isomer.tensor.kernel.KernelBuilder;
import dev.isomer.tensor.kernel.KernelCall;
import dev.isomer.tensor.kernel.KernelSpec;
import dev.isomer.tensor.kernel.Layout;
import dev.isomer.tensor.kernel.Site;
import dev.isomer.tensor.memory.TensorType;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.memory.Views;
import dev.isomer.tensor.quantized.BytePanels;
import dev.isomer.tensor.quantized.CodeSums;
import dev.isomer.tensor.quantized.ExactDots;
import dev.isomer.tensor.sizes.Shapes;
import dev.isomer.tensor.sizes.Size;
import java.util.List;
import java.util.Map;

/**
 * The exact product of bytes less their zero points. Its inputs are the left operand, its zero points, the right operand and its
 * zero points. A matrix on the right is laid out in panels of words, which a graph does once if it is a constant.
 */
public record QuantizedMatmul() implements TensorOp.Single {
    private static final int LANES = Linear.panel(ElementType.I32);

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
        return product(site, a, ByteColumns.ZERO, b, ByteColumns.ZERO, result);
    }

    private static View product(Site site, View a, View aZero, View b, View bZero, TensorType result) {
        return product(site, a, aZero, ByteColumns.of(site.intermediates(), b), bZero, result);
    }

    /** Writes the {@link BytePanels} of each column of {@code b}, whose codes are its bytes less its element of {@code offsets}. */
    public static void layOut(Site site, View b, View offsets, View codes, View sums) {
        Panels spec = new Panels(Layout.of(b), Layout.of(offsets));
        site.submit(KernelCall.of(spec, Map.of("x", b, "offsets", offsets, "y", codes), codes));
        site.submit(CodeSums.call(codes, sums));
    }

    static View product(Site site, View a, View aZero, ByteColumns b, View bZero, TensorType result) {
        Site before = site.intermediates();
        int terms = (int) a.shape(-1);
        long words = b.codes().shape(1);
        KernelCall left = Linear.once(site, a, Rows.class, () -> {
            View rows = site.rows(a);
            View bytes = site.temporary(TensorType.of(ElementType.U8, rows.dim(0), Size.constant(4 * words)));
            Rows spec = new Rows(Layout.of(rows, 1), terms, words, ByteColumns.toUnsigned(a.type()));
            return KernelCall.of(spec, Map.of("x", rows, "y", bytes), bytes);
        });
        Size rows = left.result().dim(0);
        View x = Views.dense(left.result().buffer(), TensorType.of(ElementType.I32, rows, Size.constant(words)));
        View dots = site.temporary(result);
        View y = dots.reshape(new Size[] {rows, result.dim(-1)});
        before.submit(KernelCall.of(new Dots(b.dots()), b.operands(x, y), dots));
        View zero = a.rank() == 1 && bZero.rank() == 2 ? bZero.reshape(-1) : bZero;
        return b.corrected(
                site,
                dots,
                a.type(),
                terms,
                aZero,
                zero,
                () -> rowSums(before, left.operand("x")).reshape(Shapes.ending(a.extents(), 1, Size.ONE)));
    }

    static View rowSums(Site site, View matrix) {
        KernelBuilder kernel = new KernelBuilder(site, "sums");
        List<Axis> axes = kernel.axes(matrix.extents());
        return kernel.result(List.of(axes.getFirst()), Reductions.sum(axes.getLast(), kernel.element(matrix, axes)));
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
            return Algorithm.of(
                    "byte_rows",
                    Stage.of("y", List.of(m, place), value.add(shift).and(0xff)).storedAs(ElementType.U8));
        }
    }

    /** Each column's bytes less its offset, in panels. Zeros follow its end, and the last column repeats. */
    private record Panels(Layout x, Layout offsets) implements KernelSpec {
        @Override
        public String label() {
            return "panels";
        }

        @Override
        public Algorithm algorithm() {
            Axis panel = Axis.dynamic("panel");
            Axis word = Axis.dynamic("word");
            Axis lane = Axis.of("lane", LANES);
            List<Axis> shape = Axes.dynamic(2);
            Input matrix = x.input("x", shape);
            Expr column = panel.mul(LANES).add(lane);
            Expr offset = offsets.input("offsets", shape.subList(1, 2)).clampedAt(column);
            Expr four = Expr.of(0);
            for (int place = 0; place < 4; place++) {
                Expr k = word.mul(4).add(place);
                Expr code = Expr.select(
                        k.lt(shape.getFirst().extent()),
                        matrix.clampedAt(k, column).sub(offset),
                        Expr.of(0));
                four = four.or(code.and(0xff).shiftLeft(Byte.SIZE * place));
            }
            return Algorithm.of("byte_panels", Stage.of("y", List.of(panel, word, lane), four));
        }
    }

    private record Dots(ExactDots right) implements KernelSpec {
        @Override
        public String label() {
            return "dots";
        }

        @Override
        public Algorithm algorithm() {
            return form(ExactDots.Factors.BYTES);
        }

        @Override
        public List<Algorithm> forms(Backend target) {
            return right.factors(target).stream().map(this::form).toList();
        }

        private Algorithm form(ExactDots.Factors factors) {
            Axis m = Axis.dynamic("m");
            Axis n = Axis.of("n", right.columns());
            ExactDots.Runs row =
                    new ExactDots.Runs(List.of(), Expr.of(0), (int) right.words(), word -> new Expr[] {m, word});
            Expr dot = right.dot(factors, List.of(m, Axis.of("line", right.words())), row, n);
            return Algorithm.of("matmul_bytes", Stage.of("y", List.of(m, n), dot));
        }

        @Override
        public Map<String, String> dimensions() {
            return Map.of("rows", "m", "columns", "n");
        }
    }
}
