package dev.isomer.compiler.x86;

import com.github.icedland.iced.x86.Code;
import com.github.icedland.iced.x86.OpKind;
import com.github.icedland.iced.x86.Register;
import dev.isomer.compiler.machine.Insn;
import dev.isomer.compiler.machine.Insn.Fixed;
import dev.isomer.compiler.machine.Insn.Imm;
import dev.isomer.compiler.machine.Insn.Mem;
import dev.isomer.compiler.machine.InstructionList;
import dev.isomer.compiler.machine.Reg;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;

/**
 * The instructions of one phase as they are selected, and its stack frame.
 *
 * <p>The frame holds a few fixed words, then a copy of each argument that is used, then the spills. RAX and RDX are never
 * allocated, so a short sequence may use them freely; likewise the mask registers.
 */
final class Function extends InstructionList {
    static final Fixed RAX = new Fixed(Register.RAX);
    static final Fixed EAX = new Fixed(Register.EAX);
    static final Fixed RDX = new Fixed(Register.RDX);
    static final Fixed RBP = new Fixed(Register.RBP);
    static final Fixed RSP = new Fixed(Register.RSP);

    static final Mem CALLER_STACK = frame(0);
    static final Mem CALLER_MXCSR = frame(8);
    static final Mem LAUNCH_SCRATCH = frame(16);
    static final Mem WORKER_SCRATCH = frame(24);
    static final Mem TICKET = frame(32);
    static final Mem END = frame(40);
    private static final int FIXED_BYTES = 48;

    /** All but RAX, RDX and RSP. */
    private static final int INTEGER_REGISTERS = 0xffff & ~0b10101;

    /**
     * The last register that a gather's offsets may be in. Bochs, which runs this code where the tests have no AVX-512,
     * refuses a higher one, so this is kept free to copy them to.
     */
    private static final int OFFSETS = 15;

    final Isa isa;
    boolean gathers;

    /** Whether RBP is kept free, for {@link #moveFrame}. */
    boolean keepsRbp;

    /** The frame's copy of each argument that is used, by slot. */
    final Map<Integer, Mem> arguments = new LinkedHashMap<>();

    Function(Isa isa) {
        this.isa = isa;
    }

    static Mem frame(long offset) {
        return new Mem(RSP, null, 1, offset);
    }

    static Imm imm8(int value) {
        return new Imm(OpKind.IMMEDIATE8, value);
    }

    /** Returns an immediate that the CPU sign-extends to 64 bits. */
    static Imm imm32(long value) {
        return new Imm(OpKind.IMMEDIATE32TO64, Math.toIntExact(value));
    }

    Mem argument(int slot) {
        Mem place = arguments.get(slot);
        if (place == null) {
            place = frame(spillStart());
            arguments.put(slot, place);
        }
        return place;
    }

    @Override
    protected int spillStart() {
        return FIXED_BYTES + arguments.size() * Long.BYTES;
    }

    @Override
    public int loadCode(Reg reg) {
        return reg.vector
                ? isa.pick(Code.VEX_VMOVUPS_YMM_YMMM256, Code.EVEX_VMOVUPS_ZMM_K1Z_ZMMM512)
                : Code.MOV_R64_RM64;
    }

    @Override
    public int storeCode(Reg reg) {
        return reg.vector
                ? isa.pick(Code.VEX_VMOVUPS_YMMM256_YMM, Code.EVEX_VMOVUPS_ZMMM512_K1Z_ZMM)
                : Code.MOV_RM64_R64;
    }

    @Override
    protected int vectorBytes() {
        return isa.vectorBytes();
    }

    @Override
    protected Mem spillSlot(int offset) {
        return frame(offset);
    }

    /** Restores the registers that were pushed in this order, and returns. */
    void leave(List<Integer> pushed) {
        for (int register : pushed.reversed()) {
            writes(Code.POP_R64, new Fixed(register));
        }
        reads(Code.RETNQ);
    }

