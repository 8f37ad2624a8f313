package dev.isomer.runtime;

import dev.isomer.runtime.file.FileKind;
import dev.isomer.runtime.task.Recording;
import dev.isomer.runtime.trace.TraceEntry;
import dev.isomer.runtime.trace.TraceLanes;
import java.io.BufferedOutputStream;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * Streams events to a JSON file in the Trace Event format, which Perfetto and Chromium's {@code about:tracing} show with
 * a lane for each worker. Thread-safe, and its memory does not grow with the trace. The file is whole once it is closed.
 *
 * <p>A failed write ends the trace. It is thrown with {@link Reason#IO} from the work that met it, and again from {@link
 * #close}.
 */
public final class TraceFile implements TraceSink, AutoCloseable {
    private static final int BUFFER_BYTES = 1 << 16;

    private final String name;
    private final OutputStream out;
    private final long process = ProcessHandle.current().pid();

    // Written under this object's lock.
    private final TraceLanes lanes = new TraceLanes();
    private @Nullable IOException failure;
    private final AtomicLong arrows = new AtomicLong();
    private long recordings;
    private boolean closed;
    private volatile boolean writing = true;

    TraceFile(String name, OutputStream destination) {
        this.name = name;
        out = new BufferedOutputStream(destination, BUFFER_BYTES);
        write("{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n" + naming("process_name", 0, "isomer"));
    }

    /**
     * Starts a trace at {@code path}, in place of an earlier one, whose permissions it keeps. The path may name a pipe.
     *
     * @throws IsomerException {@link Reason#INVALID_INPUT} if the file that is there is plainly not a trace
     */
    public static TraceFile create(Path path) {
        FileKind.TRACE.requireReplaceable(path);
        try {
            // Not a channel, which the interrupt of any one worker could close.
            return new TraceFile(path.toString(), new FileOutputStream(path.toFile()));
        } catch (IOException e) {
            // The message is the path, and then the system's reason in brackets.
            throw new IsomerException(Reason.IO, "Cannot write the trace " + e.getMessage() + ".", e);
        }
    }

    @Override
    public void accept(TraceEvent event) {
        if (event instanceof Recording recording) {
            add(recording);
        } else {
            add(TraceEntry.of(event));
        }
    }

    /** Recordings are numbered in the file's order, so that an audit can tell when one has been lost. */
    private synchronized void add(Recording recording) {
        TraceEntry.of(recording, recordings++, arrows).forEach(this::add);
    }

    private synchronized void add(TraceEntry entry) {
        if (!writing) {
            return;
        }
        long lane = lanes.of(entry.worker());
        if (lanes.needsName(lane)) {
            write(",\n" + naming("thread_name", lane, entry.worker()));
        }
        write(",\n" + entry.json(process, lane));
    }

    private String naming(String kind, long lane, String text) {
        return TraceEntry.metadata(kind).arg("name", text).json(process, lane);
    }

    private void write(String text) {
        try {
            out.write(text.getBytes(StandardCharsets.US_ASCII));
        } catch (IOException e) {
            failure = e;
            writing = false;
            throw unwritable(e);
        }
    }

    private IsomerException unwritable(IOException e) {
        return new IsomerException(Reason.IO, "Cannot write the trace " + name + " (" + e.getMessage() + ").", e);
    }

    /** Returns true until the trace is closed or a write fails. */
    @Override
    public boolean enabled() {
        return writing;
    }

    /** Ends the trace. Work may go on, and is no longer traced. Closing again does nothing. */
    @Override
    public synchronized void close() {
        if (closed) {
            return;
        }
        closed = true;
        writing = false;
        try (out) {
            if (failure != null) {
                throw unwritable(failure);
            }
            write("\n]}\n");
        } catch (IOException e) {
            throw unwritable(e);
        }
    }
}
