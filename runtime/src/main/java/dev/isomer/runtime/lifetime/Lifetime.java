package dev.isomer.runtime.lifetime;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.util.concurrent.locks.ReentrantReadWriteLock;

/** Lets many calls run until one close, which tells them to stop and waits for them. */
public final class Lifetime {
    private final String owner;
    private final ReentrantReadWriteLock calls = new ReentrantReadWriteLock();
    private volatile boolean closed;

    public Lifetime(String owner) {
        this.owner = owner;
    }

    /** Starts a call, which must {@link #exit} on the same thread. */
    public void enter() {
        if (!closed && calls.readLock().tryLock()) {
            if (!closed) {
                return;
            }
            exit();
        }
        throw new IsomerException(Reason.CLOSED, owner + " is closed");
    }

    public void exit() {
        calls.readLock().unlock();
    }

    /** Returns whether a close has begun, so that a running call should give up. */
    public boolean closed() {
        return closed;
    }

    /** Refuses new calls, waits for the running ones, and then runs {@code release}, which must be idempotent. */
    public void close(Runnable release) {
        if (calls.getReadHoldCount() > 0) {
            throw new IsomerException(
                    Reason.INVALID_INPUT, owner + " cannot be closed from inside one of its own calls");
        }
        closed = true;
        calls.writeLock().lock();
        try {
            release.run();
        } finally {
            calls.writeLock().unlock();
        }
    }
}
