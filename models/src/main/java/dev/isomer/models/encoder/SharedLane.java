package dev.isomer.models.encoder;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.SequencedSet;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Function;

/**
 * Gives many callers a lane in the order of their arrival, and merges the steps that wait for it. Thread-safe.
 *
 * <p>It has no thread of its own. The caller at the head of the queue runs its step, together with those behind it that fit.
 * A long list queues one step at a time, so others get their turns between.
 *
 * <p>The callers that a step has served often come straight back. If those that waited meanwhile went ahead, the two groups
 * would never meet. So a leader gives them a moment. A lone caller is the only one expected, and so starts at once.
 *
 * <p>If a merged step fails, the others keep their places. Unless its leader was interrupted, the fault may be any one's, so
 * they all run by themselves next, and only that caller fails.
 */
final class SharedLane {
    private static final long MOST_PATIENCE = Duration.ofMillis(2).toNanos();

    /** A leader waits for at most one part in so many of the last step's time. */
    private static final int PATIENCE_SHARE = 8;

    private final class Ticket {
        final Step step;
        final float[][] results;
        final Condition changed = lock.newCondition();
        boolean merges = true;
        boolean served;

        Ticket(Step step) {
            this.step = step;
            results = new float[step.size()][];
        }
    }

    /** A text of a merged step. */
    private record Member(Ticket ticket, int index) {
        Tokens text() {
            return ticket.step.texts().get(index);
        }
    }

    private final Function<Step, float[]> lane;
    private final Head head;
    private final StepLimits limits;

    // The lock guards the tickets' flags and the fields below. No step runs under it. A running step's tickets stay in
    // the
    // queue.
    private final ReentrantLock lock = new ReentrantLock();
    private final SequencedSet<Ticket> queue = new LinkedHashSet<>();

    /** How many callers the last step served, less those that have arrived since. */
    private int expected;

    private long expectedUntil;

    SharedLane(Function<Step, float[]> lane, Head head, StepLimits limits) {
        this.lane = lane;
        this.head = head;
        this.limits = limits;
    }

    /**
     * Returns the head's rows for each text of a step.
     *
     * @param check is run on this thread, first and again before it leads a step, and may throw to end the call
     */
    float[][] run(Step step, Runnable check) {
        check.run();
        Ticket own = new Ticket(step);
        try {
            awaitTurn(own);
            while (!own.served) {
                check.run();
                lead(gather(own));
            }
            return own.results;
        } finally {
            leave(own);
        }
    }

    /** Queues a ticket, and waits until it has been served or is to lead. */
    private void awaitTurn(Ticket own) {
        lock.lock();
        try {
            queue.add(own);
            if (expected > 0 && --expected == 0) {
                queue.getFirst().changed.signal();
            }
            while (!own.served && !own.equals(queue.getFirst())) {
                own.changed.await();
            }
            long patience = expectedUntil - System.nanoTime();
            while (!own.served && expected > 0 && patience > 0) {
                patience = own.changed.awaitNanos(patience);
            }

        } catch (InterruptedException interrupt) {
            Thread.currentThread().interrupt();
            throw new IsomerException(Reason.CANCELLED, "Interrupted while waiting for the model.", interrupt);
        } finally {
            lock.unlock();
        }
    }

    /** Returns the leader's ticket, and those among the next that fit its step. */
    private List<Ticket> gather(Ticket leader) {
        List<Ticket> merged = new ArrayList<>(List.of(leader));
        int texts = leader.step.size();
        int tokens = leader.step.tokens();
        int longest = leader.step.longest();
        lock.lock();
        try {
            for (Ticket next : queue.stream()
                    .limit(leader.merges ? limits.mostTexts() : 1)
                    .skip(1)
                    .toList()) {
                Step step = next.step;
                if (next.merges
                        && limits.allow(
                                texts + step.size(), tokens + step.tokens(), Math.max(longest, step.longest()))) {
                    merged.add(next);
                    texts += step.size();
                    tokens += step.tokens();
                    longest = Math.max(longest, step.longest());
                }
            }
        } finally {
            lock.unlock();
        }
        return merged;
    }

    private void lead(List<Ticket> merged) {
        long start = System.nanoTime();
        try {
            compute(merged);
        } catch (RuntimeException failure) {
            if (merged.size() == 1 || Thread.currentThread().isInterrupted()) {
                throw failure;
            }
            locked(() -> merged.forEach(ticket -> ticket.merges = false));
            return;
        }
        long end = System.nanoTime();
        locked(() -> {
            expected = merged.size();
            expectedUntil = end + Math.min((end - start) / PATIENCE_SHARE, MOST_PATIENCE);
            for (Ticket ticket : merged) {
                ticket.served = true;
                queue.remove(ticket);
                ticket.changed.signal();
            }
        });
    }

    private void compute(List<Ticket> merged) {
        List<Member> members = new ArrayList<>();
        for (Ticket ticket : merged) {
            for (int index = 0; index < ticket.results.length; index++) {
                members.add(new Member(ticket, index));
            }
        }
        members.sort(Comparator.comparingInt(member -> -member.text().length()));
        float[] rows = lane.apply(new Step(members.stream().map(Member::text).toList()));
        int from = 0;
        for (Member member : members) {
            int to = from + head.width() * (head.perToken() ? member.text().length() : 1);
            member.ticket().results[member.index()] = Arrays.copyOfRange(rows, from, to);
            from = to;
        }
    }

    /** Takes a ticket out of the queue, if it is still there, and wakes the first. */
    private void leave(Ticket own) {
        locked(() -> {
            queue.remove(own);
            if (!queue.isEmpty()) {
                queue.getFirst().changed.signal();
            }
        });
    }

    private void locked(Runnable change) {
        lock.lock();
        try {
            change.run();
        } finally {
            lock.unlock();
        }
    }
}
