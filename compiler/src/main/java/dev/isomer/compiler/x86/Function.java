package dev.isomer.compiler.x86;

import com.github.icedland.iced.x86.Code;
import com.github.icedland.iced.x86.OpKind;
import com.github.icedland.iced.x86.Register;
import dev.isomer.compiler.x86.Insn.Fixed;
import dev.isomer.compiler.x86.Insn.Imm;
import dev.isomer.compiler.x86.Insn.Kind;
import dev.isomer.compiler.x86.Insn.Label;
import dev.isomer.compiler.x86.Insn.Mem;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * The instructions of one phase as they are selected, and its stack frame.
 *
 * <p>The frame holds a few fixed words, then a copy of each argument that is used, then the spills. RAX and RDX are never
 * allocated, so a short sequence may use them freely; likewise the mask registers.
 */
final class Function {
    static final Fixed RAX = new Fixed(Register.RAX);
    static final Fixed EAX = new Fixed(Register.EAX);
    static final Fixed RDX = new Fixed(Register.RDX);
    static final Fixed RSP = new Fixed(Register.RSP);

    static final Mem CALLER_STACK = frame(0);
    static final Mem CALLER_MXCSR = frame(8);
    static final Mem LAUNCH_SCRATCH = frame(16);
    static final Mem WORKER_SCRATCH = frame(24);
    static final Mem TICKET = frame(32);
    static final Mem END = frame(40);
    private static final int FIXED_BYTES = 48;

    final Isa isa;
    boolean gathers;
    private int labels;
    final List<Insn> code = new ArrayList<>();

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

    int spillStart() {
        return FIXED_BYTES + arguments.size() * Long.BYTES;
    }

    Insn add(Kind kind, int opcode, Object... operands) {
        code.add(new Insn(kind, opcode, operands));
        return code.getLast();
    }

    Insn writes(int opcode, Object... operands) {
        return add(Kind.WRITES, opcode, operands);
    }

    Insn updates(int opcode, Object... operands) {
        return add(Kind.UPDATES, opcode, operands);
    }

    Insn reads(int opcode, Object... operands) {
        return add(Kind.READS, opcode, operands);
    }

    /** Returns the opcode that fills a whole register from another or from memory. */
    int loadCode(Reg reg) {
        return reg.vector
                ? isa.pick(Code.VEX_VMOVUPS_YMM_YMMM256, Code.EVEX_VMOVUPS_ZMM_K1Z_ZMMM512)
                : Code.MOV_R64_RM64;
    }

    int storeCode(Reg reg) {
        return reg.vector
                ? isa.pick(Code.VEX_VMOVUPS_YMMM256_YMM, Code.EVEX_VMOVUPS_ZMMM512_K1Z_ZMM)
                : Code.MOV_RM64_R64;
    }

    /** Fills {@code to} from a register or from memory. */
    Reg copy(Reg to, Object from) {
        add(from instanceof Reg ? Kind.COPIES : Kind.WRITES, loadCode(to), to, from);
        return to;
    }

    void jump(int opcode, Label to) {
        add(Kind.JUMPS, opcode, to);
    }

    Label mark(Label label) {
        labels++;
        add(Kind.MARKS, 0, label);
        return label;
    }

    /** Returns how many labels it has marked. */
    int labels() {
        return labels;
    }
}
