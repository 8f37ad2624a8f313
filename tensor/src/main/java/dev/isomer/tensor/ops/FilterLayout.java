package dev.isomer.tensor.ops;

import static dev.isomer.tensor.memory.View.invalid;

import dev.isomer.compiler.Axis;
import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Input;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.tensor.Convolution;
import dev.isomer.tensor.Window;
import dev.isomer.tensor.kernel.Axes;
import dev.isomer.tensor.kernel.KernelBuilder;
import dev.isomer.tensor.kernel.Site;
import dev.isomer.tensor.memory.TensorType;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.sizes.Shapes;
import dev.isomer.tensor.sizes.Size;
import java.util.Arrays;
import java.util.List;

/**
 * How a convolution's filters lie when they are packed. A filter's terms come by tap, then by channel. With one group they are
 * the panels of {@link Linear}, with several {@code [terms, outputs]}, and for {@link Winograd} panels for each pair of points.
 *
 * @param channels those that one filter reads
 * @param sizes the window's
 * @param tile the side of Winograd's tiles, or 0 for a direct convolution
 */
public record FilterLayout(
        ElementType type, long outputs, long channels, List<Integer> sizes, int groups, boolean transposed, int tile) {
    /** Returns the layout for {@code [outputs, channels / groups, taps…]}, or if transposed {@code [channels, outputs / groups, taps…]}. */
    public static FilterLayout of(TensorType filters, Convolution options) {
        return of(
                filters,
                options.window(),
                options.groups(),
                !options.outputPadding().isEmpty());
    }

    static FilterLayout of(TensorType filters, Window window, int groups, boolean transposed) {
        ShapeRules.requireFloats("convolve", filters);
        List<Integer> sizes = window.spans().stream().map(Window.Span::size).toList();
        long[] shape = Shapes.values(filters.shape());
        if (!Arrays.stream(shape).skip(2).mapToObj(Math::toIntExact).toList().equals(sizes) || shape[0] % groups != 0) {
            throw invalid("a convolution in " + groups + " groups takes filters "
                    + (transposed ? "[channels, outputs / groups, " : "[outputs, channels / groups, ")
                    + sizes.toString().substring(1) + ", with whole groups of both, but got " + filters);
        }
        long outputs = transposed ? shape[1] * groups : shape[0];
        long channels = transposed ? shape[0] / groups : shape[1];
        if (Math.max(outputs, channels * window.taps()) > Integer.MAX_VALUE) {
            throw new IsomerException(
                    Reason.TOO_LONG,
                    "the filters " + filters + " have over " + Integer.MAX_VALUE + " terms or outputs");
        }
        int tile = transposed || groups > 1 ? 0 : Winograd.tile(window, outputs, channels);
        return new FilterLayout(filters.element(), outputs, channels, sizes, groups, transposed, tile);
    }

    long taps() {
        return sizes.stream().mapToLong(Integer::longValue).reduce(1, (a, b) -> a * b);
    }

    /** Returns the filters as they were before packing. */
    TensorType unpacked() {
        Size[] leading = transposed ? Shapes.of(channels * groups, outputs / groups) : Shapes.of(outputs, channels);
        return TensorType.of(
                type,
                Shapes.append(
                        leading,
                        Shapes.of(sizes.stream().mapToLong(Integer::longValue).toArray())));
    }

    /** Returns the type of packed filters. */
    public ElementType packedType() {
        return tile > 0 ? ElementType.F32 : type;
    }

    /** Returns their shape, or refuses a layout that no filters have. */
    public long[] packedShape() {
        double terms = sizes.stream().mapToDouble(size -> size).reduce((double) Math.max(1, channels), (a, b) -> a * b);
        if (!type.isFloat()
                || groups < 1
                || Math.min(outputs, channels) < 0
                || Math.max((double) outputs, terms) > Integer.MAX_VALUE
                || outputs % groups != 0
                || (tile != 0 && tile != 2 && tile != 4)) {
            throw invalid("no filters are packed as " + this);
        }
        int lanes = Linear.panel(packedType());
        long panels = Math.ceilDiv(outputs, lanes);
        if (tile > 0) {
            long patch = new Winograd(tile).patch();
            return new long[] {patch * patch, panels, channels, lanes};
        }
        return groups == 1 ? new long[] {panels, taps() * channels, lanes} : new long[] {taps() * channels, outputs};
    }

    /** Returns one term of one output's filter, from the input {@code w} of a direct convolution. */
    Expr weight(Expr term, Expr output) {
        Axis terms = Axis.of("term", taps() * channels);
        if (groups > 1) {
            return Input.of("w", type, List.of(terms, Axis.of("output", outputs)))
                    .at(term, output);
        }
        Axis panels = Axis.of("panel", Math.ceilDiv(outputs, Linear.panel(type)));
        return Linear.weight(Linear.panels(type, panels, terms), output, term);
    }

    /** Returns whether a matrix that was packed for {@link Linear} lies this way already. */
    boolean matchesLinear() {
        return groups == 1 && !transposed && tile == 0 && (taps() == 1 || channels == 1);
    }

    /** Returns the filters in this layout. */
    public View pack(Site site, View filters) {
        if (tile > 0) {
            return panels(site, new Winograd(tile).filters(site, filters), ElementType.F32);
        }
        View byChannel = site.reshape(filters, filters.dim(0), filters.dim(1), Size.constant(taps()));
        View rows = transposed ? mirrored(site, byChannel) : byChannel.transpose(1, 2);
        View matrix = site.reshape(rows, Shapes.of(outputs, taps() * channels)).transpose(0, 1);
        return groups == 1 ? panels(site, matrix, type) : narrowed(site, site.dense(matrix), type);
    }

    /** Returns a transposed convolution's filters as those of a plain one. */
    private View mirrored(Site site, View filters) {
        KernelBuilder kernel = new KernelBuilder(site, "mirror");
        View grouped = site.reshape(filters, Shapes.of(groups, channels, outputs / groups, taps()));
        List<Axis> own = kernel.axes(grouped.extents());
        Axis tap = own.getLast();
        return kernel.result(
                List.of(own.get(0), own.get(2), tap, own.get(1)),
                kernel.input(grouped, own)
                        .at(
                                own.get(0),
                                own.get(1),
                                own.get(2),
                                tap.extent().sub(1).sub(tap)));
    }

    /** Returns {@code [..., terms, columns]} as {@code [..., panels, terms, lanes]}, with zeros after the last column. */
    private static View panels(Site site, View matrix, ElementType type) {
        int lanes = Linear.panel(type);
        KernelBuilder kernel = new KernelBuilder(site, "panels");
        List<Axis> own = kernel.axes(matrix.extents());
        List<Axis> rows = own.subList(0, own.size() - 1);
        Axis panel = kernel.axis(matrix.dim(-1).ceilDiv(lanes));
        Axis lane = kernel.fixed("lane", lanes);
        View wide = kernel.result(
                Axes.append(rows.subList(0, rows.size() - 1), panel, rows.getLast(), lane),
                kernel.input(matrix, own)
                        .atOr(Expr.of(0f), Axes.index(rows, panel.mul(lanes).add(lane))));
        return narrowed(site, wide, type);
    }

    private static View narrowed(Site site, View x, ElementType type) {
        return x.type() == type ? x : new Elementwise(Formula.CONVERT, type).apply(site, x);
    }
}
