package dev.isomer.runtime.task;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.util.List;

/**
 * All of a graph but its code and data, as arrays by task. Task {@code t} has the bodies from {@code firstBody[t]} up to
 * {@code firstBody[t + 1]}, and its successors lie likewise in {@code successors}.
 */
final class GraphShape {
    static final int MAX_TASKS = 1 << 24;
    static final int MAX_BLOCKS = 1 << 28;

    /** The name of group 0, which holds every worker. */
    static final String EVERY_WORKER = "all";

    // Bits of flags.
    static final int SYNCHRONOUS = 1;
    static final int DEFERRED = 2;
    static final int CAPTURED = 4;

    final List<String> names;
    final List<String> groups;
    final int[] blocks;
    final int[] flags;
    final int[] firstBody;
    final int[] bodyGroup;
    final int[] firstSuccessor;
    final int[] successors;
    final int[] producers;

    /** Takes the arrays as its own, and refuses a cycle. */
    GraphShape(
            List<String> names,
            List<String> groups,
            int[] blocks,
            int[] flags,
            int[] firstBody,
            int[] bodyGroup,
            Edges edges) {
        this.names = List.copyOf(names);
        this.groups = List.copyOf(groups);
        this.blocks = blocks;
        this.flags = flags;
        this.firstBody = firstBody;
        this.bodyGroup = bodyGroup;
        firstSuccessor = new int[blocks.length + 1];
        successors = edges.compress(firstSuccessor);
        producers = new int[blocks.length];
        for (int successor : successors) {
            producers[successor]++;
        }
        int[] _ = order();
    }

    static IsomerException invalid(String message) {
        return new IsomerException(Reason.INVALID_INPUT, message);
    }

    int tasks() {
        return blocks.length;
    }

    int bodies(int task) {
        return firstBody[task + 1] - firstBody[task];
    }

    int group(int task, int body) {
        return bodyGroup[firstBody[task] + body];
    }

    boolean is(int task, int flag) {
        return (flags[task] & flag) != 0;
    }

    /** Returns whether a task holds several workers at once, as mixed and synchronous ones do. */
    boolean gang(int task) {
        return bodies(task) > 1 || (is(task, SYNCHRONOUS) && blocks[task] > 1);
    }

    String quoted(int task) {
        return "\"" + names.get(task) + "\"";
    }

    /** Returns the tasks, each after its producers. */
    int[] order() {
        int[] waiting = producers.clone();
        int[] order = new int[tasks()];
        int count = 0;
        for (int task = 0; task < tasks(); task++) {
            if (waiting[task] == 0) {
                order[count++] = task;
            }
        }
        for (int next = 0; next < count; next++) {
            for (int edge = firstSuccessor[order[next]]; edge < firstSuccessor[order[next] + 1]; edge++) {
                if (--waiting[successors[edge]] == 0) {
                    order[count++] = successors[edge];
                }
            }
        }
        if (count < tasks()) {
            throw cycle(waiting);
        }
        return order;
    }

    /** Every task that still waits has a producer that does too, so a walk backwards ends in a cycle. */
    private IsomerException cycle(int[] waiting) {
        int[] producer = new int[tasks()];
        int start = 0;
        for (int task = 0; task < tasks(); task++) {
            for (int edge = firstSuccessor[task]; waiting[task] > 0 && edge < firstSuccessor[task + 1]; edge++) {
                producer[successors[edge]] = task;
                start = task;
            }
        }
        for (int step = 0; step < tasks(); step++) {
            start = producer[start];
        }
        StringBuilder text = new StringBuilder("The tasks form a cycle: ").append(quoted(start));
        int task = start;
        int length = 0;
        do {
            task = producer[task];
            if (++length <= 20 || task == start) {
                text.append(length == 1 ? "" : ", which").append(" waits for ").append(quoted(task));
            } else if (length == 21) {
                text.append(", ...");
            }
        } while (task != start);
        return invalid(text + ".");
    }
}
