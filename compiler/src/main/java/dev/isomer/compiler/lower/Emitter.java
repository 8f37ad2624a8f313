package dev.isomer.compiler.lower;

import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.ScalarType;
import dev.isomer.compiler.ir.Access;
import dev.isomer.compiler.ir.Bounds;
import dev.isomer.compiler.ir.Index;
import dev.isomer.compiler.ir.Intrinsic;
import dev.isomer.compiler.ir.Stmt;
import dev.isomer.compiler.ir.Uses;
import dev.isomer.compiler.ir.Value;
import dev.isomer.compiler.ir.Var;
import dev.isomer.compiler.lang.Bits;
import dev.isomer.compiler.lang.Comparison;
import dev.isomer.compiler.lang.Op;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Appends statements. Equal computations are emitted once, which is how a register tile shares its loads, and what does
 * not change in a fold's loop moves to that loop's setup.
 */
final class Emitter {
    private static final class Scope {
        final @Nullable Scope parent;
        final List<Stmt> out;
        final boolean hoists;
        final Map<Object, Object> results = new HashMap<>();
        final Set<Object> defined = new HashSet<>();

        /** The keys of the loads that take one instruction. */
        final List<Object> cheap = new ArrayList<>();

        Scope(@Nullable Scope parent, List<Stmt> out, boolean hoists) {
            this.parent = parent;
            this.out = out;
            this.hoists = hoists;
        }
    }

    private final Unit unit;
    private final Names names;
    private final Set<Value> changing = new HashSet<>();
    private final Map<Value, Long> constants = new HashMap<>();
    private Scope scope;

    Emitter(Unit unit, List<Stmt> out) {
        this.unit = unit;
        this.names = unit.names();
        this.scope = new Scope(null, out, false);
    }

    void add(Stmt stmt) {
        scope.out.add(stmt);
        scope.defined.addAll(Uses.defined(stmt));
    }

    private @Nullable Object find(Object key) {
        for (Scope at = scope; at != null; at = at.parent) {
            Object found = at.results.get(key);
            if (found != null) {
                return found;
            }
        }
        return null;
    }

    private <T> T share(Object key, T result, Stmt stmt) {
        if (!Collections.disjoint(changing, Uses.values(stmt))) {
            add(stmt);
            return result;
        }
        Scope home = scope.hoists && scope.parent != null && invariant(stmt) ? scope.parent : scope;
        home.out.add(stmt);
        home.defined.add(result);
        home.results.put(key, result);
        return result;
    }

    private boolean invariant(Stmt stmt) {
        Set<Var> variables = new HashSet<>();
        for (Index index : Uses.indices(stmt)) {
            index.collect(variables);
        }
        Access access = Uses.access(stmt);
        return Collections.disjoint(scope.defined, variables)
                && Collections.disjoint(scope.defined, Uses.values(stmt))
                && (access == null || !scope.defined.contains(access.buffer()));
    }

    Value constant(long bits, ScalarType type) {
        Object key = List.of(bits, type);
        if (find(key) instanceof Value known) {
            return known;
        }
        Value result = names.value(type, false);
        constants.put(result, bits);
        return share(key, result, new Stmt.Constant(result, bits));
    }

    /** Returns the bits of a value that is a constant. */
    @Nullable
    Long known(Value value) {
        return constants.get(value);
    }

    Value integer(int value) {
        return constant(value, ScalarType.I32);
    }

    Value laneNumbers() {
        if (find("lanes") instanceof Value known) {
            return known;
        }
        Value result = names.value(ScalarType.I32, true);
        return share("lanes", result, new Stmt.LaneNumbers(result));
    }

    Value fromIndex(Index index) {
        if (index.isConstant()) {
            return integer((int) index.constant());
        } else if (find(index) instanceof Value known) {
            return known;
        }
        Value result = names.value(ScalarType.I32, index.varying());
        return share(index, result, new Stmt.FromIndex(result, index));
    }

    /** Returns all 64 bits of an argument. */
    Value wideArgument(Index argument) {
        Object key = List.of("wide", argument);
        if (find(key) instanceof Value known) {
            return known;
        }
        Value result = names.value(ScalarType.I64, false);
        return share(key, result, new Stmt.FromIndex(result, argument));
    }

    /** Returns a number as a constant of the type of {@code other}. */
    Value like(Value other, long number) {
        return constant(Bits.ofInteger(other.type(), number), other.type());
    }

