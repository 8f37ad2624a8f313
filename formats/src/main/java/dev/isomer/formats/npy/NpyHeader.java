package dev.isomer.formats.npy;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.runtime.file.FailedDownloads;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/**
 * What precedes the elements.
 *
 * @param descr the byte order and the type, such as {@code <f4}
 * @param length the offset of the first element
 */
record NpyHeader(String descr, boolean fortranOrder, List<Long> shape, int length) {
    /** NumPy refuses a header of more than 10,000 bytes by default. */
    private static final int MOST_BYTES = 65_535;

    private static final String SIGNATURE = "\u0093NUMPY";
    private static final int VERSION_END = SIGNATURE.length() + 2;
    private static final int ALIGNMENT = 64;

    /** NumPy leaves this room for the first extent, so that a file can grow with its elements in place. */
    private static final int GROWTH_DIGITS = 21;

    private static final Pattern ENTRY = Pattern.compile(
            "\\G\\s*+['\"](\\w++)['\"]\\s*+:\\s*+('[^']*+'|\"[^\"]*+\"|True|False|\\([^()]*+\\))\\s*+(?:,\\s*+|$)");
    private static final Pattern FIELDS = Pattern.compile("['\"]descr['\"]\\s*+:\\s*+\\[");

    /** Python 2 ended a long integer with an L. */
    private static final Pattern EXTENT = Pattern.compile("\\s*+(\\d{1,18}+)L?\\s*+");

    /** Returns a header of version 1.0 for little-endian, row-major elements. The first extent never changes its size. */
    static ByteBuffer encode(NpyType type, long[] shape) {
        String extents = Arrays.stream(shape).mapToObj(Long::toString).collect(Collectors.joining(", "));
        String text = "{'descr': '" + (type.bytes() == 1 ? '|' : '<') + type.code()
                + "', 'fortran_order': False, 'shape': (" + extents + (shape.length == 1 ? ",), }" : "), }");
        int room =
                shape.length == 0 ? 0 : GROWTH_DIGITS - Long.toString(shape[0]).length();
        int start = VERSION_END + Short.BYTES;
        int length = Math.ceilDiv(start + text.length() + room + 1, ALIGNMENT) * ALIGNMENT;
        return ByteBuffer.allocate(length)
                .order(ByteOrder.LITTLE_ENDIAN)
                .put((SIGNATURE + "\1\0").getBytes(ISO_8859_1))
                .putShort((short) (length - start))
                .put((text + " ".repeat(length - start - text.length() - 1) + "\n").getBytes(ISO_8859_1))
                .flip();
    }

    static NpyHeader parse(MemorySegment contents, Path file) {
        byte[] head = contents.asSlice(0, Math.min(contents.byteSize(), VERSION_END + Integer.BYTES + MOST_BYTES))
                .toArray(JAVA_BYTE);
        // Version 3 is in UTF-8, which differs only in the names of fields, and those are refused.
        String text = new String(head, ISO_8859_1);
        if (text.isEmpty() || !(text.startsWith(SIGNATURE) || SIGNATURE.startsWith(text))) {
            throw invalid(file, "is " + impostor(head, text));
        } else if (head.length < VERSION_END + Integer.BYTES) {
            throw invalid(file, "is cut short inside its header.");
        }
        int major = text.charAt(VERSION_END - 2);
        int minor = text.charAt(VERSION_END - 1);
        if (major < 1 || major > 3 || minor != 0) {
            throw new IsomerException(
                    Reason.UNSUPPORTED,
                    file + " has version " + major + "." + minor
                            + " of the .npy format. Isomer reads 1.0, 2.0 and 3.0.");
        }
        ByteBuffer fields = ByteBuffer.wrap(head).order(ByteOrder.LITTLE_ENDIAN).position(VERSION_END);
        long size = major == 1 ? fields.getChar() : Integer.toUnsignedLong(fields.getInt());
        if (size > MOST_BYTES) {
            throw new IsomerException(
                    Reason.TOO_LONG, file + " has a header of " + size + " bytes. The limit is " + MOST_BYTES + ".");
        }
        int length = fields.position() + (int) size;
        if (length > head.length) {
            throw invalid(file, "is cut short inside its header.");
        }
        return parseDictionary(text.substring(fields.position(), length).strip(), length, file);
    }

    private static String impostor(byte[] head, String text) {
        if (text.isEmpty()) {
            return "empty.";
        } else if (text.startsWith("PK")) {
            return "a ZIP archive, as np.savez and torch.save write. Save each array to a file of its own with np.save.";
        } else if (text.matches("(?s)\u0080[\u0002-\u0005].*")) {
            return "a Python pickle, which Isomer never loads. Save the array with np.save.";
        }
        return Objects.requireNonNullElse(
                FailedDownloads.describe(head),
                "not a .npy file: it does not start with \\x93NUMPY, as np.save's files do.");
    }

    private static NpyHeader parseDictionary(String text, int length, Path file) {
        if (FIELDS.matcher(text).find()) {
            throw new IsomerException(
                    Reason.UNSUPPORTED, file + " holds a structured array. Save each field to a file of its own.");
        }
        String body = text.startsWith("{") && text.endsWith("}") ? text.substring(1, text.length() - 1) : "";
        Map<String, String> entries = new HashMap<>();
        int end = 0;
        for (Matcher entry = ENTRY.matcher(body); entry.find(); end = entry.end()) {
            entries.put(entry.group(1), entry.group(2));
        }
        String descr = entries.getOrDefault("descr", "");
        String order = entries.getOrDefault("fortran_order", "");
        String shape = entries.getOrDefault("shape", "");
        if (end < body.length()
                || entries.size() != 3
                || !(descr.startsWith("'") || descr.startsWith("\""))
                || !Set.of("True", "False").contains(order)
                || !shape.startsWith("(")) {
            throw invalid(file, "has a damaged header: it is not a dictionary of descr, fortran_order and shape.");
        }
        return new NpyHeader(
                inside(descr), order.equals("True"), extents(inside(shape).strip(), file), length);
    }

    private static String inside(String delimited) {
        return delimited.substring(1, delimited.length() - 1);
    }

    private static List<Long> extents(String tuple, Path file) {
        if (tuple.isEmpty()) {
            return List.of();
        }
        return Arrays.stream(tuple.replaceFirst(",$", "").split(",", -1))
                .map(item -> {
                    Matcher extent = EXTENT.matcher(item);
                    if (!extent.matches()) {
                        throw invalid(file, "has a damaged header: its shape is not a tuple of extents.");
                    }
                    return Long.valueOf(extent.group(1));
                })
                .toList();
    }

    static IsomerException invalid(Path file, String problem) {
        return new IsomerException(Reason.INVALID_INPUT, file + " " + problem);
    }

    ByteOrder byteOrder() {
        return descr.startsWith(">")
                ? ByteOrder.BIG_ENDIAN
                : descr.startsWith("<") ? ByteOrder.LITTLE_ENDIAN : ByteOrder.nativeOrder();
    }

    /** Returns the type without its byte order. */
    String code() {
        return descr.replaceFirst("^[<>|=]", "");
    }
}
