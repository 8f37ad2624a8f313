package dev.isomer.compiler.lower;

import dev.isomer.compiler.ir.Access;
import dev.isomer.compiler.ir.Atom;
import dev.isomer.compiler.ir.Compound;
import dev.isomer.compiler.ir.Index;
import dev.isomer.compiler.ir.Intrinsic;
import dev.isomer.compiler.ir.Value;
import dev.isomer.compiler.ir.Var;
import dev.isomer.compiler.lang.Comparison;
import java.util.function.IntFunction;

/**
 * Loads a vector whose index rises by little from lane to lane, as a small stride or a clamp makes it, or stays close to its first, by loading the
 * stretch from its first element to its last and picking lanes from that.
 */
final class Shuffles {
    /** The most vectors that such a stretch may cover. */
    private static final int MOST_SLOPE = 4;

    private Shuffles() {}

    static boolean suit(Unit unit, Access from) {
        return unit.machine().has(Intrinsic.PERMUTE)
                && !from.type().scalarType().isWide()
                && unit.machine().loads(from.type(), false)
                && (slope(from.index()) <= MOST_SLOPE || reach(unit, from) >= 0);
    }

    /** Returns how far past the first lane's element a whole vector reads, if that is fixed and within one vector; else -1. */
    private static long reach(Unit unit, Access from) {
        int width = unit.machine().lanes();
        Index first = Lanes.at(from.index(), Index.ZERO);
        long reach = from.fills(width) && !first.varying() && LaneValues.inVectors(from.index()) ? 0 : -1;
        for (int lane = 1; lane < width && reach >= 0; lane++) {
            Index offset = Lanes.at(from.index(), Index.of(lane)).minus(first);
            boolean near = offset.isConstant() && offset.constant() >= 0 && offset.constant() < width;
            reach = near ? Math.max(reach, offset.constant()) : -1;
        }
        return reach;
    }

    /** Returns the most that an index rises from one lane to the next, or more than the limit if it may fall. */
    private static long slope(Index index) {
        long slope = 0;
        for (int i = 0; i < index.terms(); i++) {
            if (index.atom(i).varying()) {
                long factor = index.factor(i);
                slope += factor < 0 || factor > MOST_SLOPE ? MOST_SLOPE + 1 : factor * slope(index.atom(i));
            }
        }
        return Math.min(slope, MOST_SLOPE + 1);
    }

    private static long slope(Atom atom) {
        if (atom instanceof Compound clamp
                && (clamp.kind() == Compound.Kind.MIN || clamp.kind() == Compound.Kind.MAX)) {
            return Math.max(slope(clamp.left()), slope(clamp.right()));
        }
        if (atom instanceof Compound quotient
                && quotient.kind() == Compound.Kind.DIV
                && LaneValues.byPowerOfTwo(quotient)) {
            return slope(quotient.left());
        }
        return atom instanceof Var variable && variable.kind() == Var.Kind.LANE ? 1 : MOST_SLOPE + 1;
    }

    static Value load(Unit unit, Emitter code, Access from, Index lanes) {
        int width = unit.machine().lanes();
        Index first = Lanes.at(from.index(), Index.ZERO);
        boolean rises = slope(from.index()) <= MOST_SLOPE;
        Index length =
                rises ? Lanes.at(from.index(), lanes.plus(-1)).minus(first).plus(1) : Index.of(reach(unit, from) + 1);
        Value places = LaneValues.of(unit, code, from.index().minus(first));
        return pick(unit, code, places, rises ? (int) slope(from.index()) : 1, start -> {
            Index count = length.plus(-start).max(Index.ZERO).min(Index.of(width));
            return code.load(new Access(from.buffer(), from.type(), first.plus(start), count));
        });
    }

    /** Returns how many vectors one permutation picks from. */
    static int sources(Unit unit) {
        return unit.machine().has(Intrinsic.PERMUTE_PAIR) ? 2 : 1;
    }

    /**
     * Gives each lane the element at its place in a stretch of so many vectors, or of one.
     *
     * @param piece loads the vector that starts at a place
     */
    static Value pick(Unit unit, Emitter code, Value places, int vectors, IntFunction<Value> piece) {
        int width = unit.machine().lanes();
        Value picked = null;
        for (int done = 0; picked == null || done < vectors; done += sources(unit)) {
            int start = done * width;
            Value own = Math.min(sources(unit), vectors - done) == 2
                    ? code.intrinsic(Intrinsic.PERMUTE_PAIR, piece.apply(start), piece.apply(start + width), places)
                    : code.intrinsic(Intrinsic.PERMUTE, piece.apply(start), places);
            picked = picked == null ? own : code.select(Comparison.LT, places, code.integer(start), picked, own);
        }
        return picked;
    }
}
