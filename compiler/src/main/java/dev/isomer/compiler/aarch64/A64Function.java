package dev.isomer.compiler.aarch64;

import dev.isomer.compiler.machine.Insn;
import dev.isomer.compiler.machine.Insn.Fixed;
import dev.isomer.compiler.machine.Insn.Kind;
import dev.isomer.compiler.machine.Insn.Mem;
import dev.isomer.compiler.machine.InstructionList;
import dev.isomer.compiler.machine.Reg;
import java.util.Collections;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * The instructions of one phase as they are selected, its constants, and its stack frame, which holds a few fixed words and
 * then the spills. Operands are in the order of the assembler's syntax, except that a store's memory and a branch's label
 * come first. A number is a {@link Long} or an {@link Integer}.
 */
final class A64Function extends InstructionList {
    static final int VECTOR_BYTES = 16;

    /** The same number means either, by the field that it is in. */
    static final Fixed SP = new Fixed(31);

    static final Fixed ZERO = new Fixed(31);

    /** Holds the address of the routine's arguments throughout. */
    static final Fixed ARGUMENTS = new Fixed(28);

    /** The base of the constants, which lie just before the code and are read relative to the instruction. */
    static final Fixed POOL = new Fixed(-1);

    static final Mem LAUNCH_SCRATCH = frame(0);
    static final Mem WORKER_SCRATCH = frame(8);
    static final Mem TICKET = frame(16);
    static final Mem END = frame(24);
    static final Mem CALLER_FPCR = frame(32);
    private static final int FIXED_BYTES = 48;

    /** x0 to x27, but for x18, which belongs to the operating system. */
    private static final int INTEGER_REGISTERS = 0x0fffffff & ~(1 << 18);

    /** The two halves of each constant, and its place. */
    final Map<List<Long>, Mem> constants = new LinkedHashMap<>();

    static Mem frame(long offset) {
        return at(SP, offset);
    }

    static Mem at(Object base, long offset) {
        return new Mem(base, null, 1, offset);
    }

    Mem constant(long low, long high) {
        return constants.computeIfAbsent(List.of(low, high), _ -> at(POOL, (long) constants.size() * VECTOR_BYTES));
    }

    void writes(A64 form, Object... operands) {
        writes(form.code(), operands);
    }

    void updates(A64 form, Object... operands) {
        updates(form.code(), operands);
    }

    void reads(A64 form, Object... operands) {
        reads(form.code(), operands);
    }

    void jump(A64 form, Object... operands) {
        add(Kind.JUMPS, form.code(), operands);
    }

    /** Emits an instruction that writes a new integer register, and returns that. */
    Reg integer(A64 form, Object... sources) {
        return emit(new Reg(false), form, sources);
    }

    /** Emits an instruction that writes a new vector register, and returns that. */
    Reg vector(A64 form, Object... sources) {
        return emit(new Reg(true), form, sources);
    }

    private Reg emit(Reg result, A64 form, Object[] sources) {
        Object[] all = new Object[sources.length + 1];
        all[0] = result;
        System.arraycopy(sources, 0, all, 1, sources.length);
        writes(form, all);
        return result;
    }

    /**
     * Removes the instructions whose results nothing needs. Selection emits each value in its plain form, and counts on this
     * wherever a user then finds a better one, such as a lane of a vector or an immediate.
     */
    void removeDeadCode() {
        Set<Reg> needed = new HashSet<>();
        for (int before = -1; before != needed.size(); ) {
            before = needed.size();
            for (Insn insn : code.reversed()) {
                if (!isDead(insn, needed)) {
                    Collections.addAll(needed, insn.read());
                }
            }
        }
        code.removeIf(insn -> isDead(insn, needed));
    }

    private static boolean isDead(Insn insn, Set<Reg> needed) {
        return insn.written() != null && !needed.contains(insn.written()) && A64.of(insn) != A64.SUBS_IMM;
    }

    @Override
    protected int allocatable(boolean vector) {
        return vector ? -1 : INTEGER_REGISTERS;
    }

    @Override
    protected int vectorBytes() {
        return VECTOR_BYTES;
    }

    @Override
    protected int spillStart() {
        return FIXED_BYTES;
    }

    @Override
    protected Mem spillSlot(int offset) {
        return frame(offset);
    }

    /** {@link A64Assembler} makes a move of one whose source is a register. */
    @Override
    public int loadCode(Reg reg) {
        return (reg.vector ? A64.LDR_Q : A64.LDR_X).code();
    }

    @Override
    public int storeCode(Reg reg) {
        return (reg.vector ? A64.STR_Q : A64.STR_X).code();
    }
}
