package dev.isomer.compiler.aarch64;

import dev.isomer.compiler.machine.Insn;
import dev.isomer.compiler.machine.Insn.Fixed;
import dev.isomer.compiler.machine.Insn.Kind;
import dev.isomer.compiler.machine.Insn.Label;
import dev.isomer.compiler.machine.Insn.Mem;
import dev.isomer.compiler.machine.Reg;
import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;

/** Gives allocated instructions their final forms and distances, and encodes them. The bytes run at any address aligned to 16. */
final class A64Assembler {
    private static final int CACHE_LINE = 64;

    private final ByteArrayOutputStream bytes = new ByteArrayOutputStream();

    byte[] bytes() {
        return bytes.toByteArray();
    }

    /** Appends a function's constants and then its code, and returns the offset of the code. */
    int append(Collection<List<Long>> constants, List<A64Instruction> code) {
        int pool = constants.size() * A64Function.VECTOR_BYTES;
        // The padding is zeros, which are an undefined instruction.
        int padding = Math.floorMod(-(bytes.size() + pool), CACHE_LINE);
        int entry = bytes.size() + padding + pool;
        ByteBuffer out = ByteBuffer.allocate(padding + pool + code.size() * Integer.BYTES)
                .order(ByteOrder.LITTLE_ENDIAN);
        out.position(padding);
        for (List<Long> constant : constants) {
            out.putLong(constant.getFirst()).putLong(constant.getLast());
        }
        for (A64Instruction instruction : code) {
            out.putInt(instruction.word());
        }
        bytes.writeBytes(out.array());
        return entry;
    }

    /** Returns the hardware number of a register. */
    static int number(Object register) {
        return register instanceof Reg reg ? reg.place : ((Fixed) register).register();
    }

    /** @param poolBytes the size of the constants that will lie before the code */
    static List<A64Instruction> resolve(List<Insn> code, int poolBytes) {
        int position = 0;
        for (Insn insn : code) {
            if (insn.kind == Kind.MARKS) {
                ((Label) insn.operands[0]).position = position;
            } else {
                position += Integer.BYTES;
            }
        }
        List<A64Instruction> resolved = new ArrayList<>();
        for (Insn insn : code) {
            if (insn.kind != Kind.MARKS) {
                resolved.add(resolve(insn, resolved.size() * Integer.BYTES, poolBytes));
            }
        }
        return resolved;
    }

    private static A64Instruction resolve(Insn insn, int position, int poolBytes) {
        A64 form = A64.of(insn);
        Object[] operands = insn.operands;
        if ((form == A64.LDR_Q || form == A64.LDR_X) && !(operands[1] instanceof Mem)) {
            int from = number(operands[1]);
            return form == A64.LDR_Q
                    ? new A64Instruction(A64.ORR_16B, number(operands[0]), from, from)
                    : new A64Instruction(A64.ORR, number(operands[0]), number(A64Function.ZERO), from);
        } else if (form == A64.LDR_Q
                && operands[1] instanceof Mem constant
                && constant.base().equals(A64Function.POOL)) {
            return new A64Instruction(A64.LDR_Q_LITERAL, number(operands[0]), constant.offset() - poolBytes - position);
        }
        int first = operands.length > 0 && (operands[0] instanceof Mem || operands[0] instanceof Label) ? 1 : 0;
        long[] fields = new long[form.fields.size()];
        int next = 0;
        for (int i = 0; i < operands.length; i++) {
            switch (operands[(first + i) % operands.length]) {
                case Mem memory -> {
                    fields[next++] = number(memory.base());
                    fields[next++] = memory.offset();
                    // Arm's optimization guides give the scaled form an integer pipeline as well, and the unscaled
                    // none.
                    form = form.unscaled().holds(memory.offset()) ? form.unscaled() : form;
                }
                case Label label -> fields[next++] = (long) label.position - position;
                case Number immediate -> fields[next++] = immediate.longValue();
                case Object register -> fields[next++] = number(register);
            }
        }
        return new A64Instruction(form, Arrays.copyOf(fields, next));
    }
}
