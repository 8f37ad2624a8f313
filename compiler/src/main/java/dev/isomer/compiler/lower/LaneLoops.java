package dev.isomer.compiler.lower;

import dev.isomer.compiler.ir.Access;
import dev.isomer.compiler.ir.Compound;
import dev.isomer.compiler.ir.Index;
import dev.isomer.compiler.ir.Stmt;
import dev.isomer.compiler.ir.Uses;
import dev.isomer.compiler.ir.Value;
import dev.isomer.compiler.lang.Comparison;
import dev.isomer.compiler.lang.Op;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Removes every index that varies by lane. An access to consecutive elements keeps its first index. Other loads become
 * {@link Shuffles} or {@link Gathers} where they can. What is left, and any access that the machine lacks, becomes a scalar
 * loop over the lanes through the staging buffer.
 */
final class LaneLoops extends Rewrite {
    private final Unit unit;
    private final Index width;

    /** The loads that are still to be lowered before memory next changes, with their results. */
    private final Map<Access, Value> pending = new HashMap<>();

    /** The results that were loaded along with a neighbour's. */
    private final Set<Value> paired = new HashSet<>();

    private final Map<String, Boolean> readByFolds = new HashMap<>();

    LaneLoops(Unit unit) {
        this.unit = unit;
        this.width = Index.of(unit.machine().lanes());
    }

    @Override
    List<Stmt> rewrite(List<Stmt> statements) {
        List<Stmt> out = new ArrayList<>();
        int start = 0;
        for (int end = 1; end <= statements.size(); end++) {
            if (end == statements.size() || mayWrite(statements.get(end - 1))) {
                rewrite(statements.subList(start, end), new Emitter(unit, out));
                start = end;
            }
        }
        return out;
    }

    /** A staged vector has a place of its own, which nothing reads before it is written. */
    private boolean mayWrite(Stmt stmt) {
        return stmt instanceof Stmt.Store store
                ? !unit.memory().isStaging(store.to().buffer())
                : stmt instanceof Stmt.Barrier || !Uses.bodies(stmt).isEmpty();
    }

    /** Lowers statements of which only the last may write memory, so that their loads can share work. */
    private void rewrite(List<Stmt> run, Emitter code) {
        for (Stmt stmt : run) {
            if (stmt instanceof Stmt.Load(Value result, Access from) && from.lanes() != null) {
                pending.put(from, result);
            }
        }
        for (Stmt stmt : run) {
            if (stmt instanceof Stmt.Load(Value result, Access from) && from.lanes() != null) {
                pending.remove(from);
                if (!paired.remove(result)) {
                    load(code, result, from, from.lanes());
                }
            } else if (stmt instanceof Stmt.Store(Access to, Value source) && to.lanes() != null) {
                store(code, to, to.lanes(), source);
            } else if (stmt instanceof Stmt.FromIndex(Value result, Index index) && index.varying()) {
                assemble(code, result, width, lane -> code.fromIndex(Lanes.read(unit, code, index, lane)));
            } else {
                code.add(stmt);
            }
        }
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
        } else if (direct && Lanes.creeps(index) && (!Shuffles.suit(unit, from) || feedsFold(from))) {
            // A clamped index is consecutive everywhere but at the border.
            Value either = code.declare(code.constant(0, result.type()), true);
            Index span = Lanes.at(index, lanes.plus(-1)).minus(run.index());
            code.branch(
                    lanes.plus(-1),
                    span,
                    () -> code.assign(either, code.load(run)),
                    () -> code.assign(
                            either,
                            Shuffles.suit(unit, from)
                                    ? Shuffles.load(unit, code, from, lanes)
                                    : byLanes(code, from, lanes)));
            copy(code, result, either);
        } else if (Shuffles.suit(unit, from)) {
            copy(code, result, Shuffles.load(unit, code, from, lanes));
        } else if (!consecutive(index) && new Gathers(unit, code).suit(from)) {
            gather(code, result, from, lanes);
        } else {
            assemble(code, result, lanes, lane -> code.load(scalar(code, from, lane)));
        }
    }

    /** A tile with a fold stays whole at a border, so most of its vectors lie in the interior, and a test for that pays. */
    private boolean feedsFold(Access from) {
        return readByFolds.computeIfAbsent(
                from.buffer().name(),
                name -> unit.schedule().nests().stream()
                        .anyMatch(nest ->
                                !nest.folds().isEmpty() && unit.schedule().reads(nest, name)));
    }

    private Value byLanes(Emitter code, Access from, Index lanes) {
        Value result = unit.names().value(from.type().scalarType(), true);
        assemble(code, result, lanes, lane -> code.load(scalar(code, from, lane)));
        return result;
    }

    /** Gathers a load, and with it a later one that reads the element after or before it in every lane. */
    private void gather(Emitter code, Value result, Access from, Index lanes) {
        Gathers gathers = new Gathers(unit, code);
        List<Value> results = new ArrayList<>(List.of(result));
        Access first = from;
        for (int side = 1; side >= -1 && results.size() == 1 && gathers.takesPairs(from); side -= 2) {
            Value neighbour = pending.remove(from.at(from.index().plus(side)));
            if (neighbour != null) {
                paired.add(neighbour);
                results.add(side > 0 ? 1 : 0, neighbour);
                first = from.at(from.index().plus(Math.min(side, 0)));
            }
        }
        gather(gathers, results, first, lanes);
    }

    private void gather(Gathers gathers, List<Value> results, Access first, Index lanes) {
        Emitter code = gathers.code();
        int count = results.size();
        Value offsets = gathers.offsets(first);
        List<Value> either = results.stream()
                .map(result -> code.declare(code.constant(0, result.type()), true))
                .toList();
        code.branch(
                Index.ZERO,
                gathers.slack(first, count),
                () -> {
                    List<Value> loaded = gathers.load(first, offsets, count);
                    for (int i = 0; i < count; i++) {
                        code.assign(either.get(i), loaded.get(i));
                    }
                },
                () -> {
                    for (int i = 0; i < count; i++) {
                        code.assign(
                                either.get(i),
                                byLanes(code, first.at(first.index().plus(i)), lanes));
                    }
                });
        for (int i = 0; i < count; i++) {
            copy(code, results.get(i), either.get(i));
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

    private void assemble(Emitter code, Value result, Index lanes, Function<Index, Value> element) {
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
