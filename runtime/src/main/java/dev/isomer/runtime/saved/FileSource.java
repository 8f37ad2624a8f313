package dev.isomer.runtime.saved;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.io.Closeable;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The bytes of an open file. One in a jar has no channel, which would be backed by a temporary file, and is read as a stream.
 *
 * @param memory holds all of them, if they are in no file
 */
record FileSource(
        Path file, @Nullable FileChannel channel, @Nullable MemorySegment memory) implements Closeable {
    private static final String SHRUNK = "it has shrunk";

    static FileSource open(Path file) throws IOException {
        if (Files.exists(file) && !Files.isRegularFile(file)) {
            throw new IsomerException(Reason.INVALID_INPUT, file + " is not a regular file.");
        }
        return new FileSource(
                file, file.getFileSystem().equals(FileSystems.getDefault()) ? FileChannel.open(file) : null, null);
    }

    long size() throws IOException {
        return memory != null ? memory.byteSize() : channel == null ? Files.size(file) : channel.size();
    }

    MemorySegment map(long size, Arena arena) throws IOException {
        return Objects.requireNonNull(channel).map(FileChannel.MapMode.READ_ONLY, 0, size, arena);
    }

    /** Fills {@code into} with the bytes from {@code position} on. */
    void read(long position, MemorySegment into) throws IOException {
        if (memory != null) {
            into.copyFrom(memory.asSlice(position, into.byteSize()));
            return;
        } else if (channel == null) {
            stream(position, into);
            return;
        }
        ByteBuffer buffer = into.asByteBuffer();
        while (buffer.hasRemaining()) {
            if (channel.read(buffer, position + buffer.position()) < 0) {
                throw new EOFException(SHRUNK);
            }
        }
    }

    private void stream(long position, MemorySegment into) throws IOException {
        try (InputStream in = Files.newInputStream(file)) {
            in.skipNBytes(position);
            byte[] piece = new byte[1 << 16];
            for (long done = 0; done < into.byteSize(); ) {
                int count = in.read(piece, 0, (int) Math.min(piece.length, into.byteSize() - done));
                if (count < 0) {
                    throw new EOFException(SHRUNK);
                }
                MemorySegment.copy(piece, 0, into, ValueLayout.JAVA_BYTE, done, count);
                done += count;
            }
        }
    }

    @Override
    public void close() throws IOException {
        if (channel != null) {
            channel.close();
        }
    }
}
