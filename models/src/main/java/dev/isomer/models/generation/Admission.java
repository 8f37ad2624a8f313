package dev.isomer.models.generation;

import static dev.isomer.tensor.KvCache.PAGE;

import dev.isomer.models.decoder.Decoder;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.SequencedSet;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;

/**
 * Lets requests run in the order of their arrival, within limits on their number and on their pages of the KV cache.
 *
 * <p>A request takes its place before its prompt is made and its schemas are compiled, and counts as waiting meanwhile. So the
 * limits bound that work too, and a request that is refused has cost nothing.
 *
 * <p>An answer's length is not known beforehand, and to set the longest aside would let few run. So a request is granted
 * pages as it grows. When none is left, the youngest gives all of its own back, returns to the head of the queue, and later
 * reads its tokens again, which changes no bit. The oldest never gives way and any request fits alone, so all end.
 */
public final class Admission {
    /** How often a waiting request looks at what cannot wake it: its deadline, its condition and the model's close. */
    private static final long POLL_MILLIS = 20;

    /** One for each 256 MiB of heap. A request's schemas can take up to half of that while they are compiled. */
    private static final long LARGE_GRAMMARS = Math.max(1, Runtime.getRuntime().maxMemory() >> 28);

    /** The most requests that run, the most that wait, and the most tokens in the cache. */
    public record Limits(int running, int queued, int cacheTokens) {
        /** Returns the cache's limit in whole pages. */
        public int pages() {
            return Math.ceilDiv(cacheTokens, PAGE);
        }
    }

    /** The requests at one moment. */
    public record Counts(int running, int queued) {}

    private final Limits limits;
    private final int recurrentPages;

    // The lock guards these and the places. The first two sets are in order of arrival,
    // and all who run came before all who wait.
    private final ReentrantLock lock = new ReentrantLock();
    private final SequencedSet<Place> running = new LinkedHashSet<>();
    private final SequencedSet<Place> queue = new LinkedHashSet<>();
    private final Set<Place> preparing = new HashSet<>();
    private final Set<Place> largeGrammars = new HashSet<>();
    private int freePages;

    /**
     * Starts with no request.
     *
     * @param recurrentPages what each request's recurrent states count as. The first one's come on top of the limit, so that any
     *     request fits alone
     */
    public Admission(Limits limits, int recurrentPages) {
        this.limits = limits;
        this.recurrentPages = recurrentPages;
        this.freePages = limits.pages() + recurrentPages;
    }

    private int pages(int tokens) {
        return Math.ceilDiv(tokens, PAGE) + recurrentPages;
    }

    /** Returns the place of a request that has yet to be prepared, or refuses if the queue is full. */
    public Place enter() {
        lock.lock();
        try {
            long vacant = queue.isEmpty() ? limits.running() - running.size() : 0;
            if (waiting() >= vacant + limits.queued()) {
                throw busy();
            }
            Place place = new Place();
            preparing.add(place);
            return place;
        } finally {
            lock.unlock();
        }
    }

    private int waiting() {
        return preparing.size() + queue.size();
    }

    private IsomerException busy() {
        return new IsomerException(
                Reason.BUSY,
                "The model is busy, with " + running.size() + " running and " + waiting()
                        + " waiting, and the queue's limit is " + limits.queued() + ". Try again later.");
    }

    public Counts counts() {
        lock.lock();
        try {
            return new Counts(running.size(), waiting());
        } finally {
            lock.unlock();
        }
    }

    /** Serves those who run before any who wait. If one of them stays short, it wakes the youngest to give way. */
    private void grant() {
        for (Place place : running) {
            if (!place.fill()) {
                running.getLast().changed.signal();
                return;
            }
        }
        while (!queue.isEmpty()
                && running.size() < limits.running()
                && queue.getFirst().fill()) {
            running.add(queue.removeFirst());
        }
    }

    /** One request's claim. It is for the request's thread, but for {@link #wake}. */
    public final class Place implements AutoCloseable {
        private final Condition changed = lock.newCondition();
        private int wanted;
        private int held;
        private @Nullable Thread thread;

        private Place() {}

