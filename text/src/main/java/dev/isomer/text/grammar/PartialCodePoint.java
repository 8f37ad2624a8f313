package dev.isomer.text.grammar;

import org.jspecify.annotations.Nullable;

/**
 * The bytes so far of one code point in a JSON string: UTF-8, an escape, or a pair of escaped surrogates.
 *
 * @param value the bits read so far
 * @param left how many bytes are still to come, or in an escape how many digits
 * @param floor the least code point that this spelling may stand for
 */
record PartialCodePoint(Form form, int value, int left, int floor) {
    enum Form {
        NONE,
        UTF8,
        BACKSLASH,
        HEX,
        HIGH_SURROGATE,
        SECOND_BACKSLASH,
        LOW_HEX,
        WHOLE
    }

    /** A test of the code points from {@code first} to {@code last}. There are none if the first is the greater. */
    interface Range {
        boolean test(int first, int last);
    }

    static final PartialCodePoint NONE = new PartialCodePoint(Form.NONE, 0, 0, 0);

    private static final int HIGH = Character.MIN_HIGH_SURROGATE;
    private static final int LOW = Character.MIN_LOW_SURROGATE;

    @Nullable
    PartialCodePoint after(int b) {
        return switch (form) {
            case NONE -> first(b);
            case UTF8 -> {
                int bits = value << 6 | (b & 0x3F);
                yield (b & 0xC0) != 0x80
                        ? null
                        : left == 1 ? whole(bits) : new PartialCodePoint(form, bits, left - 1, floor);
            }
            case BACKSLASH -> {
                int at = "\"\\/bfnrt".indexOf(b);
                yield at >= 0
                        ? whole("\"\\/\b\f\n\r\t".charAt(at))
                        : b == 'u' ? new PartialCodePoint(Form.HEX, 0, 4, 0) : null;
            }
            case HEX, LOW_HEX -> b < 0x80 && Character.digit(b, 16) >= 0 ? digit(Character.digit(b, 16)) : null;
            case HIGH_SURROGATE -> b == '\\' ? new PartialCodePoint(Form.SECOND_BACKSLASH, 0, 0, floor) : null;
            case SECOND_BACKSLASH -> b == 'u' ? new PartialCodePoint(Form.LOW_HEX, 0, 4, floor) : null;
            case WHOLE -> null;
        };
    }

    /** Returns whether {@code wanted} holds for the code points that this could still spell. */
    boolean mayBecome(Range wanted) {
        int shift = (form == Form.UTF8 ? 6 : 4) * left;
        int first = value << shift;
        int last = first + (1 << shift) - 1;
        return switch (form) {
            case NONE, BACKSLASH -> wanted.test(0, Character.MAX_CODE_POINT);
            case UTF8, WHOLE -> wanted.test(Math.max(first, floor), Math.min(last, Character.MAX_CODE_POINT));
            case HEX ->
                wanted.test(first, last)
                        || wanted.test(paired(Math.max(first, HIGH)), paired(Math.min(last, LOW - 1)) + 0x3FF);
            case HIGH_SURROGATE, SECOND_BACKSLASH -> wanted.test(floor, floor + 0x3FF);
            case LOW_HEX -> wanted.test(floor + Math.max(first - LOW, 0), floor + Math.min(last - LOW, 0x3FF));
        };
    }

    private static @Nullable PartialCodePoint first(int b) {
        if (b < 0x80) {
            return b == '\\' ? new PartialCodePoint(Form.BACKSLASH, 0, 0, 0) : b < ' ' || b == '"' ? null : whole(b);
        }
        if (b < 0xC2 || b > 0xF4) {
            return null;
        }
        return b < 0xE0
                ? new PartialCodePoint(Form.UTF8, b & 0x1F, 1, 0x80)
                : b < 0xF0
                        ? new PartialCodePoint(Form.UTF8, b & 0xF, 2, 0x800)
                        : new PartialCodePoint(Form.UTF8, b & 7, 3, 0x10000);
    }

    // The first three digits decide whether a unit is a surrogate, and mayBecome has passed them.
    private PartialCodePoint digit(int digit) {
        int unit = value << 4 | digit;
        if (left > 1) {
            return new PartialCodePoint(form, unit, left - 1, floor);
        }
        if (form == Form.LOW_HEX) {
            return whole(floor + unit - LOW);
        }
        return unit >= HIGH && unit < LOW ? new PartialCodePoint(Form.HIGH_SURROGATE, 0, 0, paired(unit)) : whole(unit);
    }

    private static int paired(int highSurrogate) {
        return 0x10000 + ((highSurrogate - HIGH) << 10);
    }

    private static PartialCodePoint whole(int codePoint) {
        return new PartialCodePoint(Form.WHOLE, codePoint, 0, 0);
    }
}
