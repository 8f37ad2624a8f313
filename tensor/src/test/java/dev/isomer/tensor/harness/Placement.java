package dev.isomer.tensor.harness;

import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.launch.Operand;
import dev.isomer.compiler.testing.Guarded;
import dev.isomer.tensor.Tensor;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/** How a tensor lies in its memory, one end of which touches a guard page. */
enum Placement {
    DENSE,
    /** Dense, one byte off the alignment of its elements. */
    UNALIGNED,
    /** With gaps between the rows. */
    PADDED,
    /** With gaps between the elements. */
    SPACED,
    /** With the last two dimensions swapped in memory. */
    TRANSPOSED,
    /** With the order of all dimensions reversed, so that none can be merged. */
    COLUMN_MAJOR;

    /** As a float of any width this is large and finite, so that it cannot pass for a result, not even for a NaN. */
    private static final byte UNWRITTEN = 0x7b;

    private long[] strides(long[] shape) {
        long[] strides = new long[shape.length];
        long stride = this == SPACED ? 2 : 1;
        for (int back = 0; back < shape.length; back++) {
            boolean swapped = this == TRANSPOSED && shape.length > 1 && back < 2;
            int d = this == COLUMN_MAJOR ? back : shape.length - 1 - (swapped ? 1 - back : back);
            strides[d] = stride;
            stride *= shape[d] + (this == PADDED && back == 0 ? 3 : 0);
        }
        return strides;
    }

    Tensor allocate(Arena arena, ElementType type, long[] shape, boolean endsAtGuard) {
        long[] strides = strides(shape);
        long span = Operand.span(type, shape, strides);
        long spare = this == UNALIGNED ? 1 : 0;
        MemorySegment memory = endsAtGuard
                ? Guarded.endingAtGuard(arena, span + spare).asSlice(0, span)
                : Guarded.startingAtGuard(arena, span + spare).asSlice(spare);
        return Tensor.wrap(memory.fill(UNWRITTEN), type, shape, strides);
    }

    /** Returns the position in its segment, in elements, of each element of a tensor in row-major order. */
    static long[] offsets(Tensor tensor) {
        long[] shape = tensor.shape();
        long[] strides = tensor.strides();
        long[] offsets = new long[Math.toIntExact(tensor.size())];
        for (int i = 0; i < offsets.length; i++) {
            long rest = i;
            for (int d = shape.length - 1; d >= 0; d--) {
                offsets[i] += rest % shape[d] * strides[d];
                rest /= shape[d];
            }
        }
        return offsets;
    }

    /** Returns whether the gaps between an allocated tensor's elements are as they were. It wipes the elements. */
    static boolean gapsAreIntact(Tensor tensor) {
        MemorySegment memory = tensor.segment();
        int bytes = tensor.type().bytes();
        for (long offset : offsets(tensor)) {
            memory.asSlice(offset * bytes, bytes).fill(UNWRITTEN);
        }
        return memory.mismatch(
                        MemorySegment.ofArray(new byte[(int) memory.byteSize()]).fill(UNWRITTEN))
                < 0;
    }
}
