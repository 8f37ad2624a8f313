package dev.isomer.compiler.x86;

import static dev.isomer.compiler.x86.Function.EAX;
import static dev.isomer.compiler.x86.Function.RAX;
import static dev.isomer.compiler.x86.Function.RDX;
import static dev.isomer.compiler.x86.Function.imm32;

import com.github.icedland.iced.x86.Code;
import com.github.icedland.iced.x86.OpKind;
import com.github.icedland.iced.x86.Register;
import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.ir.Access;
import dev.isomer.compiler.ir.Routine;
import dev.isomer.compiler.ir.Stmt;
import dev.isomer.compiler.ir.Uses;
import dev.isomer.compiler.ir.Value;
import dev.isomer.compiler.lang.Op;
import dev.isomer.compiler.machine.Insn.Imm;
import dev.isomer.compiler.machine.Insn.Label;
import dev.isomer.compiler.machine.Insn.Mem;
import dev.isomer.compiler.machine.Insn.Part;
import dev.isomer.compiler.machine.Reg;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Turns one phase into instructions on virtual registers: a loop that claims blocks, around the phase's statements. */
final class Selection {
    private final Function f;
    private final Constants constants;
    private final Integers integers;
    private final Vectors vectors;
    private final Quadwords quadwords;
    private final Transfers transfers;
    private final Map<Value, Integer> uses = new HashMap<>();

    private Selection(Isa isa, Constants constants) {
        this.f = new Function(isa);
        this.constants = constants;
        this.integers = new Integers(f);
        this.vectors = new Vectors(f, constants);
        this.quadwords = new Quadwords(f, constants, vectors);
        this.transfers = new Transfers(f, constants, integers, vectors);
    }

    static Function select(Routine.Phase phase, Isa isa, Constants constants) {
        Selection selection = new Selection(isa, constants);
        selection.count(phase.body());
        selection.claimBlocks(phase);
        return selection.f;
    }

    private void count(List<Stmt> body) {
        for (Stmt stmt : body) {
            for (Value value : Uses.values(stmt)) {
                uses.put(value, uses.getOrDefault(value, 0) + 1);
            }
            for (List<Stmt> inner : Uses.bodies(stmt)) {
                count(inner);
            }
        }
    }

    private void claimBlocks(Routine.Phase phase) {
        Label next = f.mark(new Label());
        Label done = new Label();
        Mem ticket = new Mem(f.copy(new Reg(false), Function.TICKET), null, 1, 0);
        f.writes(Code.MOV_R64_RM64, RAX, ticket);
        Label retry = f.mark(new Label());
        f.reads(Code.CMP_R64_RM64, RAX, Function.END);
        f.jump(Code.JGE_REL32_64, done);
        f.writes(Code.LEA_R64_M, RDX, new Mem(RAX, null, 1, 1));
        f.reads(Code.CMPXCHG_RM64_R64, ticket, RDX).locked = true;
        f.jump(Code.JNE_REL32_64, retry);
        f.copy(integers.define(phase.block()), RAX);
        select(phase.body());
        f.jump(Code.JMP_REL32_64, next);
        f.mark(done);
    }

    private void select(List<Stmt> body) {
        int next = 0;
        while (next < body.size()) {
            if (next + 3 <= body.size() && addInMemory(body.get(next), body.get(next + 1), body.get(next + 2))) {
                next += 3;
            } else {
                Stmt stmt = body.get(next++);
                select(stmt, next < body.size() ? body.get(next) : null);
            }
        }
    }

    /** Selects one instruction, and returns true, if three statements add a constant to an integer in memory, as a count does. */
    private boolean addInMemory(Stmt first, Stmt second, Stmt third) {
        if (first instanceof Stmt.Load(Value before, Access place)
                && place.lanes() == null
                && place.type() == ElementType.I32
                && usedOnce(before)
                && second instanceof Stmt.Apply(Value after, Op op, List<Value> operands)
                && op == Op.ADD
                && operands.getFirst().equals(before)
                && vectors.known(operands.getLast()) != null
                && usedOnce(after)
                && third.equals(new Stmt.Store(place, after))) {
            int amount = Objects.requireNonNull(vectors.known(operands.getLast()));
            f.reads(Code.ADD_RM32_IMM32, integers.address(place), new Imm(OpKind.IMMEDIATE32, amount));
            return true;
        }
        return false;
    }

