package dev.isomer.cli;

import dev.isomer.runtime.TraceFile;
import dev.isomer.runtime.TraceSink;
import java.nio.file.Path;

/** The file of {@code --trace}, which is finished even if Ctrl-C ends the command. */
final class TraceOutput implements AutoCloseable {
    private final TraceFile file;

    TraceOutput(Path path) {
        Flags.checkOutput(path);
        file = TraceFile.create(path);
        // The hook stays: closing twice is harmless, and removing a hook throws once the JVM is stopping.
        Runtime.getRuntime().addShutdownHook(new Thread(file::close, "isomer-trace"));
    }

    TraceSink sink() {
        return file;
    }

    @Override
    public void close() {
        file.close();
    }
}
