package dev.isomer.tensor.graph;

import dev.isomer.tensor.engine.Place;
import dev.isomer.tensor.engine.View;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Where in a workspace each traced tensor lies. Those that are never live together share memory. */
record MemoryPlan(Map<Place, Long> offsets, long bytes) {
    private static final int ALIGNMENT = 64;

    /** The bytes that a tensor holds until the node numbered {@code lastUse} has run. */
    private record Stretch(long start, long end, int lastUse) {}

    static MemoryPlan of(Trace trace) {
        List<GraphNode> nodes = trace.nodes();
        Map<Place, Integer> lastUses = new HashMap<>();
        for (int i = 0; i < nodes.size(); i++) {
            for (View view : nodes.get(i).reads()) {
                lastUses.put(view.place(), i);
            }
        }
        trace.outputs().values().forEach(view -> lastUses.put(view.place(), nodes.size()));
        Map<Place, Long> offsets = new HashMap<>();
        List<Stretch> held = new ArrayList<>();
        long bytes = 0;
        for (int i = -1; i < nodes.size(); i++) {
            for (View view : i < 0 ? trace.inputs().values() : nodes.get(i).writes()) {
                Place place = view.place();
                if (place.traced()) {
                    Stretch stretch = firstFit(
                            held,
                            i,
                            Math.ceilDiv(place.bytes(), ALIGNMENT) * ALIGNMENT,
                            lastUses.getOrDefault(place, i));
                    offsets.put(place, stretch.start());
                    bytes = Math.max(bytes, stretch.end());
                }
            }
        }
        return new MemoryPlan(offsets, bytes);
    }

    /** Takes the lowest free stretch, keeping {@code held} in order of address. */
    private static Stretch firstFit(List<Stretch> held, int now, long size, int lastUse) {
        held.removeIf(stretch -> stretch.lastUse() < now);
        long start = 0;
        int position = 0;
        while (position < held.size() && held.get(position).start() < start + size) {
            start = held.get(position++).end();
        }
        held.add(position, new Stretch(start, start + size, lastUse));
        return held.get(position);
    }

    /** Gives every tensor its memory. */
    void assign(MemorySegment workspace) {
        offsets.forEach((place, offset) -> place.assign(workspace.asSlice(offset, place.bytes())));
    }
}
