package dev.isomer.compiler.aarch64;

import dev.isomer.compiler.ir.Routine;
import dev.isomer.compiler.ir.Stmt;
import dev.isomer.compiler.ir.Uses;
import dev.isomer.compiler.machine.Insn.Fixed;
import dev.isomer.compiler.machine.Insn.Label;
import dev.isomer.compiler.machine.Reg;
import java.util.List;

/** Turns one phase into instructions on virtual registers: a loop that claims blocks, around the phase's statements. */
final class A64Selection {
    private final A64Function f = new A64Function();
    private final A64Integers integers = new A64Integers(f);
    private final A64Addresses addresses = new A64Addresses(f, integers);
    private final NeonValues values;
    private final NeonArithmetic arithmetic;
    private final NeonIntrinsics intrinsics;
    private final NeonTransfers transfers;

    private A64Selection(Routine.Phase phase) {
        values = new NeonValues(f, phase.body());
        arithmetic = new NeonArithmetic(f, values);
        intrinsics = new NeonIntrinsics(f, values);
        transfers = new NeonTransfers(f, integers, addresses, values);
    }

    static A64Function select(Routine.Phase phase) {
        A64Selection selection = new A64Selection(phase);
        selection.claimBlocks(phase);
        return selection.f;
    }

    /**
     * A claim is an exclusive pair, which every core has. It acquires and releases, as {@code Frame.claim} does, so a worker that sees a
     * ticket sees what came before it. No virtual register is live between blocks, so the fixed ones are free, and no spill can come between the pair.
     */
    private void claimBlocks(Routine.Phase phase) {
        Fixed ticket = new Fixed(0);
        Fixed end = new Fixed(1);
        Fixed block = new Fixed(2);
        Fixed following = new Fixed(3);
        Fixed failed = new Fixed(4);
        Label next = f.mark(new Label());
        Label done = new Label();
        f.reads(A64.LDP_X, ticket, end, A64Function.TICKET);
        Label retry = f.mark(new Label());
        f.writes(A64.LDAXR, block, ticket);
        f.reads(A64.SUBS, A64Function.ZERO, block, end);
        f.jump(A64.B_GE, done);
        f.writes(A64.ADD_IMM, following, block, 1, 0);
        f.writes(A64.STLXR, failed, following, ticket);
        f.jump(A64.CBNZ, retry, failed);
        integers.define(phase.block(), f.copy(new Reg(false), block));
        select(phase.body());
        f.jump(A64.B, next);
        f.mark(done);
        f.reads(A64.CLREX);
    }

    private void select(List<Stmt> body) {
        LoadGroups groups = new LoadGroups(body);
        for (Stmt stmt : body) {
            select(stmt, groups);
        }
    }

    private void select(Stmt stmt, LoadGroups groups) {
        switch (stmt) {
            case Stmt.Apply s -> values.define(s, arithmetic.apply(s));
            case Stmt.Special s -> values.define(s.result(), intrinsics.special(s));
            case Stmt.Select s -> values.define(s.result(), arithmetic.select(s));
            case Stmt.Constant s -> values.constant(s);
            case Stmt.LaneNumbers s ->
                values.define(s.result(), f.copy(new Reg(true), f.constant(1L << 32, 3L << 32 | 2)));
            case Stmt.FromIndex s ->
                values.define(
                        s.result(),
                        f.vector(s.result().type().isWide() ? A64.DUP_X : A64.DUP_W, integers.register(s.index())));
            case Stmt.Assign s -> values.assign(s);
            case Stmt.Load s -> transfers.load(groups.startingAt(s));
            case Stmt.Transpose s -> transfers.transpose(s);
            case Stmt.Gather s -> transfers.gather(s);
            case Stmt.Store s -> transfers.store(s.to(), values.register(s.source()));
            case Stmt.Prefetch s -> {
                A64 form = s.locality() == Stmt.Locality.SECOND_LEVEL ? A64.PRFM_L2 : A64.PRFM_L1;
                f.reads(form, addresses.of(s.at(), form));
            }
            case Stmt.Let s -> {
                integers.let(s);
                addresses.note(s);
            }
            case Stmt.ToIndex s -> integers.define(s.result(), f.integer(A64.SMOV_S, values.register(s.source()), 0));
            case Stmt.LoadIndex s -> transfers.loadIndex(s);
            case Stmt.Slice s -> addresses.slice(s);
            case Stmt.Loop s -> loop(s);
            case Stmt.If s -> branch(s);
            case Stmt.Block s -> select(s.body());
            case Stmt.Barrier _ -> throw new AssertionError(stmt);
        }
    }

    private void loop(Stmt.Loop loop) {
        Reg counter = f.copy(new Reg(false), integers.register(loop.from()));
        integers.define(loop.counter(), counter);
        Label done = new Label();
        if (loop.from().high() >= loop.to().low()) {
            integers.compare(counter, loop.to());
            f.jump(A64.B_GE, done);
        }
        select(loop.setup());
        if (loop.body().stream().allMatch(stmt -> Uses.bodies(stmt).isEmpty() && !(stmt instanceof Stmt.Slice))) {
            straightLoop(loop, counter);
        } else {
            Label head = f.mark(new Label());
            select(loop.body());
            integers.advance(counter, 1);
            integers.compare(counter, loop.to());
            f.jump(A64.B_LT, head);
        }
        f.mark(done);
    }

    /** A loop with no branch inside steps pointers and counts down, so that its counter is most often dead code. */
    private void straightLoop(Stmt.Loop loop, Reg counter) {
        Reg trips = f.copy(new Reg(false), integers.register(loop.to().minus(loop.from())));
        addresses.openLoop(loop);
        Label head = f.mark(new Label());
        select(loop.body());
        addresses.closeLoop();
        integers.advance(counter, 1);
        f.updates(A64.SUBS_IMM, trips, trips, 1);
        f.jump(A64.B_GT, head);
    }

    private void branch(Stmt.If branch) {
        Label otherwise = new Label();
        Label done = new Label();
        if (branch.left().isConstant()) {
            integers.compare(integers.register(branch.right()), branch.left());
            f.jump(A64.B_LT, otherwise);
        } else {
            integers.compare(integers.register(branch.left()), branch.right());
            f.jump(A64.B_GT, otherwise);
        }
        select(branch.then());
        if (!branch.otherwise().isEmpty()) {
            f.jump(A64.B, done);
        }
        f.mark(otherwise);
        select(branch.otherwise());
        f.mark(done);
    }
}
