package dev.isomer.compiler.machine;

import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** One instruction, whose operands are {@link Reg}s and the classes below. */
public final class Insn {
    /** What an instruction does with its first operand. It only reads the others. */
    public enum Kind {
        WRITES,
        UPDATES,
        READS,
        /** Writes a copy of the second operand, and vanishes if both get one register. */
        COPIES,
        JUMPS,
        /** No instruction: the place of a {@link Label}. */
        MARKS
    }

    /** A register at another width. {@code first} is the encoder's number of register 0 at that width. */
    public record Part(Reg reg, int first) {}

    /** A hardware register, by the encoder's number. */
    public record Fixed(int register) {}

    /** An immediate of one of the encoder's kinds. */
    public record Imm(int kind, long value) {}

    /** {@code base + index * scale + offset}. The base is a {@link Reg} or a {@link Fixed}. */
    public record Mem(Object base, @Nullable Reg index, int scale, long offset) {
        public Mem plus(long bytes) {
            return new Mem(base, index, scale, offset + bytes);
        }
    }

    /** A jump's destination. */
    public static final class Label {
        public int position = -1;

        /** For the head of a loop, the position of the jump back to it. */
        int loopEnd = -1;

        /** Whether it heads a loop with no other inside. */
        boolean innermost;
    }

    public final Kind kind;
    public final int code;
    public final Object[] operands;

    /** On x86, the mask register, or 0. */
    public int mask;

    public boolean zeroing;
    public boolean locked;

    private Reg @Nullable [] read;

    public Insn(Kind kind, int code, Object... operands) {
        this.kind = kind;
        this.code = code;
        this.operands = operands;
    }

    /** Returns the register that the instruction writes. */
    @Nullable
    public Reg written() {
        return kind == Kind.WRITES || kind == Kind.UPDATES || kind == Kind.COPIES ? register(operands[0]) : null;
    }

    /** Returns the registers that the instruction reads, each once. The array must not be changed. */
    public Reg[] read() {
        if (read == null) {
            Reg[] found = new Reg[2 * operands.length];
            int count = 0;
            for (int i = kind == Kind.WRITES || kind == Kind.COPIES ? 1 : 0; i < operands.length; i++) {
                Object operand = operands[i];
                if (operand instanceof Mem memory) {
                    count = addNew(found, count, memory.index());
                    operand = memory.base();
                }
                count = addNew(found, count, register(operand));
            }
            read = Arrays.copyOf(found, count);
        }
        return read;
    }

    private static int addNew(Reg[] found, int count, @Nullable Reg reg) {
        if (reg == null) {
            return count;
        }
        for (int i = 0; i < count; i++) {
            if (found[i].equals(reg)) {
                return count;
            }
        }
        found[count] = reg;
        return count + 1;
    }

    public void set(int position, Object operand) {
        operands[position] = operand;
        read = null;
    }

    private static @Nullable Reg register(Object operand) {
        return operand instanceof Reg reg ? reg : operand instanceof Part part ? part.reg() : null;
    }

    /** Makes every operand use {@code to} in the place of {@code from}. */
    public void rename(Reg from, Reg to) {
        read = null;
        for (int i = 0; i < operands.length; i++) {
            if (operands[i] instanceof Mem(Object base, Reg index, int scale, long offset)) {
                operands[i] = new Mem(from.equals(base) ? to : base, from.equals(index) ? to : index, scale, offset);
            } else if (from.equals(register(operands[i]))) {
                operands[i] = operands[i] instanceof Part part ? new Part(to, part.first()) : to;
            }
        }
    }
}
