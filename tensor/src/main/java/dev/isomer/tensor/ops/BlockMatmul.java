package dev.isomer.tensor.ops;

import static dev.isomer.tensor.memory.View.invalid;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.Axis;
import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Input;
import dev.isomer.compiler.Range;
import dev.isomer.compiler.Reductions;
import dev.isomer.compiler.Stage;
import dev.isomer.tensor.BlockMatrix;
import dev.isomer.tensor.ir.TensorOp;
import dev.isomer.tensor.kernel.KernelCall;
import dev.isomer.tensor.kernel.KernelSpec;
import dev.isomer.tensor.kernel.Layout;
import dev.isomer.tensor.kernel.Site;
import dev.isomer.tensor.memory.TensorType;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.quantized.ActivationQuantizer;
import dev.isomer.tensor.sizes.Shapes;
import dev.isomer.tensor.sizes.Size;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.BinaryOperator;
import java.util.stream.IntStream;

/**
 * The product of rows with a {@link BlockMatrix}. Its inputs are the rows, the codes, the scales and the zeros.
 *
 * @param rounded whether the rows are first rounded to 8 bits, block by block
 */
record BlockMatmul(int bits, boolean rounded) implements TensorOp.Single {
    private static final List<Long> BLOCKS = List.of(16L, 32L, 64L, 128L, 256L);

    @Override
    public String name() {
        return "matmulBlocks";
    }

    @Override
    public String attributes() {
        return bits + " bits" + (rounded ? ", rounded" : "");
    }

    @Override
    public TensorType result(List<TensorType> inputs) {
        TensorType x = inputs.getFirst();
        TensorType codes = inputs.get(1);
        TensorType scales = inputs.get(2);
        ShapeRules.requireFloats(name(), x);
        ShapeRules.requireFloats(name(), scales);
        ShapeRules.requireNarrow(name(), inputs.getLast());
        if (!List.of(2, 4, 8).contains(bits)
                || codes.element() != ElementType.I32
                || codes.rank() != 3
                || scales.rank() != 3
                || scales.count().value() == 0
                || !Shapes.equal(Shapes.with(codes.shape(), 1, scales.dim(1)), scales.shape())
                || codes.dim(1).value() % scales.dim(1).value() != 0
                || !BLOCKS.contains(block(codes, scales))
                || !Shapes.broadcastsTo(inputs.getLast().shape(), scales.shape())) {
            throw invalid(name() + " takes I32 [panels, words, lanes] of 2, 4 or 8 bits, and scales and zeros [panels,"
                    + " blocks, lanes] for blocks of 16 to 256, but got " + inputs.subList(1, 4) + " of " + bits
                    + " bits");
        }
        long block = block(codes, scales);
        if (x.rank() == 0
                || Math.ceilDiv(x.dim(-1).value(), block) != scales.dim(1).value()) {
            throw invalid(name() + ": the rows of " + x + " do not end in the last of " + scales.dim(1) + " blocks of "
                    + block);
        }
        return TensorType.of(
                ElementType.F32, Shapes.ending(x.shape(), 1, codes.dim(0).times(codes.dim(2))));
    }

    private long block(TensorType codes, TensorType scales) {
        return codes.dim(1).value() / scales.dim(1).value() * (Integer.SIZE / bits);
    }

    @Override
    public View lower(Site site, List<View> inputs, TensorType result) {
        View x = inputs.getFirst();
        View scales = inputs.get(2);
        View zeros = inputs.getLast().broadcastTo(scales.extents());
        int block = (int) block(inputs.get(1).signature(), scales.signature());
        Size rows = Shapes.count(Shapes.ending(x.extents(), 1));
        Map<String, View> operands = new HashMap<>(Map.of("w", inputs.get(1), "w_scales", scales, "w_zeros", zeros));
        if (rounded) {
            ActivationQuantizer quantizer = new ActivationQuantizer(x.type(), block, block);
            KernelCall codes = Linear.once(
                    site, x, quantizer, () -> quantizer.call(site, site.dense(Linear.inWholeBlocks(site, x, block))));
            operands.put("x", codes.operand("codes").reshape(new Size[] {rows, scales.dim(1), Size.constant(block / 4)
            }));
            operands.put("x_scales", codes.operand("scales").reshape(new Size[] {rows, scales.dim(1)}));
            operands.put("x_sums", codes.operand("sums").reshape(new Size[] {rows, scales.dim(1)}));
        } else {
            operands.put("x", site.rows(x));
        }
        Map<String, Layout> layouts = new HashMap<>();
        operands.forEach((name, view) -> layouts.put(name, Layout.of(view, view.rank() - 1)));
        View y = site.result(result, false);
        operands.put("y", y.reshape(new Size[] {rows, y.dim(-1)}));
        Spec spec = new Spec(this, layouts, x.shape(-1), block, scales.shape(0), (int) scales.shape(2));
        return site.submit(KernelCall.of(spec, operands, y));
    }

