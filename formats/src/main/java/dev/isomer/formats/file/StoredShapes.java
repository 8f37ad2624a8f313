package dev.isomer.formats.file;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.util.List;

/** The limits on the shape of an array in a file, within which its size in bytes cannot overflow. */
public final class StoredShapes {
    private static final int MAX_RANK = 8;
    private static final long MAX_ELEMENTS = 1L << 44;

    private StoredShapes() {}

    /** Returns the number of elements, or refuses the shape with a message that starts with {@code subject}. */
    public static long count(List<Long> shape, String subject) {
        boolean tooLong = shape.size() > MAX_RANK;
        double bound = 1;
        long count = 1;
        for (long extent : shape) {
            if (extent < 0) {
                throw new IsomerException(
                        Reason.INVALID_INPUT, subject + ": the shape " + shape + " has a negative extent.");
            }
            tooLong |= extent > Integer.MAX_VALUE;
            bound *= (double) Math.max(1, extent);
            count *= extent;
        }
        if (tooLong || bound > (double) MAX_ELEMENTS) {
            throw new IsomerException(
                    Reason.TOO_LONG,
                    subject + ": the shape " + shape + " is past the limits: " + MAX_RANK
                            + " dimensions of 2147483647 elements each, and 2^44 in all.");
        }
        return count;
    }
}
