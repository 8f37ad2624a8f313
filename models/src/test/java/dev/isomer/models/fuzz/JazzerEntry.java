package dev.isomer.models.fuzz;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;

/** What Jazzer calls, by these names. {@code models/fuzz} starts it. */
public final class JazzerEntry {
    private static Target target;
    private static Path file;

    private JazzerEntry() {}

    /** Takes a target's name and a folder, and writes the target's seeds into that folder's {@code corpus}. */
    public static void fuzzerInitialize(String[] arguments) throws IOException {
        target = Target.valueOf(arguments[0].toUpperCase(Locale.ROOT));
        file = Path.of(arguments[1], "input");
        List<byte[]> seeds = target.seeds(file);
        for (int i = 0; i < seeds.size(); i++) {
            Files.write(Path.of(arguments[1], "corpus", "seed-" + i), seeds.get(i));
        }
    }

    /** Runs the target on one input. */
    public static void fuzzerTestOneInput(byte[] bytes) throws IOException {
        target.accepts(bytes, file);
    }
}
