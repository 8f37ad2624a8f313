package dev.isomer.tensor;

import dev.isomer.compiler.ElementType;
import dev.isomer.tensor.ir.GraphValue;
import dev.isomer.tensor.memory.TensorType;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.memory.Views;
import dev.isomer.tensor.sizes.Shapes;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.Buffer;
import java.util.List;

/**
 * A view of memory as an array of up to eight dimensions, each of at most 2³¹ − 1 elements.
 *
 * <p>A tensor is never closed: the collector frees it, or it lives in the caller's {@link Arena}. Its shape is
 * immutable; its elements are as thread-safe as an array's. Kernels use its memory where it lies if they safely can, and
 * the trace tells of any copy.
 *
 * <p>A dimension's number may be negative, to count from the last.
 */
public sealed interface Tensor permits View, GraphValue {
    /** Returns a row-major copy of {@code values} in native memory. */
    static Tensor copyOf(float[] values, long... shape) {
        return copyOf(wrap(values, shape));
    }

    /** Returns a row-major copy of {@code values} in native memory. */
    static Tensor copyOf(int[] values, long... shape) {
        return copyOf(wrap(values, shape));
    }

    /** Returns a row-major copy of {@code values} in native memory, as {@code F64} elements. */
    static Tensor copyOf(double[] values, long... shape) {
        return copyOf(wrap(values, shape));
    }

    /**
     * Returns {@code values} as {@code I32} elements in native memory, as ops and models take them, and refuses one that 32 bits
     * cannot hold. {@code copyOf(wrap(values, shape))} gives {@code I64} elements.
     */
    static Tensor copyOf(long[] values, long... shape) {
        int[] narrow = new int[values.length];
        for (int i = 0; i < narrow.length; i++) {
            narrow[i] = (int) values[i];
            if (narrow[i] != values[i]) {
                throw View.invalid("element " + i + " is " + values[i]
                        + ", but this tensor's integers have 32 bits: wrap the array for I64 elements");
            }
        }
        return copyOf(narrow, shape);
    }

    /** Returns {@code values} as {@code U8} elements, 1 for true, in native memory. */
    static Tensor copyOf(boolean[] values, long... shape) {
        byte[] bytes = new byte[values.length];
        for (int i = 0; i < bytes.length; i++) {
            bytes[i] = (byte) (values[i] ? 1 : 0);
        }
        return copyOf(Views.exactly(MemorySegment.ofArray(bytes), ElementType.U8, shape));
    }

    /** Returns a row-major copy of {@code tensor} in native memory. */
    static Tensor copyOf(Tensor tensor) {
        return Views.denseCopy(View.of(tensor));
    }

    /** Borrows an array, whose length must be the product of {@code shape}. */
    static Tensor wrap(float[] values, long... shape) {
        return Views.exactly(MemorySegment.ofArray(values), ElementType.F32, shape);
    }

    /** Borrows an array, whose length must be the product of {@code shape}. */
    static Tensor wrap(int[] values, long... shape) {
        return Views.exactly(MemorySegment.ofArray(values), ElementType.I32, shape);
    }

    /** Borrows an array as {@code F64} elements. Its length must be the product of {@code shape}. */
    static Tensor wrap(double[] values, long... shape) {
        return Views.exactly(MemorySegment.ofArray(values), ElementType.F64, shape);
    }

    /** Borrows an array as {@code I64} elements. Its length must be the product of {@code shape}. */
    static Tensor wrap(long[] values, long... shape) {
        return Views.exactly(MemorySegment.ofArray(values), ElementType.I64, shape);
    }

    /** Borrows a buffer from its position on. It must have the machine's byte order; a new {@code ByteBuffer} does not. */
    static Tensor wrap(Buffer buffer, ElementType type, long... shape) {
        return wrap(Views.segmentOf(buffer, type), type, shape);
    }

    /** Borrows the start of a segment, at any alignment, as a row-major array in the machine's byte order. */
    static Tensor wrap(MemorySegment memory, ElementType type, long... shape) {
        return Views.over(memory, type, shape);
    }

