package dev.isomer.compiler.schedule;

import dev.isomer.compiler.Axis;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.lang.AxisNode;
import dev.isomer.compiler.lang.Fold;
import dev.isomer.compiler.lang.Form;
import dev.isomer.compiler.lang.Node;
import dev.isomer.compiler.lang.StageArray;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** The stage that a {@code pack} step adds: one load, tabulated over the axes that it uses. */
final class Packing {
    private static final int WIDTH = 16;
    private static final int CACHE_LINE = 64;

    private final Edit edit;
    private final Nest reader;
    private final List<Node> loads = new ArrayList<>();
    private final List<Axis> axes = new ArrayList<>();
    private final List<Nest.Piece> layout = new ArrayList<>();
    private final List<Loop> loops = new ArrayList<>();
    private final StageArray stage;

    Packing(Edit edit, Nests schedule, Nest reader, String operand, List<Loop> named) {
        this.edit = edit;
        this.reader = reader;
        findLoads(operand);
        String name = reader.prefix().replace('.', '_') + operand + "_packed";
        for (Nest nest : schedule.nests()) {
            if (nest.stage().parts().stream().anyMatch(part -> part.name().equals(name)) || nest.reads(name)) {
                throw illegal("there is already an array named " + name, "Pack an operand once.");
            }
        }
        stage = StageArray.of(name, axes, loads.getFirst());
        List<Integer> dimensions = new ArrayList<>();
        for (Loop loop : named) {
            int dimension = dimension(loop, operand);
            int earlier = dimensions.indexOf(dimension);
            if (earlier >= 0 && !named.get(earlier).axis().equals(loop.axis())) {
                throw illegal(
                        named.get(earlier).name() + " and " + loop.name() + " run over the same dimension of "
                                + operand,
                        "Name the loops of only one of them.");
            }
            dimensions.add(dimension);
        }
        for (int d = 0; d < axes.size(); d++) {
            if (!dimensions.contains(d)) {
                AxisNode axis = stage.axes().get(d);
                layout.add(new Nest.Piece(d, 1, 0));
                loops.add(Loop.whole(name + "." + axis.name(), axis.name(), false, axis.knownExtent()));
            }
        }
        for (int i = 0; i < named.size(); i++) {
            addPiece(named, named.get(i), dimensions.get(i));
        }
        vectorize();
    }

    private IsomerException illegal(String why, String wayOut) {
        return edit.refusal(Reason.ILLEGAL_STEP, null, why, wayOut);
    }

    private void findLoads(String operand) {
        for (Node node : reader.nodes()) {
            if (reader.effective(node).form() instanceof Form.Load load
                    && load.array().name().equals(operand)) {
                loads.add(node);
                if (!load.equals(loads.getFirst().form())) {
                    throw illegal(
                            reader.stage() + " reads " + operand + " at several indices",
                            "Copy it in a stage of your own.");
                }
            }
        }
        if (loads.isEmpty()) {
            throw illegal(reader.stage() + " does not read " + operand, "Name loops of the stage that reads it.");
        }
        if (!Fold.within(List.of(loads.getFirst())).isEmpty()) {
            throw illegal("the index of " + operand + " contains a fold", "Make that fold a stage.");
        }
        for (Node variable : loads.getFirst().free()) {
            if (!(variable instanceof AxisNode axis)) {
                throw illegal("the index of " + operand + " depends on a fold's carried value", "Leave it unpacked.");
            }
            axes.add(axis);
        }
    }

    private int dimension(Loop loop, String operand) {
        AxisNode axis = loop.fold() ? reader.foldsOver(loop.axis()).getFirst().axis() : reader.ownAxis(loop.axis());
        int dimension = axes.indexOf(axis);
        if (dimension < 0) {
            throw illegal("the index of " + operand + " does not depend on " + loop.name(), "Leave that loop out.");
        }
        return dimension;
    }

    /** Adds the dimension of one named loop. It spans up to the next coarser named loop of the same axis. */
    private void addPiece(List<Loop> named, Loop loop, int dimension) {
        long span = 0;
        int coarser = 0;
        boolean finest = true;
        for (Loop other : named) {
            if (other.axis().equals(loop.axis()) && other.path().compareTo(loop.path()) < 0) {
                span = span == 0 ? other.step() : Math.min(span, other.step());
                coarser++;
            }
            finest &= !other.axis().equals(loop.axis()) || other.path().compareTo(loop.path()) <= 0;
        }
        if (finest && loop.step() > 1) {
            throw illegal(
                    "the layout has " + loop.name() + " but no finer loop of " + loop.axis(), "Name its lane too.");
        }
        layout.add(new Nest.Piece(dimension, loop.step(), span));
        AxisNode axis = stage.axes().get(dimension);
        long length = span > 0 ? span : axis.knownExtent();
        loops.add(new Loop(
                -1,
                stage.name() + "." + loop.name().substring(reader.prefix().length()),
                axis.name(),
                false,
                "1".repeat(coarser) + (finest ? "" : "0"),
                loop.step(),
                length < 0 ? -1 : Math.ceilDiv(length, loop.step()),
                0,
                0,
                false,
                null));
    }

    /** Writes vectors. Where the source runs the other way, takes a cache line of each row, to transpose it. */
    private void vectorize() {
        Loop last = loops.getLast();
        if (!last.finest()) {
            return;
        }
        loops.removeLast();
        Form.Load load = (Form.Load) loads.getFirst().form();
        List<Long> strides = load.array().strides();
        int contiguous = strides.isEmpty() ? load.operands().size() - 1 : strides.lastIndexOf(1L);
        for (Loop across : loops) {
            if (contiguous >= 0
                    && across.finest()
                    && load.operands().get(contiguous) instanceof AxisNode axis
                    && axis.name().equals(across.axis())) {
                loops.remove(across);
                loops.add(last.vectorized(WIDTH).unrolled(1));
                loops.add(across.unrolled(CACHE_LINE / load.array().type().bytes()));
                return;
            }
        }
        if (contiguous >= 0
                && load.operands().get(contiguous) instanceof AxisNode axis
                && axis.name().equals(last.axis())) {
            // Long runs of the source matter more than of the copy, which is in the cache.
            loops.sort((a, b) ->
                    Boolean.compare(a.axis().equals(last.axis()), b.axis().equals(last.axis())));
        }
        loops.add(last.vectorized(WIDTH).unrolled(last.extent() < 0 ? 4 : Math.clamp(last.extent() / WIDTH, 1, 4)));
    }

    Nest copy() {
        return new Nest(stage, stage.name() + ".", loops, null, layout, Map.of(), List.of());
    }

    Nest reader() {
        Map<Node, Node> packed = new HashMap<>(reader.packed());
        for (Node load : loads) {
            packed.put(load, stage.at(axes.toArray(new Expr[0])));
        }
        return new Nest(
                reader.stage(),
                reader.prefix(),
                reader.loops(),
                reader.host(),
                reader.layout(),
                packed,
                reader.prefetches());
    }
}
