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
import java.util.function.Consumer;

/**
 * Lowers a ranking for one point. Terms are appended to a table, which a stable radix sort orders. Where only some places are
 * wanted, a full table is sorted and cut back to them, and the last of those then turns most later terms away with one test.
 */
final class RankingLowering extends TableLowering {
    /** Entries beyond twice the places, so that a short table is not sorted too often. */
    private static final int SLACK = 32;

    /** Up to so many entries, comparing each with each costs less than the radix sort's passes over its counters. */
    private static final int FEW_ENTRIES = 40;

    private static final int DIGITS = 1 << Byte.SIZE;

    private final Node key;
    private final Index count;
    private final Index capacity;
    private final boolean cuts;

    /** Each has two sides, and a pass moves the entries from one to the other. */
    private final Storage keys;

    private final Storage indices;
    private final Storage counters;
    private final Value held;
    private final Value side;

    RankingLowering(Expressions tile, Fold fold, Position position) {
        super(tile, fold, position);
        Memory memory = tile.unit().memory();
        key = fold.updates().getFirst();
        count = memory.invariant(fold.initial().getLast());
        Index terms = memory.extent(fold.axis());
        cuts = !count.equals(terms);
        // A table with room to spare is never full, and so never cut.
        capacity = cuts ? count.times(2).plus(SLACK).min(terms.plus(1)) : terms.plus(1);
        List<Index> lengths = List.of(Index.of(2), capacity);
        keys = memory.table(tile.nest(), "keys", key.type(), lengths);
        indices = memory.table(tile.nest(), "indices", ScalarType.I32, lengths);
        counters = memory.table(tile.nest(), "counters", ScalarType.I32, List.of(Index.of(DIGITS)));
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

    /** A merge would wait for each comparison before its next load. In these sorts, no entry waits for the one before. */
    private void sort() {
        Index entries = code.toIndex(held).max(Index.ZERO);
        code.branch(entries, Index.of(FEW_ENTRIES), () -> sortByCounting(entries), () -> {
            Value shift = code.declare(code.constant(0, key.type()), false);
            each("pass", Index.ZERO, Index.of(key.type().bits() / Byte.SIZE), _ -> {
                sortByDigit(entries, shift);
                code.assign(shift, code.apply(Op.ADD, shift, Byte.SIZE));
            });
        });
    }

    /** An entry goes after the greater ones, and after the equal ones that came before it. */
    private void sortByCounting(Index entries) {
        Index from = side();
        Value one = code.integer(1);
        Value zero = code.integer(0);
        each("entry", Index.ZERO, entries, at -> {
            Value own = read(entry(keys, from, at));
            Value place = code.declare(zero, false);
            each("earlier", Index.ZERO, at, other -> {
                Value wins = code.select(Comparison.LT, read(entry(keys, from, other)), own, zero, one);
                code.assign(place, code.apply(Op.ADD, place, wins));
            });
            each("later", at.plus(1), entries, other -> {
                Value wins = code.select(Comparison.LT, own, read(entry(keys, from, other)), one, zero);
                code.assign(place, code.apply(Op.ADD, place, wins));
            });
            move(own, from, at, place);
        });
        code.assign(side, code.apply(Op.XOR, side, 1));
    }

    /** Counts the entries with each digit, turns the counts into places, and moves the entries there in their order. */
    private void sortByDigit(Index entries, Value shift) {
        Index from = side();
        each("digit", Index.ZERO, Index.of(DIGITS), digit -> write(counter(digit), code.integer(0)));
        each("entry", Index.ZERO, entries, at -> advance(read(entry(keys, from, at)), shift));
        Value total = code.declare(code.integer(0), false);
        each("digit", Index.ZERO, Index.of(DIGITS), digit -> {
            Value many = read(counter(digit));
            write(counter(digit), total);
            code.assign(total, code.apply(Op.ADD, total, many));
        });
        each("entry", Index.ZERO, entries, at -> {
            Value own = read(entry(keys, from, at));
            move(own, from, at, advance(own, shift));
        });
        code.assign(side, code.apply(Op.XOR, side, 1));
    }

    /** Adds one to the counter of a key's digit, and returns what it held. */
    private Value advance(Value own, Value shift) {
        // With every bit but the sign flipped, the greatest key is the least unsigned number.
        Value flipped = code.apply(
                Op.XOR, own, Long.MAX_VALUE >>> (Long.SIZE - key.type().bits()));
        Value digit = code.apply(Op.AND, code.apply(Op.USHR, flipped, shift), DIGITS - 1);
        Access counter = counter(code.toIndex(key.type().isWide() ? code.apply(Op.TO_INT, digit) : digit));
        Value before = read(counter);
        write(counter, code.apply(Op.ADD, before, 1));
        return before;
    }

    private Access counter(Index digit) {
        return counters.at(List.of(digit), null);
    }

    private void move(Value own, Index from, Index at, Value place) {
        Index to = code.toIndex(place);
        write(entry(keys, Index.ONE.minus(from), to), own);
        write(entry(indices, Index.ONE.minus(from), to), read(entry(indices, from, at)));
    }

    private void each(String name, Index from, Index to, Consumer<Index> body) {
        code.loop(name, from, to, false, List.of(), body);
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
