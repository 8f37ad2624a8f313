package dev.isomer.compiler.lower;

import dev.isomer.compiler.ScalarType;
import dev.isomer.compiler.ir.Atom;
import dev.isomer.compiler.ir.Compound;
import dev.isomer.compiler.ir.Index;
import dev.isomer.compiler.ir.Var;
import java.util.LinkedHashSet;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** How an index changes from one lane of a vector to the next. */
final class Lanes {
    private static final int MIXED = 2;

    private Lanes() {}

    private static Set<Var> variables(Index index) {
        Set<Var> found = new LinkedHashSet<>();
        index.collect(found);
        return found;
    }

    /** Returns the index in one lane, leaving any staged vector in it as it is. */
    static Index at(Index index, Index lane) {
        Index result = index;
        for (Var variable : variables(index)) {
            result = variable.kind() == Var.Kind.LANE ? result.replace(variable, lane) : result;
        }
        return result;
    }

    /** Returns the index in one lane, loading that lane of each staged vector. */
    static Index read(Unit unit, Emitter code, Index index, Index lane) {
        Index result = at(index, lane);
        for (Var variable : variables(result)) {
            if (variable.kind() == Var.Kind.STAGED) {
                Index element = code.loadIndex(unit.memory().staged(ScalarType.I32, lane.plus(variable.slot()), null));
                result = result.replace(variable, element);
            }
        }
        return result;
    }

    /** Returns the difference between neighbouring lanes, or null if it is not the same for all. */
    static @Nullable Index stride(Index index) {
        Index stride = Index.ZERO;
        for (int i = 0; i < index.terms(); i++) {
            Atom atom = index.atom(i);
            if (!atom.varying()) {
                continue;
            }
            Index own = atom instanceof Var variable && variable.kind() == Var.Kind.LANE ? Index.ONE : null;
            if (atom instanceof Compound product
                    && product.kind() == Compound.Kind.PRODUCT
                    && product.left().varying() != product.right().varying()) {
                boolean left = product.left().varying();
                Index inner = stride(left ? product.left() : product.right());
                own = inner == null ? null : inner.times(left ? product.right() : product.left());
            }
            if (own == null) {
                return null;
            }
            stride = stride.plus(own.times(index.factor(i)));
        }
        return stride;
    }

    /** Returns the part of the index that varies if it is one atom with a factor of 1, and null otherwise. */
    static @Nullable Atom soleVarying(Index index) {
        Atom found = null;
        for (int i = 0; i < index.terms(); i++) {
            if (index.atom(i).varying()) {
                if (found != null || index.factor(i) != 1) {
                    return null;
                }
                found = index.atom(i);
            }
        }
        return found;
    }

    /** Returns whether the index rises by 0 or 1 from each lane to the next, as a clamped one does. */
    static boolean creeps(Index index) {
        Atom atom = soleVarying(index);
        if (atom instanceof Compound clamp
                && (clamp.kind() == Compound.Kind.MIN || clamp.kind() == Compound.Kind.MAX)) {
            return (!clamp.left().varying() || creeps(clamp.left()))
                    && (!clamp.right().varying() || creeps(clamp.right()));
        }
        return atom instanceof Var variable && variable.kind() == Var.Kind.LANE;
    }

    /** Returns the least and the greatest value in the first {@code lanes} lanes, as a box that includes its end. */
    static Box extremes(Unit unit, Emitter code, Index index, @Nullable Index lanes) {
        if (lanes == null || !index.varying()) {
            return new Box(index, index);
        }
        int direction = direction(index);
        Index first = read(unit, code, index, Index.ZERO);
        if (direction != MIXED) {
            Index last = at(index, lanes.plus(-1));
            return direction >= 0 ? new Box(first, last) : new Box(last, first);
        }
        Box extremes = new Box(first, first);
        for (int lane = 1; lane < Math.min(lanes.high(), unit.machine().lanes()); lane++) {
            Index value = code.let(read(unit, code, index, Index.of(lane).min(lanes.plus(-1))));
            extremes = new Box(
                    code.let(extremes.start().min(value)),
                    code.let(extremes.end().max(value)));
        }
        return extremes;
    }

    /** Returns 1 if the index never falls from lane to lane, -1 if it never rises, 0 if both, and else MIXED. */
    private static int direction(Index index) {
        int direction = 0;
        for (int i = 0; i < index.terms(); i++) {
            int own = direction(index.atom(i));
            direction = join(direction, own == MIXED || index.factor(i) > 0 ? own : -own);
        }
        return direction;
    }

    private static int direction(Atom atom) {
        if (!atom.varying()) {
            return 0;
        } else if (!(atom instanceof Compound compound)) {
            return ((Var) atom).kind() == Var.Kind.LANE ? 1 : MIXED;
        } else if (compound.kind() == Compound.Kind.MIN || compound.kind() == Compound.Kind.MAX) {
            return join(direction(compound.left()), direction(compound.right()));
        } else {
            boolean divides =
                    compound.kind() == Compound.Kind.DIV && compound.right().isConstant();
            return divides && compound.right().constant() > 0 ? direction(compound.left()) : MIXED;
        }
    }

    private static int join(int a, int b) {
        return a == 0 ? b : b == 0 || a == b ? a : MIXED;
    }
}
