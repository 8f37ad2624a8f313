package dev.isomer.formats.gguf;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.Arrays;

/**
 * Reads the start of a file, checking each length against what is left. It works on a growing copy, because
 * before the JIT has run an array is many times quicker to read than a segment.
 */
final class HeaderReader {
    /** The largest vocabularies take about 16 MB. */
    static final int MAX_BYTES = 100_000_000;

    private final Path file;
    private final GgufSource source;
    private final long size;
    private byte[] bytes = {};
    private int position;
    private String part = "its header";

    HeaderReader(Path file, GgufSource source) {
        this.file = file;
        this.source = source;
        this.size = source.size();
    }

    /** Names what is being read, for errors. */
    void enter(String part) {
        this.part = part;
    }

    int position() {
        return position;
    }

    /** Returns an unsigned little-endian number of {@code width} bytes; one of 8 bytes may come out negative. */
    long unsigned(int width) {
        int start = skip(width);
        return unsigned(bytes, start, width);
    }

    static long unsigned(byte[] bytes, int start, int width) {
        long value = 0;
        for (int i = width - 1; i >= 0; i--) {
            value = value << 8 | (bytes[start + i] & 0xFF);
        }
        return value;
    }

    /** Reads a count of things that take at least {@code leastBytes} each. */
    int count(String things, int leastBytes, int limit) {
        long count = unsigned(Long.BYTES);
        if (count < 0 || count > (size - position) / leastBytes) {
            throw invalid("is cut short or damaged: " + part + " claims " + Long.toUnsignedString(count) + " " + things
                    + ", and only " + (size - position) + " bytes follow");
        }
        if (count > limit) {
            throw tooLong(part + " has " + count + " " + things + ", and the limit is " + limit);
        }
        return (int) count;
    }

    String string(int limit) {
        int length = count("bytes of text", 1, limit);
        int start = skip(length);
        return new String(bytes, start, length, StandardCharsets.UTF_8);
    }

    /** Passes over {@code length} bytes, and returns where they start. */
    int skip(long length) {
        if (length > bytes.length - position) {
            grow(position + length);
        }
        int start = position;
        position += (int) length;
        return start;
    }

    private void grow(long needed) {
        if (needed <= size) {
            if (needed > MAX_BYTES) {
                throw tooLong("its header takes more than " + MAX_BYTES + " bytes");
            }
            long wanted = Math.max(needed, Math.max(2L * bytes.length, 1 << 16));
            bytes = source.start((int) Math.min(wanted, Math.min(size, MAX_BYTES)));
        }
        if (needed > bytes.length) {
            throw invalid("is cut short in " + part + ". Delete it and download it again");
        }
    }

    /** Returns the bytes from {@code start} up to the position. */
    byte[] since(int start) {
        return Arrays.copyOfRange(bytes, start, position);
    }

    IsomerException damaged(String problem) {
        return invalid("is damaged: " + part + " " + problem);
    }

    IsomerException invalid(String problem) {
        return new IsomerException(Reason.INVALID_INPUT, file + " " + problem + ".");
    }

    IsomerException tooLong(String problem) {
        return new IsomerException(Reason.TOO_LONG, file + " passes a limit: " + problem + ".");
    }
}
