package dev.isomer.compiler.lower;

import dev.isomer.compiler.ScalarType;
import dev.isomer.compiler.ir.Access;
import dev.isomer.compiler.ir.Index;
import dev.isomer.compiler.ir.Intrinsic;
import dev.isomer.compiler.ir.Stmt;
import dev.isomer.compiler.ir.Uses;
import dev.isomer.compiler.ir.Value;
import dev.isomer.compiler.lang.Comparison;
import dev.isomer.compiler.lang.Op;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.UnaryOperator;

/**
 * Splits each vector of 64-bit values in two, its lower lanes and its upper ones, so that every value fills one register. It
 * also gives the test and the outcomes of each select one width, as a mask of the other has another number of lanes.
 */
final class WideVectors extends Rewrite {
    private final Unit unit;
    private final int half;
    private final Map<Value, List<Value>> halves = new HashMap<>();

    WideVectors(Unit unit) {
        this.unit = unit;
        this.half = unit.machine().lanes() / 2;
    }

    private static boolean isWideVector(Object defined) {
        return defined instanceof Value value && value.vector() && value.type().isWide();
    }

    @Override
    List<Stmt> rewrite(List<Stmt> statements) {
        List<Stmt> out = new ArrayList<>();
        for (Stmt stmt : statements) {
            append(stmt, out);
        }
        return out;
    }

    private void append(Stmt stmt, List<Stmt> out) {
        if (stmt instanceof Stmt.Select select && mixesWidths(select)) {
            inOneWidth(select).forEach(part -> append(part, out));
        } else if (stmt instanceof Stmt.Apply apply
                && apply.result().vector()
                && apply.result().type().isWide()
                        != apply.operands().getFirst().type().isWide()) {
            convert(apply, new Emitter(unit, out));
        } else if (stmt instanceof Stmt.Store(Access to, Value source)
                && to.lanes() != null
                && source.type().isWide()) {
            for (int part = 0; part < 2; part++) {
                Access own = half(to, part);
                if (!own.fills(0)) {
                    out.add(new Stmt.Store(own, half(source, part)));
                }
            }
        } else if (stmt instanceof Stmt.Assign assign && isWideVector(assign.target())) {
            // Each half stays next to what computes it, so that an accumulator can be updated in place.
            boolean follows = !out.isEmpty()
                    && Uses.defined(out.getLast()).contains(half(assign.source(), 1))
                    && assign.source().vector();
            out.add(out.size() - (follows ? 1 : 0), half(stmt, 0));
            out.add(half(stmt, 1));
        } else if (Uses.defined(stmt).stream().anyMatch(WideVectors::isWideVector)) {
            out.add(half(stmt, 0));
            out.add(half(stmt, 1));
        } else {
            out.add(stmt);
        }
    }

    /** Machine code holds a scalar in every lane of a register, so there its selects take masks too. */
    private boolean mixesWidths(Stmt.Select select) {
        return select.left().type().isWide() != select.result().type().isWide()
                && (select.result().vector() || unit.machine().emitsCode());
    }

    private List<Stmt> inOneWidth(Stmt.Select select) {
        List<Stmt> parts = new ArrayList<>();
        Emitter code = new Emitter(unit, parts);
        ScalarType tested = select.left().type().asInteger();
        Value holds = code.select(
                select.test(), select.left(), select.right(), code.constant(1, tested), code.constant(0, tested));
        Value flag = code.apply(Op.to(select.result().type().asInteger()), holds);
        code.add(new Stmt.Select(
                select.result(), Comparison.NE, flag, code.like(flag, 0), select.then(), select.otherwise()));
        return parts;
    }

    private void convert(Stmt.Apply conversion, Emitter code) {
        Op op = conversion.op();
        Value source = conversion.operands().getFirst();
        Value result = conversion.result();
        if (result.type().isWide()) {
            code.add(new Stmt.Apply(half(result, 0), op, List.of(source)));
            code.add(new Stmt.Apply(half(result, 1), op, List.of(code.intrinsic(Intrinsic.UPPER_HALF, source))));
        } else {
            code.add(new Stmt.Special(
                    result,
                    Intrinsic.JOIN_HALVES,
                    List.of(code.apply(op, half(source, 0)), code.apply(op, half(source, 1)))));
        }
    }

    /** Returns a statement for the lower lanes, which are part 0, or for the upper ones. */
    private Stmt half(Stmt stmt, int part) {
        UnaryOperator<Value> own = value -> half(value, part);
        return switch (stmt) {
            case Stmt.Apply s ->
                new Stmt.Apply(
                        own.apply(s.result()),
                        s.op(),
                        s.operands().stream().map(own).toList());
            case Stmt.Special s ->
                new Stmt.Special(
                        own.apply(s.result()),
                        s.kind(),
                        s.operands().stream().map(own).toList());
            case Stmt.Select s ->
                new Stmt.Select(
                        own.apply(s.result()),
                        s.test(),
                        own.apply(s.left()),
                        own.apply(s.right()),
                        own.apply(s.then()),
                        own.apply(s.otherwise()));
            case Stmt.Assign s -> new Stmt.Assign(own.apply(s.target()), own.apply(s.source()));
            case Stmt.Load s -> new Stmt.Load(own.apply(s.result()), half(s.from(), part));
            default -> throw new AssertionError(stmt);
        };
    }

    private Access half(Access access, int part) {
        Index lanes = Objects.requireNonNull(access.lanes());
        return new Access(
                access.buffer(),
                access.type(),
                access.index().plus((long) part * half),
                part == 0 ? lanes.min(Index.of(half)) : lanes.plus(-half).max(Index.ZERO));
    }

    private Value half(Value value, int part) {
        return isWideVector(value)
                ? halves.computeIfAbsent(value, _ -> List.of(like(value), like(value)))
                        .get(part)
                : value;
    }

    private Value like(Value value) {
        return new Value(unit.names().next(), value.type(), true, value.mutable());
    }
}
