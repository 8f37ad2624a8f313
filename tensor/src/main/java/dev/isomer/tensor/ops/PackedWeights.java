package dev.isomer.tensor.ops;

import dev.isomer.compiler.ElementType;
import dev.isomer.tensor.WeightFormat;
import dev.isomer.tensor.Weights;
import dev.isomer.tensor.kernel.Site;
import dev.isomer.tensor.memory.TensorBuffer;
import dev.isomer.tensor.memory.TensorType;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.memory.Views;
import dev.isomer.tensor.quantized.BytePanels;
import dev.isomer.tensor.quantized.Planes;
import dev.isomer.tensor.sizes.Shapes;
import dev.isomer.tensor.stablehlo.HloInputs;
import dev.isomer.tensor.stablehlo.HloValue;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * The implementation of {@link Weights}. Floats lie as {@code [panels, inputs, rows]}, GGUF's quantized formats as {@link
 * Planes}, and the others as {@link BytePanels}. Zeros follow the last row.
 */
public final class PackedWeights implements Weights {
    private final WeightFormat format;
    private final long outputs;
    private final long inputs;
    private final int panel;
    private final MemorySegment memory;
    private final Runnable release;

    /** The weights that these are some rows of, which may be themselves, and the first of those rows. */
    private final PackedWeights whole;

    private final long first;
    private final PackedFilters.Packer packer;

    /** The copies that convolutions have asked for, by first row and layout. Parts share it with their whole. It is its own lock. */
    private final Map<List<Object>, PackedFilters> filters;

    /** By the names of their operands. Floats have only {@code w}. */
    private final Map<String, View> views;

    /** Returns the bytes that a matrix takes when it is packed, a multiple of the cache line. */
    public static long bytes(WeightFormat format, long outputs, long inputs) {
        var _ = Views.checked(ElementType.F32, outputs, inputs);
        if (format.hasFileBlocks() && inputs % format.blockLength() != 0) {
            throw View.invalid(format + " has blocks of " + format.blockLength() + " weights, and a row of " + inputs
                    + " is not whole blocks");
        }
        if (format.hasFileBlocks()) {
            return new Planes(format, outputs, inputs, outputs).bytes();
        }
        return format.quantized()
                ? new BytePanels(format, outputs, inputs).bytes()
                : Math.ceilDiv(outputs, panel(format)) * panel(format) * inputs * format.blockBytes();
    }

    private static int panel(WeightFormat format) {
        return format.quantized() ? Planes.PANEL : Linear.panel(ElementType.valueOf(format.name()));
    }

    /** Lays a matrix out in {@code memory}, which has its {@link #bytes}, and which {@code release} frees. */
    public PackedWeights(
            WeightFormat format,
            long outputs,
            long inputs,
            MemorySegment memory,
            Runnable release,
            PackedFilters.Packer packer) {
        this.packer = packer;
        this.filters = new HashMap<>();
        this.format = format;
        this.outputs = outputs;
        this.inputs = inputs;
        this.panel = panel(format);
        this.memory = memory;
        this.release = release;
        this.whole = this;
        this.first = 0;
        long[] shape = {Math.ceilDiv(outputs, panel), inputs, panel};
        if (format.quantized()) {
            views = format.hasFileBlocks()
                    ? planes().views(memory)
                    : bytePanels().views(memory);
        } else {
            views = Map.of("w", Views.dense(new TensorBuffer(memory), TensorType.of(type(), Shapes.of(shape))));
        }
    }

    /** Returns a user's weights, if they are a matrix. */
    public static PackedWeights of(Weights weights) {
        if (Objects.requireNonNull(weights, "weights") instanceof PackedWeights matrix) {
            return matrix;
        }
        throw View.invalid("the weights " + weights + " are from packFilters, and serve only convolve");
    }

    /** Returns float weights as a convolution reads them. They are rearranged once for each layout. */
    View asFilters(FilterLayout layout) {
        if (layout.matchesLinear()) {
            return panels();
        }
        Function<Site, View> stored = site -> site.reshape(
                site.reshape(panels().transpose(1, 2), Shapes.of(panels().shape(0) * panel, inputs))
                        .slice(0, 0, outputs),
                layout.unpacked().shape());
        synchronized (filters) {
            return filters.computeIfAbsent(List.of(first, layout), _ -> packer.pack(layout, stored))
                    .elements();
        }
    }

