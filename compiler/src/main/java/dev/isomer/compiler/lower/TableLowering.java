package dev.isomer.compiler.lower;

import dev.isomer.compiler.ir.Access;
import dev.isomer.compiler.ir.Index;
import dev.isomer.compiler.ir.Stmt;
import dev.isomer.compiler.ir.Value;
import dev.isomer.compiler.lang.AxisNode;
import dev.isomer.compiler.lang.Fold;
import java.util.Collections;
import java.util.List;
import java.util.function.Consumer;

/** What scatters and rankings share. Within one register tile, a fold fills a table in scratch, and loops then read it. */
abstract sealed class TableLowering permits ScatterLowering, RankingLowering {
    final Expressions tile;
    final Emitter code;
    final Fold fold;
    final Position position;

    TableLowering(Expressions tile, Fold fold, Position position) {
        this.tile = tile;
        this.code = tile.code();
        this.fold = fold;
        this.position = position;
    }

    /** Runs the stage's folds that do not depend on this one, and are the same for all the outputs that it sweeps. */
    final void runConstantFolds(List<Point> points) {
        List<Fold> folds = Fold.within(List.of(tile.nest().stage().value()));
        folds.removeIf(other -> other.equals(fold)
                || other.before().contains(fold)
                || !Collections.disjoint(other.free(), fold.swept()));
        FoldLowering.runAll(tile, folds, points);
    }

    /** Emits the loops of the swept axes, and in them {@code body} for the tile's points. */
    final void sweep(List<Point> points, Consumer<List<Point>> body) {
        sweep(0, points, body);
    }

    private void sweep(int depth, List<Point> points, Consumer<List<Point>> body) {
        if (depth == fold.swept().size()) {
            body.accept(points);
            return;
        }
        AxisNode axis = fold.swept().get(depth);
        Box box = position.rest(axis.name());
        code.loop(
                axis.name(),
                Index.ZERO,
                box.length(),
                false,
                List.of(),
                at -> sweep(depth + 1, bound(points, axis, box.start().plus(at)), body));
    }

    static List<Point> bound(List<Point> points, AxisNode axis, Index index) {
        return points.stream().map(point -> new Point(point).bind(axis, index)).toList();
    }

    /** Loads from a table. It changes between equal loads, so none is shared or hoisted. */
    final Value read(Access from) {
        Value result = tile.unit().names().value(from.type().scalarType(), from.lanes() != null);
        code.add(new Stmt.Load(result, from));
        return result;
    }

    final void write(Access to, Value value) {
        code.add(new Stmt.Store(to, value));
    }
}