    private boolean usedOnce(Value value) {
        return !value.mutable() && uses.getOrDefault(value, 0) == 1;
    }

    /** Returns whether a result's only use is that the next statement assigns it to this accumulator. */
    private boolean replaces(Value result, Value accumulator, @Nullable Stmt next) {
        return usedOnce(result) && new Stmt.Assign(accumulator, result).equals(next);
    }

    private void select(Stmt stmt, @Nullable Stmt next) {
        switch (stmt) {
            case Stmt.Apply s
            when s.op() == Op.FMA ->
                vectors.fma(s, replaces(s.result(), s.operands().getLast(), next));
            case Stmt.Apply s
            when s.result().type().isWide() || s.operands().getFirst().type().isWide() -> quadwords.apply(s);
            case Stmt.Apply s -> vectors.apply(s);
            case Stmt.Special s ->
                vectors.special(s, replaces(s.result(), s.operands().getFirst(), next));
            case Stmt.Constant s -> vectors.constant(s);
            case Stmt.LaneNumbers s -> vectors.define(s.result(), constants.laneNumbers());
            case Stmt.FromIndex s
            when s.result().type().isWide() ->
                vectors.define(s.result(), quadwords.broadcast(integers.register(s.index())));
            case Stmt.FromIndex s -> vectors.define(s.result(), vectors.broadcast(integers.register(s.index())));
            case Stmt.Select s when s.result().type().isWide() -> quadwords.select(s);
            case Stmt.Select s -> vectors.select(s);
            case Stmt.Assign s -> vectors.assign(s, usedOnce(s.source()));
            case Stmt.Load s -> vectors.define(s.result(), transfers.load(s.from()));
            case Stmt.Transpose s -> transfers.transpose(s);
            case Stmt.Gather s -> transfers.gather(s);
            case Stmt.Store s -> transfers.store(s.to(), vectors.register(s.source()));
            case Stmt.Barrier _ -> throw new AssertionError(stmt);
            case Stmt.Prefetch s -> f.reads(prefetchCode(s.locality()), integers.address(s.at()));
            case Stmt.Let s -> integers.let(s);
            case Stmt.ToIndex s -> {
                Part source = new Part(vectors.register(s.source()), Register.XMM0);
                f.reads(f.isa.pick(Code.VEX_VMOVD_RM32_XMM, Code.EVEX_VMOVD_RM32_XMM), EAX, source);
                f.writes(Code.MOVSXD_R64_RM32, integers.define(s.result()), EAX);
            }
            case Stmt.LoadIndex s -> integers.load(s);
            case Stmt.Slice s -> integers.slice(s);
            case Stmt.Loop s -> loop(s);
            case Stmt.If s -> branch(s);
            case Stmt.Block s -> select(s.body());
        }
    }

    private static int prefetchCode(Stmt.Locality locality) {
        return switch (locality) {
            case FIRST_LEVEL -> Code.PREFETCHT0_M8;
            case SECOND_LEVEL -> Code.PREFETCHT1_M8;
            case STREAM -> Code.PREFETCHNTA_M8;
        };
    }

    private void loop(Stmt.Loop loop) {
        Object end = integers.comparand(loop.to());
        Reg first = integers.fresh(loop.from());
        Reg counter = f.copy(integers.define(loop.counter()), first);
        Label done = new Label();
        if (loop.from().high() >= loop.to().low()) {
            integers.compare(counter, end);
            f.jump(Code.JGE_REL32_64, done);
        }
        select(loop.setup());
        transfers.hold(loop);
        Label head = f.mark(new Label());
        select(loop.body());
        transfers.release();
        f.updates(Code.ADD_RM64_IMM32, counter, imm32(1));
        integers.compare(counter, end);
        f.jump(Code.JL_REL32_64, head);
        f.mark(done);
    }

    private void branch(Stmt.If branch) {
        Label otherwise = new Label();
        Label done = new Label();
        integers.compare(integers.register(branch.right()), integers.comparand(branch.left()));
        f.jump(Code.JL_REL32_64, otherwise);
        select(branch.then());
        if (!branch.otherwise().isEmpty()) {
            f.jump(Code.JMP_REL32_64, done);
        }
        f.mark(otherwise);
        select(branch.otherwise());
        f.mark(done);
    }
}
