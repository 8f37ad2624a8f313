package dev.isomer.tensor.quantized;

import dev.isomer.compiler.ElementType;
import java.util.Locale;

/**
 * One kind of field of packed quantized weights. Every format is repacked, with no loss, into those that it needs. Each
 * is an array {@code [panel, block, group, way, row]}, so that a vector takes the same item of consecutive rows. An item's
 * number is {@code group × ways + way}.
 */
enum Plane {
    /** A word holds eight codes' low nibbles: byte {@code i} has code {@code i}, and above it code {@code i + 4}. Codes of 8 bits are whole, and those of 6 lie as {@link SixBits} says. */
    LOW,
    /** The fifth bits of a step's codes. Byte {@code i} has those of the codes {@code i}, {@code i + 4}, …, from its lowest bit up. */
    HIGH,
    SUB_SCALES,
    SUB_OFFSETS,
    SCALES,
    OFFSETS;

    /** A core reads memory half as fast again in four streams as in one, so each way of the largest plane lies apart. */
    int ways(BlockEncoding encoding) {
        return this != LOW ? 1 : encoding.bits() == 6 ? 6 : 4;
    }

    /** Returns whether it holds a few bytes of a row's block. Such planes lie side by side, as one stream. */
    boolean small() {
        return this != LOW && this != HIGH;
    }

    /** Returns the name of its operand. */
    String operand() {
        return name().toLowerCase(Locale.ROOT);
    }

    ElementType type(BlockEncoding encoding) {
        return switch (this) {
            case LOW, HIGH -> ElementType.I32;
            case SUB_SCALES -> encoding.subLength() < BlockEncoding.STEP ? ElementType.I8 : ElementType.U8;
            case SUB_OFFSETS -> ElementType.U8;
            case SCALES, OFFSETS -> ElementType.F16;
        };
    }

    /** Returns how many items a block of so many codes has; 0 if the format lacks this plane. */
    int items(BlockEncoding encoding, int codes) {
        return switch (this) {
            case LOW -> (encoding.bits() == 5 ? 4 : encoding.bits()) * codes / Integer.SIZE;
            case HIGH -> encoding.bits() == 5 ? codes / Integer.SIZE : 0;
            case SUB_SCALES -> encoding.subLength() == 0 ? 0 : codes / encoding.subLength();
            case SUB_OFFSETS -> encoding.offsetAt() < 0 ? 0 : SUB_SCALES.items(encoding, codes);
            case SCALES -> 1;
            case OFFSETS -> encoding.offsetAt() < 0 ? 0 : 1;
        };
    }
}
