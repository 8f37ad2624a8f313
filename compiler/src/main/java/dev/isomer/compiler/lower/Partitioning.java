package dev.isomer.compiler.lower;

import dev.isomer.compiler.ir.Compound;
import dev.isomer.compiler.ir.Index;
import dev.isomer.compiler.ir.Stmt;
import dev.isomer.compiler.ir.Uses;
import dev.isomer.compiler.ir.Var;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Takes the test for a border or a remainder out of a loop over register tiles. The steps that pass it are consecutive, so
 * they get a loop of their own, which holds nothing but the tile. The order of the steps does not change.
 */
final class Partitioning extends Rewrite {
    private static final int MOST_MARGINS = 32;

    /** The steps from {@code from} up to {@code to}. */
    private record Steps(Index from, Index to) {}

    private final Unit unit;

    Partitioning(Unit unit) {
        this.unit = unit;
    }

    @Override
    List<Stmt> rewrite(List<Stmt> statements) {
        List<Stmt> out = new ArrayList<>();
        for (Stmt stmt : statements) {
            out.addAll(stmt instanceof Stmt.Loop loop && unit.machine().emitsCode() ? split(loop) : List.of(stmt));
        }
        return out;
    }

    /** A tile with a loop in it takes too long for its test to matter. */
    private static boolean isStraight(List<Stmt> tile) {
        if (tile.size() == 1 && tile.getFirst() instanceof Stmt.If test) {
            return isStraight(test.then());
        }
        return tile.stream().allMatch(stmt -> Uses.bodies(stmt).isEmpty());
    }

    private List<Stmt> split(Stmt.Loop loop) {
        if (!loop.setup().isEmpty()
                || loop.body().size() != 1
                || !(loop.body().getFirst() instanceof Stmt.If test)
                || !isStraight(test.then())) {
            return List.of(loop);
        }
        Var counter = loop.counter();
        Index slack = test.right().minus(test.left());
        if (!slack.uses(counter)) {
            return List.of(new Stmt.If(
                    test.left(),
                    test.right(),
                    split(over(counter, loop.from(), loop.to(), test.then())),
                    List.of(over(counter, loop.from(), loop.to(), test.otherwise()))));
        }
        Steps passing = passing(loop, slack);
        if (passing == null) {
            return List.of(loop);
        }
        List<Stmt> out = new ArrayList<>();
        Emitter code = new Emitter(unit, out);
        Index end = code.let(loop.to().max(loop.from()));
        Index first = code.let(passing.from().max(loop.from()).min(end));
        Index last = code.let(passing.to().max(first).min(end));
        // Two turns share one copy of the other steps' code: those before the passing ones, and those after.
        code.loop("side", Index.ZERO, Index.of(2), false, List.of(), side -> {
            Index from = loop.from().plus(side.times(last.minus(loop.from())));
            code.add(over(counter, from, first.plus(side.times(end.minus(first))), test.otherwise()));
            code.when(
                    side,
                    Index.ZERO,
                    () -> split(over(counter, first, last, test.then())).forEach(code::add));
        });
        return out;
    }

    private static Stmt.Loop over(Var counter, Index from, Index to, List<Stmt> body) {
        return new Stmt.Loop(counter, from, to, List.of(), body);
    }

    /** Returns the steps at which {@code slack} is not negative, or null if it is not the least of a few linear functions. */
    private static @Nullable Steps passing(Stmt.Loop loop, Index slack) {
        Var counter = loop.counter();
        Index from = loop.from();
        Index to = loop.to();
        List<Index> margins = new ArrayList<>(List.of(slack));
        for (int i = 0; i < margins.size(); i++) {
            Index margin = margins.get(i);
            int least = leastOfTwo(margin, counter);
            if (least >= 0 && margins.size() < MOST_MARGINS) {
                Compound choice = (Compound) margin.atom(least);
                for (Index side : List.of(choice.left(), choice.right())) {
                    margins.add(margin.minus(margin.term(least)).plus(side.times(margin.factor(least))));
                }
                continue;
            }
            long slope = slope(margin, counter);
            Index rest = margin.minus(Index.of(counter).times(slope));
            if (rest.uses(counter)) {
                return null;
            } else if (slope > 0) {
                from = from.max(rest.times(-1).ceilDiv(slope));
            } else if (slope < 0) {
                to = to.min(rest.div(-slope).plus(1));
            } else {
                // It is all the steps or none, and no counter passes this limit.
                to = to.min(rest.plus(1).min(Index.ONE).max(Index.ZERO).times(counter.high() + 1));
            }
        }
        return new Steps(from, to);
    }

    /** Returns a term that depends on the counter and makes the index the lesser of two, or -1. */
    private static int leastOfTwo(Index index, Var counter) {
        for (int i = 0; i < index.terms(); i++) {
            if (index.atom(i) instanceof Compound choice
                    && choice.kind() == (index.factor(i) > 0 ? Compound.Kind.MIN : Compound.Kind.MAX)
                    && index.term(i).uses(counter)) {
                return i;
            }
        }
        return -1;
    }

    private static long slope(Index index, Var counter) {
        for (int i = 0; i < index.terms(); i++) {
            if (index.atom(i).equals(counter)) {
                return index.factor(i);
            }
        }
        return 0;
    }
}
