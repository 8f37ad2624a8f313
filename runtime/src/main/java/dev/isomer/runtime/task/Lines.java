package dev.isomer.runtime.task;

import java.util.concurrent.atomic.AtomicLongArray;

/**
 * The words that workers contend for, 64 bytes apart, so that each has a cache line to itself wherever the array lies.
 *
 * <ul>
 *   <li>A task's <em>claim</em> is its next ticket or, for a gang, how many bodies have arrived.
 *   <li>Its <em>completion</em> counts down its producers, and then its executions.
 *   <li>A deferred task's <em>seal</em> counts its open conditions, and one more until its blocks have returned.
 * </ul>
 */
final class Lines {
    private static final int LINE = 64 / Long.BYTES;

    // The first line is left to the array's header, and the last to whatever follows it.
    static final int STATUS = LINE;
    static final int SLEEPERS = 2 * LINE;
    static final int LAST_TASKS = 3 * LINE;
    private static final int WORKERS = 4 * LINE;

    final AtomicLongArray words;
    private final int[] claims;

    Lines(GraphShape shape, int workers) {
        claims = new int[shape.tasks()];
        int next = asleep(workers);
        for (int task = 0; task < claims.length; task++) {
            claims[task] = next;
            next += (shape.is(task, GraphShape.DEFERRED) ? 3 : 2) * LINE;
        }
        words = new AtomicLongArray(next + LINE);
    }

    static int asleep(int worker) {
        return WORKERS + worker * LINE;
    }

    int claim(int task) {
        return claims[task];
    }

    int completion(int task) {
        return claims[task] + LINE;
    }

    int seal(int task) {
        return claims[task] + 2 * LINE;
    }
}
