package dev.isomer.tensor.exec;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Where in a workspace each tensor lies. Those that are never live together share memory. */
final class MemoryPlan {
    private static final int ALIGNMENT = 64;

    /** One of a node's results, or with no node one of the graph's inputs. Other plans of the graph know a tensor by this too. */
    record Writer(@Nullable String node, int position) {}

    private final List<GraphIndex.LiveRange> ranges;

    /** By range. */
    private final long[] starts;

    private final long bytes;

    /** A first fit can need more for smaller tensors. They then take the places that they have at the bounds. */
    static MemoryPlan of(SizedGraph graph, @Nullable MemoryPlan atBounds) {
        MemoryPlan own = new MemoryPlan(graph, Map.of(), false);
        if (atBounds == null || own.bytes <= atBounds.bytes) {
            return own;
        }
        Map<Writer, Long> preferred = new HashMap<>();
        for (int i = 0; i < atBounds.starts.length; i++) {
            preferred.put(atBounds.ranges.get(i).writer(), atBounds.starts[i]);
        }
        MemoryPlan inherited = new MemoryPlan(graph, preferred, false);
        return inherited.bytes < own.bytes ? inherited : own;
    }

    /** Leaves each tensor up to an eighth more room than it needs, so that sizes which differ little get the same places. */
    static MemoryPlan ample(SizedGraph graph) {
        return new MemoryPlan(graph, Map.of(), true);
    }

    /** Gives each tensor the lowest free stretch that starts at its preferred offset or above. */
    private MemoryPlan(SizedGraph graph, Map<Writer, Long> preferred, boolean ample) {
        ranges = graph.index().ranges();
        starts = new long[ranges.size()];
        long[] ends = new long[starts.length];
        // The ranges that hold memory, in order of address.
        int[] held = new int[starts.length];
        int count = 0;
        long most = 0;
        for (int next = 0; next < starts.length; next++) {
            GraphIndex.LiveRange range = ranges.get(next);
            long needed = graph.bytes(range.buffer());
            long unit = Math.max(ALIGNMENT, ample ? Long.highestOneBit(needed) / 8 : 0);
            long size = Math.ceilDiv(needed, unit) * unit;
            if (size == 0) {
                continue;
            }
            int live = 0;
            for (int i = 0; i < count; i++) {
                if (ranges.get(held[i]).last() >= range.first()) {
                    held[live++] = held[i];
                }
            }
            long start = preferred.isEmpty() ? 0 : preferred.getOrDefault(range.writer(), 0L);
            int position = 0;
            while (position < live && starts[held[position]] < start + size) {
                start = Math.max(start, ends[held[position++]]);
            }
            System.arraycopy(held, position, held, position + 1, live - position);
            held[position] = next;
            count = live + 1;
            starts[next] = start;
            ends[next] = start + size;
            most = Math.max(most, ends[next]);
        }
        bytes = most;
    }

    /** Returns where the buffer of one of {@link GraphIndex#ranges} starts. */
    long offset(int range) {
        return starts[range];
    }

    long bytes() {
        return bytes;
    }
}
