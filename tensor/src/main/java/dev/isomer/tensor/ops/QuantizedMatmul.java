package dev.isomer.tensor.ops;

import static dev.isomer.tensor.memory.View.invalid;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.Axis;
import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Input;
import dev.isomer.compiler.Reductions;
import dev.isomer.compiler.ScalarType;
import dev.isomer.compiler.Stage;
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.WeightFormat;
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
import dev.isomer.tensor.quantized.BytePanels;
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

    /** The difference between a byte's signed and unsigned ranges. */
    private static final int SHIFT = 128;

    private static final View ZERO = View.of(Tensor.copyOf(new int[1]));
    private static final View LEAST_SIGNED = View.of(Tensor.copyOf(new int[] {Byte.MIN_VALUE}));
    private static final int ANY_BYTE = 0xff;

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
        View low = b.type() == ElementType.I8 ? LEAST_SIGNED : ZERO;
        long words = new BytePanels(WeightFormat.BYTES, b.shape(1), b.shape(0)).words();
        View codes = before.result(
                TensorType.of(ElementType.I32, Shapes.of(Math.ceilDiv(b.shape(1), LANES), words, LANES)), false);
        layOut(before, b, low.broadcastTo(b.shape(1)), codes);
        return product(site, a, aZero, new Columns(codes, ANY_BYTE, low, sums(before, b, 0)), bZero, result);
    }

    /** Writes the {@link BytePanels#CODES} of each column of {@code b}: its bytes less its element of {@code lows}. */
    public static void layOut(Site site, View b, View lows, View codes) {
        site.submit(KernelCall.of(
                new Panels(Layout.of(b), Layout.of(lows)), Map.of("x", b, "lows", lows, "y", codes), codes));
    }

    /**
     * A right operand that has been laid out.
     *
     * @param largest a bound on its codes
     */
    record Columns(View codes, int largest, View lows, View sums) {}

    static View product(Site site, View a, View aZero, Columns b, View bZero, TensorType result) {
        Site before = site.intermediates();
        // The instructions take signed bytes on one side, and unsigned bytes on the other.
        int down = a.type() == ElementType.U8 ? SHIFT : 0;
        int terms = (int) a.shape(-1);
        long words = b.codes().shape(1);
        KernelCall left = site.once(List.of(a, words), () -> {
            View rows = site.rows(a);
            View signed = site.temporary(TensorType.of(ElementType.U8, rows.dim(0), Size.constant(4 * words)));
            KernelCall call = KernelCall.of(
                    new Rows(Layout.of(rows, 1), terms, words, -down), Map.of("x", rows, "y", signed), signed);
            before.submit(call);
            return call;
        });
        Size rows = left.result().dim(0);
        View x = Views.dense(left.result().buffer(), TensorType.of(ElementType.I32, rows, Size.constant(words)));
        View byRow = sums(before, left.operand("x"), 1).reshape(Shapes.ending(a.extents(), 1, Size.ONE));
        View dots = site.temporary(result);
        View y = dots.reshape(new Size[] {rows, result.dim(-1)});
        int largest = b.largest() <= Byte.MAX_VALUE ? Byte.MAX_VALUE : b.largest() == SHIFT ? SHIFT : ANY_BYTE;
        before.submit(KernelCall.of(
                new Dots(words, y.shape(1), largest), Map.of("x", x, BytePanels.CODES, b.codes(), "y", y), dots));
        View zero = a.rank() == 1 && bZero.rank() == 2 ? bZero.reshape(-1) : bZero;
        return new Elementwise(new Correction(down, terms), null)
                .apply(site, dots, byRow, zero, b.sums(), aZero, b.lows());
    }

    private static View sums(Site site, View matrix, int summed) {
        KernelBuilder kernel = new KernelBuilder(site, "sums");
        List<Axis> axes = kernel.axes(matrix.extents());
        return kernel.result(
                List.of(axes.get(1 - summed)), Reductions.sum(axes.get(summed), kernel.element(matrix, axes)));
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

    /** Each column's bytes less its least, in panels. Past the matrix's edges they repeat, and so keep its bound. */
    private record Panels(Layout x, Layout lows) implements KernelSpec {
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
            Expr low = lows.input("lows", shape.subList(1, 2)).clampedAt(column);
            Expr four = Expr.of(0);
            for (int place = 0; place < 4; place++) {
                four = four.or(matrix.clampedAt(word.mul(4).add(place), column)
                        .sub(low)
                        .shiftLeft(Byte.SIZE * place));
            }
            return Algorithm.of("byte_panels", Stage.of("y", List.of(panel, word, lane), four));
        }
    }

    private record Dots(long words, long columns, int largest) implements KernelSpec {
        @Override
        public String label() {
            return "dots";
        }

        @Override
        public Algorithm algorithm() {
            Axis m = Axis.dynamic("m");
            Axis n = Axis.of("n", columns);
            Axis word = Axis.of("word", words);
            Input x = Input.i32("x", m, word);
            Input w = BytePanels.codes(BytePanels.CODES, Axis.of("panel", Math.ceilDiv(columns, LANES)), word, largest);
            Expr dot = BytePanels.dot(Expr.of(0), words, at -> Linear.weight(w, n, at), at -> x.at(m, at));
            return Algorithm.of("matmul_bytes", Stage.of("y", List.of(m, n), dot));
        }

        @Override
        public Map<String, String> dimensions() {
            return Map.of("rows", "m", "columns", "n");
        }
    }

    /** The dots are sums of {@code (a - down)(b - low)}, and the result is that of {@code (a - aZero)(b - bZero)}. */
    private record Correction(int down, int terms) implements Pointwise {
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
                    .sub(byRow.mul(bZero.sub(operands.get(5))))
                    .sub(byColumn.mul(operands.get(4).sub(down)));
        }

        @Override
        public ScalarType result(List<TensorType> operands) {
            return ScalarType.I32;
        }
    }
}
