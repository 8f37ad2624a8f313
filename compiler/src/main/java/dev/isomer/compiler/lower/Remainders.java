package dev.isomer.compiler.lower;

import dev.isomer.compiler.lang.Array;
import dev.isomer.compiler.lang.AxisNode;
import dev.isomer.compiler.lang.Form;
import dev.isomer.compiler.lang.Node;
import dev.isomer.compiler.schedule.Loop;
import dev.isomer.compiler.schedule.Nest;
import java.util.List;

/** The tiles that finish an axis. The planner prices their rows as lowering emits them, and their vectors as masked. */
public final class Remainders {
    /** Two units with a latency of four cycles: a step of fewer accumulators takes no less time. */
    private static final int BUSY = 8;

    private Remainders() {}

    /** Returns whether the last tile along an axis may start early and so be whole, which spares it masks and gathers. */
    static boolean mayStartEarly(Unit unit, Nest nest, AxisNode axis) {
        return mayRepeat(unit, nest)
                && nest.loops().stream()
                        .allMatch(loop -> unit.schedule().guests(loop).isEmpty())
                && nest.stage().nodes().stream().allMatch(node -> readsAnywhere(unit, nest.effective(node), axis));
    }

    /** Returns whether a point may be stored twice: the stage lies in one worker's scratch, and keeps nothing from tile to tile. */
    static boolean mayRepeat(Unit unit, Nest nest) {
        return unit.machine().emitsCode()
                && !unit.threaded()
                && nest.host() != null
                && nest.layout().isEmpty()
                && nest.stage().sweep() == null
                && unit.schedule().definition().recurrence(nest.stage()) == null
                && unit.outerLoops(nest).stream().noneMatch(Loop::fold);
    }

    /** Returns whether a node is as fast from any index of an axis. A load from panels or pages needs a tile that starts with one. */
    private static boolean readsAnywhere(Unit unit, Node node, AxisNode axis) {
        return !(node.form() instanceof Form.Load(Array array, List<Node> index, boolean _))
                || !node.free().contains(axis)
                || (index.stream()
                                .allMatch(own -> own.equals(axis) || !own.free().contains(axis))
                        && unit.schedule().nests().stream()
                                .noneMatch(copy -> copy.stage().equals(array)
                                        && !copy.layout().isEmpty()));
    }

    /** Returns the most points that a tile which starts early computes again. With more, the masked vectors that it replaces are faster. */
    static long overlap(long size, int lanes) {
        return Math.min(size, 2L * lanes) - 1;
    }

    /** Returns the rows of a fold's remainder tile, given those of its whole tile and the accumulators in each. */
    public static int rows(int whole, int accumulators) {
        int half = Math.ceilDiv(whole, 2);
        int free = BUSY / accumulators;
        return free < whole ? Math.max(half, free) : half;
    }
}
