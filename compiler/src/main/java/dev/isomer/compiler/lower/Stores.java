package dev.isomer.compiler.lower;

import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.ir.Access;
import dev.isomer.compiler.ir.Index;
import dev.isomer.compiler.ir.Stmt;
import dev.isomer.compiler.lang.Fold;
import dev.isomer.compiler.lang.Form;
import dev.isomer.compiler.lang.Node;
import dev.isomer.compiler.lang.StageArray;
import java.util.ArrayList;
import java.util.List;

/** Finishes the points of a register tile: runs the folds that are left, evaluates the stage, and stores it. */
record Stores(Expressions tile) {
    private StageArray stage() {
        return tile.nest().stage();
    }

    void fetchAhead(List<Point> points) {
        if (LateLines.worthFetching(tile)) {
            LateLines.fetch(tile, points, point -> destination(stage(), point));
        }
    }

    void finish(List<Point> points) {
        FoldLowering.runAll(tile, Fold.within(List.of(stage().value())), points);
        Interleaving chains = new Interleaving(tile, stage().values());
        int group = chains.points();
        for (int first = 0; first < points.size(); first += group) {
            List<Point> some = points.subList(first, Math.min(points.size(), first + group));
            chains.evaluate(some);
            for (Point point : some) {
                for (int i = 0; i < stage().parts().size(); i++) {
                    store(stage().parts().get(i), stage().values().get(i), point);
                }
            }
        }
    }

    private void store(StageArray part, Node value, Point point) {
        Emitter code = tile.code();
        Access to = destination(part, point);
        boolean half = part.type() == ElementType.F16 || part.type() == ElementType.BF16;
        if (half
                && tile.nest().effective(value).form() instanceof Form.Load load
                && load.array().type() == part.type()) {
            code.add(new Stmt.Store(Halves.bits(to), code.load(Halves.bits(tile.access(load, point)))));
        } else {
            code.add(new Stmt.Store(to, tile.value(value, point)));
        }
    }

    private Access destination(StageArray part, Point point) {
        Memory memory = tile.unit().memory();
        List<Index> index = new ArrayList<>();
        part.place().forEach(node -> index.add(tile.index(node, point, true)));
        StageArray.Scatter scatter = part.scatter();
        if (scatter != null) {
            // The launch checks the slots, but another thread could change them after that.
            Index slots = memory.extent(scatter.pages()).times(scatter.pageSize());
            Index slot = tile.index(scatter.slots().at(part.axes().get(scatter.position())), point, true);
            slot = slot.min(slots.plus(-1)).max(Index.ZERO);
            index.set(scatter.position(), slot.div(scatter.pageSize()));
            index.add(scatter.position() + 1, slot.mod(scatter.pageSize()));
        }
        Access access = memory.of(part.target()).at(index, tile.lanes());
        // With a stride of 0 the axis has one index, and its only lane in use is the first.
        return access.lanes() == null && tile.lanes() != null
                ? new Access(access.buffer(), access.type(), access.index(), Index.ONE)
                : access;
    }
}
