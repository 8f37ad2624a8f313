package dev.isomer.formats.npy;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.runtime.file.FileErrors;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.Arrays;

/** Writes a little-endian, row-major array, whose first extent may grow. One thread at a time may use it. */
public final class NpyWriter implements AutoCloseable {
    private static final int BUFFER_BYTES = 1 << 16;

    private final Path path;
    private final NpyType type;
    private final long[] shape;
    private final FileChannel file;
    private final ByteBuffer pending = ByteBuffer.allocate(BUFFER_BYTES).order(ByteOrder.LITTLE_ENDIAN);

    /** Whether the header in the file counts fewer rows than {@link #shape}. */
    private boolean grown;

    /** Whether elements have gone to the file since its header was written. */
    private boolean spilled;

    private NpyWriter(Path path, NpyType type, long[] shape) {
        this.path = path;
        this.type = type;
        this.shape = shape;
        try {
            file = FileChannel.open(
                    path, StandardOpenOption.CREATE, StandardOpenOption.WRITE, StandardOpenOption.TRUNCATE_EXISTING);
        } catch (IOException e) {
            throw FileErrors.writing(path, e);
        }
        pending.put(NpyHeader.encode(type, shape));
    }

    /** Writes an array whose elements are row-major, in this machine's byte order. */
    public static void write(Path path, NpyType type, long[] shape, MemorySegment elements) {
        if (elements.byteSize() != Arrays.stream(shape).reduce(type.bytes(), Math::multiplyExact)) {
            throw new IllegalArgumentException(elements.byteSize() + " bytes are not " + type + Arrays.toString(shape));
        }
        try (NpyWriter writer = new NpyWriter(path, type, shape)) {
            writer.put(elements);
        }
    }

    /** Starts a matrix with no rows. If the process is killed, the file keeps all but the last 64 KiB of them. */
    public static NpyWriter rows(Path path, NpyType type, int columns) {
        NpyWriter writer = new NpyWriter(path, type, new long[] {0, columns});
        try {
            var _ = writer.file.position();
            return writer;
        } catch (IOException cannotSeek) {
            writer.pending.clear();
            writer.close();
            throw new IsomerException(
                    Reason.INVALID_INPUT,
                    "Cannot write " + path + ": a .npy file starts with its count of rows, which is known only at the"
                            + " end, so it cannot go to a pipe or a terminal. Name a file.",
                    cannotSeek);
        }
    }

    /** Appends a row to a matrix. The elements are in this machine's byte order. */
    public void add(MemorySegment row) {
        if (row.byteSize() != shape[1] * type.bytes()) {
            throw new IllegalArgumentException(row.byteSize() + " bytes are not a row of " + shape[1] + " " + type);
        }
        put(row);
        shape[0]++;
        grown = true;
        if (spilled) {
            flush();
        }
    }

    private void put(MemorySegment elements) {
        for (long at = 0; at < elements.byteSize(); ) {
            if (pending.remaining() < type.bytes()) {
                spill();
            }
            long bytes = Math.min(elements.byteSize() - at, (long) (pending.remaining() / type.bytes()) * type.bytes());
            NpyArray.copy(
                    elements.asSlice(at, bytes),
                    ByteOrder.nativeOrder(),
                    MemorySegment.ofBuffer(pending),
                    pending.order(),
                    type);
            pending.position(pending.position() + (int) bytes);
            at += bytes;
        }
    }

    private void spill() {
        try {
            for (pending.flip(); pending.hasRemaining(); ) {
                file.write(pending);
            }
            spilled = true;
        } catch (IOException e) {
            // What is in the file after a failure is unknown, so the header must not come to count it.
            grown = false;
            throw FileErrors.writing(path, e);
        } finally {
            pending.clear();
        }
    }

    /** Makes the file whole. The header goes last, so that it never counts a row that is not there. */
    private void flush() {
        spill();
        try {
            for (ByteBuffer header = NpyHeader.encode(type, shape); grown && header.hasRemaining(); ) {
                file.write(header, header.position());
            }
        } catch (IOException e) {
            throw FileErrors.writing(path, e);
        }
        grown = false;
        spilled = false;
    }

    @Override
    public void close() {
        try (file) {
            flush();
        } catch (IOException e) {
            throw FileErrors.writing(path, e);
        }
    }
}
