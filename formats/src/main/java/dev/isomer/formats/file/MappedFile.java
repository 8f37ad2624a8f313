package dev.isomer.formats.file;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.runtime.file.FileErrors;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.channels.FileChannel;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;

/** Maps a file of weights, of any format and size. */
public final class MappedFile {
    private MappedFile() {}

    /** Returns all of {@code file}, read-only and valid until {@code arena} closes. A file in a jar is read into memory. */
    public static MemorySegment map(Path file, Arena arena) {
        if (Files.exists(file) && !Files.isRegularFile(file)) {
            throw new IsomerException(Reason.INVALID_INPUT, file + " is not a regular file, so it cannot be mapped.");
        }
        if (!file.getFileSystem().equals(FileSystems.getDefault())) {
            return read(file, arena);
        }
        try (FileChannel channel = FileChannel.open(file)) {
            return channel.map(FileChannel.MapMode.READ_ONLY, 0, channel.size(), arena);
        } catch (IOException e) {
            throw FileErrors.reading(file, e);
        }
    }

    /** A channel on a jar's entry would be backed by a temporary file, and a stream is not. */
    private static MemorySegment read(Path file, Arena arena) {
        try (InputStream in = Files.newInputStream(file)) {
            MemorySegment whole = arena.allocate(Files.size(file), 64);
            byte[] piece = new byte[1 << 16];
            for (long done = 0; done < whole.byteSize(); ) {
                int count = in.read(piece, 0, (int) Math.min(piece.length, whole.byteSize() - done));
                if (count < 0) {
                    throw new EOFException("it is shorter than its stated size");
                }
                MemorySegment.copy(piece, 0, whole, ValueLayout.JAVA_BYTE, done, count);
                done += count;
            }
            return whole.asReadOnly();
        } catch (IOException e) {
            throw FileErrors.reading(file, e);
        } catch (OutOfMemoryError e) {
            throw new IsomerException(Reason.OUT_OF_MEMORY, "There is no memory to read " + file.toUri() + " into.", e);
        }
    }
}
