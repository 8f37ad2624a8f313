package dev.isomer.tensor.ops;

import static dev.isomer.tensor.engine.View.invalid;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.Axis;
import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Input;
import dev.isomer.compiler.Range;
import dev.isomer.compiler.Reductions;
import dev.isomer.compiler.Stage;
import dev.isomer.tensor.Convolution;
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.engine.PackedWeights;
import dev.isomer.tensor.engine.View;
import dev.isomer.tensor.engine.Vocabulary;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Convolution. The terms of one output come in the order of its weights: by channel, then row, then column. They are
 * summed in blocks of as many whole channels as have at most 256 terms, and the padding is real zeros.
 *
 * <p>With many output channels in a group, vectors run across them, and all positions are one axis so that short rows
 * waste no registers. With few, as in a depthwise convolution, vectors run along a row.
 */
public record Convolve(
        Layout x,
        ElementType weights,
        @Nullable Layout bias,
        @Nullable Layout residual,
        Convolution.Activation activation,
        List<Sweep> sweeps,
        long groups,
        long inputs,
        long filters,
        boolean acrossChannels)
        implements Recipe {
    private static final int FEWEST_FOR_VECTORS = 8;

    public static Call call(Vocabulary ops, View x, PackedWeights weights, Convolution options) {
        List<Sweep> sweeps = Sweep.over("convolve", x, options.window());
        long groups = options.groups();
        long taps =
                (long) sweeps.getFirst().span().size() * sweeps.getLast().span().size();
        if (x.shape(1) % groups != 0
                || weights.outputs() % groups != 0
                || weights.inputs() != x.shape(1) / groups * taps) {
            throw invalid("convolve of " + x + " in " + groups + " groups takes weights [outputs, channels / groups × "
                    + taps + " taps], with whole groups of both, but got " + weights);
        }
        long[] shape = Sweep.shape(x, weights.outputs(), sweeps);
        long filters = weights.outputs() / groups;
        long down = sweeps.getFirst().positions();
        long across = sweeps.getLast().positions();
        boolean acrossChannels = filters >= FEWEST_FOR_VECTORS && down * across <= Integer.MAX_VALUE;
        long[] stored = acrossChannels
                ? new long[] {shape[0], groups, filters, down * across}
                : new long[] {shape[0], groups, filters, down, across};
        View input = Sweep.grouped(x, groups);
        View line = taps == 1 && sweeps.stream().allMatch(Sweep::takesAll) && acrossChannels
                ? input.reshaped(shape[0], groups, input.shape(2), 1, down * across)
                : null;
        if (line != null) {
            // Where each output reads the input at its own position, the rows are one long row, and vectors may run
            // along it.
            input = line;
            sweeps = Sweep.line(down * across);
        }
        Map<String, View> operands = new HashMap<>(Map.of("x", input, "w", weights.panels()));
        Layout bias = addend(
                ops, "bias", options.bias(), new long[] {weights.outputs()}, new long[] {groups, filters}, operands);
        Layout residual = addend(ops, "residual", options.residual(), shape, stored, operands);
        View result = ops.result(ElementType.F32, shape, false);
        operands.put("y", result.reshape(stored));
        Convolve recipe = new Convolve(
                Layout.of(input, 3),
                weights.type(),
                bias,
                residual,
                options.activation(),
                sweeps,
                groups,
                x.shape(1) / groups,
                filters,
                acrossChannels);
        return new Call(recipe, operands, Map.of(), result);
    }

    private static @Nullable Layout addend(
            Vocabulary ops,
            String name,
            Optional<Tensor> given,
            long[] shape,
            long[] stored,
            Map<String, View> operands) {
        if (given.isEmpty()) {
            return null;
        }
        View addend = (View) given.get();
        Shapes.requireNarrow("convolve", addend);
        if (!addend.type().isFloat() || !Arrays.equals(addend.shape(), shape)) {
            throw invalid("this convolution takes a float " + name + " of the shape " + Arrays.toString(shape)
                    + ", but got " + addend);
        }
        View view = addend.reshaped(stored);
        View usable = view != null
                ? view
                : ops.intermediates().convert(addend, addend.type()).reshape(stored);
        operands.put(name, usable);
        return Layout.of(usable, 1);
    }

    @Override
    public Algorithm algorithm() {
        return form(false);
    }

    /** With stages, a task pads the band of rows that it needs once, and its sums are transposed as they are stored. */
    @Override
    public List<Algorithm> forms() {
        return List.of(form(true), form(false));
    }

    private Algorithm form(boolean staged) {
        Sweep down = sweeps.getFirst();
        Sweep across = sweeps.getLast();
        int width = across.span().size();
        int taps = Math.multiplyExact(down.span().size(), width);
        Axis n = Axis.dynamic("n");
        Axis g = Axis.of("g", groups);
        Axis o = Axis.of("o", filters);
        Axis k = Axis.of("k", inputs * taps);
        Axis p =
                acrossChannels ? Axis.of("p", down.positions() * across.positions()) : Axis.of("row", down.positions());
        Axis column = Axis.of("column", across.positions());
        List<Axis> axes = acrossChannels ? List.of(n, g, o, p) : List.of(n, g, o, p, column);

        boolean wraps = acrossChannels && down.positions() > 1;
        Expr top = down.tap(
                wraps ? p.div(column.extent()) : acrossChannels ? Expr.of(0) : p,
                k.mod(taps).div(width));
        Expr left = across.tap(wraps ? p.mod(column.extent()) : acrossChannels ? p : column, k.mod(width));
        Expr pixel = pixel(staged, n, g, k.div(taps), top, left);
        Input w = Linear.panels(weights, Axis.of("panels", Math.ceilDiv(groups * filters, Linear.panel(weights))), k);
        Expr weight = Linear.weight(w, groups == 1 ? o : g.mul((int) filters).add(o), k);

        int terms = Math.max(1, Reductions.BLOCK / taps) * taps;
        Axis block = Reductions.blocks(k, terms);
        Expr zero = Expr.of(0f);
        Expr part = Range.of(k, block.mul(terms), block.mul(terms).add(terms))
                .fold(zero, sum -> Expr.fma(pixel, weight, sum));
        Expr sum = Range.of(block).fold(zero, total -> total.add(part));
        if (staged && acrossChannels) {
            sum = Stage.of("sums", List.of(n, g, p, o), sum).at(n, g, p, o);
        }
        sum = bias == null ? sum : sum.add(bias.input("bias", List.of(g, o)).at(g, o));
        sum = residual == null ? sum : sum.add(residual.input("residual", axes).at(Shapes.index(axes)));
        Expr y = switch (activation) {
            case NONE -> sum;
            case RELU -> Formula.MAXIMUM.of(List.of(sum, zero));
            case SILU -> Formula.SILU.of(List.of(sum));
        };
        return Algorithm.of("convolve", Stage.of("y", axes, y));
    }

    private Expr pixel(boolean staged, Axis n, Axis g, Expr channel, Expr top, Expr left) {
        Sweep down = sweeps.getFirst();
        Sweep across = sweeps.getLast();
        Axis c = Axis.of("c", inputs);
        Input image =
                x.input("x", List.of(n, g, c, Axis.of("height", down.length()), Axis.of("width", across.length())));
        if (!down.padded() && !across.padded()) {
            return image.at(n, g, channel, top, left);
        } else if (!staged) {
            return image.atOr(Expr.of(0f), n, g, channel, down.unpadded(top), across.unpadded(left));
        }
        Axis row = Axis.of("row", down.covered());
        Axis column = Axis.of("column", across.covered());
        Expr padded = image.atOr(Expr.of(0f), n, g, c, down.unpadded(row), across.unpadded(column));
        return Stage.of("band", List.of(n, g, c, row, column), padded).at(n, g, channel, top, left);
    }

    @Override
    public Map<String, String> dimensions() {
        return Map.of(
                "batch",
                "n",
                "out_channels",
                groups > filters ? "g" : "o",
                "positions",
                acrossChannels ? "p" : sweeps.getFirst().positions() > 1 ? "row" : "column");
    }
}
