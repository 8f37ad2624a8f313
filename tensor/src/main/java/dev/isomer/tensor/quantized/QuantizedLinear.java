package dev.isomer.tensor.quantized;

import static dev.isomer.compiler.Expr.fma;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.Axis;
import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Input;
import dev.isomer.compiler.Range;
import dev.isomer.compiler.Stage;
import dev.isomer.compiler.launch.Backend;
import dev.isomer.tensor.kernel.KernelCall;
import dev.isomer.tensor.kernel.ProductSpec;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.sizes.Shapes;
import dev.isomer.tensor.sizes.Size;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.function.BinaryOperator;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;

/**
 * The product of {@linkplain ActivationQuantizer rounded} rows with quantized weights: one algorithm for one row and for many. Within
 * a block the sums are exact. The blocks' float scales apply in block order.
 */
public record QuantizedLinear(Planes planes, boolean paired) implements ProductSpec {
    /** One block of a rounded row: the words of each step's codes, the words of its sums along {@code pair}, and its scale. */
    private record RoundedRow(Function<Expr, List<Expr>> codes, Axis pair, UnaryOperator<Expr> sums, Expr scale) {}

    /** What a task unpacks once for all its rows. */
    private enum Unpacking {
        NONE,
        CODES,
        ALL
    }

    /** Returns the call that takes the results of {@code rounded}, and writes {@code result}, which is dense. */
    public static KernelCall call(Planes planes, Map<String, View> packed, KernelCall rounded, View result) {
        Size[] rows = {Shapes.count(Shapes.ending(result.extents(), 1))};
        Map<String, View> operands = new HashMap<>(packed);
        for (String name : rounded.spec().outputs()) {
            View part = Objects.requireNonNull(rounded.operands().get(name));
            operands.put(
                    "x_" + name,
                    part.reshape(
                            Shapes.append(rows, Shapes.of(planes.blocks(), part.rank() == 1 ? 1 : part.shape(1)))));
        }
        operands.put("y", result.reshape(Shapes.append(rows, result.dim(-1))));
        return KernelCall.of(new QuantizedLinear(planes, false), operands, result);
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
        return new QuantizedLinear(planes, true);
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
        return target.dotsSignedBytes() ? List.of(form(Unpacking.ALL), form(Unpacking.NONE)) : forms();
    }

    /** Returns the words of a step from such a stage. Codes of 8 bits are sixteen words: their low nibbles, then their high ones. */
    private Function<Expr, List<Expr>> unpacked(String suffix, Planes.Reader w, Axis block, Axis n) {
        int count = planes.encoding().bits() == 8 ? 16 : 8;
        Axis step = Axis.of("step", planes.steps());
        Axis word = Axis.of("word", count);
        Expr value = count == 8
                ? w.word(step, word)
                : w.word(step, word.mod(8))
                        .shiftRightUnsigned(word.div(8).mul(4))
                        .and(0x0f0f0f0f);
        Stage words = Stage.of("words" + suffix, List.of(block, step, word, n), value);
        return at -> IntStream.range(0, count)
                .mapToObj(i -> words.at(block, at, Expr.of(i), n))
                .toList();
    }

    private Algorithm form(Unpacking unpacking) {
        ActivationQuantizer rounding = ActivationQuantizer.of(ElementType.F32, planes.format());
        Axis m = Axis.dynamic("m");
        Axis n = Axis.of("n", planes.outputs());
        Axis block = Axis.of("block", planes.blocks());
        Axis pair = Axis.of("pair", rounding.sumWords());
        Input codes = Input.i32("x_codes", m, block, Axis.of("word", rounding.length() / 4));
        Input sums = Input.i32("x_sums", m, block, pair);
        Expr rowScale = Input.f32("x_scales", m, block, Axis.of("one", 1)).at(m, block, Expr.of(0));
        Function<Expr, List<Expr>> x = step -> IntStream.range(0, 8)
                .mapToObj(word -> codes.at(m, block, step.mul(8).add(word)))
                .toList();
        RoundedRow row = new RoundedRow(x, pair, at -> sums.at(m, block, at), rowScale);
        BinaryOperator<Expr> floatSums = WidenedPlanes.sums(row.sums(), m, block, pair);
        List<Stage> products = new ArrayList<>();
        for (String suffix : suffixes()) {
            Planes.Reader w = planes.reader(suffix, n, block);
            UnaryOperator<Expr> update = switch (unpacking) {
                case NONE -> addBlock(row, w, w::words);
                case CODES -> addBlock(row, w, unpacked(suffix, w, block, n));
                case ALL -> addBlock(row, floatSums, new WidenedPlanes(planes, suffix, block, n));
            };
            products.add(Stage.of("y" + suffix, List.of(m, n), Range.of(block).fold(Expr.of(0f), update)));
        }
        return Algorithm.of(
                "linear_" + planes.format().name().toLowerCase(Locale.ROOT), products.toArray(Stage[]::new));
    }