    /** Borrows a segment with the given strides, which count elements and are not negative. */
    static Tensor wrap(MemorySegment memory, ElementType type, long[] shape, long[] strides) {
        return Views.over(memory, type, shape, strides);
    }

    /** Returns zeros in native memory that the collector frees. */
    static Tensor zeros(ElementType type, long... shape) {
        return Views.lasting(Views.checked(type, shape));
    }

    /** Returns zeros that live as long as {@code arena}. */
    static Tensor zeros(Arena arena, ElementType type, long... shape) {
        return Views.zeros(arena, Views.checked(type, shape));
    }

    /** Returns how the elements are stored. */
    ElementType type();

    /** Returns the number of dimensions. */
    int rank();

    /** Returns the extent of each dimension, which in a graph's definition may be symbolic. */
    List<Dim> dims();

    /** Returns the extent of one dimension, which in a graph's definition may be symbolic. */
    Dim dim(int dimension);

    /** Returns the {@linkplain Dim#value value} of each extent. */
    default long[] shape() {
        long[] shape = new long[rank()];
        for (int d = 0; d < shape.length; d++) {
            shape[d] = shape(d);
        }
        return shape;
    }

    /** Returns the {@linkplain Dim#value value} of one extent. */
    default long shape(int dimension) {
        return dim(dimension).value();
    }

    /** Returns, for each dimension, the distance in elements between neighbours. */
    long[] strides();

    /** Returns the number of elements. */
    default long size() {
        long size = 1;
        for (int d = 0; d < rank(); d++) {
            size *= shape(d);
        }
        return size;
    }

    /** Returns the memory from the first element to the last. */
    MemorySegment segment();

    /**
     * Returns a view with another shape and the elements in the same order. One extent may be −1, for what the others leave. If
     * that needs a copy, a graph makes one, and otherwise it is refused.
     */
    Tensor reshape(long... shape);

    /** Returns {@link #reshape(long...)} for extents that may be symbolic. */
    Tensor reshape(List<? extends Dim> shape);

    /** Returns a view without these dimensions, which must have the extent 1; or, if none is named, without all that have. */
    default Tensor squeeze(int... dimensions) {
        return reshape(
                TensorType.of(type(), Shapes.of(dims())).squeezed(dimensions).dims());
    }

    /** Returns a view with new dimensions of extent 1, which have these numbers in it. */
    default Tensor unsqueeze(int... dimensions) {
        return reshape(
                TensorType.of(type(), Shapes.of(dims())).unsqueezed(dimensions).dims());
    }

    /** Returns a view whose dimension {@code d} is this one's {@code order[d]}. */
    Tensor permute(int... order);

    /** Returns a view with two dimensions swapped. */
    Tensor transpose(int first, int second);

    /** Returns a view of the indices from {@code from} up to {@code to} of one dimension. */
    Tensor slice(int dimension, long from, long to);

    /** Returns {@link #slice(int, long, long)} for indices that may be symbolic. */
    Tensor slice(int dimension, Dim from, Dim to);

    /** Returns a view that repeats this tensor along new leading dimensions, and along those of extent 1. */
    Tensor broadcastTo(long... shape);

    /** Returns {@link #broadcastTo(long...)} for extents that may be symbolic. */
    Tensor broadcastTo(List<? extends Dim> shape);

    /** Overwrites its elements with those of a tensor of the same type and shape, on the caller's thread. */
    default void copyFrom(Tensor source) {
        View.of(this).overwrite(View.of(source));
    }

    /** Returns the elements of a float tensor of up to 32 bits, widened, in row-major order. */
    float[] toFloatArray();

    /** Returns the elements of an integer tensor in row-major order, and refuses one that an int cannot hold. */
    int[] toIntArray();

    /** Returns the elements of any float tensor, widened, in row-major order. */
    double[] toDoubleArray();

    /** Returns the elements of any integer tensor, widened, in row-major order. */
    long[] toLongArray();

    /** Returns the SHA-256, in hexadecimal, of the elements, widened to at least 32 bits: row-major, little-endian, every NaN the same. */
    String digest();
}
