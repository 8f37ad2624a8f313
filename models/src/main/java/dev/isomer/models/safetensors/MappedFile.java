package dev.isomer.models.safetensors;

import dev.isomer.compiler.text.FileErrors;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;

/** Maps a file of weights, of any format and size. */
public final class MappedFile {
    private MappedFile() {}

    /** Returns all of {@code file}, read-only and valid until {@code arena} closes. */
    public static MemorySegment map(Path file, Arena arena) {
        if (Files.exists(file) && !Files.isRegularFile(file)) {
            throw new IsomerException(Reason.INVALID_INPUT, file + " is not a regular file, so it cannot be mapped.");
        }
        try (FileChannel channel = FileChannel.open(file)) {
            return channel.map(FileChannel.MapMode.READ_ONLY, 0, channel.size(), arena);
        } catch (IOException e) {
            throw FileErrors.reading(file, e);
        } catch (UnsupportedOperationException e) {
            throw new IsomerException(
                    Reason.UNSUPPORTED,
                    file.toUri() + " cannot be mapped into memory. Copy the model to a folder on disk.",
                    e);
        }
    }
}