    /** Makes the instructions find the frame at RBP, which may point anywhere, in place of RSP. */
    void moveFrame() {
        for (Insn insn : code) {
            for (int i = 0; i < insn.operands.length; i++) {
                if (insn.operands[i] instanceof Mem memory && memory.base().equals(RSP)) {
                    insn.set(i, new Mem(RBP, memory.index(), memory.scale(), memory.offset()));
                }
            }
        }
    }

    private boolean movesOffsets() {
        return gathers && isa.registers() > OFFSETS + 1;
    }

    /** After allocation, copies down the offsets of each gather that has them in too high a register. */
    void moveOffsets() {
        if (!movesOffsets()) {
            return;
        }
        List<Insn> before = new ArrayList<>(code);
        code.clear();
        Reg low = new Reg(true);
        low.place = OFFSETS;
        for (Insn insn : before) {
            for (Object operand : insn.operands) {
                Reg index = operand instanceof Mem memory ? memory.index() : null;
                if (index != null && index.vector && index.place > OFFSETS) {
                    insn.rename(index, copy(low, index));
                }
            }
            code.add(insn);
        }
    }

    /** After allocation, turns each load of zeros into a register's exclusive or with itself, which takes no unit to run. */
    void clearWithoutLoads(Predicate<Object> isZero) {
        int xor = isa.pick(Code.VEX_VPXOR_YMM_YMM_YMMM256, Code.EVEX_VPXORD_ZMM_K1Z_ZMM_ZMMM512B32);
        code.replaceAll(insn -> insn.operands.length == 2
                        && insn.operands[0] instanceof Reg reg
                        && insn.code == loadCode(reg)
                        && isZero.test(insn.operands[1])
                ? new Insn(Insn.Kind.WRITES, xor, reg, reg, reg)
                : insn);
    }

    @Override
    protected int allocatable(boolean vector) {
        int vectors = (int) ((1L << isa.registers()) - 1);
        int integers = keepsRbp ? INTEGER_REGISTERS & ~(1 << (Register.RBP - Register.RAX)) : INTEGER_REGISTERS;
        return !vector ? integers : movesOffsets() ? vectors & ~(1 << OFFSETS) : vectors;
    }

    /** Only the commonest arithmetic does. */
    @Override
    protected void readFromFrame(Insn insn) {
        int last = insn.operands.length - 1;
        boolean commutes = commutes(insn.code);
        if (commutes
                && insn.operands[1] instanceof Reg left
                && left.spilled
                && insn.operands[2] instanceof Reg right
                && !right.spilled) {
            insn.set(1, right);
            insn.set(2, left);
        }
        boolean converts =
                insn.code == isa.pick(Code.VEX_VCVTDQ2PS_YMM_YMMM256, Code.EVEX_VCVTDQ2PS_ZMM_K1Z_ZMMM512B32_ER);
        if ((commutes || converts) && insn.operands[last] instanceof Reg source && source.spilled) {
            insn.set(last, frame(source.place));
        }
    }

    /** Returns whether an instruction's last two operands may change places. */
    private static boolean commutes(int code) {
        return switch (code) {
            case Code.VEX_VPADDD_YMM_YMM_YMMM256,
                    Code.EVEX_VPADDD_ZMM_K1Z_ZMM_ZMMM512B32,
                    Code.VEX_VADDPS_YMM_YMM_YMMM256,
                    Code.EVEX_VADDPS_ZMM_K1Z_ZMM_ZMMM512B32_ER,
                    Code.VEX_VMULPS_YMM_YMM_YMMM256,
                    Code.EVEX_VMULPS_ZMM_K1Z_ZMM_ZMMM512B32_ER,
                    Code.VEX_VFMADD231PS_YMM_YMM_YMMM256,
                    Code.EVEX_VFMADD231PS_ZMM_K1Z_ZMM_ZMMM512B32_ER -> true;
            default -> false;
        };
    }
}
