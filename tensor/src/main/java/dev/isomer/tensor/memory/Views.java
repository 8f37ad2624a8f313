package dev.isomer.tensor.memory;

import static dev.isomer.tensor.memory.View.invalid;

import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.launch.BufferViews;
import dev.isomer.compiler.launch.Operand;
import dev.isomer.compiler.targets.Backends;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.tensor.sizes.Shapes;
import dev.isomer.tensor.sizes.Size;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SegmentAllocator;
import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.DoubleBuffer;
import java.nio.FloatBuffer;
import java.nio.IntBuffer;
import java.nio.LongBuffer;
import java.nio.ShortBuffer;
import java.util.Arrays;

/** Makes views, checking their shapes against their memory. */
public final class Views {
    private static final long HUGE_PAGE = 2L << 20;

    /** Running out of heap can end the JVM, while running out of direct memory only fails the call. */
    private static final long MOST_ON_HEAP =
            Math.min(1L << 30, Runtime.getRuntime().maxMemory() / 16);

    private Views() {}

    /** Returns a user's type and shape, if they are within the limits. */
    public static TensorType checked(ElementType type, long... shape) {
        return TensorType.of(type, Shapes.checked(Shapes.of(shape)));
    }

    /** Returns a row-major view of {@code memory}, which must hold every element. */
    public static View over(MemorySegment memory, ElementType type, long... shape) {
        return over(
                memory,
                type,
                shape,
                Shapes.values(Shapes.denseStrides(checked(type, shape).shape())));
    }

    /** Returns a view of {@code memory}, which must hold every element. */
    public static View over(MemorySegment memory, ElementType type, long[] givenShape, long[] givenStrides) {
        Size[] extents = checked(type, givenShape).shape();
        long[] shape = Shapes.values(extents);
        long[] strides = givenStrides.clone();
        boolean valid = strides.length == shape.length;
        for (long stride : strides) {
            valid &= stride >= 0 && stride <= Shapes.MAX_ELEMENTS;
        }
        if (!valid) {
            throw invalid("the shape " + Arrays.toString(shape)
                    + " needs a stride from 0 to 2^44 for each dimension, not " + Arrays.toString(strides));
        }
        long span = Operand.span(type, shape, strides);
        if (span > memory.byteSize()) {
            throw invalid(type + Arrays.toString(shape) + " with the strides " + Arrays.toString(strides) + " needs "
                    + span + " bytes, but its memory has " + memory.byteSize());
        }
        return new View(new TensorBuffer(memory), Size.ZERO, type, extents, Shapes.of(strides));
    }

    /** Returns a view of an array, all of which it must use. */
    public static View exactly(MemorySegment array, ElementType type, long[] shape) {
        long length = array.byteSize() / type.bytes();
        long size = checked(type, shape).count().value();
        if (size != length) {
            throw invalid(
                    "the shape " + Arrays.toString(shape) + " has " + size + " elements, but the array has " + length);
        }
        return over(array, type, shape);
    }

    public static MemorySegment segmentOf(Buffer buffer, ElementType type) {
        ByteOrder order = switch (buffer) {
            case ByteBuffer bytes -> type.bytes() == 1 ? ByteOrder.nativeOrder() : bytes.order();
            case FloatBuffer floats when type == ElementType.F32 -> floats.order();
            case IntBuffer ints when type == ElementType.I32 -> ints.order();
            case DoubleBuffer doubles when type == ElementType.F64 -> doubles.order();
            case LongBuffer longs when type == ElementType.I64 -> longs.order();
            case ShortBuffer shorts when type.bytes() == Short.BYTES -> shorts.order();
            default -> throw invalid("a " + buffer.getClass().getSimpleName() + " does not hold " + type + " elements");
        };
        if (!order.equals(ByteOrder.nativeOrder())) {
            throw invalid("the buffer's byte order is " + order + ", but this machine's is " + ByteOrder.nativeOrder()
                    + ": call order(ByteOrder.nativeOrder()) before filling it");
        }
        MemorySegment memory = MemorySegment.ofBuffer(buffer);
        if (buffer.isDirect() && !(buffer instanceof ByteBuffer)) {
            BufferViews.add(memory);
        }
        return memory;
    }

    public static View zeros(Arena arena, TensorType type) {
        return dense(new TensorBuffer(allocate(arena, type.bytes().value())), type);
    }

    /** Returns zeroed native memory that the collector frees. */
    public static MemorySegment allocate(long bytes) {
        return allocate(MemoryPressure::allocate, bytes);
    }

    public static MemorySegment allocate(SegmentAllocator arena, long bytes) {
        try {
            return arena.allocate(bytes, bytes < 2 * HUGE_PAGE ? 64 : HUGE_PAGE);
        } catch (OutOfMemoryError failure) {
            throw new IsomerException(
                    Reason.OUT_OF_MEMORY,
                    "there is no memory for a tensor of " + bytes + " bytes. -XX:MaxDirectMemorySize limits those that"
                            + " the collector frees, but not those in a shared Arena, which Context.into can fill",
                    failure);
        } catch (IllegalStateException closed) {
            throw new IsomerException(Reason.CLOSED, "the arena for a new tensor has been closed", closed);
        } catch (WrongThreadException confined) {
            throw new IsomerException(
                    Reason.INVALID_INPUT, "the arena for a new tensor is confined to another thread", confined);
        }
    }

    /** Returns a row-major view of a buffer. */
    public static View dense(TensorBuffer buffer, TensorType type) {
        return new View(buffer, Size.ZERO, type.element(), type.shape(), Shapes.denseStrides(type.shape()));
    }

    /** Returns zeros that the collector frees, with a shape that may be one of the library's own. */
    public static View scratch(TensorType type) {
        return dense(new TensorBuffer(allocate(type.bytes().value())), type);
    }

    /**
     * Returns zeros for a result that no kernel writes. In an array, the collector knows its size in every generation, and
     * frees it as it would any other.
     */
    public static View preferablyOnHeap(TensorType type) {
        long length = type.count().value();
        if (type.bytes().value() > MOST_ON_HEAP) {
            return scratch(type);
        }
        MemorySegment array = switch (type.element()) {
            case F32 -> MemorySegment.ofArray(new float[(int) length]);
            case I32 -> MemorySegment.ofArray(new int[(int) length]);
            case F64 -> MemorySegment.ofArray(new double[(int) length]);
            case I64 -> MemorySegment.ofArray(new long[(int) length]);
            case F16, BF16, I16, U16 -> MemorySegment.ofArray(new short[(int) length]);
            case I8, U8 -> MemorySegment.ofArray(new byte[(int) length]);
        };
        return dense(new TensorBuffer(array), type);
    }

    /** As {@link #scratch}, for many reads: on ordinary pages, a walk down a large matrix waits for the page tables. */
    public static View lasting(TensorType type) {
        View zeros = scratch(type);
        if (type.bytes().value() >= 2 * HUGE_PAGE) {
            Backends.enlargePages(zeros.segment());
        }
        return zeros;
    }

    /** Returns a copy of memory of any length. */
    public static MemorySegment denseCopy(MemorySegment memory) {
        return denseCopy(dense(
                        new TensorBuffer(memory), TensorType.of(ElementType.U8, Size.constant(memory.byteSize()))))
                .segment();
    }

    public static View denseCopy(View view) {
        View copy = lasting(view.signature());
        Contents.copy(view, copy);
        return copy;
    }
}
