package dev.isomer.runtime.saved;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.runtime.file.FailedDownloads;
import dev.isomer.runtime.file.FileErrors;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.zip.CRC32C;

/**
 * The first bytes of a saved file: the magic number, the version, these fields, and a CRC32C of all that. Numbers in the header
 * and the table are big-endian, and elements are little-endian.
 *
 * @param tableBytes includes the zeros that bring the data to a cache line
 */
public record SavedHeader(int tableBytes, int tableChecksum, long dataBytes) {
    public static final int BYTES = 32;

    /** Those before its checksum. */
    public static final int CHECKED_BYTES = BYTES - Integer.BYTES;

    static final int MOST_TABLE_BYTES = 64 << 20;

    /** It covers how packed weights lie, too. A release that packs otherwise must still read the weights of this version. */
    private static final int VERSION = 1;

    /** A transfer as text spoils its first or its last byte. */
    private static final byte[] MAGIC = {(byte) 0x89, 'I', 'S', 'O', 'M', 'E', 'R', '\n'};

    /** Returns whether {@code file} is a regular file that starts as a saved one does. */
    public static boolean startsFile(Path file) {
        if (!Files.isRegularFile(file)) {
            return false;
        }
        try (InputStream in = Files.newInputStream(file)) {
            return hasMagic(in.readNBytes(MAGIC.length));
        } catch (IOException e) {
            throw FileErrors.reading(file, e);
        }
    }

    /** Returns whether bytes start with the magic number. A file that is cut short may have only some of it, and one that is damaged may differ in a byte or two. */
    public static boolean hasMagic(byte[] start) {
        int length = Math.min(start.length, MAGIC.length);
        int wrong = 0;
        for (int i = 0; i < length; i++) {
            wrong += start[i] == MAGIC[i] ? 0 : 1;
        }
        return length > 0 && wrong <= length / 4;
    }

    /** Reads the {@code start} of a file of {@code size} bytes, and checks the size. */
    static SavedHeader read(Path file, byte[] start, long size) {
        String impostor = FailedDownloads.describe(start);
        if (impostor != null) {
            throw new IsomerException(
                    Reason.INVALID_INPUT, file + " is not a file that Isomer saved: it is " + impostor);
        } else if (!hasMagic(start)) {
            throw new IsomerException(
                    Reason.INVALID_INPUT,
                    file + (size == 0 ? " is empty." : " is not a file that Isomer saved, or its header is damaged."));
        } else if (start.length < BYTES) {
            throw new IsomerException(Reason.INVALID_INPUT, file + " is cut short: it ends within its header.");
        }
        ByteBuffer in = ByteBuffer.wrap(start).position(MAGIC.length);
        int version = in.getInt();
        SavedHeader header = new SavedHeader(in.getInt(), in.getInt(), in.getLong());
        // Every version keeps the checksum here, so that damage is not taken for a later release.
        if (in.getInt() != checksum(start, CHECKED_BYTES)) {
            throw damaged(file, "its header does not match its checksum");
        } else if (version != VERSION) {
            throw new IsomerException(
                    Reason.UNSUPPORTED_VERSION,
                    file + " was saved in version " + Integer.toUnsignedString(version)
                            + " of the format, and this release reads version " + VERSION + ".");
        } else if (header.tableBytes < 0
                || header.tableBytes > MOST_TABLE_BYTES
                || header.dataStart() % SavedTable.LINE != 0
                || header.dataBytes < 0
                || header.dataBytes > Long.MAX_VALUE / 2) {
            throw damaged(file, "its header gives impossible sizes");
        }
        long whole = header.dataStart() + header.dataBytes;
        if (size < whole) {
            throw new IsomerException(
                    Reason.INVALID_INPUT, file + " is cut short: it has " + size + " of its " + whole + " bytes.");
        } else if (size > whole) {
            throw damaged(file, "it has " + size + " bytes, and its header gives " + whole);
        }
        return header;
    }

    public long dataStart() {
        return (long) BYTES + tableBytes;
    }

    public byte[] encode() {
        ByteBuffer out = ByteBuffer.allocate(BYTES)
                .put(MAGIC)
                .putInt(VERSION)
                .putInt(tableBytes)
                .putInt(tableChecksum)
                .putLong(dataBytes);
        return out.putInt(checksum(out.array(), out.position())).array();
    }

    public static int checksum(byte[] bytes, int length) {
        CRC32C sum = new CRC32C();
        sum.update(bytes, 0, length);
        return (int) sum.getValue();
    }

    public static IsomerException damaged(Path file, String problem) {
        return new IsomerException(Reason.INVALID_INPUT, file + " is damaged: " + problem + ".");
    }
}
