package dev.isomer.tensor.ops;

import static dev.isomer.tensor.memory.View.invalid;

import dev.isomer.compiler.Axis;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Input;
import dev.isomer.tensor.kernel.Axes;
import dev.isomer.tensor.kernel.KernelBuilder;
import dev.isomer.tensor.kernel.Site;
import dev.isomer.tensor.memory.TensorType;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.sizes.Shapes;
import dev.isomer.tensor.sizes.Size;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/**
 * How a tensor of indices names elements of another, which a gather reads and a scatter writes. In every style the indices stand
 * for a run of neighbouring dimensions, and a kernel has one axis of look-ups in the place of that run.
 *
 * @param axis the first dimension of the run
 */
record Indexing(Style style, int axis) {
    /** The ways to index. */
    enum Style {
        /** Each index names a whole slice across the axis. */
        SLICES("gather", "scatter"),
        /** Each index names an element of its own line along the axis. */
        ALONG_AXIS("takeAlongAxis", "putAlongAxis"),
        /** Each row holds indices for several dimensions. Those before the axis are a batch, which the two tensors share. */
        ROWS("gatherNd", "scatterNd");

        final String gather;
        final String scatter;

        Style(String gather, String scatter) {
            this.gather = gather;
            this.scatter = scatter;
        }
    }

    /**
     * The named elements, in a kernel.
     *
     * @param array the tensor that is indexed, which has the axes {@code own}
     * @param places the axes of the named elements, of which {@code lookup} stands for the {@code run}
     * @param indices one for each axis of the run, none negative
     */
    record Addresses(Input array, List<Axis> own, List<Axis> run, Axis lookup, List<Axis> places, List<Expr> indices) {
        Expr element() {
            List<Expr> index = new ArrayList<>(own);
            index.replaceAll(axis -> run.contains(axis) ? indices.get(run.indexOf(axis)) : axis);
            return array.at(index.toArray(Expr[]::new));
        }
    }

    private int first(TensorType x) {
        return style == Style.ROWS ? axis : x.dimension(axis);
    }

    private int depth(TensorType indices) {
        return style == Style.ROWS ? (int) indices.dim(-1).value() : 1;
    }

    /** Returns the extents that take the place of the run. */
    private Size[] lookups(TensorType indices) {
        return switch (style) {
            case SLICES -> indices.shape();
            case ALONG_AXIS -> new Size[] {indices.dim(axis)};
            case ROWS -> Arrays.copyOfRange(indices.shape(), axis, indices.rank() - 1);
        };
    }

    private boolean fits(TensorType x, TensorType indices) {
        return switch (style) {
            case SLICES -> true;
            case ALONG_AXIS ->
                indices.rank() == x.rank()
                        && Shapes.broadcastsTo(indices.shape(), Shapes.with(x.shape(), first(x), indices.dim(axis)));
            case ROWS ->
                axis >= 0
                        && axis < indices.rank()
                        && depth(indices) > 0
                        && depth(indices) <= x.rank() - axis
                        && Shapes.equal(Arrays.copyOf(x.shape(), axis), Arrays.copyOf(indices.shape(), axis));
        };
    }

    /** Returns the shape of the named elements, or refuses these indices. */
    Size[] shape(String op, TensorType x, TensorType indices) {
        if (indices.isFloat()) {
            throw invalid(op + " takes integer indices, not " + indices);
        } else if (!fits(x, indices)) {
            throw invalid(op + ": the indices " + indices + " do not fit " + x);
        }
        int end = first(x) + depth(indices);
        Size[] shape = Shapes.append(
                Shapes.append(Arrays.copyOf(x.shape(), first(x)), lookups(indices)),
                Arrays.copyOfRange(x.shape(), end, x.rank()));
        if (x.count().isEqualTo(Size.ZERO) && !Shapes.count(shape).isEqualTo(Size.ZERO)) {
            throw invalid(op + ": an index is outside an axis of 0 elements");
        }
        return shape;
    }

    /** Gives a kernel the two tensors. It will refuse an index that is out of range. */
    Addresses addresses(Site site, KernelBuilder kernel, View x, View indices) {
        int first = first(x.signature());
        int end = first + depth(indices.signature());
        Size count = Shapes.count(lookups(indices.signature()));
        List<Axis> own = kernel.axes(x.extents());
        Axis lookup = kernel.axis(count);
        List<Axis> batch = Axes.append(own.subList(0, first), lookup);
        List<Axis> places = new ArrayList<>(batch);
        places.addAll(own.subList(end, own.size()));
        Input array = kernel.input(x, own);
        List<Expr> found = new ArrayList<>();
        for (int d = first; d < end; d++) {
            found.add(
                    switch (style) {
                        case SLICES -> kernel.index(site.reshape(indices, count), List.of(lookup), array, own, d);
                        case ALONG_AXIS -> kernel.index(indices, places, array, own, d);
                        case ROWS -> {
                            View column = indices.slice(-1, d - first, d - first + 1L);
                            yield kernel.index(site.reshape(column, kernel.shape(batch)), batch, array, own, d);
                        }
                    });
        }
        return new Addresses(array, own, own.subList(first, end), lookup, places, found);
    }
}
