package dev.isomer.text.tokenizer;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.zip.CRC32C;

/** Gets altered {@link TokenizerTables} past their checksum, to the checks behind it. */
public final class SavedTables {
    private SavedTables() {}

    /** Returns a copy whose last four bytes are the checksum of the rest. */
    public static byte[] resealed(byte[] tables) {
        int end = tables.length - Integer.BYTES;
        if (end < 0) {
            return tables;
        }
        CRC32C crc = new CRC32C();
        crc.update(tables, 0, end);
        return ByteBuffer.wrap(tables.clone())
                .order(ByteOrder.LITTLE_ENDIAN)
                .putInt(end, (int) crc.getValue())
                .array();
    }
}
