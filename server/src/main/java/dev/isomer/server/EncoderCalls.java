package dev.isomer.server;

import java.io.IOException;
import java.io.InterruptedIOException;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/** The running calls to one encoder. Each runs on another thread, which an interrupt stops, while the request's own watches the client. */
final class EncoderCalls {
    private final String kind;
    private final int most;
    private final Semaphore places;

    EncoderCalls(String kind, int most) {
        this.kind = kind;
        this.most = most;
        places = new Semaphore(most);
    }

    <T> T run(Exchange exchange, Callable<T> call) throws IOException {
        if (!places.tryAcquire()) {
            throw ApiError.busy("The " + kind + " already has " + most + " requests, the most that it takes.");
        }
        // The place and the memory stay taken until the work has really stopped.
        try (ExecutorService worker = Executors.newSingleThreadExecutor(
                Thread.ofPlatform().name("isomer-encoder").daemon().factory())) {
            return await(worker.submit(call), exchange);
        } finally {
            places.release();
        }
    }

    private static <T> T await(Future<T> work, Exchange exchange) throws IOException {
        try {
            while (true) {
                try {
                    return work.get(Exchange.WATCH_MILLIS, TimeUnit.MILLISECONDS);
                } catch (TimeoutException notYet) {
                    exchange.requireWanted();
                }
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new InterruptedIOException("The server stopped.");
        } catch (ExecutionException e) {
            throw e.getCause() instanceof RuntimeException failure ? failure : new IllegalStateException(e.getCause());
        } finally {
            work.cancel(true);
        }
    }
}