    /** Applies a primitive to a value and a number. */
    Value apply(Op op, Value left, long right) {
        return apply(op, left, like(left, right));
    }

    /** Returns the result of an integer operation that needs no instruction. */
    private @Nullable Value simplified(Op op, Value left, Value right) {
        Long a = constants.get(left);
        Long b = constants.get(right);
        if (a != null && b != null) {
            return constant(op.evaluate(left.type(), a, b, 0), left.type());
        }
        boolean commutes = op == Op.OR || op == Op.XOR || op == Op.ADD;
        boolean neutral = commutes || op == Op.SUB || op == Op.SHL || op == Op.SHR || op == Op.USHR;
        Value same = neutral && b != null && b == 0 ? left : commutes && a != null && a == 0 ? right : null;
        // An accumulator is about to change, so it cannot stand for a result.
        return changing.contains(same) ? null : same;
    }

    Value apply(Op op, Value... operands) {
        Value simpler =
                operands.length == 2 && !operands[0].type().isFloat() ? simplified(op, operands[0], operands[1]) : null;
        if (simpler != null) {
            return simpler;
        }
        List<Value> list = List.of(operands);
        Object key = List.of(op, list);
        if (find(key) instanceof Value known) {
            return known;
        }
        Value result = names.value(op.result(operands[0].type()), anyVector(operands));
        return share(key, result, new Stmt.Apply(result, op, list));
    }

    /** The result has the type of the first operand. */
    Value intrinsic(Intrinsic kind, Value... operands) {
        List<Value> list = List.of(operands);
        Object key = List.of(kind, list);
        if (find(key) instanceof Value known) {
            return known;
        }
        Value result = names.value(operands[0].type(), anyVector(operands));
        return share(key, result, new Stmt.Special(result, kind, list));
    }

    Value select(Comparison test, Value left, Value right, Value then, Value otherwise) {
        Object key = List.of(test, left, right, then, otherwise);
        if (find(key) instanceof Value known) {
            return known;
        }
        Value result = names.value(then.type(), anyVector(left, right, then, otherwise));
        return share(key, result, new Stmt.Select(result, test, left, right, then, otherwise));
    }

    private static boolean anyVector(Value... values) {
        for (Value value : values) {
            if (value.vector()) {
                return true;
            }
        }
        return false;
    }

    Value load(Access from) {
        Object key = Arrays.asList(from.buffer(), from.type(), from.index(), from.lanes());
        if (find(key) instanceof Value known) {
            return known;
        }
        Value result = names.value(from.type().scalarType(), from.lanes() != null);
        if (from.type().bytes() == Integer.BYTES
                && (from.lanes() == null
                        || (from.fills(unit.machine().lanes())
                                && Objects.equals(Lanes.stride(from.index()), Index.ONE)))) {
            scope.cheap.add(key);
        }
        return share(key, result, new Stmt.Load(result, from));
    }

    /** Stops sharing the loads of this scope that take one instruction. Spilling one costs more than loading it again. */
    void forgetLoads() {
        scope.cheap.forEach(scope.results::remove);
        scope.cheap.clear();
    }

    /** Returns an integer of up to 32 bits as an index that knows the range of its type. */
    Index loadIndex(Access from) {
        if (from.lanes() != null) {
            return toIndex(load(from), from.type());
        }
        Object key = List.of(from.buffer(), from.index());
        if (find(key) instanceof Var known) {
            return Index.of(known);
        }
        Var result = names.local("loaded", least(from.type()), most(from.type()));
        return Index.of(share(key, result, new Stmt.LoadIndex(result, from)));
    }

    private static long least(ElementType type) {
        return type == ElementType.U8 || type == ElementType.U16 ? 0 : -1L << (type.bytes() * Byte.SIZE - 1);
    }

    private static long most(ElementType type) {
        return least(type) + (1L << (type.bytes() * Byte.SIZE)) - 1;
    }

    /** Returns an integer as an index. A vector goes through the staging buffer, to be read a lane at a time. */
    Index toIndex(Value source) {
        return toIndex(source, ElementType.I32);
    }

