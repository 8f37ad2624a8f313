package dev.isomer.compiler.lower;

import dev.isomer.compiler.ir.Access;
import dev.isomer.compiler.ir.Index;
import dev.isomer.compiler.ir.Value;
import dev.isomer.compiler.ir.Var;
import dev.isomer.compiler.lang.AxisNode;
import dev.isomer.compiler.lang.Comparison;
import dev.isomer.compiler.lang.Fold;
import dev.isomer.compiler.lang.Node;
import dev.isomer.compiler.lang.Sweeps;
import dev.isomer.compiler.schedule.Loop;
import java.util.ArrayList;
import java.util.List;

/**
 * Lowers a scatter for a register tile. Each lane of each point has its own column of the table, so no two updates meet. A term
 * that names none of the tile's bins goes to a spare one at either end, which takes no branch.
 */
final class ScatterLowering extends TableLowering {
    private final Sweeps.Term term;
    private final Storage table;
    private final int width;
    private final Index lane;

    ScatterLowering(Expressions tile, Fold fold, Position position) {
        super(tile, fold, position);
        term = Sweeps.Term.of(fold);
        long columns = 1;
        int lanes = 1;
        for (Loop loop : tile.nest().loops()) {
            if (!loop.fold() && loop.finest()) {
                columns *= position.stride(loop);
                lanes *= position.lanes(loop);
            }
        }
        width = lanes;
        lane = tile.lanes() == null
                ? Index.ZERO
                : Index.of(new Var(tile.unit().names().next(), "lane", Var.Kind.LANE, -1, 0, width - 1));
        List<Index> lengths = new ArrayList<>();
        for (AxisNode bins : fold.swept()) {
            lengths.add(
                    tile.unit().memory().room(position.rest(bins.name()), bins).plus(2));
        }
        lengths.add(Index.of(columns));
        table = tile.unit()
                .memory()
                .table(tile.nest(), "bins", fold.carried().getFirst().type(), lengths);
    }

    void emit(List<Point> points) {
        runConstantFolds(points);
        Node initial = fold.initial().getFirst();
        sweep(points, bins -> {
            FoldLowering.runAll(tile, Fold.within(List.of(initial)), bins);
            for (int i = 0; i < bins.size(); i++) {
                write(own(bins, i), tile.value(initial, bins.get(i)));
            }
        });
        takeTerms(0, points);
        sweep(points, bins -> {
            for (int i = 0; i < bins.size(); i++) {
                bins.get(i).finish(fold, List.of(read(own(bins, i))));
            }
            new Stores(tile).finish(bins);
        });
    }

    private void takeTerms(int depth, List<Point> points) {
        Fold level = term.folds().get(depth);
        FoldLowering loops = new FoldLowering(tile, level);
        loops.forEach(loops.range(points.getFirst()), at -> {
            List<Point> inner = bound(points, level.axis(), at);
            if (depth + 1 == term.folds().size()) {
                update(level, inner);
                return;
            }
            FoldLowering.runAll(tile, term.folds().get(depth + 1).before(), inner);
            takeTerms(depth + 1, inner);
        });
    }

    private void update(Fold innermost, List<Point> points) {
        FoldLowering.runAll(tile, Fold.within(term.indices()), points);
        if (FewBins.of(fold) > 0
                && tile.lanes() != null
                && tile.value(term.indices().getFirst(), points.getFirst()).vector()) {
            updateEveryBin(innermost, points);
            return;
        }
        List<Access> places = new ArrayList<>();
        for (Point point : points) {
            List<Index> bin = new ArrayList<>();
            for (Node index : term.indices()) {
                Box box = box(bin.size());
                bin.add(tile.index(index, point, false)
                        .min(box.end())
                        .max(box.start().plus(-1))
                        .minus(box.start()));
            }
            places.add(cell(bin, places.size()));
            point.bind(innermost.carried().getFirst(), read(places.getLast()));
        }
        FoldLowering.runAll(tile, innermost.nested(), points);
        for (int i = 0; i < points.size(); i++) {
            write(places.get(i), tile.value(term.update(), points.get(i)));
        }
    }

    /** Updates each bin in the lanes that name it, so that every access is to consecutive cells. */
    private void updateEveryBin(Fold innermost, List<Point> points) {
        long bins = tile.unit().memory().room(box(0), fold.swept().getFirst()).constant();
        for (int i = 0; i < points.size(); i++) {
            Value named = tile.value(term.indices().getFirst(), points.get(i));
            for (int bin = 0; bin < bins; bin++) {
                Access place = cell(List.of(Index.of(bin)), i);
                Value before = read(place);
                Point step = new Point(points.get(i)).bind(innermost.carried().getFirst(), before);
                Value after = tile.value(term.update(), step);
                write(
                        place,
                        code.select(
                                Comparison.EQ,
                                named,
                                code.fromIndex(box(0).start().plus(bin)),
                                after,
                                before));
            }
        }
    }

    private Box box(int dimension) {
        return position.rest(fold.swept().get(dimension).name());
    }

    /** Returns the cell of the bin at which one of the points stands. */
    private Access own(List<Point> points, int number) {
        List<Index> bin = new ArrayList<>();
        for (AxisNode axis : fold.swept()) {
            bin.add(((Index) points.get(number).meaning(axis))
                    .minus(box(bin.size()).start()));
        }
        return cell(bin, number);
    }

    private Access cell(List<Index> bin, int point) {
        List<Index> index = new ArrayList<>();
        bin.forEach(offset -> index.add(offset.plus(1)));
        index.add(lane.plus((long) point * width));
        return table.at(index, tile.lanes());
    }
}
