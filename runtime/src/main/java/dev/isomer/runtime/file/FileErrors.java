package dev.isomer.runtime.file;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.io.IOException;
import java.nio.channels.ClosedByInterruptException;
import java.nio.file.AccessDeniedException;
import java.nio.file.FileSystemException;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;

/** Words for the file system's exceptions, whose own messages are often a bare path. */
public final class FileErrors {
    private FileErrors() {}

    /** Returns the error for a failure to read {@code file}. */
    public static IsomerException reading(Path file, IOException e) {
        if (e instanceof NoSuchFileException) {
            return new IsomerException(Reason.INVALID_INPUT, file + " does not exist.", e);
        }
        return failure("read", file, e);
    }

    /** Returns the error for a failure to write {@code file}. */
    public static IsomerException writing(Path file, IOException e) {
        return failure("write", file, e);
    }

    private static IsomerException failure(String verb, Path file, IOException e) {
        if (e instanceof ClosedByInterruptException) {
            return new IsomerException(Reason.CANCELLED, "Interrupted while waiting to " + verb + " " + file + ".", e);
        }
        String why = e instanceof FileSystemException f ? f.getReason() : e.getMessage();
        if (why == null) {
            why = e instanceof AccessDeniedException ? "permission denied" : e.toString();
        }
        return new IsomerException(Reason.IO, "Cannot " + verb + " " + file + ": " + why + ".", e);
    }
}
