package dev.isomer.compiler.machine;

import dev.isomer.compiler.machine.Insn.Kind;
import dev.isomer.compiler.machine.Insn.Label;
import dev.isomer.compiler.machine.Insn.Mem;
import java.util.ArrayList;
import java.util.List;

/** The instructions of one function, on virtual registers. An instruction set says here what {@link Allocation} needs to know of it. */
public abstract class InstructionList {
    public final List<Insn> code = new ArrayList<>();
    private int labels;

    /** Returns a bit for each hardware register of one kind that may be allocated. */
    protected abstract int allocatable(boolean vector);

    protected abstract int vectorBytes();

    /** Returns the offset in the frame from which spills may lie. */
    protected abstract int spillStart();

    /** Returns the memory at an offset in the frame. */
    protected abstract Mem spillSlot(int offset);

    /** Returns the opcode that fills a whole register from another or from memory. */
    public abstract int loadCode(Reg reg);

    /** Returns the opcode that stores a whole register. Its operands are the memory and then the register. */
    public abstract int storeCode(Reg reg);

    /** Lets an instruction take spilled operands straight from the frame, if it can. */
    protected void readFromFrame(Insn insn) {}

    public final Insn add(Kind kind, int opcode, Object... operands) {
        code.add(new Insn(kind, opcode, operands));
        return code.getLast();
    }

    public final Insn writes(int opcode, Object... operands) {
        return add(Kind.WRITES, opcode, operands);
    }

    public final Insn updates(int opcode, Object... operands) {
        return add(Kind.UPDATES, opcode, operands);
    }

    public final Insn reads(int opcode, Object... operands) {
        return add(Kind.READS, opcode, operands);
    }

    /** Fills {@code to} from a register or from memory. */
    public final Reg copy(Reg to, Object from) {
        add(from instanceof Reg ? Kind.COPIES : Kind.WRITES, loadCode(to), to, from);
        return to;
    }

    public final void jump(int opcode, Label to) {
        add(Kind.JUMPS, opcode, to);
    }

    public final Label mark(Label label) {
        labels++;
        add(Kind.MARKS, 0, label);
        return label;
    }

    /** Returns how many labels it has marked. */
    public final int labels() {
        return labels;
    }
}
