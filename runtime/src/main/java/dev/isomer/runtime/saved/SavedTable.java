package dev.isomer.runtime.saved;

import static dev.isomer.runtime.saved.SavedHeader.damaged;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.runtime.file.FileBytes;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;

/**
 * What follows a saved file's header: the number of entries, each one's name and description, and a CRC32C of each chunk of the data.
 *
 * @param file what errors call it
 */
@SuppressWarnings("ArrayRecordComponent") // Never changed or compared.
public record SavedTable(Path file, Map<String, SavedEntry> entries, int[] checksums) {
    public static final int LINE = 64;
    public static final int CHUNK = 1 << 20;

    /** The most in an entry of plain bytes. */
    public static final int MOST_BYTES = FileBytes.MAX_BYTES;

    static SavedTable read(Path file, SavedHeader header, byte[] bytes) {
        if (SavedHeader.checksum(bytes, bytes.length) != header.tableChecksum()) {
            throw damaged(file, "its table of entries does not match its checksum");
        }
        DataInputStream in = new DataInputStream(new ByteArrayInputStream(bytes));
        Map<String, SavedEntry> entries = new LinkedHashMap<>();
        try {
            for (int left = in.readInt(); left > 0; left--) {
                String name = in.readUTF();
                SavedEntry entry = new SavedEntry(in.readLong(), in.readLong(), in.readNBytes(in.readUnsignedShort()));
                if (entry.offset() < 0
                        || entry.offset() % LINE != 0
                        || entry.length() < 0
                        || entry.length() > header.dataBytes() - entry.offset()) {
                    throw damaged(file, "its entry " + name + " does not lie within it");
                } else if (entries.put(name, entry) != null) {
                    throw damaged(file, "it has two entries named " + name);
                }
            }
            long chunks = Math.ceilDiv(header.dataBytes(), CHUNK);
            if (chunks > in.available() / Integer.BYTES) {
                throw damaged(file, "its table lacks checksums");
            }
            int[] checksums = new int[(int) chunks];
            for (int chunk = 0; chunk < checksums.length; chunk++) {
                checksums[chunk] = in.readInt();
            }
            return new SavedTable(file, Collections.unmodifiableMap(entries), checksums);
        } catch (IOException malformed) {
            throw damaged(file, "its table of entries is malformed");
        }
    }

    /** Returns it with the zeros that bring the data to a cache line. */
    public byte[] encode() throws IOException {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        DataOutputStream out = new DataOutputStream(bytes);
        out.writeInt(entries.size());
        for (Map.Entry<String, SavedEntry> named : entries.entrySet()) {
            out.writeUTF(named.getKey());
            out.writeLong(named.getValue().offset());
            out.writeLong(named.getValue().length());
            out.writeShort(named.getValue().form().length);
            out.write(named.getValue().form());
        }
        for (int checksum : checksums) {
            out.writeInt(checksum);
        }
        out.write(new byte[-(SavedHeader.BYTES + bytes.size()) & (LINE - 1)]);
        if (bytes.size() > SavedHeader.MOST_TABLE_BYTES) {
            throw new IsomerException(
                    Reason.TOO_LONG,
                    "Cannot write " + file + ": the table of its " + entries.size() + " entries takes over "
                            + (SavedHeader.MOST_TABLE_BYTES >> 20) + " MiB.");
        }
        return bytes.toByteArray();
    }

    /** Returns the refusal of a name that no entry of this kind has. */
    public IsomerException missing(String kind, String name) {
        return new IsomerException(Reason.INVALID_INPUT, file + " has no " + kind + " named " + name + ".");
    }

    /** Returns an entry of plain bytes, which fits in an array. */
    public SavedEntry plain(String name) {
        SavedEntry entry = entries.get(name);
        if (entry == null || entry.form().length > 0) {
            throw missing("bytes", name);
        } else if (entry.length() > MOST_BYTES) {
            throw damaged(file, "its entry " + name + " has more bytes than one may");
        }
        return entry;
    }

    /** Refuses a chunk of the data that has this checksum, unless it should. */
    public void check(int chunk, int checksum) {
        if (checksum != checksums[chunk]) {
            throw damaged(
                    file,
                    "part " + (chunk + 1) + " of " + checksums.length + " of its data does not match its checksum");
        }
    }
}
