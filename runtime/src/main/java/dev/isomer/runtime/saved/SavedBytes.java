package dev.isomer.runtime.saved;

import static dev.isomer.runtime.saved.SavedTable.CHUNK;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.runtime.file.FileErrors;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Path;

/** An open saved file, whose header and table have been checked. Thread-safe. */
public final class SavedBytes implements AutoCloseable {
    private final Path file;
    private final FileSource source;
    private final SavedHeader header;
    private final SavedTable table;

    private volatile boolean closed;

    /** Small entries are neighbours, and are mostly read in turn. Both are guarded by this. */
    private int lastChunk = -1;

    private byte[] lastBytes = {};

    private SavedBytes(Path file, FileSource source) throws IOException {
        this.file = file;
        this.source = source;
        long size = source.size();
        this.header = SavedHeader.read(file, read(0, (int) Math.min(size, SavedHeader.BYTES)), size);
        this.table = SavedTable.read(file, header, read(SavedHeader.BYTES, header.tableBytes()));
    }

    /** Opens a file, which may lie in a jar. */
    public static SavedBytes open(Path file) {
        try {
            FileSource source = FileSource.open(file);
            try {
                return new SavedBytes(file, source);
            } catch (IOException | RuntimeException failure) {
                source.close();
                throw failure;
            }
        } catch (IOException e) {
            throw FileErrors.reading(file, e);
        }
    }

    /** Opens the bytes of a file, which errors call by this name. */
    public static SavedBytes open(MemorySegment bytes, Path name) {
        try {
            return new SavedBytes(name, new FileSource(name, null, bytes));
        } catch (IOException e) {
            throw FileErrors.reading(name, e);
        }
    }

    public SavedHeader header() {
        return header;
    }

    public SavedTable table() {
        return table;
    }

    /** Throws once it is closed. */
    public void requireOpen() {
        if (closed) {
            throw new IsomerException(Reason.CLOSED, file + " is closed.");
        }
    }

    /** Reads and checks an entry of plain bytes. */
    public synchronized byte[] bytes(String name) {
        requireOpen();
        SavedEntry entry = table.plain(name);
        byte[] bytes = new byte[(int) entry.length()];
        for (int done = 0; done < bytes.length; ) {
            byte[] chunk = chunk((int) ((entry.offset() + done) / CHUNK));
            int skipped = (int) ((entry.offset() + done) % CHUNK);
            int count = Math.min(chunk.length - skipped, bytes.length - done);
            System.arraycopy(chunk, skipped, bytes, done, count);
            done += count;
        }
        return bytes;
    }

    private byte[] chunk(int number) {
        if (number != lastChunk) {
            byte[] bytes = read(header.dataStart() + (long) number * CHUNK, chunkBytes(number));
            table.check(number, SavedHeader.checksum(bytes, bytes.length));
            lastBytes = bytes;
            lastChunk = number;
        }
        return lastBytes;
    }

    /** Returns the length of a chunk of the data, of which only the last may be short. */
    public int chunkBytes(int number) {
        return (int) Math.min(CHUNK, header.dataBytes() - (long) number * CHUNK);
    }

    private byte[] read(long position, int length) {
        byte[] bytes = new byte[length];
        read(position, MemorySegment.ofArray(bytes));
        return bytes;
    }

    /** Fills {@code into} with the file's bytes from {@code position} on, unchecked. */
    public void read(long position, MemorySegment into) {
        try {
            source.read(position, into);
        } catch (IOException e) {
            throw FileErrors.reading(file, e);
        }
    }

    /** Returns whether it can be mapped. If not, it is best read in one pass. */
    public boolean isMappable() {
        return source.channel() != null;
    }

    /** Maps the whole file, unchecked. */
    public MemorySegment map(Arena arena) {
        try {
            return source.map(header.dataStart() + header.dataBytes(), arena);
        } catch (IOException e) {
            throw FileErrors.reading(file, e);
        }
    }

    @Override
    public void close() {
        closed = true;
        try {
            source.close();
        } catch (IOException e) {
            throw FileErrors.reading(file, e);
        }
    }
}