    /** Returns what adds the product of one block to a sum. */
    private UnaryOperator<Expr> addBlock(RoundedRow row, Planes.Reader w, Function<Expr, List<Expr>> words) {
        BlockEncoding encoding = planes.encoding();
        Function<Expr, List<Expr>> x = row.codes();
        Expr rowScale = row.scale();
        Axis pair = row.pair();
        Expr scale = w.at(Plane.SCALES);
        UnaryOperator<Expr> update;
        if (encoding.subLength() == 0) {
            Expr first = Expr.of(0);
            Expr dot = dot(words.apply(first), x.apply(first));
            Expr sum = row.sums().apply(first);
            update = encoding.offsetAt() < 0
                    ? y -> fma(
                            dot.sub(sum.shiftLeft(Integer.numberOfTrailingZeros(encoding.zero())))
                                    .toFloat(),
                            scale.mul(rowScale),
                            y)
                    : y -> fma(
                            w.at(Plane.OFFSETS),
                            sum.toFloat().mul(rowScale),
                            fma(dot.toFloat(), scale.mul(rowScale), y));
        } else {
            Axis step = Axis.of("step", planes.steps());
            Expr dot = Range.of(step)
                    .fold(
                            Expr.of(0),
                            total -> addStep(
                                    total,
                                    item -> w.at(Plane.SUB_SCALES, item),
                                    step,
                                    words.apply(step),
                                    x.apply(step)))
                    .toFloat();
            Plane factors = encoding.offsetAt() < 0 ? Plane.SUB_SCALES : Plane.SUB_OFFSETS;
            // This sum is below 2²⁴, so it is exact as a float.
            Expr shift = Range.of(pair)
                    .fold(
                            Expr.of(0),
                            total -> total.add(
                                    shifts(w, factors, pair, row.sums().apply(pair))))
                    .toFloat();
            Expr term = term(dot, shift, scale, () -> w.at(Plane.OFFSETS).neg());
            update = y -> fma(term, rowScale, y);
        }
        return update;
    }

    /** The same from stages. Every sum that it takes another way is exact, so the bits are the same. */
    private UnaryOperator<Expr> addBlock(RoundedRow row, BinaryOperator<Expr> sums, WidenedPlanes w) {
        BlockEncoding encoding = planes.encoding();
        Expr first = Expr.of(0);
        Expr scale = w.field(Plane.SCALES).apply(first);
        Function<Expr, List<Expr>> words = w.words();
        if (encoding.subLength() == 0) {
            Expr dot = encoding.offsetAt() < 0
                    ? Expr.dotSignedBytes(words.apply(first), row.codes().apply(first))
                    : dot(words.apply(first), row.codes().apply(first));
            UnaryOperator<Expr> scaled = y -> fma(dot.toFloat(), scale.mul(row.scale()), y);
            return encoding.offsetAt() < 0
                    ? scaled
                    : y -> fma(
                            w.field(Plane.OFFSETS).apply(first),
                            row.sums().apply(first).toFloat().mul(row.scale()),
                            scaled.apply(y));
        }
        Axis step = Axis.of("step", planes.steps());
        UnaryOperator<Expr> subScales = w.field(Plane.SUB_SCALES);
        Expr dot = Range.of(step)
                .fold(
                        Expr.of(0),
                        total -> addStep(
                                total,
                                subScales,
                                step,
                                words.apply(step),
                                row.codes().apply(step)))
                .toFloat();
        UnaryOperator<Expr> factors = w.floats(encoding.offsetAt() < 0 ? Plane.SUB_SCALES : Plane.SUB_OFFSETS);
        // A step takes the four sums that one load brings.
        Axis quad = Axis.of("quad", planes.items(Plane.SUB_SCALES) / 4);
        Expr half = planes.items(Plane.SUB_SCALES) == 8 ? quad : quad.mod(2);
        Expr firstPair =
                planes.items(Plane.SUB_SCALES) == 8 ? first : quad.div(2).mul(4);
        Expr shift = Range.of(quad).fold(Expr.of(0f), before -> {
            Expr total = before;
            for (int i = 0; i < 4; i++) {
                Expr pair = firstPair.add(i);
                total = fma(factors.apply(pair.mul(2).add(half)), sums.apply(half, pair), total);
            }
            return total;
        });
        Expr term = term(
                dot, shift, scale, () -> w.field(Plane.OFFSETS).apply(first).neg());
        return y -> fma(term, row.scale(), y);
    }

    /** Returns the product of a block with sub-scales, before the row's scale. */
    private Expr term(Expr dot, Expr shift, Expr scale, Supplier<Expr> offset) {
        BlockEncoding encoding = planes.encoding();
        return encoding.offsetAt() < 0
                ? fma(shift, Expr.of((float) -encoding.zero()), dot).mul(scale)
                : fma(shift, offset.get(), dot.mul(scale));
    }

    /** Returns the products of two neighbouring groups' factors with their sums, which are the halves of a word. */
    private static Expr shifts(Planes.Reader w, Plane factors, Expr pair, Expr sums) {
        return w.at(factors, pair.mul(2))
                .mul(sums.shiftLeft(16).shiftRight(16))
                .add(w.at(factors, pair.mul(2).add(1)).mul(sums.shiftRight(16)));
    }

    private static Expr dot(List<Expr> words, List<Expr> x) {
        Expr low = Expr.dotBytes(words.subList(0, x.size()), x, Expr.of(1));
        return words.size() == x.size()
                ? low
                : low.add(Expr.dotBytes(words.subList(x.size(), words.size()), x, Expr.of(16)));
    }

    private Expr addStep(Expr before, UnaryOperator<Expr> subScales, Axis step, List<Expr> words, List<Expr> x) {
        int parts = BlockEncoding.STEP / planes.encoding().subLength();
        int length = x.size() / parts;

        Expr total = before;
        for (int part = 0; part < parts; part++) {
            int from = part * length;
            total = total.add(Expr.dotBytes(
                    words.subList(from, from + length),
                    x.subList(from, from + length),
                    subScales.apply(step.mul(parts).add(part))));
        }
        return total;
    }

    @Override
    public Map<String, String> dimensions() {
        return Map.of("rows", "m", "columns", "n");
    }
}
