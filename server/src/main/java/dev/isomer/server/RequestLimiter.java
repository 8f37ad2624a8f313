package dev.isomer.server;

/** Bounds the requests that hold a thread, and counts them, so that a server can stop without cutting one off. */
final class RequestLimiter {
    private final int most;
    private int inside;
    private boolean closed;

    RequestLimiter(int most) {
        this.most = most;
    }

    synchronized void requireOpen() {
        if (closed) {
            throw new ApiError(503, "shutting_down", null, "The server is shutting down.");
        }
    }

    synchronized void enter() {
        requireOpen();
        if (inside == most) {
            throw ApiError.busy("The server is answering " + most + " requests, the most that it takes.");
        }
        inside++;
    }

    synchronized void leave() {
        inside--;
        notifyAll();
    }

    synchronized void close() {
        closed = true;
    }

    /** An interrupt ends the wait, and stays set. */
    synchronized void awaitEmpty() {
        try {
            while (inside > 0) {
                wait();
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }
}