    private record Spec(BlockMatmul op, Map<String, Layout> layouts, long terms, int block, long panels, int lanes)
            implements KernelSpec {
        @Override
        public Algorithm algorithm() {
            return new Equations(this, false).algorithm();
        }

        /** With a stage, a task unpacks the codes of its columns once for all its rows. */
        @Override
        public List<Algorithm> forms() {
            return List.of(new Equations(this, true).algorithm(), algorithm());
        }

        @Override
        public Map<String, String> dimensions() {
            return Map.of("rows", "m", "columns", "n");
        }
    }

    /** One form's axes and expressions. */
    private static final class Equations {
        /** The most groups of four codes that one dot takes. */
        private static final int STEP = 8;

        private final Spec spec;
        private final boolean staged;
        private final int bits;
        private final Axis m = Axis.dynamic("m");
        private final Axis n;
        private final Axis block;
        private final Input codes;
        private final Input scales;
        private final Input zeros;

        Equations(Spec spec, boolean staged) {
            this.spec = spec;
            this.staged = staged;
            bits = spec.op().bits();
            n = Axis.of("n", spec.panels() * spec.lanes());
            long blocks = Math.ceilDiv(spec.terms(), spec.block());
            block = Axis.of("block", blocks);
            Axis panel = Axis.of("panel", spec.panels());
            Axis lane = Axis.of("lane", spec.lanes());
            codes = input("w", panel, Axis.of("word", blocks * spec.block() * bits / Integer.SIZE), lane);
            scales = input("w_scales", panel, block, lane);
            zeros = input("w_zeros", panel, block, lane);
        }

        private Input input(String name, Axis... shape) {
            return Objects.requireNonNull(spec.layouts().get(name)).input(name, List.of(shape));
        }

        private Expr column(Input panels, Expr item) {
            return spec.panels() == 1
                    ? panels.at(Expr.of(0), item, n)
                    : panels.at(n.div(spec.lanes()), item, n.mod(spec.lanes()));
        }

        /** Returns four neighbouring codes, in the low bits of their bytes, under what else their word holds. */
        private Expr four(Expr firstWord, Expr number) {
            int planes = Byte.SIZE / bits;
            return column(codes, firstWord.add(number.div(planes)))
                    .shiftRightUnsigned(number.mod(planes).mul(bits));
        }

        Algorithm algorithm() {
            return Algorithm.of(
                    "matmul_blocks", Stage.of("y", List.of(m, n), spec.op().rounded() ? inBytes() : inFloats()));
        }

        private Expr inFloats() {
            Axis k = Axis.of("k", spec.terms());
            Expr own = k.div(spec.block());
            Expr code = four(Expr.of(0), k.div(4))
                    .shiftRightUnsigned(k.mod(4).mul(Byte.SIZE))
                    .and((1 << bits) - 1);
            Expr weight = code.toFloat().sub(column(zeros, own).toFloat()).mul(column(scales, own));
            return Reductions.dot(
                    k,
                    input("x", m, k).at(m, k),
                    staged ? Stage.of("weights", List.of(k, n), weight).at(k, n) : weight);
        }

        private Expr inBytes() {
            int count = Math.min(STEP, spec.block() / 4);
            int steps = spec.block() / 4 / count;
            Axis step = Axis.of("step", steps);
            Axis place = Axis.of("place", count);
            BinaryOperator<Expr> unpacked =
                    (at, number) -> four(block.mul(steps).add(at).mul(count * bits / Byte.SIZE), number)
                            .and(((1 << bits) - 1) * 0x01010101);
            Stage words = Stage.of("words", List.of(block, step, place, n), unpacked.apply(step, place));
            Input x = input("x", m, block, Axis.of("four", spec.block() / 4));
            Expr at = steps == 1 ? Expr.of(0) : step;
            List<Expr> places = IntStream.range(0, count).mapToObj(Expr::of).toList();
            Expr part = Expr.dotBytes(
                    places.stream()
                            .map(i -> staged ? words.at(block, at, i, n) : unpacked.apply(at, i))
                            .toList(),
                    places.stream()
                            .map(i -> x.at(m, block, at.mul(count).add(i)))
                            .toList(),
                    1);
            Expr dot = steps == 1 ? part : Range.of(step).fold(Expr.of(0), sum -> sum.add(part));
            Expr sum = input("x_sums", m, block).at(m, block).toFloat();
            Expr centred = Expr.fma(column(zeros, block).toFloat().neg(), sum, dot.toFloat());
            Expr scale = column(scales, block).mul(input("x_scales", m, block).at(m, block));
            return Range.of(block).fold(Expr.of(0f), y -> Expr.fma(centred, scale, y));
        }
    }
}
