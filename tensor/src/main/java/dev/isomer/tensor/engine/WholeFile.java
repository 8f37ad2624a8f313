package dev.isomer.tensor.engine;

import dev.isomer.compiler.text.FileErrors;
import java.io.IOException;
import java.io.Writer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.util.UUID;
import java.util.function.Consumer;

/** Writes a text file that appears whole or not at all. */
public final class WholeFile {
    private WholeFile() {}

    /** Writes what {@code text} appends. If that fails, an earlier file stays as it was. */
    public static void write(Path path, Consumer<Writer> text) {
        try {
            if (!Files.exists(path)) {
                replace(path, text);
            } else if (Files.isRegularFile(path)) {
                replace(path.toRealPath(), text);
            } else {
                // A rename would put a file in the place of the pipe or the device.
                fill(path, StandardOpenOption.WRITE, text);
            }
        } catch (IOException e) {
            throw FileErrors.writing(path, e);
        }
    }

    private static void replace(Path path, Consumer<Writer> text) throws IOException {
        Path partial = path.resolveSibling(".isomer-" + UUID.randomUUID() + ".part");
        // For Ctrl-C, which skips finally blocks.
        partial.toFile().deleteOnExit();
        try {
            fill(partial, StandardOpenOption.CREATE_NEW, text);
            Files.move(partial, path, StandardCopyOption.ATOMIC_MOVE);
        } finally {
            Files.deleteIfExists(partial);
        }
    }

    private static void fill(Path path, StandardOpenOption how, Consumer<Writer> text) throws IOException {
        try (Writer out = Files.newBufferedWriter(path, how)) {
            text.accept(out);
        }
    }
}
