package dev.isomer.compiler.lower;

import dev.isomer.compiler.ScalarType;
import dev.isomer.compiler.ir.Access;
import dev.isomer.compiler.ir.Index;
import dev.isomer.compiler.ir.Value;
import dev.isomer.compiler.lang.Comparison;
import dev.isomer.compiler.lang.Fold;
import dev.isomer.compiler.lang.Node;
import dev.isomer.compiler.lang.Op;
import java.util.List;

/**
 * Lowers a ranking for one point. Terms are appended to a table, which a stable merge sort orders. Where only some places are
 * wanted, a full table is sorted and cut back to them, and the last of those then turns most later terms away with one test.
 */
final class RankingLowering extends TableLowering {
    /** Entries beyond twice the places, so that a short table is not sorted too often. */
    private static final int SLACK = 32;

    /** The passes of a merge sort of up to 2³¹ − 1 entries. */
    private static final int MOST_PASSES = 31;

    private final Node key;
    private final Index count;
    private final Index capacity;
    private final boolean cuts;

    /** Each has two sides, and a pass merges one into the other. */
    private final Storage keys;

    private final Storage indices;
    private final Value held;
    private final Value side;

    RankingLowering(Expressions tile, Fold fold, Position position) {
        super(tile, fold, position);
        Memory memory = tile.unit().memory();
        key = fold.updates().getFirst();
        count = memory.invariant(fold.initial().getLast());
        Index terms = memory.extent(fold.axis());
        cuts = !count.equals(terms);
        // A merge reads one entry past its end, and never uses it.
        capacity = cuts ? count.times(2).plus(SLACK).min(terms.plus(1)) : terms.plus(1);
        List<Index> lengths = List.of(Index.of(2), capacity.plus(1));
        keys = memory.table(tile.nest(), "keys", key.type(), lengths);
        indices = memory.table(tile.nest(), "indices", ScalarType.I32, lengths);
        held = code.declare(code.integer(0), false);
        side = code.declare(code.integer(0), false);
    }

    void emit(Point point) {
        runConstantFolds(List.of(point));
        Value least = code.declare(code.constant(0, key.type()), false);
        Value open = code.declare(code.integer(1), false);
        FoldLowering loops = new FoldLowering(tile, fold);
        loops.forEach(loops.range(point), at -> {
            Point step = new Point(point).bind(fold.axis(), at);
            FoldLowering.runAll(tile, fold.nested(), List.of(step));
            Value term = tile.value(key, step);
            if (!cuts) {
                append(term, at);
                return;
            }
            Value enters = code.select(Comparison.LT, least, term, code.integer(1), open);
            code.when(Index.ONE, code.toIndex(enters), () -> {
                code.when(capacity, append(term, at), () -> {
                    sort();
                    code.assign(held, code.fromIndex(count));
                    code.assign(least, read(entry(keys, side(), count.plus(-1).max(Index.ZERO))));
                    code.assign(open, code.integer(0));
                });
            });
        });
        sort();
        givePlaces(point);
    }

    private static Access entry(Storage table, Index side, Index number) {
        return table.at(List.of(side, number), null);
    }

    private Index side() {
        return code.toIndex(side).min(Index.ONE).max(Index.ZERO);
    }

    /** Returns how many entries there then are. */
    private Index append(Value term, Index index) {
        Index end = code.toIndex(held);
        Index current = side();
        write(entry(keys, current, end), term);
        write(entry(indices, current, end), code.fromIndex(index));
        code.assign(held, code.apply(Op.ADD, held, 1));
        return end.plus(1);
    }

    private void sort() {
        Index entries = code.toIndex(held).max(Index.ZERO);
        Value sorted = code.declare(code.integer(1), false);
        code.loop("pass", Index.ZERO, Index.of(MOST_PASSES), false, List.of(), _ -> {
            Index length = code.toIndex(sorted).max(Index.ONE);
            code.when(length.plus(1), entries, () -> {
                Index from = side();
                Index pairs = entries.plus(-1).div(length.times(2)).plus(1);
                code.loop("pair", Index.ZERO, pairs, false, List.of(), pair -> {
                    Index start = code.let(pair.times(length).min(entries)).times(2);
                    merge(
                            from,
                            start,
                            code.let(start.plus(length).min(entries)),
                            code.let(start.plus(length.times(2)).min(entries)));
                });
                code.assign(sorted, code.apply(Op.ADD, sorted, sorted));
                code.assign(side, code.apply(Op.XOR, side, 1));
            });
        });
    }

    /** Merges two neighbouring runs into the other side. The left one wins a tie, as its terms came first. */
    private void merge(Index from, Index start, Index middle, Index end) {
        Index to = Index.ONE.minus(from);
        Value next = code.declare(code.fromIndex(start), false);
        code.loop("entry", start, end, false, List.of(), at -> {
            Index left = code.toIndex(next);
            Index right = middle.plus(at).minus(left);
            Value leftKey = read(entry(keys, from, left));
            Value rightKey = read(entry(keys, from, right));
            Value one = code.integer(1);
            Value zero = code.integer(0);
            // What a run that has ended decides is known before the keys have come.
            Value ifGreater = code.select(Comparison.LT, next, code.fromIndex(middle), one, zero);
            Value ifLess = code.select(Comparison.LT, code.fromIndex(right), code.fromIndex(end), zero, one);
            Value takesLeft = code.select(Comparison.LT, leftKey, rightKey, ifLess, ifGreater);
            write(entry(keys, to, at), code.select(Comparison.EQ, takesLeft, zero, rightKey, leftKey));
            Value leftIndex = read(entry(indices, from, left));
            Value rightIndex = read(entry(indices, from, right));
            write(entry(indices, to, at), code.select(Comparison.EQ, takesLeft, zero, rightIndex, leftIndex));
            code.assign(next, code.apply(Op.ADD, next, takesLeft));
        });
    }

    private void givePlaces(Point point) {
        Index filled = code.let(code.toIndex(held).min(count));
        Index current = side();
        Node place = fold.initial().getFirst();
        sweep(List.of(new Point(point)), points -> {
            FoldLowering.runAll(tile, Fold.within(List.of(place)), points);
            Index at = tile.index(place, points.getFirst(), false);
            Value found = code.declare(code.integer(-1), false);
            code.when(
                    Index.ZERO,
                    at.min(filled.minus(at).plus(-1)),
                    () -> code.assign(found, read(entry(indices, current, at))));
            code.settle(List.of(found));
            points.getFirst().finish(fold, List.of(found));
            new Stores(tile).finish(points);
        });
    }
}
