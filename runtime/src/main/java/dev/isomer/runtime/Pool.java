package dev.isomer.runtime;

import dev.isomer.runtime.crew.Spin;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicIntegerArray;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;

/**
 * Daemon threads that help with the regions on a {@link Board}: they spin between regions, and park when none comes.
 *
 * <p>Unparking costs the waker several microseconds, so it happens only while fewer helpers are <em>awake</em> than the
 * regions under way <em>demand</em>. Only callers write the demand, and the awake count changes only when a helper parks
 * or is woken, so back-to-back regions from one caller move neither between caches.
 *
 * <p>No wake-up is lost. A caller posts and then reads the awake count; a helper lowers that count and then reads the
 * board. All four accesses are volatile, so at least one of the two sees the other.
 */
final class Pool {
    /** Outlasts the gaps between a model's kernels, and is a few times what parking and waking would cost. */
    private static final long SPIN_NANOS = 100_000;

    /** With more workers than processors, a spinning helper keeps one that has work from running. */
    private static final long CROWDED_SPIN_NANOS = 2_000;

    /** A thread wakes at most this many, and those wake the rest, so that no caller pays for a whole large pool. */
    private static final int WAKES_PER_THREAD = 4;

    // Indices into counters, with 128 bytes around each.
    private static final int DEMAND = 32;
    private static final int AWAKE = 64;
    private static final int COUNTERS_LENGTH = 96;

    private static final AtomicInteger POOLS_STARTED = new AtomicInteger();

    private final Board board = new Board();
    private final AtomicIntegerArray counters = new AtomicIntegerArray(COUNTERS_LENGTH);
    private final Worker[] workers;
    private final long spinNanos;
    private volatile boolean closed;

    /** Held for a region whose chunks all need a thread at once. Two of those could each get half the helpers. */
    private final ReentrantLock reservation = new ReentrantLock(true);

    private Pool(int helpers) {
        spinNanos = helpers < Runtime.getRuntime().availableProcessors() ? SPIN_NANOS : CROWDED_SPIN_NANOS;
        counters.set(AWAKE, helpers);
        workers = new Worker[helpers];
        int id = POOLS_STARTED.incrementAndGet();
        for (int i = 0; i < helpers; i++) {
            workers[i] = new Worker("isomer-" + id + "-worker-" + (i + 1));
        }
    }

    static Pool start(int helpers) {
        Pool pool = new Pool(helpers);
        try {
            for (Worker worker : pool.workers) {
                worker.thread.start();
            }
        } catch (OutOfMemoryError e) {
            pool.close();
            throw new IsomerException(
                    Reason.OUT_OF_MEMORY, "The system would not start " + helpers + " threads: " + e.getMessage(), e);
        }
        return pool;
    }

    /** Calls for helpers, and returns false if the pool is closed. Either way, {@link #release} must follow. */
    boolean offer(Region region) {
        counters.getAndAdd(DEMAND, region.tasks() - 1);
        if (closed) {
            return false;
        }
        board.post(region);
        meetDemand();
        return true;
    }

    /** Like {@link #offer}, for the holder of the reservation: every helper comes, once it is free. */
    @SuppressWarnings("ThreadPriorityCheck") // The helpers that will free a slot may need this processor.
    void summon(Region region) {
        counters.getAndAdd(DEMAND, region.tasks() - 1);
        while (!board.post(region)) {
            Thread.yield();
        }
        meetDemand();
    }

    /** Waits for the reservation, and returns false without it if the pool is closed. */
    boolean reserve(long nanos) throws InterruptedException, TimeoutException {
        if (!reservation.tryLock(nanos, TimeUnit.NANOSECONDS)) {
            throw new TimeoutException();
        }
        if (closed) {
            reservation.unlock();
            return false;
        }
        return true;
    }

    void unreserve() {
        reservation.unlock();
    }

    boolean crowded() {
        return spinNanos == CROWDED_SPIN_NANOS;
    }

    void release(Region region) {
        counters.getAndAdd(DEMAND, 1 - region.tasks());
    }

    private void meetDemand() {
        int missing = Math.min(counters.get(DEMAND), workers.length) - counters.get(AWAKE);
        int wakes = Math.min(missing, WAKES_PER_THREAD);
        for (int i = 0; wakes > 0 && i < workers.length; i++) {
            if (workers[i].rouse()) {
                LockSupport.unpark(workers[i].thread);
                wakes--;
            }
        }
    }

    void close() {
        closed = true;
        for (Worker worker : workers) {
            LockSupport.unpark(worker.thread);
        }
        // From inside a region, this could be a helper waiting for itself.
        if (!Nesting.current().inRegion()) {
            awaitWorkers();
        }
    }

    private void awaitWorkers() {
        boolean interrupted = false;
        for (Worker worker : workers) {
            while (worker.thread.isAlive()) {
                try {
                    worker.thread.join();
                } catch (InterruptedException e) {
                    interrupted = true;
                }
            }
        }
        if (interrupted) {
            Thread.currentThread().interrupt();
        }
    }

    private final class Worker implements Runnable {
        final Thread thread;

        /** Set by this worker. Whoever clears it raises the awake count. */
        private final AtomicBoolean asleep = new AtomicBoolean();

        /** How much longer it may spin: half the time that it has worked, less the time that it has waited. Its own. */
        private long credit;

        private long busyUntil;

        Worker(String name) {
            // The shared pool outlives whichever thread first uses it, and must keep nothing of that thread's.
            thread = new Thread(null, this, name, 0, false);
            thread.setContextClassLoader(Pool.class.getClassLoader());
            thread.setDaemon(true);
        }

        @Override
        public void run() {
            Nesting.current().enter();
            Spin spin = new Spin(0);
            while (!closed || reservation.isLocked()) {
                if (!helpOnce(spin)) {
                    sleep();
                }
            }
        }

        /** Helps with one region, or returns false if none is posted in time. */
        private boolean helpOnce(Spin spin) {
            long idleFrom = busyUntil;
            spin.restart(spinNanos + (spinNanos == SPIN_NANOS ? credit : 0));
            do {
                Region region = board.peek();
                if (region != null) {
                    long start = System.nanoTime();
                    region.help();
                    busyUntil = System.nanoTime();
                    credit = Math.min(
                            Math.max(0, credit - (start - idleFrom)) + (busyUntil - start) / 2, Spin.LONGEST_NANOS);
                    clearInterrupt();
                    return true;
                }
            } while (spin.again());
            credit = 0;
            return false;
        }

        private void sleep() {
            asleep.set(true);
            counters.getAndDecrement(AWAKE);
            while (asleep.get() && !closed && board.peek() == null) {
                LockSupport.park(Pool.this);
                clearInterrupt();
            }
            rouse();
            if (board.peek() != null) {
                meetDemand();
            }
        }

        /** Counts this worker as awake, and returns whether it was asleep. */
        boolean rouse() {
            boolean roused = asleep.get() && asleep.compareAndSet(true, false);
            if (roused) {
                counters.getAndIncrement(AWAKE);
            }
            return roused;
        }

        /** An interrupt left by one body must not reach the next, nor keep this thread from parking. */
        private static void clearInterrupt() {
            Thread.interrupted();
        }
    }
}
