package dev.isomer.tensor.quantized;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.Axis;
import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Input;
import dev.isomer.compiler.Range;
import dev.isomer.compiler.Stage;
import dev.isomer.compiler.gpu.GpuBackend;
import dev.isomer.compiler.launch.Backend;
import dev.isomer.tensor.kernel.KernelCall;
import dev.isomer.tensor.kernel.ProductAxes;
import dev.isomer.tensor.kernel.ProductSpec;
import dev.isomer.tensor.kernel.Stacking;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.quantized.BlockProduct.RoundedRow;
import dev.isomer.tensor.sizes.Shapes;
import dev.isomer.tensor.sizes.Size;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.BinaryOperator;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * The product of {@linkplain ActivationQuantizer rounded} rows with quantized weights: one algorithm for one row and for many. Within
 * a block the sums are exact. The blocks' float scales apply in block order.
 */
public record QuantizedLinear(Planes planes, @Nullable Stacking stacking, boolean paired) implements ProductSpec {
    /** What a task unpacks once for all its rows. */
    private enum Unpacking {
        NONE,
        /** The codes, as nibbles where they would fill their bytes: a product of such bytes could saturate. */
        CODES,
        /** The codes as whole bytes, and times their sub-scales where those still fit. */
        BYTES,
        ALL,
        /** The codes of both sides, {@linkplain SpreadCodes spread} over 64 bits. */
        SPREAD
    }

    /** Returns the call that takes so many {@code inputRows} from the results of {@code rounded}, and writes {@code result}, which is dense. */
    public KernelCall call(Map<String, View> packed, KernelCall rounded, Size inputRows, View result) {
        Map<String, View> operands = new HashMap<>(packed);
        ActivationQuantizer rounding = (ActivationQuantizer) rounded.spec();
        Map.of("scales", 1, "codes", rounding.length() / 4, "sums", rounding.sumWords())
                .forEach((name, width) -> {
                    Size[] shape = {inputRows, Size.constant(planes.blocks()), Size.constant(width)};
                    operands.put("x_" + name, rounded.operand(name).reshape(shape));
                });
        Size rows = Shapes.count(Shapes.ending(result.extents(), 1));
        operands.put("y", result.reshape(new Size[] {rows, result.dim(-1)}));
        return KernelCall.of(this, operands, result);
    }

    @Override
    public Algorithm algorithm() {
        return form(Unpacking.NONE);
    }

    @Override
    public long terms() {
        return planes.inputs();
    }

    @Override
    public QuantizedLinear asPair() {
        return new QuantizedLinear(planes, stacking, true);
    }

    @Override
    public boolean isWeights(String operand) {
        return planes.present().stream().anyMatch(plane -> plane.operand().equals(operand));
    }

    /** With a stage, a task unpacks the codes of its columns once for all its rows. */
    @Override
    public List<Algorithm> forms() {
        return List.of(form(Unpacking.CODES), form(Unpacking.NONE));
    }

    /** Where one instruction takes the dot of a word, the work around the dots counts for more, so all of it is staged. */
    @Override
    public List<Algorithm> forms(Backend target) {
        if (stacking != null && target instanceof GpuBackend) {
            // A GPU groups no rows, so it would unpack every expert.
            return List.of(algorithm());
        }
        if (target.dotsSignedBytes()) {
            return List.of(form(Unpacking.ALL), form(Unpacking.NONE));
        }
        BlockEncoding encoding = planes.encoding();
        if (target.emitsBytecode() && target.lanes() == 1 && SpreadCodes.suits(encoding)) {
            return List.of(form(Unpacking.SPREAD), form(Unpacking.NONE));
        } else if (target.emitsBytecode() && encoding.masksCodes()) {
            // A load in bytecode checks its bounds, and so costs more than the masks that a stage would save.
            return List.of(algorithm());
        }
        return target.dotsBytes() && (encoding.looksUp() || encoding.lift().isPresent())
                ? List.of(form(Unpacking.BYTES), form(Unpacking.NONE))
                : forms();
    }

    /** Returns the words of a step from such a stage. Sixteen are their low nibbles, and then their high ones. */
    private Function<Expr, List<Expr>> unpacked(
            String suffix, BinaryOperator<Expr> codes, boolean inNibbles, Axis block, ProductAxes axes) {
        int count = inNibbles ? 16 : 8;
        Axis step = Axis.of("step", planes.steps());
        Axis word = Axis.of("word", count);
        Expr value = inNibbles
                ? codes.apply(step, word.mod(8))
                        .shiftRightUnsigned(word.div(8).mul(4))
                        .and(PackedCodes.mask(4))
                : codes.apply(step, word);
        Function<List<Expr>, Expr> words = axes.stage("words" + suffix, List.of(block, step, word, axes.n), value);
        return at -> IntStream.range(0, count)
                .mapToObj(i -> words.apply(List.of(block, at, Expr.of(i), axes.n)))
                .toList();
    }

    private Algorithm form(Unpacking unpacking) {
        ActivationQuantizer rounding = ActivationQuantizer.of(ElementType.F32, planes.format());
        ProductAxes axes = new ProductAxes(planes.outputs(), stacking);
        Axis rows = axes.inputRows;
        Expr own = axes.inputRow;
        Axis block = Axis.of("block", planes.blocks());
        Axis pair = Axis.of("pair", rounding.sumWords());
        Input codes = Input.i32("x_codes", rows, block, Axis.of("word", rounding.length() / 4));
        Input sums = Input.i32("x_sums", rows, block, pair);
        Expr rowScale = Input.f32("x_scales", rows, block, Axis.of("one", 1)).at(own, block, Expr.of(0));
        Function<Expr, List<Expr>> x = step -> IntStream.range(0, 8)
                .mapToObj(word -> codes.at(own, block, step.mul(8).add(word)))
                .toList();
        RoundedRow row = new RoundedRow(x, pair, at -> sums.at(own, block, at), rowScale);
        BinaryOperator<Expr> floatSums = WidenedPlanes.sums(row.sums(), axes.m, block, pair);
        BlockProduct product = new BlockProduct(planes, row);
        Expr panel = axes.panel(axes.n.div(Planes.PANEL), Planes.PANEL);
        SpreadCodes spread = new SpreadCodes(planes, axes, block, word -> codes.at(own, block, word));
        List<Stage> products = new ArrayList<>();
        for (String suffix : suffixes()) {
            Planes.Reader w = planes.reader(suffix, panel, axes.n.mod(Planes.PANEL), block);
            UnaryOperator<Expr> update = switch (unpacking) {
                case NONE -> product.addBlock(w, w::words);
                case CODES ->
                    product.addBlock(
                            w, unpacked(suffix, w::word, planes.encoding().fillsBytes(), block, axes));
                case BYTES ->
                    planes.encoding().lift().isPresent()
                            ? product.addScaled(w, unpacked(suffix, w::scaledWord, false, block, axes))
                            : product.addBlock(w, unpacked(suffix, w::word, false, block, axes));
                case SPREAD -> product.addDot(w, spread.dot(w, suffix));
                case ALL -> product.addWidened(floatSums, new WidenedPlanes(planes, suffix, block, axes));
            };
            products.add(axes.result("y" + suffix, Range.of(block).fold(Expr.of(0f), update)));
        }
        return Algorithm.of(
                "linear_" + planes.format().name().toLowerCase(Locale.ROOT), products.toArray(Stage[]::new));
    }

    @Override
    public Map<String, String> dimensions() {
        return Map.of("rows", "m", "columns", "n");
    }
}