    private Index toIndex(Value source, ElementType range) {
        if (!changing.contains(source) && find(source) instanceof Var known) {
            return Index.of(known);
        }
        if (!source.vector()) {
            Var result = names.integer("value");
            return Index.of(share(source, result, new Stmt.ToIndex(result, source)));
        }
        int place = unit.memory().newStagedVector(ScalarType.I32);
        Var result = new Var(names.next(), "staged", Var.Kind.STAGED, place, least(range), most(range));
        Access staged = unit.memory()
                .staged(ScalarType.I32, Index.of(place), Index.of(unit.machine().lanes()));
        add(new Stmt.Store(staged, source));
        // The loads of its lanes have constant indices, yet must stay after this store.
        scope.defined.add(staged.buffer());
        scope.defined.add(result);
        scope.results.put(source, result);
        return Index.of(result);
    }

    /** Returns one variable that equals {@code index}, which must not vary by lane. */
    Index let(Index index) {
        Var result = names.standingFor(index);
        add(new Stmt.Let(result, index));
        return Index.of(result);
    }

    /** Returns a new mutable value. Nothing computed from it is shared until it is {@link #settle}d. */
    Value declare(Value initial, boolean vector) {
        Value target = names.mutable(initial.type(), vector || initial.vector());
        changing.add(target);
        add(new Stmt.Assign(target, initial));
        return target;
    }

    void assign(Value target, Value source) {
        scope.out.add(new Stmt.Assign(target, source));
    }

    void settle(List<Value> finished) {
        for (Value value : finished) {
            changing.remove(value);
        }
    }

    private List<Stmt> in(Scope inner, Runnable body) {
        Scope outer = scope;
        scope = inner;
        body.run();
        scope = outer;
        return inner.out;
    }

    /** Returns, without appending them, the statements that {@code body} emits. */
    List<Stmt> capture(Runnable body) {
        return in(new Scope(scope, new ArrayList<>(), false), body);
    }

    /** Emits statements that share nothing with those before them, as a block if {@code outlined}. */
    void isolated(boolean outlined, Runnable body) {
        List<Stmt> statements = in(new Scope(null, new ArrayList<>(), false), body);
        scope.out.addAll(outlined ? List.of(new Stmt.Block(statements)) : statements);
    }

    void branch(Index left, Index right, Runnable then, Runnable otherwise) {
        if (Bounds.atMost(left, right)) {
            scope.out.addAll(capture(then));
        } else if (Bounds.atMost(right.plus(1), left)) {
            scope.out.addAll(capture(otherwise));
        } else {
            scope.out.add(new Stmt.If(left, right, capture(then), capture(otherwise)));
        }
    }

    void when(Index left, Index right, Runnable then) {
        branch(left, right, then, () -> {});
    }

    /**
     * Emits a loop, unless it is certain to be empty.
     *
     * @param hoists whether the body writes none of the memory that it reads, so that loads may move to the setup
     * @param ahead what to prefetch along the loop
     */
    void loop(String name, Index from, Index to, boolean hoists, List<Prefetches.Ahead> ahead, Consumer<Index> body) {
        Index count = to.minus(from);
        if (Bounds.high(count) <= 0) {
            return;
        }
        long low = Math.max(0, from.low());
        Var counter = names.local(name, low, Math.max(low, Math.min(Bounds.high(to), Integer.MAX_VALUE) - 1));
        if (count.equals(Index.ONE) && from.isConstant()) {
            scope.out.addAll(capture(() -> body.accept(from)));
            return;
        }
        Scope setup = new Scope(scope, new ArrayList<>(), false);
        Scope inner = new Scope(setup, new ArrayList<>(), hoists);
        inner.defined.add(counter);
        List<Stmt> statements = in(inner, () -> body.accept(Index.of(counter)));
        scope.out.add(new Stmt.Loop(counter, from, to, setup.out, Prefetches.insert(unit, statements, counter, ahead)));
    }

    /** Counts from 0 up to {@code count}, {@code unroll} iterations a step, and then the rest one at a time. */
    void repeat(
            String name, Index count, int unroll, boolean hoists, List<Prefetches.Ahead> ahead, Consumer<Index> body) {
        if (unroll <= 1) {
            loop(name, Index.ZERO, count, hoists, ahead, body);
            return;
        }
        Index steps = count.div(unroll);
        loop(name, Index.ZERO, steps, hoists, Prefetches.inStepsOf(ahead, unroll), step -> {
            for (int copy = 0; copy < unroll; copy++) {
                body.accept(step.times(unroll).plus(copy));
                // The accumulators leave no register to keep a load in for a later step.
                forgetLoads();
            }
        });
        if (!Bounds.multipleOf(count, unroll)) {
            loop(name, steps.max(Index.ZERO).times(unroll), count, hoists, List.of(), body);
        }
    }
}
