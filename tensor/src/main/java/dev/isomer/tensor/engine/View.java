package dev.isomer.tensor.engine;

import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.launch.Operand;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.tensor.Tensor;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** The implementation of {@link Tensor}. Inside the library a view may have a few more dimensions than a user's. */
public final class View implements Tensor {
    private final Place place;
    private final long offset;
    private final ElementType type;
    private final long[] shape;
    private final long[] strides;

    View(Place place, long offset, ElementType type, long[] shape, long[] strides) {
        this.place = place;
        this.offset = offset;
        this.type = type;
        this.shape = shape;
        this.strides = strides;
    }

    /** Returns a refusal of invalid input. */
    public static IsomerException invalid(String problem) {
        return new IsomerException(Reason.INVALID_INPUT, problem);
    }

    private int dimension(int number) {
        if (number < -rank() || number >= rank()) {
            throw invalid(this + " has no dimension " + number);
        }
        return number < 0 ? number + rank() : number;
    }

    @Override
    public ElementType type() {
        return type;
    }

    @Override
    public int rank() {
        return shape.length;
    }

    @Override
    public long[] shape() {
        return shape.clone();
    }

    @Override
    public long shape(int dimension) {
        return shape[dimension(dimension)];
    }

    @Override
    public long[] strides() {
        return strides.clone();
    }

    public long stride(int dimension) {
        return strides[dimension(dimension)];
    }

    @Override
    public long size() {
        return Views.size(shape);
    }

    @Override
    public MemorySegment segment() {
        long span = Operand.span(type, shape, strides);
        return place.segment().asSlice(span == 0 ? 0 : offset, span);
    }

    public Place place() {
        return place;
    }

    /** Returns where the first element lies in the place, in bytes. */
    public long offset() {
        return offset;
    }

    /** Returns the same view of another place of the same size. */
    public View on(Place other) {
        return new View(other, offset, type, shape, strides);
    }

    public Operand operand() {
        return new Operand(segment(), type, shape, strides);
    }

    /** Returns the same memory under another shape and strides, which must stay within this view's span. */
    public View restrided(long[] newShape, long[] newStrides) {
        return new View(place, offset, type, newShape, newStrides);
    }

    /** Returns whether the elements are row-major with no gaps. */
    public boolean dense() {
        long expected = 1;
        for (int d = rank() - 1; d >= 0; d--) {
            if (shape[d] > 1 && strides[d] != expected) {
                return size() == 0;
            }
            expected *= shape[d];
        }
        return true;
    }

    @Override
    public View reshape(long... newShape) {
        View view = reshaped(Views.checked(newShape));
        if (view == null) {
            throw invalid(this + " with the strides " + Arrays.toString(strides) + " cannot be viewed as "
                    + Arrays.toString(newShape) + ": reshape a Tensor.copyOf it");
        }
        return view;
    }

    /** Returns a view with another shape, or null if that needs a copy. */
    public @Nullable View reshaped(long... newShape) {
        if (Views.size(newShape) != size()) {
            throw invalid(this + " has " + size() + " elements, and " + Arrays.toString(newShape) + " has "
                    + Views.size(newShape));
        }
        long[] newStrides = Views.denseStrides(newShape);
        if (dense()) {
            return restrided(newShape, newStrides);
        }
        // Each new dimension takes its elements from a run of old dimensions that are evenly spaced.
        int old = rank() - 1;
        long left = 1;
        long stride = 1;
        for (int d = newShape.length - 1; d >= 0; d--) {
            for (; left % newShape[d] != 0; old--) {
                if (shape[old] > 1 && left > 1 && strides[old] != stride * left) {
                    return null;
                }
                stride = left == 1 ? strides[old] : stride;
                left *= shape[old];
            }
            newStrides[d] = stride;
            stride *= newShape[d];
            left /= newShape[d];
        }
        return restrided(newShape, newStrides);
    }

    @Override
    public View transpose(int first, int second) {
        View view = restrided(shape(), strides());
        view.shape[dimension(first)] = shape(second);
        view.shape[dimension(second)] = shape(first);
        view.strides[dimension(first)] = stride(second);
        view.strides[dimension(second)] = stride(first);
        return view;
    }

    @Override
    public View slice(int dimension, long from, long to) {
        if (from < 0 || from > to || to > shape(dimension)) {
            throw invalid("dimension " + dimension + " of " + this + " has no indices from " + from + " up to " + to);
        }
        long[] newShape = shape();
        newShape[dimension(dimension)] = to - from;
        return new View(place, offset + from * stride(dimension) * type.bytes(), type, newShape, strides);
    }

    @Override
    public View broadcastTo(long... wanted) {
        long[] newShape = Views.checked(wanted);
        long[] newStrides = new long[newShape.length];
        for (int d = 0; d < rank(); d++) {
            int to = d + newShape.length - rank();
            if (to < 0 || (shape[d] != 1 && shape[d] != newShape[to])) {
                throw invalid(this + " does not broadcast to " + Arrays.toString(newShape));
            }
            newStrides[to] = shape[d] == 1 ? 0 : strides[d];
        }
        return restrided(newShape, newStrides);
    }

    @Override
    public float[] toFloatArray() {
        return Contents.floats(this);
    }

    @Override
    public int[] toIntArray() {
        return Contents.ints(this);
    }

    @Override
    public double[] toDoubleArray() {
        return Contents.doubles(this);
    }

    @Override
    public long[] toLongArray() {
        return Contents.longs(this);
    }

    @Override
    public String digest() {
        return Contents.digest(this);
    }

    @Override
    public String toString() {
        return type + Arrays.toString(shape);
    }

    /** Returns a view whose dimension {@code d} is this one's {@code order[d]}. */
    public View permuted(int... order) {
        View view = restrided(new long[order.length], new long[order.length]);
        for (int d = 0; d < order.length; d++) {
            view.shape[d] = shape[order[d]];
            view.strides[d] = strides[order[d]];
        }
        return view;
    }
}
