package dev.isomer.compiler.launch;

import dev.isomer.compiler.ElementType;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;

/** Memory as an array. The first element is at the segment's start, and strides count elements. */
public final class Operand {
    private final MemorySegment segment;
    private final ElementType type;
    private final long[] shape;
    private final long[] strides;
    private final long span;
    private final long address;

    /** The arrays are not copied, and must never change. */
    public Operand(MemorySegment segment, ElementType type, long[] shape, long[] strides) {
        this(segment, type, shape, strides, span(type, shape, strides));
    }

    private Operand(MemorySegment segment, ElementType type, long[] shape, long[] strides, long span) {
        this.span = span;
        this.address = segment.address();
        this.segment = segment;
        this.type = type;
        this.shape = shape;
        this.strides = strides;
    }

    /** Returns the same array in other memory. */
    public Operand at(MemorySegment memory) {
        return new Operand(memory, type, shape, strides, span);
    }

    public MemorySegment segment() {
        return segment;
    }

    public ElementType type() {
        return type;
    }

    public long[] shape() {
        return shape;
    }

    public long[] strides() {
        return strides;
    }

    /** Returns the bytes from the first element to the end of the last, or {@link Long#MAX_VALUE} if that overflows. */
    public static long span(ElementType type, long[] shape, long[] strides) {
        for (long extent : shape) {
            if (extent == 0) {
                return 0;
            }
        }
        try {
            long elements = 1;
            for (int d = 0; d < shape.length; d++) {
                elements = Math.addExact(elements, Math.multiplyExact(shape[d] - 1, strides[d]));
            }
            return Math.multiplyExact(elements, type.bytes());
        } catch (ArithmeticException overflow) {
            return Long.MAX_VALUE;
        }
    }

    /** Returns the bytes from its first element to the end of its last. */
    public long span() {
        return span;
    }

    /** Returns whether the spans of the two share a byte. */
    public boolean overlaps(Operand other) {
        return Math.max(address, other.address) < Math.min(address + span, other.address + other.span)
                && segment.asOverlappingSlice(other.segment).isPresent();
    }

    /** Returns whether the two take turns along their first dimension, as the parts of a table's rows do, and so share no byte. */
    boolean interleaves(Operand other) {
        if (shape.length == 0 || other.shape.length == 0) {
            return false;
        }
        long row = strides[0] * type.bytes();
        if (row <= 0 || row != other.strides[0] * other.type.bytes()) {
            return false;
        }
        long offset = Math.floorMod(other.address - address, row);
        return span - (shape[0] - 1) * row <= offset && offset + other.span - (other.shape[0] - 1) * row <= row;
    }

    /** Returns whether two operands that {@linkplain #overlaps overlap} have the same element at every index. */
    public boolean coincides(Operand other) {
        boolean same = type == other.type && address == other.address && Arrays.equals(shape, other.shape);
        for (int d = 0; same && d < shape.length; d++) {
            same = shape[d] == 1 || strides[d] == other.strides[d];
        }
        return same;
    }

    /** Returns whether two indices could name one element: each stride must step over all the smaller ones. */
    public static boolean overlapsItself(long[] shape, long[] strides) {
        boolean overlaps = false;
        for (int d = 0; d < shape.length; d++) {
            if (shape[d] == 0) {
                return false;
            }
            long below = 0;
            for (int other = 0; other < shape.length; other++) {
                below += other != d && strides[other] <= strides[d] ? (shape[other] - 1) * strides[other] : 0;
            }
            overlaps |= shape[d] > 1 && strides[d] <= below;
        }
        return overlaps;
    }
}
