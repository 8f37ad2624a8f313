package dev.isomer.tensor.exec;

import dev.isomer.tensor.memory.TensorBuffer;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.passes.KernelGraph;
import dev.isomer.tensor.passes.KernelNode;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Where in a workspace each tensor lies. Those that are never live together share memory.
 *
 * @param byWriter the offsets again, by the node or input that gives each tensor, which other sizes have in common
 */
record MemoryPlan(Map<TensorBuffer, Long> offsets, Map<Writer, Long> byWriter, long bytes) {
    private static final int ALIGNMENT = 64;

    /** One of a node's results, or with no node one of the graph's inputs. */
    record Writer(@Nullable String node, int position) {}

    /** The bytes that a tensor holds until the node numbered {@code lastUse} has run. */
    private record Stretch(long start, long end, int lastUse) {}

    /** A first fit can need more for smaller tensors. They then take the places that they have at the bounds. */
    static MemoryPlan of(KernelGraph graph, @Nullable MemoryPlan atBounds) {
        MemoryPlan own = place(graph, Map.of());
        if (atBounds == null || own.bytes <= atBounds.bytes) {
            return own;
        }
        MemoryPlan inherited = place(graph, atBounds.byWriter);
        return inherited.bytes < own.bytes ? inherited : own;
    }

    private static MemoryPlan place(KernelGraph graph, Map<Writer, Long> preferred) {
        List<KernelNode> nodes = graph.nodes();
        Map<TensorBuffer, Integer> lastUses = new HashMap<>();
        for (int i = 0; i < nodes.size(); i++) {
            for (View view : nodes.get(i).reads()) {
                lastUses.put(view.buffer(), i);
            }
        }
        graph.outputs().values().forEach(view -> lastUses.put(view.buffer(), nodes.size()));
        Map<TensorBuffer, Long> offsets = new HashMap<>();
        Map<Writer, Long> byWriter = new HashMap<>();
        List<Stretch> held = new ArrayList<>();
        long bytes = 0;
        for (int i = -1; i < nodes.size(); i++) {
            int position = 0;
            for (View view : i < 0 ? graph.inputs().values() : nodes.get(i).writes()) {
                TensorBuffer place = view.buffer();
                Writer writer = new Writer(i < 0 ? null : nodes.get(i).name(), position++);
                if (place.inWorkspace() && !offsets.containsKey(place)) {
                    Stretch stretch = firstFit(
                            held,
                            i,
                            preferred.getOrDefault(writer, 0L),
                            Math.ceilDiv(place.bytes().value(), ALIGNMENT) * ALIGNMENT,
                            lastUses.getOrDefault(place, i));
                    offsets.put(place, stretch.start());
                    byWriter.put(writer, stretch.start());
                    bytes = Math.max(bytes, stretch.end());
                }
            }
        }
        return new MemoryPlan(offsets, byWriter, bytes);
    }

    /** Takes the lowest free stretch that starts at {@code from} or above, keeping {@code held} in order of address. */
    private static Stretch firstFit(List<Stretch> held, int now, long from, long size, int lastUse) {
        held.removeIf(stretch -> stretch.lastUse() < now);
        long start = from;
        int position = 0;
        while (position < held.size() && held.get(position).start() < start + size) {
            start = Math.max(start, held.get(position++).end());
        }
        held.add(position, new Stretch(start, start + size, lastUse));
        return held.get(position);
    }

    /** Gives every tensor of its graph its memory. */
    void assign(KernelGraph graph, MemorySegment workspace) {
        offsets.forEach((place, offset) ->
                place.assign(workspace.asSlice(offset, place.bytes().value())));
        // A tensor with no elements has no node to write it, and needs no memory.
        for (KernelNode node : graph.nodes()) {
            node.reads().forEach(MemoryPlan::placeIfEmpty);
        }
        graph.outputs().values().forEach(MemoryPlan::placeIfEmpty);
    }

    private static void placeIfEmpty(View view) {
        if (view.buffer().inWorkspace() && view.size() == 0 && !view.buffer().assigned()) {
            view.buffer().assign(MemorySegment.NULL);
        }
    }
}
