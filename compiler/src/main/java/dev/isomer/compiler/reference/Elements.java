package dev.isomer.compiler.reference;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_SHORT_UNALIGNED;

import dev.isomer.compiler.ElementType;
import java.lang.foreign.MemorySegment;

/** The definition of widening and narrowing. A value is given by its {@link dev.isomer.compiler.lang.Bits}. */
public final class Elements {
    private Elements() {}

    /** Reads and widens element number {@code index}. */
    public static long load(MemorySegment memory, ElementType type, long index) {
        return switch (type) {
            case F32, I32 -> memory.getAtIndex(JAVA_INT_UNALIGNED, index);
            case F64, I64 -> memory.getAtIndex(JAVA_LONG_UNALIGNED, index);
            case F16 -> Float.floatToIntBits(Float.float16ToFloat(memory.getAtIndex(JAVA_SHORT_UNALIGNED, index)));
            case BF16 -> memory.getAtIndex(JAVA_SHORT_UNALIGNED, index) << 16;
            case I16 -> memory.getAtIndex(JAVA_SHORT_UNALIGNED, index);
            case U16 -> memory.getAtIndex(JAVA_SHORT_UNALIGNED, index) & 0xffff;
            case I8 -> memory.get(JAVA_BYTE, index);
            case U8 -> memory.get(JAVA_BYTE, index) & 0xff;
        };
    }

    /** Narrows and writes element number {@code index}. */
    public static void store(MemorySegment memory, ElementType type, long index, long value) {
        int bits = (int) value;
        switch (type) {
            case F64, I64 -> memory.setAtIndex(JAVA_LONG_UNALIGNED, index, value);
            case F32, I32 -> memory.setAtIndex(JAVA_INT_UNALIGNED, index, bits);
            case F16 ->
                memory.setAtIndex(JAVA_SHORT_UNALIGNED, index, Float.floatToFloat16(Float.intBitsToFloat(bits)));
            case BF16 -> memory.setAtIndex(JAVA_SHORT_UNALIGNED, index, toBf16(bits));
            case I16, U16 -> memory.setAtIndex(JAVA_SHORT_UNALIGNED, index, (short) bits);
            case I8, U8 -> memory.set(JAVA_BYTE, index, (byte) bits);
        }
    }

    private static short toBf16(int bits) {
        if (Float.isNaN(Float.intBitsToFloat(bits))) {
            return 0x7fc0;
        }
        int kept = bits >>> 16;
        int dropped = bits & 0xffff;
        return (short) (dropped > 0x8000 || (dropped == 0x8000 && kept % 2 == 1) ? kept + 1 : kept);
    }
}
