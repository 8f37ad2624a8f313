package dev.isomer.tensor.ops;

import static dev.isomer.tensor.memory.View.invalid;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.ElementType;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.tensor.Convolution;
import dev.isomer.tensor.Weights;
import dev.isomer.tensor.Window;
import dev.isomer.tensor.ir.TensorOp;
import dev.isomer.tensor.kernel.KernelCall;
import dev.isomer.tensor.kernel.KernelSpec;
import dev.isomer.tensor.kernel.Site;
import dev.isomer.tensor.memory.TensorType;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.sizes.Shapes;
import dev.isomer.tensor.sizes.Size;
import dev.isomer.tensor.stablehlo.HloInputs;
import dev.isomer.tensor.stablehlo.HloValue;
import dev.isomer.tensor.stablehlo.HloWindows;
import dev.isomer.tensor.stablehlo.Translatable;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/**
 * Convolution, by {@link Winograd}, or as a {@link DirectConvolution} or a {@link PolyphaseConvolution}. Inside a graph, images have
 * their channels last in memory. After the image come the filters, the bias and the residual, where it has them.
 *
 * @param weights the packed filters, or null if they are an input
 * @param outputPadding for each dimension of a transposed convolution, and otherwise empty
 */
public record Convolve(
        @Nullable Weights weights,
        Window window,
        int groups,
        List<Integer> outputPadding,
        boolean biased,
        boolean residual,
        Convolution.Activation activation)
        implements TensorOp.Single, Translatable {
    /** Returns the dimensions that a hint can name, each with an axis of one of the kernels. */
    static Map<String, String> dimensions(String batch, String outputs, String positions) {
        return Map.of("batch", batch, "out_channels", outputs, "positions", positions);
    }

    /** Returns the order that moves the second dimension to the end. */
    static int[] channelsLast(int rank) {
        return IntStream.range(0, rank)
                .map(d -> d == 0 ? 0 : d == rank - 1 ? 1 : d + 1)
                .toArray();
    }

    @Override
    public String name() {
        return "convolve";
    }

    @Override
    public String attributes() {
        return (weights == null ? "" : weights + " ") + window + " groups " + groups + " " + activation
                + (transposed() ? " transposed " + outputPadding : "");
    }

    private boolean transposed() {
        return !outputPadding.isEmpty();
    }

    /** Returns whether it passes along a {@linkplain WindowAxis line}. */
    private boolean line() {
        return window.spans().size() == 1 && !window.ceilMode();
    }

    private int biasPosition() {
        return weights == null ? 2 : 1;
    }

    private List<WindowAxis> sweeps(TensorType x) {
        return transposed()
                ? WindowAxis.transposed(name(), x, window, outputPadding, line())
                : WindowAxis.over(name(), x, window, line());
    }

    @Override
    public TensorType result(List<TensorType> inputs) {
        TensorType x = inputs.getFirst();
        ShapeRules.requireFloats(name(), x);
        Size[] positions = WindowAxis.positions(sweeps(x));
        Size outputs = Size.constant(layout(inputs).outputs());
        Size[] shape = Shapes.append(new Size[] {x.dim(0), outputs}, positions);
        if (biased) {
            requireAddend("bias", inputs.get(biasPosition()), outputs);
        }
        if (residual) {
            requireAddend("residual", inputs.getLast(), shape);
        }
        return TensorType.of(ElementType.F32, shape);
    }

    private FilterLayout layout(List<TensorType> inputs) {
        TensorType x = inputs.getFirst();
        TensorType filters = switch (weights) {
            case null -> inputs.get(1);
            case PackedFilters packed -> packed.layout().unpacked();
            case PackedWeights matrix -> filters(matrix, x);
        };
        FilterLayout layout = FilterLayout.of(filters, window, groups, transposed());
        if (weights instanceof PackedFilters packed && !packed.layout().equals(layout)) {
            throw invalid(
                    "the filters " + weights + " were packed for another convolution: give packFilters the groups,"
                            + " the strides and the dilations that convolve gets");
        } else if (x.dim(1).value() != layout.channels() * groups) {
            throw misfit(x, weights == null ? filters : weights);
        }
        return layout;
    }

    /** Returns the filters that are a matrix's rows. */
    private TensorType filters(PackedWeights matrix, TensorType x) {
        if (matrix.format().quantized()) {
            throw new IsomerException(Reason.UNSUPPORTED, "convolve takes float weights, not " + matrix);
        } else if (matrix.inputs() % window.taps() != 0 || matrix.outputs() % groups != 0) {
            throw misfit(x, matrix);
        }
        LongStream sizes = window.spans().stream().mapToLong(Window.Span::size);
        long[] shape = LongStream.concat(LongStream.of(matrix.outputs(), matrix.inputs() / window.taps()), sizes)
                .toArray();
        return TensorType.of(matrix.type(), Shapes.of(shape));
    }

    private IsomerException misfit(TensorType x, Object filters) {
        return invalid("convolve of " + x + " in " + groups + " groups takes weights "
                + (transposed() ? "[channels, outputs / groups × " : "[outputs, channels / groups × ") + window.taps()
                + " taps], with whole groups of both, but got " + filters);
    }

    private static void requireAddend(String name, TensorType addend, Size... shape) {
        ShapeRules.requireNarrow("convolve", addend);
        if (!addend.isFloat() || !Shapes.equal(addend.shape(), shape)) {
            throw invalid("this convolution takes a float " + name + " of the shape " + Shapes.text(shape)
                    + ", but got " + addend);
        }
    }

    @Override
    public View lower(Site site, List<View> inputs, TensorType result) {
        View x = inputs.getFirst();
        FilterLayout layout = layout(inputs.stream().map(View::signature).toList());
        View w = switch (weights) {
            case null -> layout.pack(site.intermediates(), inputs.get(1));
            case PackedFilters packed -> packed.elements();
            case PackedWeights matrix -> matrix.asFilters(layout);
        };
        List<WindowAxis> sweeps = sweeps(x.signature());
        // From the channels second to the channels last, and back.
        int rank = x.rank();
        int[] last = channelsLast(rank);
        int[] second = Shapes.inverse(last);
        List<View> addends = new ArrayList<>();
        if (biased) {
            Size[] column = Collections.nCopies(x.rank(), Size.ONE).toArray(new Size[0]);
            addends.add(inputs.get(biasPosition()).reshape(Shapes.with(column, 1, result.dim(1))));
        }
        if (residual) {
            addends.add(inputs.getLast());
        }
        if (layout.tile() > 0) {
            View tiles = new Winograd(layout.tile()).convolve(site, x.permuted(last), w, layout.outputs(), sweeps);
            return cropped(site, tiles.permuted(second), addends, result);
        }
        Window.Span span = window.spans().getFirst();
        if (transposed() && line() && groups == 1 && span.stride() > 1 && span.dilation() == 1) {
            View phases =
                    PolyphaseConvolution.apply(site, layout, w, x.permuted(last), span.stride(), sweeps.getFirst());
            return cropped(site, phases.permuted(second), addends, result);
        } else if (transposed()) {
            // It is a plain convolution of the input with zeros between its elements.
            List<Integer> strides =
                    window.spans().stream().map(Window.Span::stride).toList();
            x = ZeroPadding.apply(site, x.permuted(last), sweeps, strides, line())
                    .permuted(second);
            sweeps = sweeps.stream().map(WindowAxis::overPadded).toList();
        }
        ConvolutionEpilogue epilogue = new ConvolutionEpilogue(activation);
        // Transposing the image and the result pays only where the next op takes them so, and vectors fill across the
        // outputs.
        boolean stays = site.deliversResult() || layout.outputs() < DirectConvolution.FEWEST_FOR_VECTORS;
        if (stays && (x.dim(1).is(1) || !x.step(1).is(1))) {
            return DirectConvolution.channelsFirst(site, layout, w, x, sweeps, line(), epilogue, addends);
        } else if (groups == 1 && sweeps.stream().allMatch(WindowAxis::pointwise)) {
            return epilogue.apply(
                    site,
                    product(site.intermediates(), x.permuted(last), w, result.permuted(last))
                            .permuted(second),
                    addends);
        }
        addends.replaceAll(addend -> addend.permuted(last));
        return DirectConvolution.channelsLast(
                        site.intermediates(), layout, w, x.permuted(last), sweeps, line(), epilogue, addends)
                .permuted(second);
    }

    /** Drops the extra positions of whole tiles or strides. In a graph the bias is added before that, where it fuses with the tiles. */
    private View cropped(Site site, View tiles, List<View> addends, TensorType result) {
        int early = biased && site.choosesLayouts() ? 1 : 0;
        View sums = new ConvolutionEpilogue(Convolution.Activation.NONE).apply(site, tiles, addends.subList(0, early));
        for (int d = 2; d < result.rank(); d++) {
            sums = sums.slice(d, Size.ZERO, result.dim(d));
        }
        return new ConvolutionEpilogue(activation).apply(site, sums, addends.subList(early, addends.size()));
    }

    /** With one tap and the channels last, it is {@link Linear}. */
    private static View product(Site site, View image, View w, TensorType result) {
        View rows = site.rows(image.step(-1).is(1) ? image : site.dense(image));
        KernelCall call = Linear.call(rows, w, site.result(result, false));
        return site.submit(KernelCall.of(new OneTap(call.spec()), call.operands(), call.result()));
    }

    /** A product, under a convolution's hints. */
    private record OneTap(KernelSpec product) implements KernelSpec {
        @Override
        public String label() {
            return "sums";
        }

        @Override
        public Algorithm algorithm() {
            return product.algorithm();
        }

        @Override
        public Map<String, String> dimensions() {
            return Convolve.dimensions("m", "n", "m");
        }
    }

    @Override
    public Optional<String> obstacle() {
        return weights instanceof PackedFilters
                ? Optional.of("filters from packFilters")
                : window.ceilMode() ? Optional.of("a window in ceil mode") : Optional.empty();
    }

    @Override
    public HloValue translate(HloInputs in) {
        long[] shape = in.shape();
        HloValue filters = (weights instanceof PackedWeights matrix
                        ? HloInputs.widened(matrix.exported(in))
                        : in.get(1))
                .reshape(Shapes.values(layout(in.types()).unpacked().shape()));
        HloValue y = transposed()
                ? HloWindows.convolveTransposed(in.get(0), filters, window, groups, shape)
                : HloWindows.convolve(in.get(0), filters, window, groups, shape);
        if (biased) {
            long[] column = LongStream.range(1, shape.length)
                    .map(d -> d == 1 ? shape[1] : 1)
                    .toArray();
            y = y.add(in.get(biasPosition()).reshape(column));
        }
        y = residual ? y.add(in.get(in.types().size() - 1)) : y;
        return switch (activation) {
            case NONE -> y;
            case RELU -> y.binary("maximum", y.filled(0));
            case SILU -> y.multiply(y.unary("logistic"));
        };
    }
}
