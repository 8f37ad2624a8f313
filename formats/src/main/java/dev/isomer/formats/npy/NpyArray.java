package dev.isomer.formats.npy;

import static dev.isomer.formats.npy.NpyHeader.invalid;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_SHORT_UNALIGNED;

import dev.isomer.formats.file.MappedFile;
import dev.isomer.formats.file.StoredShapes;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.ByteOrder;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;

/**
 * An array as it lies in its file.
 *
 * @param fortranOrder whether the first index runs fastest, so that the elements lie as those of the transpose would
 */
public record NpyArray(NpyType type, List<Long> shape, boolean fortranOrder, ByteOrder byteOrder, MemorySegment data) {
    /** Maps a file, which is valid until {@code arena} closes. */
    public static NpyArray map(Path file, Arena arena) {
        MemorySegment contents = MappedFile.map(file, arena);
        NpyHeader header = NpyHeader.parse(contents, file);
        NpyType type = Arrays.stream(NpyType.values())
                .filter(known -> known.code().equals(header.code()))
                .findFirst()
                .orElseThrow(() -> unsupported(header.code(), file));
        long count = StoredShapes.count(header.shape(), file + " is too large");
        MemorySegment data = contents.asSlice(header.length());
        checkSize(data.byteSize(), count * type.bytes(), type + " " + header.shape(), file);
        return new NpyArray(type, header.shape(), header.fortranOrder(), header.byteOrder(), data);
    }

    /** Copies the elements in the file's order and this machine's byte order. A true bool becomes 1. */
    public void copyTo(MemorySegment target) {
        if (type == NpyType.BOOL) {
            for (long i = 0; i < data.byteSize(); i++) {
                target.set(JAVA_BYTE, i, (byte) (data.get(JAVA_BYTE, i) == 0 ? 0 : 1));
            }
        } else {
            copy(data, byteOrder, target, ByteOrder.nativeOrder(), type);
        }
    }

    /** Returns a line of Python that writes a copy of {@code file} with another type. */
    public static String conversion(Path file, NpyType type) {
        String name = file.toString().replace("\\", "\\\\").replace("'", "\\'");
        return "np.save('" + name.replaceFirst("(?i)\\.npy$", "") + "-" + type + ".npy', np.load('" + name
                + "').astype('" + type + "'))";
    }

    private static IsomerException unsupported(String code, Path file) {
        if (code.startsWith("O")) {
            return invalid(
                    file,
                    "holds pickled Python objects, which Isomer never loads. Save an array of numbers, with rows of"
                            + " equal length.");
        }
        return new IsomerException(
                Reason.UNSUPPORTED,
                file + " has the type '" + code.substring(0, Math.min(code.length(), 20)) + "'. Isomer reads "
                        + Arrays.toString(NpyType.values()) + ".");
    }

    private static void checkSize(long present, long needed, String array, Path file) {
        if (present < needed) {
            throw invalid(
                    file,
                    "is cut short: " + array + " takes " + needed + " bytes, but " + present + " follow the header.");
        } else if (present > needed) {
            throw invalid(
                    file,
                    "goes on for " + (present - needed) + " bytes after its array, " + array
                            + ". Save each array to a file of its own.");
        }
    }

    /** Copies elements from one byte order to another. */
    static void copy(MemorySegment from, ByteOrder fromOrder, MemorySegment to, ByteOrder toOrder, NpyType type) {
        ValueLayout layout = switch (type.bytes()) {
            case Byte.BYTES -> JAVA_BYTE;
            case Short.BYTES -> JAVA_SHORT_UNALIGNED;
            case Integer.BYTES -> JAVA_INT_UNALIGNED;
            default -> JAVA_LONG_UNALIGNED;
        };
        MemorySegment.copy(
                from, layout.withOrder(fromOrder), 0, to, layout.withOrder(toOrder), 0, from.byteSize() / type.bytes());
    }
}
