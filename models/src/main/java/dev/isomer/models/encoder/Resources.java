package dev.isomer.models.encoder;

import java.util.Deque;
import java.util.concurrent.ConcurrentLinkedDeque;

/** What a loaded model must free. Thread-safe. */
public final class Resources implements AutoCloseable {
    private final Deque<Runnable> releases = new ConcurrentLinkedDeque<>();

    Resources() {}

    /** Adds what frees one thing. */
    public void add(Runnable release) {
        releases.push(release);
    }

    /** Frees them all, the latest first. Idempotent. */
    @Override
    public void close() {
        for (Runnable release = releases.poll(); release != null; release = releases.poll()) {
            release.run();
        }
    }
}
