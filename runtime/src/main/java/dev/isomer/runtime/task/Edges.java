package dev.isomer.runtime.task;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.util.Arrays;

/** The edges of a graph as they are gathered, duplicates and all. */
final class Edges {
    static final int MAX_EDGES = 1 << 26;

    private int[] pairs = new int[32];
    private int length;

    static IsomerException tooMany() {
        return new IsomerException(
                Reason.TOO_LONG,
                "A task graph may have " + MAX_EDGES
                        + " edges and overlaps of ranges. Put one task between the many that"
                        + " write and the many that read.");
    }

    void add(int from, int to) {
        if (length == pairs.length) {
            if (length / 2 >= MAX_EDGES) {
                throw tooMany();
            }
            pairs = Arrays.copyOf(pairs, 2 * length);
        }
        pairs[length++] = from;
        pairs[length++] = to;
    }

    /** Fills {@code first}, which has an element for each task and one more, and returns the distinct successors. */
    int[] compress(int[] first) {
        int tasks = first.length - 1;
        int[] end = new int[tasks + 1];
        for (int i = 0; i < length; i += 2) {
            end[pairs[i] + 1]++;
        }
        for (int task = 0; task < tasks; task++) {
            end[task + 1] += end[task];
        }
        int[] successors = new int[length / 2];
        for (int i = 0; i < length; i += 2) {
            successors[end[pairs[i]]++] = pairs[i + 1];
        }
        int[] lastProducer = new int[tasks];
        Arrays.fill(lastProducer, -1);
        int kept = 0;
        int edge = 0;
        for (int task = 0; task < tasks; task++) {
            for (; edge < end[task]; edge++) {
                if (lastProducer[successors[edge]] != task) {
                    lastProducer[successors[edge]] = task;
                    successors[kept++] = successors[edge];
                }
            }
            first[task + 1] = kept;
        }
        return Arrays.copyOf(successors, kept);
    }
}
