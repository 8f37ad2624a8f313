package dev.isomer.runtime.pool;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicIntegerArray;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;

/**
 * Daemon threads that help with the regions on a {@link RegionBoard}: they spin between regions, and park when none comes.
 *
 * <p>Unparking costs the waker several microseconds, so it happens only while fewer helpers are <em>awake</em> than the
 * regions under way <em>demand</em>. Only callers write the demand, and the awake count changes only when a helper parks
 * or is woken, so back-to-back regions from one caller move neither between caches.
 *
 * <p>No wake-up is lost. A caller posts and then reads the awake count; a helper lowers that count and then reads the
 * board. All four accesses are volatile, so at least one of the two sees the other.
 *
 * <p>A live thread keeps its class loader from being collected. So the helpers of a pool that nobody closes
 * <em>retire</em> after a long sleep: the thread ends, the helper still counts as asleep, and waking it starts another.
 */
final class Pool {
    /** Outlasts the gaps between a model's kernels, and is a few times what parking and waking would cost. */
    private static final long SPIN_NANOS = 100_000;

    /** With more workers than processors, a spinning helper keeps one that has work from running. */
    private static final long CROWDED_SPIN_NANOS = 2_000;

    /** A thread wakes at most this many, and those wake the rest, so that no caller pays for a whole large pool. */
    private static final int WAKES_PER_THREAD = 4;

    /** Long enough that starting the threads again is nothing beside the pause before it. */
    private static final long RETIRE_NANOS = TimeUnit.SECONDS.toNanos(3);

    // Indices into counters, with 128 bytes around each.
    private static final int DEMAND = 32;
    private static final int AWAKE = 64;
    private static final int COUNTERS_LENGTH = 96;

    private static final AtomicInteger POOLS_STARTED = new AtomicInteger();

    private final RegionBoard board = new RegionBoard();
    private final AtomicIntegerArray counters = new AtomicIntegerArray(COUNTERS_LENGTH);
    private final Worker[] workers;
    private final long spinNanos;
    private final boolean retires;
    private volatile boolean closed;

    /** Held for a region whose chunks all need a thread at once. Two of those could each get half the helpers. */
    private final ReentrantLock reservation = new ReentrantLock(true);

    private Pool(int helpers, boolean retires) {
        this.retires = retires;
        spinNanos = helpers < Runtime.getRuntime().availableProcessors() ? SPIN_NANOS : CROWDED_SPIN_NANOS;
        counters.set(AWAKE, helpers);
        workers = new Worker[helpers];
        int id = POOLS_STARTED.incrementAndGet();
        for (int i = 0; i < helpers; i++) {
            workers[i] = new Worker("isomer-" + id + "-worker-" + (i + 1));
        }
    }

    static Pool start(int helpers, boolean retires) {
        Pool pool = new Pool(helpers, retires);
        try {
            for (Worker worker : pool.workers) {
                worker.thread.start();
            }
        } catch (OutOfMemoryError e) {
            pool.close();
            throw pool.noThreads(e);
        }
        return pool;
    }

    private IsomerException noThreads(OutOfMemoryError e) {
        return new IsomerException(
                Reason.OUT_OF_MEMORY,
                "The system would not start " + workers.length + " threads: " + e.getMessage(),
                e);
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
        try {
            for (int i = 0; retires && i < workers.length; i++) {
                workers[i].recall();
            }
        } catch (OutOfMemoryError e) {
            reservation.unlock();
            throw noThreads(e);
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
            if (workers[i].wake()) {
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

    private enum State {
        AWAKE,
        ASLEEP,
        RETIRED
    }

    private final class Worker implements Runnable {
        private final String name;

        /** Replaced by whoever recalls this worker, before the new thread starts. */
        volatile Thread thread;

        /** Only this worker falls asleep or retires. Whoever makes it awake raises the awake count. */
        private final AtomicReference<State> state = new AtomicReference<>(State.AWAKE);

        /** How much longer it may spin: half the time that it has worked, less the time that it has waited. Its own. */
        private long credit;

        private long busyUntil;

        Worker(String name) {
            this.name = name;
            thread = newThread();
        }

        private Thread newThread() {
            // The shared pool outlives whichever thread uses it, and must keep nothing of that thread's.
            Thread fresh = new Thread(null, this, name, 0, false);
            fresh.setContextClassLoader(Pool.class.getClassLoader());
            fresh.setDaemon(true);
            return fresh;
        }

        @Override
        public void run() {
            Nesting.current().enter();
            Spin spin = new Spin(0);
            while (!closed || reservation.isLocked()) {
                if (!helpOnce(spin) && !sleep()) {
                    return;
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

        /** Returns false if this worker has retired, after which its thread must touch nothing of it. */
        private boolean sleep() {
            state.set(State.ASLEEP);
            counters.getAndDecrement(AWAKE);
            long since = System.nanoTime();
            while (state.get() == State.ASLEEP && !closed && board.peek() == null) {
                if (!retires) {
                    LockSupport.park(Pool.this);
                } else if (System.nanoTime() - since >= RETIRE_NANOS && retire()) {
                    return false;
                } else {
                    LockSupport.parkNanos(Pool.this, RETIRE_NANOS);
                }
                clearInterrupt();
            }
            rouse(State.ASLEEP);
            if (board.peek() != null) {
                meetDemand();
            }
            return true;
        }

        /** The holder of the reservation counts on every thread, so none ends under it. */
        private boolean retire() {
            if (!reservation.tryLock()) {
                return false;
            }
            try {
                return state.compareAndSet(State.ASLEEP, State.RETIRED);
            } finally {
                reservation.unlock();
            }
        }

        /** Returns whether this call woke the worker. */
        boolean wake() {
            if (rouse(State.ASLEEP)) {
                LockSupport.unpark(thread);
                return true;
            }
            try {
                return recall();
            } catch (OutOfMemoryError refused) {
                // The JVM logs the refusal. Whoever is awake does the work, and the next region asks again.
                return false;
            }
        }

        /** Starts a thread for this worker, if it has retired. */
        boolean recall() {
            if (!rouse(State.RETIRED)) {
                return false;
            }
            try {
                Thread fresh = newThread();
                thread = fresh;
                fresh.start();
                return true;
            } catch (OutOfMemoryError e) {
                counters.getAndDecrement(AWAKE);
                state.set(State.RETIRED);
                throw e;
            }
        }

        /** Counts this worker as awake if it was in the state {@code from}, and returns whether it was. */
        private boolean rouse(State from) {
            boolean roused = state.get() == from && state.compareAndSet(from, State.AWAKE);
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