    private PackedWeights(PackedWeights whole, long first, long outputs) {
        this.format = whole.format;
        this.outputs = outputs;
        this.inputs = whole.inputs;
        this.panel = whole.panel;
        this.memory = whole.memory;
        this.release = whole::close;
        this.packer = whole.packer;
        this.filters = whole.filters;
        this.whole = whole;
        this.first = first;
        views = new LinkedHashMap<>(whole.views);
        views.replaceAll((_, panels) -> panels.slice(0, first / panel, Math.ceilDiv(first + outputs, panel)));
    }

    @Override
    public PackedWeights rows(long from, long to) {
        if (from < 0 || from > to || to > outputs || from % ROW_GROUP != 0 || (to % ROW_GROUP != 0 && to != outputs)) {
            throw View.invalid(this + " cannot be cut to the rows from " + from + " up to " + to
                    + ": cuts lie at multiples of " + ROW_GROUP);
        }
        return part(from, to - from);
    }

    /** Returns so many rows, after which the last panel holds no others. */
    public PackedWeights part(long from, long count) {
        if (from < 0 || count < 0 || count > outputs - from || from % ROW_GROUP != 0) {
            throw View.invalid(this + " has no part of " + count + " rows from row " + from);
        }
        return new PackedWeights(whole, first + from, count);
    }

    /** Returns these rows and then those of {@code next} as one matrix, if they lie so; and otherwise null. */
    public @Nullable PackedWeights followedBy(PackedWeights next) {
        return whole.equals(next.whole) && first + outputs == next.first
                ? new PackedWeights(whole, first, outputs + next.outputs)
                : null;
    }

    /** Returns the memory of the whole matrix that these are rows of. */
    public MemorySegment memory() {
        return memory;
    }

    /** Returns the rows of that matrix. */
    public long heldOutputs() {
        return whole.outputs;
    }

    /** Returns the row of that matrix at which these start. */
    public long first() {
        return first;
    }

    /** Returns the rows that lie interleaved. */
    public int panel() {
        return panel;
    }

    Optional<String> exportObstacle() {
        return format.quantized() ? Optional.of("an op on quantized weights") : Optional.empty();
    }

    /** Returns float weights as a plain {@code [outputs, inputs]}. */
    HloValue exported(HloInputs in) {
        View rows = panels().transpose(1, 2);
        List<View> parts = new ArrayList<>();
        for (long number = 0; number < rows.shape(0); number++) {
            parts.add(rows.slice(0, number, number + 1).slice(1, 0, Math.min(panel, outputs - number * panel)));
        }
        return in.constants().joined(this, parts, type(), outputs, inputs);
    }

    /** Returns the array of float weights. */
    public View panels() {
        return view("w");
    }

    /** Returns one of {@link #views}. */
    public View view(String name) {
        return Objects.requireNonNull(views.get(name));
    }

    /** Returns the type of float weights. */
    public ElementType type() {
        return ElementType.valueOf(format.name());
    }

    /** Returns the layout of GGUF's quantized weights. */
    public Planes planes() {
        return new Planes(format, outputs, inputs, whole.outputs);
    }

    /** Returns the layout of other quantized weights. */
    public BytePanels bytePanels() {
        return new BytePanels(format, outputs, inputs);
    }

    /** Returns their arrays, by the names of their operands. */
    public Map<String, View> views() {
        return views;
    }

    @Override
    public long outputs() {
        return outputs;
    }

    @Override
    public long inputs() {
        return inputs;
    }

    @Override
    public WeightFormat format() {
        return format;
    }

    @Override
    public void close() {
        synchronized (filters) {
            release.run();
            filters.values().forEach(PackedFilters::close);
        }
    }

    @Override
    public String toString() {
        return format + "[" + outputs + ", " + inputs + "]";
    }
}
