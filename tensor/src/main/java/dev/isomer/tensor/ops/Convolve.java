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
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.tensor.Convolution;
import dev.isomer.tensor.Window;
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
import dev.isomer.tensor.stablehlo.HloWindows;
import dev.isomer.tensor.stablehlo.Translatable;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Convolution. The terms of one output come in the order of its weights: by channel, then row, then column. They are
 * summed in blocks of as many whole channels as have at most 256 terms, and the padding is real zeros.
 *
 * <p>With many output channels in a group, vectors run across them, and all positions are one axis so that short rows
 * waste no registers. With few, as in a depthwise convolution, vectors run along a row.
 */
public record Convolve(
        PackedWeights weights,
        Window window,
        int groups,
        boolean biased,
        boolean residual,
        Convolution.Activation activation)
        implements TensorOp.Single, Translatable {
    private static final int FEWEST_FOR_VECTORS = 8;

    @Override
    public String name() {
        return "convolve";
    }

    @Override
    public String attributes() {
        return weights + " " + window + " groups " + groups + " " + activation;
    }

    /** After the image come the bias and then the residual, if it has them. */
    @Override
    public TensorType result(List<TensorType> inputs) {
        TensorType x = inputs.getFirst();
        if (weights.format().quantized()) {
            throw new IsomerException(Reason.UNSUPPORTED, "convolve takes float weights, not " + weights);
        }
        List<WindowAxis> sweeps = WindowAxis.over("convolve", x, window);
        long channels = x.dim(1).value();
        long taps = taps(sweeps);
        if (channels % groups != 0 || weights.outputs() % groups != 0 || weights.inputs() != channels / groups * taps) {
            throw invalid("convolve of " + x + " in " + groups + " groups takes weights [outputs, channels / groups × "
                    + taps + " taps], with whole groups of both, but got " + weights);
        }
        TensorType result = WindowAxis.result(x, Size.constant(weights.outputs()), sweeps);
        if (biased) {
            requireAddend("bias", inputs.get(1), Shapes.of(weights.outputs()));
        }
        if (residual) {
            requireAddend("residual", inputs.getLast(), result.shape());
        }
        return result;
    }

    private static long taps(List<WindowAxis> sweeps) {
        return (long) sweeps.getFirst().span().size() * sweeps.getLast().span().size();
    }

    private static void requireAddend(String name, TensorType addend, Size[] shape) {
        ShapeRules.requireNarrow("convolve", addend);
        if (!addend.isFloat() || !Shapes.equal(addend.shape(), shape)) {
            throw invalid("this convolution takes a float " + name + " of the shape " + Shapes.text(shape)
                    + ", but got " + addend);
        }
    }

    @Override
    public View lower(Site site, List<View> inputs, TensorType result) {
        View x = inputs.getFirst();
        List<WindowAxis> sweeps = WindowAxis.over("convolve", x.signature(), window);
        long filters = weights.outputs() / groups;
        long down = sweeps.getFirst().positions();
        long across = sweeps.getLast().positions();
        boolean acrossChannels = filters >= FEWEST_FOR_VECTORS && down * across <= Integer.MAX_VALUE;
        Size[] batch = {x.dim(0)};
        Size[] stored = Shapes.append(
                batch,
                acrossChannels ? Shapes.of(groups, filters, down * across) : Shapes.of(groups, filters, down, across));
        View input = WindowAxis.grouped(x, groups);
        View line = taps(sweeps) == 1 && sweeps.stream().allMatch(WindowAxis::takesAll) && acrossChannels
                ? input.reshaped(Shapes.append(batch, Shapes.of(groups, input.shape(2), 1, down * across)))
                : null;
        if (line != null) {
            // Where each output reads the input at its own position, the rows are one long row, and vectors may run
            // along it.
            input = line;
            sweeps = WindowAxis.line(down * across);
        }
        Map<String, View> operands = new HashMap<>(Map.of("x", input, "w", weights.panels()));
        Layout bias = biased ? addend(operands, "bias", site.reshape(inputs.get(1), Shapes.of(groups, filters))) : null;
        Layout added = residual ? addend(operands, "residual", site.reshape(inputs.getLast(), stored)) : null;
        View y = site.result(result, false);
        operands.put("y", y.reshape(stored));
        Spec spec = new Spec(
                Layout.of(input, 3),
                weights.type(),
                bias,
                added,
                activation,
                sweeps,
                groups,
                x.shape(1) / groups,
                filters,
                acrossChannels);
        return site.submit(KernelCall.of(spec, operands, y));
    }

    private static Layout addend(Map<String, View> operands, String name, View view) {
        operands.put(name, view);
        return Layout.of(view, 1);
    }

    @Override
    public HloValue translate(HloInputs in) {
        long[] shape = in.shape();
        HloValue y = HloWindows.convolve(in.get(0), HloInputs.widened(weights.exported(in)), window, groups, shape);
        if (biased) {
            y = y.add(in.get(1).reshape(shape.length == 3 ? new long[] {shape[1], 1} : new long[] {shape[1], 1, 1}));
        }
        y = residual ? y.add(in.get(biased ? 2 : 1)) : y;
        return switch (activation) {
            case NONE -> y;
            case RELU -> y.binary("maximum", y.filled(0));
            case SILU -> y.multiply(y.unary("logistic"));
        };
    }

    private record Spec(
            Layout x,
            ElementType weights,
            @Nullable Layout bias,
            @Nullable Layout residual,
            Convolution.Activation activation,
            List<WindowAxis> sweeps,
            long groups,
            long inputs,
            long filters,
            boolean acrossChannels)
            implements KernelSpec {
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
            WindowAxis down = sweeps.getFirst();
            WindowAxis across = sweeps.getLast();
            int width = across.span().size();
            int taps = Math.multiplyExact(down.span().size(), width);
            Axis n = Axis.dynamic("n");
            Axis g = Axis.of("g", groups);
            Axis o = Axis.of("o", filters);
            Axis k = Axis.of("k", inputs * taps);
            Axis p = acrossChannels
                    ? Axis.of("p", down.positions() * across.positions())
                    : Axis.of("row", down.positions());
            Axis column = Axis.of("column", across.positions());
            List<Axis> axes = acrossChannels ? List.of(n, g, o, p) : List.of(n, g, o, p, column);

            boolean wraps = acrossChannels && down.positions() > 1;
            Expr top = down.tap(
                    wraps ? p.div(column.extent()) : acrossChannels ? Expr.of(0) : p,
                    k.mod(taps).div(width));
            Expr left = across.tap(wraps ? p.mod(column.extent()) : acrossChannels ? p : column, k.mod(width));
            Expr pixel = pixel(staged, n, g, k.div(taps), top, left);
            Input w =
                    Linear.panels(weights, Axis.of("panels", Math.ceilDiv(groups * filters, Linear.panel(weights))), k);
            Expr weight =
                    Linear.weight(w, groups == 1 ? o : g.mul((int) filters).add(o), k);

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
            sum = residual == null
                    ? sum
                    : sum.add(residual.input("residual", axes).at(Axes.index(axes)));
            Expr y = switch (activation) {
                case NONE -> sum;
                case RELU -> Formula.MAXIMUM.of(List.of(sum, zero));
                case SILU -> Formula.SILU.of(List.of(sum));
            };
            return Algorithm.of("convolve", Stage.of("y", axes, y));
        }

        private Expr pixel(boolean staged, Axis n, Axis g, Expr channel, Expr top, Expr left) {
            WindowAxis down = sweeps.getFirst();
            WindowAxis across = sweeps.getLast();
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
}