        /** Returns once the request is one of the few that may hold a large grammar, which it then is until it ends. */
        public void awaitRoomForLargeGrammar(Runnable check) {
            while (true) {
                lock.lock();
                try {
                    if (largeGrammars.size() < LARGE_GRAMMARS) {
                        largeGrammars.add(this);
                    }
                    if (largeGrammars.contains(this)) {
                        return;
                    }
                    pause();
                } finally {
                    lock.unlock();
                }
                check.run();
            }
        }

        /** Queues the prepared request, to start with room for so many tokens, or refuses if it must wait and may not. */
        public void join(int tokens) {
            lock.lock();
            try {
                wanted = pages(tokens);
                preparing.remove(this);
                queue.add(this);
                grant();
                if (queue.contains(this) && queue.size() > limits.queued()) {
                    queue.remove(this);
                    throw busy();
                }
            } finally {
                lock.unlock();
            }
        }

        private boolean fill() {
            if (wanted - held > freePages) {
                return false;
            } else if (wanted > held) {
                freePages -= wanted - held;
                held = wanted;
                changed.signal();
            }
            return true;
        }

        /**
         * Returns once the request runs and may hold so many tokens.
         *
         * @param check throws if the request should end
         * @param release gives back all the request's pages, when it must make way
         */
        public void await(int tokens, Runnable check, Runnable release) {
            while (true) {
                check.run();
                lock.lock();
                try {
                    thread = Thread.currentThread();
                    if (pages(tokens) > wanted) {
                        wanted = pages(tokens);
                        grant();
                    }
                    if (mustGiveWay()) {
                        release.run();
                        leave();
                        queue.addFirst(this);
                        grant();
                    }
                    if (held == wanted) {
                        return;
                    }
                    pause();
                } finally {
                    lock.unlock();
                }
            }
        }

        /**
         * Returns how many tokens, from 1 to {@code most}, a step may add so that each can be taken back. It never waits, and takes
         * only what no other request is about to need: a page that leaves one for each of them, and its share of the free room for
         * recurrent states, of which each token needs its own until the next step.
         */
        int roomForDraft(int length, int most) {
            lock.lock();
            try {
                int spare = queue.isEmpty() ? Math.max(0, freePages - (running.size() - 1)) : 0;
                int lacking = Math.max(0, pages(length + most) - held);
                if (lacking > 0 && lacking <= spare) {
                    wanted = held + lacking;
                    fill();
                    spare -= lacking;
                }
                long tokens = (long) (held - recurrentPages) * PAGE - length;
                long states = recurrentPages == 0
                        ? most
                        : 1 + (long) spare * Decoder.ROWS_A_SEQUENCE / recurrentPages / running.size();
                return Math.clamp(Math.min(tokens, states), 1, most);
            } finally {
                lock.unlock();
            }
        }

        @SuppressWarnings("WaitNotInLoop") // Its callers loop.
        private void pause() {
            refuseToWaitForItself();
            try {
                var _ = changed.await(POLL_MILLIS, TimeUnit.MILLISECONDS);
            } catch (InterruptedException interrupt) {
                Thread.currentThread().interrupt();
                throw new IsomerException(Reason.CANCELLED, "Interrupted while generating.", interrupt);
            }
        }

        private boolean mustGiveWay() {
            return running.size() > 1
                    && equals(running.getLast())
                    && running.stream().anyMatch(place -> place.held < place.wanted);
        }

        private void refuseToWaitForItself() {
            for (Place other : running) {
                if (!equals(other) && Thread.currentThread().equals(other.thread)) {
                    throw new IsomerException(
                            Reason.BUSY,
                            "The model is busy, and a call from one of its callbacks cannot wait: it might wait for itself.");
                }
            }
        }

        /** Makes a waiting request run its check now. */
        public void wake() {
            lock.lock();
            try {
                changed.signal();
            } finally {
                lock.unlock();
            }
        }

        private void leave() {
            running.remove(this);
            queue.remove(this);
            freePages += held;
            held = 0;
        }

        /** Ends the claim. The request must hold no page. Idempotent. */
        @Override
        public void close() {
            lock.lock();
            try {
                preparing.remove(this);
                largeGrammars.remove(this);
                leave();
                grant();
            } finally {
                lock.unlock();
            }
        }
    }
}
