package dev.isomer.tensor.memory;

import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.launch.Operand;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.tensor.Dim;
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.sizes.Shapes;
import dev.isomer.tensor.sizes.Size;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A {@link Tensor} in memory. Inside the library a view may have a few more dimensions than a user's. The methods that give or
 * take numbers specialise a program on any size that is symbolic, so an op's lowering uses those that give and take {@link Size}s.
 */
public final class View implements Tensor {
    private final TensorBuffer buffer;
    private final Size offset;
    private final ElementType type;
    private final Size[] shape;
    private final Size[] strides;

    /** The arrays are not copied, and must never change. */
    public View(TensorBuffer buffer, Size offset, ElementType type, Size[] shape, Size[] strides) {
        this.buffer = buffer;
        this.offset = offset;
        this.type = type;
        this.shape = shape;
        this.strides = strides;
    }

    /** Returns a refusal of invalid input. */
    public static IsomerException invalid(String problem) {
        return new IsomerException(Reason.INVALID_INPUT, problem);
    }

    /** Returns the refusal to read a tensor of a graph's definition. */
    public static IsomerException noElements() {
        return invalid(
                "a tensor in a graph's definition has a shape, but no elements: make it an output, and run the program");
    }

    /** Returns a tensor that has elements. */
    public static View of(Tensor tensor) {
        if (Objects.requireNonNull(tensor, "tensor") instanceof View view) {
            return view;
        }
        throw noElements();
    }

    public TensorType signature() {
        return TensorType.of(type, shape);
    }

