package dev.isomer.server;

import dev.isomer.formats.json.JsonText;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.eclipse.jetty.http.HttpHeader;
import org.eclipse.jetty.io.EndPoint;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.server.Response;
import org.eclipse.jetty.util.BufferUtil;
import org.eclipse.jetty.util.Callback;

/**
 * The way back to one client, for the thread that answers it. Each method that writes blocks, and throws {@link IOException}
 * once the client has left, stalled or fallen too far behind.
 */
final class Exchange {
    static final String JSON = "application/json";

    /** How long a thread that waits or works for a request goes without looking at its client. */
    static final long WATCH_MILLIS = 50;

    /** The most that is written at once, so that a client earns time only by what it has accepted. */
    private static final int SLICE_BYTES = 64 << 10;

    private final Thread thread = Thread.currentThread();
    private final Response response;
    private final ServerSettings settings;
    private final MemoryBudget.Claim memory;
    private final String key;
    private final long began;
    private final EndPoint socket;
    private final ByteBuffer ahead = BufferUtil.allocate(1024);
    private final StringBuilder unsent = new StringBuilder();
    private boolean readAhead;
    private long watched = System.nanoTime();
    private long written;
    private long waitedNanos;

    /** Creates the exchange of a request whose whole body has been read. */
    Exchange(Request request, Response response, ServerSettings settings, MemoryBudget.Claim memory) {
        this.response = response;
        this.settings = settings;
        this.memory = memory;
        key = AccessControl.key(request);
        began = request.getBeginNanoTime();
        socket = request.getConnectionMetaData().getConnection().getEndPoint();
    }

    String key() {
        return key;
    }

    /** Claims heap for the answer, or refuses. Any thread may call this. */
    void claim(long bytes) {
        memory.grow(bytes);
    }

    /**
     * Throws if the client has closed its side, or the request's time is up. Jetty does not read an HTTP/1 connection while it
     * handles a request, so only a read of our own can tell.
     */
    void requireWanted() throws IOException {
        settings.requireTime(began);
        BufferUtil.clear(ahead);
        int count = socket.fill(ahead);
        if (count < 0) {
            throw new IOException("The client closed the connection.");
        }
        readAhead |= count > 0;
        watched = System.nanoTime();
    }

    /**
     * A model's condition for cancelling, which throws the reason rather than return true. Any thread may ask, but only this
     * exchange's own looks at the client: another could outlive the request, and read the next one.
     */
    boolean throwIfUnwanted() {
        settings.requireTime(began);
        if (Thread.currentThread().equals(thread)
                && System.nanoTime() - watched > TimeUnit.MILLISECONDS.toNanos(WATCH_MILLIS)) {
            try {
                requireWanted();
            } catch (IOException gone) {
                throw new UncheckedIOException(gone);
            }
        }
        return false;
    }

    void send(Map<String, ?> json) throws IOException {
        sendLastPart(JsonText.line(json));
    }

    void sendText(String mediaType, String text) throws IOException {
        response.getHeaders().put("X-Content-Type-Options", "nosniff");
        unsent.append(text);
        writeUnsent(mediaType + "; charset=utf-8", true);
    }

    /** Adds to a JSON answer, and writes once there is enough. */
    void sendPart(String json) throws IOException {
        if (unsent.append(json).length() >= SLICE_BYTES) {
            writeUnsent(JSON, false);
        }
    }

    void sendLastPart(String json) throws IOException {
        unsent.append(json);
        writeUnsent(JSON, true);
    }

    /** Adds a server-sent event to what the next flush writes. */
    void event(Map<String, ?> json) {
        unsent.append("data: ");
        // JSON allows these raw, but clients that split as Python's splitlines does would end the event at them.
        JsonText.line(json).chars().forEach(c -> {
            if (c == 0x85 || c == 0x2028 || c == 0x2029) {
                unsent.append(String.format("\\u%04x", c));
            } else {
                unsent.append((char) c);
            }
        });
        unsent.append("\n\n");
    }

    void flushEvents() throws IOException {
        if (!unsent.isEmpty()) {
            writeEvents(false);
        }
    }

    void endEvents() throws IOException {
        unsent.append("data: [DONE]\n\n");
        writeEvents(true);
    }

    private void writeEvents(boolean last) throws IOException {
        if (!response.isCommitted()) {
            response.getHeaders().put(HttpHeader.CACHE_CONTROL, "no-cache");
        }
        writeUnsent("text/event-stream; charset=utf-8", last);
    }

    private void writeUnsent(String contentType, boolean last) throws IOException {
        if (!response.isCommitted()) {
            response.getHeaders().put(HttpHeader.CONTENT_TYPE, contentType);
        }
        write(last, unsent.toString());
        unsent.setLength(0);
    }

    /** Sends an error: with its status, or as the last event of a stream that has begun. */
    void refuse(ApiError error) throws IOException {
        if (response.isCommitted()) {
            event(error.json());
            writeEvents(true);
        } else {
            write(true, describe(error, response));
        }
    }

    /** Sets an error's status and headers, and returns its body. */
    static String describe(ApiError error, Response response) {
        response.setStatus(error.status);
        response.getHeaders().put(HttpHeader.CONTENT_TYPE, JSON);
        if (error.status == 429 || error.status == 503) {
            response.getHeaders().put(HttpHeader.RETRY_AFTER, "1");
        } else if (error.status == 401) {
            response.getHeaders().put(HttpHeader.WWW_AUTHENTICATE, "Bearer");
        }
        return JsonText.line(error.json());
    }

    private void write(boolean last, String text) throws IOException {
        if (readAhead && !response.isCommitted()) {
            response.getHeaders().put(HttpHeader.CONNECTION, "close");
        }
        byte[] bytes = text.getBytes(StandardCharsets.UTF_8);
        if (last && !response.isCommitted()) {
            response.getHeaders().put(HttpHeader.CONTENT_LENGTH, bytes.length);
        }
        for (int at = 0; at < bytes.length; at += SLICE_BYTES) {
            int length = Math.min(SLICE_BYTES, bytes.length - at);
            write(last && at + length == bytes.length, ByteBuffer.wrap(bytes, at, length));
        }
        if (last && readAhead) {
            // The start of a pipelined request has been taken from Jetty. HTTP has the client send that again.
            socket.close();
        }
    }

    private void write(boolean last, ByteBuffer slice) throws IOException {
        Callback.Completable accepted = new Callback.Completable();
        written += slice.remaining();
        response.write(last, slice, accepted);
        long start = System.nanoTime();
        try {
            accepted.get(settings.patienceNanos(written) - waitedNanos, TimeUnit.NANOSECONDS);
        } catch (ExecutionException | TimeoutException e) {
            throw new IOException("The client left, or reads too slowly.", e);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new InterruptedIOException("The server stopped.");
        }
        waitedNanos += System.nanoTime() - start;
    }
}
