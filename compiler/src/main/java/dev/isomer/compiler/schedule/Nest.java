package dev.isomer.compiler.schedule;

import dev.isomer.compiler.lang.AxisNode;
import dev.isomer.compiler.lang.Fold;
import dev.isomer.compiler.lang.Form;
import dev.isomer.compiler.lang.Node;
import dev.isomer.compiler.lang.StageArray;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The loops of one stage, outermost first, and where the stage is computed.
 *
 * @param prefix what the names of its loops start with
 * @param host the name of the loop that it is computed at, {@link #READERS}, or null for a stage computed whole
 * @param layout the dimensions of a packed copy in memory, outermost first; empty for any other stage
 * @param packed the loads that read a packed copy instead, with the load that replaces each
 */
public record Nest(
        StageArray stage,
        String prefix,
        List<Loop> loops,
        @Nullable String host,
        List<Piece> layout,
        Map<Node, Node> packed,
        List<Prefetch> prefetches) {
    /** The host of an inlined stage, which has no loops and no memory. No loop can have this name. */
    static final String READERS = "its readers";

    /** A dimension in memory: {@code index[dimension] % span / step}, where a span of 0 takes no remainder. */
    public record Piece(int dimension, long step, long span) {}

    /** A prefetch of an operand, {@code distance} iterations of a loop ahead. */
    public record Prefetch(String operand, String loop, int distance) {}

    static Nest of(StageArray stage, String prefix) {
        List<Loop> loops = new ArrayList<>();
        Nest nest = new Nest(stage, prefix, loops, null, List.of(), Map.of(), List.of());
        List<Loop> swept = new ArrayList<>();
        for (AxisNode axis : stage.axes()) {
            if (!stage.scans(axis)) {
                (stage.swept().contains(axis) ? swept : loops)
                        .add(Loop.whole(prefix + axis.name(), axis.name(), false, axis.knownExtent()));
            }
        }
        Map<String, Integer> positions = new HashMap<>();
        for (Fold fold : nest.folds()) {
            String name = nest.axisName(fold);
            long extent = fold.step() == 1 ? fold.axis().knownExtent() : -1;
            Integer position = positions.putIfAbsent(name, loops.size());
            if (position == null) {
                loops.add(Loop.whole(prefix + name, name, true, extent));
            } else if (loops.get(position).extent() != extent) {
                loops.set(position, Loop.whole(prefix + name, name, true, -1));
            }
        }
        loops.addAll(swept);
        return nest;
    }

    /** Returns this nest with the loop of one axis outside all others. */
    Nest ledBy(AxisNode axis) {
        List<Loop> order = new ArrayList<>(loops);
        order.sort(Comparator.comparing(loop -> !loop.axis().equals(axis.name())));
        return withLoops(order);
    }

    Nest computedAt(String loop) {
        return new Nest(stage, prefix, loops, loop, layout, packed, prefetches);
    }

    /** Returns whether each reader evaluates the stage where it would load it. */
    public boolean inlined() {
        return READERS.equals(host);
    }

    Nest withLoops(List<Loop> changed) {
        return new Nest(stage, prefix, changed, host, layout, packed, prefetches);
    }

    /** Returns this nest with other {@link #packed} replacements, which may be of any nodes. */
    public Nest reading(Map<Node, Node> replacements) {
        return new Nest(stage, prefix, loops, host, layout, replacements, prefetches);
    }

    Nest replacing(Loop loop, Loop... parts) {
        List<Loop> changed = new ArrayList<>(loops);
        int position = changed.indexOf(loop);
        changed.remove(position);
        changed.addAll(position, List.of(parts));
        return withLoops(changed);
    }

    /** Returns every fold of the stage, outer ones first. */
    public List<Fold> folds() {
        return Fold.all(stage.value());
    }

    /** Returns the name that loops over this fold have as their {@link Loop#axis}. A scan's are those of the stage's own axis. */
    public String axisName(Fold fold) {
        String name = fold.axis().name();
        while (fold.role() != Fold.Role.SCAN && ownAxis(name) != null) {
            name += "_fold";
        }
        return name;
    }

    /** Returns the stage's own axis of this name. */
    public @Nullable AxisNode ownAxis(String name) {
        for (AxisNode axis : stage.axes()) {
            if (axis.name().equals(name)) {
                return axis;
            }
        }
        return null;
    }

    /** Returns the folds that the loops of this axis govern. */
    public List<Fold> foldsOver(String axis) {
        List<Fold> found = new ArrayList<>();
        for (Fold fold : folds()) {
            if (axisName(fold).equals(axis)) {
                found.add(fold);
            }
        }
        return found;
    }

    /** Returns the loops of one axis, the most significant first. */
    public List<Loop> parts(String axis) {
        List<Loop> parts = new ArrayList<>();
        for (Loop loop : loops) {
            if (loop.axis().equals(axis)) {
                parts.add(loop);
            }
        }
        parts.sort(Comparator.comparing(Loop::path));
        return parts;
    }

    /** Returns the load as the schedule has it: of the packed copy, if there is one. */
    public Node effective(Node node) {
        return packed.getOrDefault(node, node);
    }

    /** Returns the nodes that the stage evaluates: not those in the index of a load that a packed copy replaces. */
    List<Node> nodes() {
        return stage.nodes(packed.keySet());
    }

    /** Returns whether the stage loads from the array of this name. */
    public boolean reads(String array) {
        for (Node node : nodes()) {
            if (effective(node).form() instanceof Form.Load load
                    && load.array().name().equals(array)) {
                return true;
            }
        }
        return false;
    }

    /** Returns how many of the outermost loops together count the blocks of parallel work. */
    public int blockLoops() {
        int count = loops.size();
        while (count > 0 && !loops.get(count - 1).parallel()) {
            count--;
        }
        return count;
    }
}
