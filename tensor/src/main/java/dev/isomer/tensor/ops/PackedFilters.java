package dev.isomer.tensor.ops;

import dev.isomer.tensor.WeightFormat;
import dev.isomer.tensor.Weights;
import dev.isomer.tensor.kernel.Site;
import dev.isomer.tensor.memory.View;
import java.util.function.Function;

/** {@link Weights} that lie as a convolution reads them, and serve nothing else. */
public final class PackedFilters implements Weights {
    /** Packs filters into memory that a context owns. */
    public interface Packer {
        /** {@code filters} may make the calls that it needs on the site that it is given. */
        PackedFilters pack(FilterLayout layout, Function<Site, View> filters);
    }

    private final FilterLayout layout;
    private final View elements;
    private final Runnable release;

    /** {@code release} frees the elements. */
    public PackedFilters(FilterLayout layout, View elements, Runnable release) {
        this.layout = layout;
        this.elements = elements;
        this.release = release;
    }

    public FilterLayout layout() {
        return layout;
    }

    public View elements() {
        return elements;
    }

    @Override
    public Weights rows(long from, long to) {
        throw View.invalid("the weights " + this + " are from packFilters, and cannot be cut");
    }

    @Override
    public long outputs() {
        return layout.outputs();
    }

    @Override
    public long inputs() {
        return layout.channels() * layout.taps();
    }

    @Override
    public WeightFormat format() {
        return WeightFormat.valueOf(layout.type().name());
    }

    @Override
    public void close() {
        release.run();
    }

    @Override
    public String toString() {
        return layout.unpacked().toString();
    }
}
