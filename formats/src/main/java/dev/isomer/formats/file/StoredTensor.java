package dev.isomer.formats.file;

import java.lang.foreign.MemorySegment;
import java.nio.file.Path;
import java.util.List;

/**
 * A tensor as it lies in its file.
 *
 * @param name its key in the header
 * @param dtype the format's name for the element type, such as {@code BF16} or {@code Q4_K}
 * @param shape the extents, outermost first
 * @param data row-major and little-endian, at any alignment; read-only, and valid until its file is closed
 * @param file the file that holds it
 */
public record StoredTensor(String name, String dtype, List<Long> shape, MemorySegment data, Path file) {
    /** Copies the shape. */
    public StoredTensor {
        shape = List.copyOf(shape);
    }
}
