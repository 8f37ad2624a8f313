package dev.isomer.compiler.lower;

import dev.isomer.compiler.ir.Access;
import dev.isomer.compiler.ir.Compound;
import dev.isomer.compiler.ir.Index;
import dev.isomer.compiler.ir.Stmt;
import dev.isomer.compiler.ir.Value;
import dev.isomer.compiler.lang.Comparison;
import dev.isomer.compiler.lang.Op;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Removes every index that varies by lane. An access to consecutive elements keeps its first index. Any other, and any
 * that the machine lacks, becomes a scalar loop over the lanes through the staging buffer.
 */
final class LaneLoops extends Rewrite {
    private final Unit unit;
    private final Index width;

    LaneLoops(Unit unit) {
        this.unit = unit;
        this.width = Index.of(unit.machine().lanes());
    }

    @Override
    List<Stmt> rewrite(List<Stmt> statements) {
        List<Stmt> out = new ArrayList<>();
        for (Stmt stmt : statements) {
            if (stmt instanceof Stmt.Load(Value result, Access from) && from.lanes() != null) {
                load(new Emitter(unit, out), result, from, from.lanes());
            } else if (stmt instanceof Stmt.Store(Access to, Value source) && to.lanes() != null) {
                store(new Emitter(unit, out), to, to.lanes(), source);
            } else if (stmt instanceof Stmt.FromIndex(Value result, Index index) && index.varying()) {
                Emitter code = new Emitter(unit, out);
                gather(code, result, width, lane -> code.fromIndex(Lanes.read(unit, code, index, lane)));
            } else {
                out.add(stmt);
            }
        }
        return out;
    }

    private static boolean consecutive(Index index) {
        Index stride = Lanes.stride(index);
        return !index.varying() || (stride != null && stride.equals(Index.ONE));
    }

    private Access scalar(Emitter code, Access access, Index lane) {
        Index index = access.index().varying()
                ? Lanes.read(unit, code, access.index(), lane)
                : access.index().plus(lane);
        return new Access(access.buffer(), access.type(), index, null);
    }

    private void load(Emitter code, Value result, Access from, Index lanes) {
        Index index = from.index();
        Access run = from.at(Lanes.at(index, Index.ZERO));
        boolean direct = unit.machine().loads(from.type(), lanes.equals(width));
        Index uncapped = capped(index);
        if (direct && consecutive(index)) {
            code.add(new Stmt.Load(result, run));
        } else if (unit.machine().loads(from.type(), false) && uncapped != null) {
            // The lanes below the cap are one masked load, and the rest all read the element at the cap.
            Index first = Lanes.at(uncapped, Index.ZERO);
            Index last = Lanes.at(index, lanes.plus(-1));
            Index below = code.let(last.minus(first).max(Index.ZERO).min(width));
            Value head = code.load(new Access(from.buffer(), from.type(), first, below));
            Value tail = code.load(new Access(from.buffer(), from.type(), last, null));
            code.add(new Stmt.Select(result, Comparison.LT, code.laneNumbers(), code.fromIndex(below), head, tail));
        } else if (direct && Lanes.creeps(index)) {
            // A clamped index is consecutive everywhere but at the border.
            Value either = code.declare(code.constant(0, result.type()), true);
            Index span = Lanes.at(index, lanes.plus(-1)).minus(run.index());
            code.branch(lanes.plus(-1), span, () -> code.assign(either, code.load(run)), () -> {
                if (Shuffles.suit(unit, from)) {
                    code.assign(either, Shuffles.load(unit, code, from, lanes));
                    return;
                }
                Value gathered = unit.names().value(result.type(), true);
                gather(code, gathered, lanes, lane -> code.load(scalar(code, from, lane)));
                code.assign(either, gathered);
            });
            copy(code, result, either);
        } else if (Shuffles.suit(unit, from)) {
            copy(code, result, Shuffles.load(unit, code, from, lanes));
        } else {
            gather(code, result, lanes, lane -> code.load(scalar(code, from, lane)));
        }
    }

    private static void copy(Emitter code, Value result, Value source) {
        Value bits = code.apply(result.type().isFloat() ? Op.TO_BITS : Op.FROM_BITS, source);
        code.add(new Stmt.Apply(result, result.type().isFloat() ? Op.FROM_BITS : Op.TO_BITS, List.of(bits)));
    }

    /** For an index that is consecutive up to a cap and stays there, returns it without the cap. */
    private static @Nullable Index capped(Index index) {
        if (Lanes.soleVarying(index) instanceof Compound cap
                && cap.kind() == Compound.Kind.MIN
                && cap.left().varying() != cap.right().varying()) {
            Index rising = cap.left().varying() ? cap.left() : cap.right();
            return consecutive(rising) ? index.minus(Index.of(cap)).plus(rising) : null;
        }
        return null;
    }

    private void gather(Emitter code, Value result, Index lanes, Function<Index, Value> element) {
        int place = unit.memory().newStagedVector(result.type());
        code.loop("lane", Index.ZERO, lanes, false, List.of(), lane -> {
            Access slot = unit.memory().staged(result.type(), lane.plus(place), null);
            code.add(new Stmt.Store(slot, element.apply(lane)));
        });
        code.add(new Stmt.Load(result, unit.memory().staged(result.type(), Index.of(place), width)));
    }

    private void store(Emitter code, Access to, Index lanes, Value source) {
        if (consecutive(to.index()) && unit.machine().stores(to.type(), lanes.equals(width))) {
            code.add(new Stmt.Store(to.at(Lanes.at(to.index(), Index.ZERO)), source));
            return;
        }
        int place = unit.memory().newStagedVector(source.type());
        code.add(new Stmt.Store(unit.memory().staged(source.type(), Index.of(place), width), source));
        code.loop("lane", Index.ZERO, lanes, false, List.of(), lane -> {
            Value element = code.load(unit.memory().staged(source.type(), lane.plus(place), null));
            code.add(new Stmt.Store(scalar(code, to, lane), element));
        });
    }
}
