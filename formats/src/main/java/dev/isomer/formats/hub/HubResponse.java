package dev.isomer.formats.hub;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Flow;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;

/** An HTTP answer whose every wait has a time limit. The JDK's own body streams would wait for ever on a stall. */
final class HubResponse implements AutoCloseable {
    /** Bytes, a failure, or with neither, the end. */
    private record Signal(
            @Nullable List<ByteBuffer> bytes, @Nullable Throwable failure) {}

    private final HttpResponse<?> head;
    private final long timeoutMillis;
    private final BlockingQueue<Signal> signals = new LinkedBlockingQueue<>();
    private volatile Flow.@Nullable Subscription subscription;
    private volatile boolean closed;

    private HubResponse(HttpResponse<?> head, long timeoutMillis) {
        this.head = head;
        this.timeoutMillis = timeoutMillis;
    }

    static HubResponse of(HttpClient http, HttpRequest request, long timeoutMillis) throws IOException {
        CompletableFuture<HttpResponse<Flow.Publisher<List<ByteBuffer>>>> pending =
                http.sendAsync(request, HttpResponse.BodyHandlers.ofPublisher());
        try {
            var head = pending.get(timeoutMillis, TimeUnit.MILLISECONDS);
            HubResponse response = new HubResponse(head, timeoutMillis);
            // A proxy's refusal to open a tunnel arrives with no body at all.
            if (head.body() == null) {
                response.signals.add(new Signal(null, null));
            } else {
                head.body().subscribe(response.new Receiver());
            }
            return response;
        } catch (ExecutionException e) {
            throw e.getCause() instanceof IOException io ? io : new IOException(e.getCause());
        } catch (TimeoutException e) {
            pending.cancel(true);
            throw stalled(timeoutMillis);
        } catch (InterruptedException e) {
            pending.cancel(true);
            throw cancelled(e);
        }
    }

    static IsomerException cancelled(InterruptedException e) {
        Thread.currentThread().interrupt();
        return new IsomerException(Reason.CANCELLED, "The download was interrupted. It resumes on the next load.", e);
    }

    private static IOException stalled(long millis) {
        return new IOException("the server sent nothing for " + millis / 1000.0 + " seconds");
    }

    int status() {
        return head.statusCode();
    }

    boolean isRedirect() {
        return List.of(301, 302, 303, 307, 308).contains(status());
    }

    boolean isDenial() {
        return status() == 401 || status() == 403;
    }

    /** Returns a header's value, or the empty string. */
    String header(String name) {
        return head.headers().firstValue(name).orElse("");
    }

    /** Returns a header's value as a count, or -1. */
    long number(String name) {
        try {
            return Math.max(-1, Long.parseLong(header(name)));
        } catch (NumberFormatException e) {
            return -1;
        }
    }

    /** Returns the next part of the body, or null at its end. */
    @Nullable
    List<ByteBuffer> read() throws IOException {
        Signal signal;
        try {
            signal = signals.poll(timeoutMillis, TimeUnit.MILLISECONDS);
        } catch (InterruptedException e) {
            throw cancelled(e);
        }
        if (signal == null) {
            throw stalled(timeoutMillis);
        }
        if (signal.failure != null) {
            throw new IOException("the connection broke off", signal.failure);
        }
        Flow.Subscription source = subscription;
        if (source != null) {
            source.request(1);
        }
        return signal.bytes;
    }

    /** Returns the whole body, which may have at most {@code limit} bytes. */
    byte[] readAll(int limit) throws IOException {
        ByteArrayOutputStream body = new ByteArrayOutputStream();
        for (List<ByteBuffer> buffers = read(); buffers != null; buffers = read()) {
            for (ByteBuffer buffer : buffers) {
                if (buffer.remaining() > limit - body.size()) {
                    throw new IsomerException(
                            Reason.TOO_LONG, "The answer from " + head.uri() + " has more than " + limit + " bytes.");
                }
                byte[] bytes = new byte[buffer.remaining()];
                buffer.get(bytes);
                body.writeBytes(bytes);
            }
        }
        return body.toByteArray();
    }

    @Override
    public void close() {
        closed = true;
        Flow.Subscription source = subscription;
        // An answer to HEAD has no body to abandon, and cancelling it could cost the connection.
        if (source != null && !head.request().method().equals("HEAD")) {
            source.cancel();
        }
    }

    private final class Receiver implements Flow.Subscriber<List<ByteBuffer>> {
        @Override
        public void onSubscribe(Flow.Subscription source) {
            subscription = source;
            if (closed) {
                source.cancel();
            } else {
                source.request(16);
            }
        }

        @Override
        public void onNext(List<ByteBuffer> bytes) {
            signals.add(new Signal(bytes, null));
        }

        @Override
        public void onError(Throwable failure) {
            signals.add(new Signal(null, failure));
        }

        @Override
        public void onComplete() {
            signals.add(new Signal(null, null));
        }
    }
}
