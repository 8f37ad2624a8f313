package dev.isomer.tensor.quantized;

import java.util.Locale;

/**
 * One kind of field of packed quantized weights. Every format is repacked, with no loss, into those that it needs. Each but the
 * grid is an array {@code [panel, block, group, way, row]}, so that a vector takes the same item of consecutive rows. An item's
 * number is {@code group × ways + way}.
 */
enum Plane {
    /** A format's {@link Codebook}, as {@code [panel, word]}. All panels share one copy. */
    GRID,
    /** The codes, or their low bits, as the {@link CodeLayout} has them. */
    LOW,
    /** Their other bits. */
    HIGH,
    SIGNS,
    SUB_SCALES,
    SUB_OFFSETS,
    SCALES,
    OFFSETS;

    /** Returns whether it holds a few bytes of a row's block. Such planes lie side by side, as one stream. */
    boolean small() {
        return compareTo(SUB_SCALES) >= 0;
    }

    /** Returns the name of its operand. */
    String operand() {
        return name().toLowerCase(Locale.ROOT);
    }
}
