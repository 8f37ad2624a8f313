package dev.isomer.server;

import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.util.concurrent.CompletableFuture;
import org.eclipse.jetty.http.HttpHeader;
import org.eclipse.jetty.io.Content;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.util.BufferUtil;
import org.jspecify.annotations.Nullable;

/**
 * Receives a body as it arrives, and holds no thread in between. Memory is claimed for the bytes that have come, so to declare
 * a length reserves nothing. Jetty runs one call of {@link #receive} at a time.
 */
final class Upload {
    /** How much of a refused body is read and dropped. A client that is cut off while it writes never sees the refusal. */
    private static final long MOST_DROPPED = 64 << 20;

    /** A buffer that doubles holds its old and its new array at once. */
    static final int HEAP_A_BYTE = 3;

    private final Request request;
    private final ServerSettings settings;
    private final int limit;
    private final MemoryBudget.Claim memory;
    private final CompletableFuture<byte[]> body = new CompletableFuture<>();
    private ByteArrayOutputStream kept = new ByteArrayOutputStream();
    private long received;
    private long dropped;
    private @Nullable Throwable refusal;

    Upload(Request request, ServerSettings settings, int limit, MemoryBudget.Claim memory) {
        this.request = request;
        this.settings = settings;
        this.limit = limit;
        this.memory = memory;
    }

    /** Returns the whole body, or fails with its refusal. */
    CompletableFuture<byte[]> read() {
        receive();
        return body;
    }

    /** Fails with {@code error}, once a body that is on its way and is small enough to wait for has been dropped. */
    CompletableFuture<byte[]> refuse(ApiError error) {
        refusal = error;
        long length = request.getLength();
        return length > 0 && length <= MOST_DROPPED && !request.getHeaders().contains(HttpHeader.EXPECT)
                ? read()
                : CompletableFuture.failedFuture(error);
    }

    private void receive() {
        try {
            for (Content.Chunk chunk = request.read(); chunk != null; chunk = request.read()) {
                if (Content.Chunk.isFailure(chunk)) {
                    throw new ApiError(408, null, null, "The body did not arrive in full.");
                }
                boolean last = chunk.isLast();
                take(chunk.getByteBuffer());
                chunk.release();
                if (refusal != null && (last || dropped > MOST_DROPPED)) {
                    body.completeExceptionally(refusal);
                    return;
                } else if (last) {
                    body.complete(kept.toByteArray());
                    return;
                }
                requirePace();
            }
            // Silence ends with the connection's idle timeout, which comes as a failed chunk.
            requirePace();
            request.demand(this::receive);
        } catch (RuntimeException | OutOfMemoryError failure) {
            body.completeExceptionally(refusal == null ? failure : refusal);
        }
    }

    private void take(ByteBuffer bytes) {
        received += bytes.remaining();
        if (refusal != null) {
            dropped += bytes.remaining();
            return;
        }
        try {
            RequestBody.requireWithin(limit, received);
            memory.grow((long) HEAP_A_BYTE * bytes.remaining());
            kept.writeBytes(BufferUtil.toArray(bytes));
        } catch (ApiError | OutOfMemoryError error) {
            refusal = error;
            kept = new ByteArrayOutputStream();
            memory.close();
        }
    }

    private void requirePace() {
        settings.requireTime(request.getBeginNanoTime());
        if (System.nanoTime() - request.getHeadersNanoTime() > settings.patienceNanos(received)) {
            throw new ApiError(
                    408,
                    null,
                    null,
                    "The body arrived too slowly. It may take the server's --idle-timeout, and a second for each "
                            + (ServerSettings.LEAST_BYTES_A_SECOND >> 10) + " KiB.");
        }
    }
}