    private int dimension(int number) {
        return number >= 0 && number < rank() ? number : signature().dimension(number);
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
    public Size dim(int dimension) {
        return shape[dimension(dimension)];
    }

    @Override
    public List<Dim> dims() {
        return List.of(shape);
    }

    public Size[] extents() {
        return shape.clone();
    }

    /** Returns the stride of one dimension. */
    public Size step(int dimension) {
        return strides[dimension(dimension)];
    }

    public Size[] steps() {
        return strides.clone();
    }

    public Size count() {
        return Shapes.count(shape);
    }

    @Override
    public long[] strides() {
        return Shapes.values(strides);
    }

    @Override
    public MemorySegment segment() {
        long span = Operand.span(type, shape(), strides());
        return buffer.segment().asSlice(span == 0 ? 0 : offset.value(), span);
    }

    public TensorBuffer buffer() {
        return buffer;
    }

    /** Returns where the first element lies in the buffer, in bytes. */
    public Size offset() {
        return offset;
    }

    /** Returns the same view of another buffer of the same size. */
    public View on(TensorBuffer other) {
        return new View(other, offset, type, shape, strides);
    }

    /** Returns whether the two have the same element at every index, in every run. */
    public boolean coincides(View other) {
        boolean same = buffer().equals(other.buffer())
                && type() == other.type()
                && offset.is(other.offset)
                && rank() == other.rank();
        for (int d = 0; same && d < shape.length; d++) {
            same = shape[d].is(other.shape[d]) && strides[d].is(other.strides[d]);
        }
        return same;
    }

    /** Returns whether all its sizes are the same in every run. */
    public boolean isConstant() {
        boolean constant = offset.isConstant();
        for (int d = 0; d < shape.length; d++) {
            constant &= shape[d].isConstant() && strides[d].isConstant();
        }
        return constant;
    }

    /** Returns the view, of another buffer, that it is where the symbols have these values. */
    public View fixedAt(Map<String, Long> values, TensorBuffer other) {
        return new View(
                other, offset.fixedAt(values), type, Shapes.fixedAt(shape, values), Shapes.fixedAt(strides, values));
    }

    /** See {@link Tensor#copyFrom}. */
    public void overwrite(View source) {
        if (!signature().equals(source.signature())) {
            throw invalid(this + " cannot be overwritten with " + source);
        } else if (segment().isReadOnly()) {
            throw invalid(this + " is read-only");
        }
        Contents.copy(operand().overlaps(source.operand()) ? Views.denseCopy(source) : source, this);
    }

    public Operand operand() {
        return new Operand(segment(), type, shape(), strides());
    }

    /** Returns the same memory under another shape and strides, which must stay within this view's span. */
    public View restrided(Size[] newShape, Size[] newStrides) {
        return new View(buffer, offset, type, newShape, newStrides);
    }

    /** Returns whether the elements are certain to be row-major with no gaps. */
    public boolean dense() {
        Size expected = Size.ONE;
        for (int d = rank() - 1; d >= 0; d--) {
            if (!shape[d].isTrivial() && !strides[d].is(expected)) {
                return count().is(0);
            }
            expected = expected.times(shape[d]);
        }
        return true;
    }

    /** Returns its dimensions from the outermost in memory to the innermost. Those that lead nowhere stay put. */
    public int[] memoryOrder() {
        int[] order = new int[rank()];
        for (int d = 0; d < order.length; d++) {
            order[d] = d;
            // An insertion sort that steps over the dimensions that do not move through memory.
            for (int before = d - 1, at = d; before >= 0 && moves(d); before--) {
                if (moves(before) && inside(order[before], d)) {
                    order[at] = order[before];
                    order[before] = d;
                    at = before;
                }
            }
        }
        return order;
    }

    private boolean moves(int d) {
        return !shape[d].isTrivial() && !strides[d].is(0);
    }

    /** Returns whether one dimension has a smaller stride than another. A multiple is larger, though a run may make them equal. */
    private boolean inside(int d, int other) {
        return !strides[d].is(strides[other])
                && (strides[other].over(strides[d]) != null
                        || (strides[d].over(strides[other]) == null
                                && strides[d].example() < strides[other].example()));
    }

    @Override
    public View reshape(long... newShape) {
        return reshape(Shapes.of(newShape));
    }

    @Override
    public View reshape(List<? extends Dim> newShape) {
        return reshape(Shapes.of(newShape));
    }

    public View reshape(Size[] newShape) {
        Size[] wanted = signature().reshaped(newShape).shape();
        View view = reshaped(wanted);
        if (view == null) {
            throw invalid(this + " with the strides " + Shapes.text(strides) + " cannot be viewed as "
                    + Shapes.text(wanted) + ": reshape a Tensor.copyOf it");
        }
        return view;
    }

    /** Returns a view with another shape of as many elements, or null if that may need a copy. */
    public @Nullable View reshaped(Size... newShape) {
        Size[] newStrides = Shapes.denseStrides(newShape);
        if (dense()) {
            return restrided(newShape, newStrides);
        }
        // Each new dimension takes its elements from a run of old dimensions that are evenly spaced.
        int old = rank() - 1;
        Size left = Size.ONE;
        Size stride = Size.ONE;
        for (int d = newShape.length - 1; d >= 0; d--) {
            Size rest = left.over(newShape[d]);
            for (; rest == null; old--) {
                if (old < 0 || (!shape[old].is(1) && !left.is(1) && !strides[old].is(stride.times(left)))) {
                    return null;
                }
                stride = left.is(1) ? strides[old] : stride;
                left = left.times(shape[old]);
                rest = left.over(newShape[d]);
            }
            newStrides[d] = stride;
            stride = stride.times(newShape[d]);
            left = rest;
        }
        return restrided(newShape, newStrides);
    }

    @Override
    public View transpose(int first, int second) {
        return permuted(signature().swapping(first, second));
    }

    @Override
    public View permute(int... order) {
        return permuted(signature().order(order));
    }

    /** Returns a view whose dimension {@code d} is this one's {@code order[d]}. */
    public View permuted(int... order) {
        return restrided(Shapes.permuted(shape, order), Shapes.permuted(strides, order));
    }

    @Override
    public View slice(int dimension, long from, long to) {
        return slice(dimension, Size.constant(from), Size.constant(to));
    }

    @Override
    public View slice(int dimension, Dim from, Dim to) {
        Size[] newShape = signature().sliced(dimension, (Size) from, (Size) to).shape();
        return new View(buffer, offset.plus(step(dimension).times(from).times(type.bytes())), type, newShape, strides);
    }

    @Override
    public View broadcastTo(long... wanted) {
        return broadcastTo(Shapes.of(wanted));
    }

    @Override
    public View broadcastTo(List<? extends Dim> wanted) {
        return broadcastTo(Shapes.of(wanted));
    }

    public View broadcastTo(Size[] wanted) {
        Size[] newShape = signature().broadcastTo(wanted).shape();
        Size[] newStrides = new Size[newShape.length];
        Arrays.fill(newStrides, Size.ZERO);
        for (int d = 0; d < rank(); d++) {
            int to = d + newShape.length - rank();
            newStrides[to] = shape[d].is(1) || !shape[d].isEqualTo(newShape[to]) ? Size.ZERO : strides[d];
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
        return signature().toString();
    }
}
