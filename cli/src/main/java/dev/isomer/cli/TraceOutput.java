package dev.isomer.cli;

import dev.isomer.runtime.TraceEvent;
import dev.isomer.runtime.TraceFile;
import dev.isomer.runtime.TraceSink;
import org.jspecify.annotations.Nullable;

/** The file of {@code --trace}, which starts at the first event, and is finished even if Ctrl-C ends the command. */
final class TraceOutput implements TraceSink, AutoCloseable {
    private final OutputFile output;

    // Written under this object's lock.
    private volatile @Nullable TraceFile file;
    private volatile boolean closed;

    TraceOutput(OutputFile output) {
        this.output = output;
        // Whoever reads a pipe waits until it has been opened.
        if (output.isPipe()) {
            start();
        }
        // The hook stays: closing twice is harmless, and removing a hook throws once the JVM is stopping.
        Runtime.getRuntime().addShutdownHook(new Thread(this::close, "isomer-trace"));
    }

    /** Starts the file, unless that is done or too late. */
    synchronized void start() {
        if (file == null && !closed) {
            file = output.open(TraceFile::create);
        }
    }

    @Override
    public void accept(TraceEvent event) {
        if (file == null) {
            start();
        }
        TraceFile started = file;
        if (started != null) {
            started.accept(event);
        }
    }

    @Override
    public boolean enabled() {
        TraceFile started = file;
        return started == null ? !closed : started.enabled();
    }

    @Override
    public synchronized void close() {
        closed = true;
        if (file != null) {
            file.close();
        }
    }
}
