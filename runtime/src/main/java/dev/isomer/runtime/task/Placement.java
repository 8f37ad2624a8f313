package dev.isomer.runtime.task;

import java.util.Arrays;

/**
 * Which workers each body belongs to. Its <em>members</em> are consecutive workers of its group, wrapping round, and a
 * member's <em>seat</em> is its place among them.
 */
final class Placement {
    final int[][] groups;
    final boolean bounded;

    private final GraphShape shape;

    /** By group and worker: the worker's place in the group, or -1. */
    private final int[][] ranks;

    /** By body: the rank of its first member. */
    private final int[] first;

    /** By task: how many members each of its bodies has. */
    private final int[] width;

    Placement(GraphShape shape, int workers, int[][] groups, boolean bounded) {
        this.shape = shape;
        this.groups = groups;
        this.bounded = bounded;
        ranks = new int[groups.length][workers];
        for (int group = 0; group < groups.length; group++) {
            Arrays.fill(ranks[group], -1);
            for (int rank = 0; rank < groups[group].length; rank++) {
                ranks[group][groups[group][rank]] = rank;
            }
        }
        first = new int[shape.bodyGroup.length];
        width = new int[shape.tasks()];
        int[] totals = new int[groups.length];
        for (int task = 0; task < shape.tasks(); task++) {
            width[task] = bounded || shape.gang(task) ? shape.blocks[task] : workers;
            for (int body = shape.firstBody[task]; body < shape.firstBody[task + 1]; body++) {
                int group = shape.bodyGroup[body];
                width[task] = Math.min(width[task], groups[group].length);
                first[body] = totals[group];
                if (!shape.gang(task)) {
                    totals[group] = (totals[group] + shape.blocks[task]) % groups[group].length;
                }
            }
        }
    }

    int width(int task) {
        return width[task];
    }

    int member(int task, int body, int seat) {
        int[] group = groups[shape.group(task, body)];
        return group[(first[shape.firstBody[task] + body] + seat) % group.length];
    }

    boolean serves(int task, int worker) {
        return ranks[shape.group(task, 0)][worker] >= 0;
    }

    /** Returns the worker's seat, or -1 if it is not a member. */
    int seat(int task, int body, int worker) {
        int group = shape.group(task, body);
        int rank = ranks[group][worker];
        int offset = rank - first[shape.firstBody[task] + body];
        int seat = offset < 0 ? offset + groups[group].length : offset;
        return rank >= 0 && seat < width[task] ? seat : -1;
    }
}
