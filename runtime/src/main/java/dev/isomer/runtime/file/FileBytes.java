package dev.isomer.runtime.file;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;

/** Reads the bytes of a text or JSON file, up to a limit. */
public final class FileBytes {
    /** The largest file read. The largest published tokenizers take about 35 MiB. */
    public static final int MAX_BYTES = 256 << 20;

    private FileBytes() {}

    /** Opens a file, which may be a pipe but not a folder. */
    public static InputStream open(Path file) throws IOException {
        if (Files.isDirectory(file)) {
            throw new IsomerException(Reason.INVALID_INPUT, file + " is a folder, not a file.");
        }
        return Files.newInputStream(file);
    }

    /** Returns all of a file, which may be a pipe. */
    public static byte[] read(Path file) {
        try (InputStream in = open(file)) {
            if (Files.size(file) > MAX_BYTES) {
                throw tooLarge(file);
            }
            return read(in, file);
        } catch (IOException e) {
            throw FileErrors.reading(file, e);
        }
    }

    /** Returns the rest of {@code in}, which messages call {@code source}. */
    public static byte[] read(InputStream in, Path source) throws IOException {
        byte[] bytes = in.readNBytes(MAX_BYTES + 1);
        if (bytes.length > MAX_BYTES) {
            throw tooLarge(source);
        }
        return bytes;
    }

    private static IsomerException tooLarge(Path source) {
        return new IsomerException(
                Reason.TOO_LONG, source + " is larger than " + (MAX_BYTES >> 20) + " MiB, the limit for a text file.");
    }
}
