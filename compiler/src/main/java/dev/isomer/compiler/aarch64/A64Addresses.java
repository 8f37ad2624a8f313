package dev.isomer.compiler.aarch64;

import static dev.isomer.compiler.aarch64.A64Function.at;

import dev.isomer.compiler.ir.Access;
import dev.isomer.compiler.ir.Atom;
import dev.isomer.compiler.ir.Buffer;
import dev.isomer.compiler.ir.Index;
import dev.isomer.compiler.ir.Stmt;
import dev.isomer.compiler.machine.Insn;
import dev.isomer.compiler.machine.Insn.Mem;
import dev.isomer.compiler.machine.Reg;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.LongPredicate;

/**
 * Selects addresses. An instruction takes a register and a short offset, so accesses near each other share a pointer. In a loop with
 * no branch inside, a pointer whose index is a multiple of the counter is set up before the loop and stepped at its end.
 */
final class A64Addresses {
    private static final int UNSCALED_REACH = 256;

    /** The accesses to one buffer whose indices differ by constants. */
    private record Row(Buffer buffer, Index index) {}

    /** A register that points so many bytes into a row. */
    private record Pointer(Reg reg, long offset) {}

    private final A64Function f;
    private final A64Integers integers;
    private final Map<Buffer, Reg> slices = new HashMap<>();

    /** Those made since the last label, before which control may have come another way. */
    private final Map<Row, List<Pointer>> recent = new HashMap<>();

    private int recentAfter;

    // Of the open loop: its stepped pointers, the variables that are multiples of its counter, and where its code
    // starts.
    private final Map<Row, List<Pointer>> stepped = new LinkedHashMap<>();
    private final Map<Atom, Long> multiples = new HashMap<>();
    private Index firstTrip = Index.ZERO;
    private int head;

    A64Addresses(A64Function function, A64Integers integers) {
        this.f = function;
        this.integers = integers;
    }

    void slice(Stmt.Slice slice) {
        Buffer parent = slice.parent();
        Reg start = switch (parent.scope()) {
            case SLICE -> start(parent);
            case LAUNCH -> inScratch(parent, A64Function.LAUNCH_SCRATCH);
            case WORKER -> inScratch(parent, A64Function.WORKER_SCRATCH);
            default -> integers.argument(parent.slot());
        };
        slices.put(slice.result(), integers.plus(start, slice.offset().times(parent.elementBytes())));
    }

    private Reg inScratch(Buffer buffer, Mem scratch) {
        return f.integer(A64.ADD, f.copy(new Reg(false), scratch), integers.argument(buffer.slot()), 0);
    }

    private Reg start(Buffer slice) {
        return Objects.requireNonNull(slices.get(slice));
    }

    /** Returns an access's first element as the memory of a load or a store of this form. */
    Mem of(Access access, A64 form) {
        // A loop that runs on past the reach of unscaled loads, which are cheaper, gets a second pointer.
        long bytes = step(access.index().plus(-access.index().constant()))
                * access.type().bytes();
        boolean streams = form == A64.LDR_Q && bytes > UNSCALED_REACH && bytes <= 2 * UNSCALED_REACH;
        return of(access, streams ? form.unscaled()::holds : form::reaches);
    }

    /** Returns a register that points at an access's first element. It must not be written. */
    Reg pointer(Access access) {
        Mem near = of(access, offset -> Math.abs(offset) < 1 << 12);
        return integers.plus((Reg) near.base(), near.offset());
    }

    private Mem of(Access access, LongPredicate reaches) {
        Index index = access.index().plus(-access.index().constant());
        long offset = access.index().constant() * access.type().bytes();
        long step = step(index);
        if (recentAfter != f.labels()) {
            recent.clear();
            recentAfter = f.labels();
        }
        List<Pointer> pointers = step != 0
                ? stepped.computeIfAbsent(new Row(access.buffer(), Index.of(step)), _ -> new ArrayList<>())
                : recent.computeIfAbsent(new Row(access.buffer(), index), _ -> new ArrayList<>());
        if (step == 0 && pointers.isEmpty()) {
            pointers.add(new Pointer(
                    integers.plus(
                            start(access.buffer()), index.times(access.type().bytes())),
                    0));
        }
        for (Pointer pointer : pointers) {
            if (reaches.test(offset - pointer.offset())) {
                return at(pointer.reg(), offset - pointer.offset());
            }
        }
        Reg reg = step != 0 ? new Reg(false) : integers.plus(pointers.getFirst().reg(), offset);
        pointers.add(new Pointer(reg, offset));
        return at(reg, 0);
    }

    /** Returns the multiple of the open loop's counter that an index is, or 0. */
    private long step(Index index) {
        return index.terms() == 1 && index.constant() == 0
                ? index.factor(0) * multiples.getOrDefault(index.atom(0), 0L)
                : 0;
    }

    void note(Stmt.Let let) {
        if (step(let.index()) != 0) {
            multiples.put(let.result(), step(let.index()));
        }
    }

    /** Begins a loop that has no branch and no slice inside. Its label comes next. */
    void openLoop(Stmt.Loop loop) {
        multiples.put(loop.counter(), 1L);
        firstTrip = loop.from();
        head = f.code.size();
    }

    /** Steps the loop's pointers. Only now are they all known, so what sets them up is moved before its label. */
    void closeLoop() {
        List<Insn> body = new ArrayList<>(f.code.subList(head, f.code.size()));
        f.code.subList(head, f.code.size()).clear();
        stepped.forEach((row, pointers) -> {
            Reg first = integers.plus(start(row.buffer()), firstTrip.times(stepBytes(row)));
            pointers.forEach(pointer -> f.copy(pointer.reg(), integers.plus(first, pointer.offset())));
        });
        f.code.addAll(body);
        stepped.forEach(
                (row, pointers) -> pointers.forEach(pointer -> integers.advance(pointer.reg(), stepBytes(row))));
        stepped.clear();
        multiples.clear();
    }

    private static long stepBytes(Row stepping) {
        return stepping.index().constant() * stepping.buffer().elementBytes();
    }
}
