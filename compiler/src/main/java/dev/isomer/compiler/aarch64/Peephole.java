package dev.isomer.compiler.aarch64;

import static dev.isomer.compiler.aarch64.A64Assembler.number;

import dev.isomer.compiler.machine.Insn;
import dev.isomer.compiler.machine.Insn.Kind;
import dev.isomer.compiler.machine.Insn.Mem;
import dev.isomer.compiler.machine.Reg;
import java.util.ArrayList;
import java.util.List;

/** Joins instructions once they have their registers: two neighbouring loads or stores, and a load with the step of its pointer. */
final class Peephole {
    private final List<Insn> out = new ArrayList<>();

    private Peephole() {}

    /** Also leaves out the copies of a register to itself. */
    static List<Insn> run(List<Insn> code) {
        Peephole peephole = new Peephole();
        for (Insn insn : code) {
            boolean idle = insn.kind == Kind.COPIES && number(insn.operands[0]) == number(insn.operands[1]);
            if (!idle && !peephole.pairs(insn) && !peephole.postIndexes(insn)) {
                peephole.out.add(insn);
            }
        }
        return peephole.out;
    }

    private boolean pairs(Insn second) {
        A64 form = A64.of(second);
        if ((form != A64.LDR_Q && form != A64.STR_Q) || out.isEmpty() || out.getLast().code != second.code) {
            return false;
        }
        Insn first = out.getLast();
        boolean loads = form == A64.LDR_Q;
        int memory = loads ? 1 : 0;
        Object a = first.operands[1 - memory];
        Object b = second.operands[1 - memory];
        if (first.operands[memory] instanceof Mem low
                && second.operands[memory] instanceof Mem high
                && !low.base().equals(A64Function.POOL)
                && number(low.base()) == number(high.base())
                && high.offset() == low.offset() + A64Function.VECTOR_BYTES
                && A64.LDP_Q.holds(low.offset())
                // On Neoverse cores a pair of loads is three operations, and two unscaled ones are two.
                && !(loads && A64.LDUR_Q.holds(high.offset()))
                && number(a) != number(b)) {
            out.set(out.size() - 1, new Insn(Kind.READS, (loads ? A64.LDP_Q : A64.STP_Q).code(), a, b, low));
            return true;
        }
        return false;
    }

    /** Folds a pointer's step into the last instruction that uses the pointer, if that loads from just there. */
    private boolean postIndexes(Insn step) {
        if (step.kind != Kind.UPDATES || A64.of(step) != A64.ADD_IMM || ((Number) step.operands[3]).intValue() != 0) {
            return false;
        }
        int pointer = number(step.operands[0]);
        long bytes = ((Number) step.operands[2]).longValue();
        for (int i = out.size() - 1; i >= 0 && out.get(i).kind != Kind.MARKS && out.get(i).kind != Kind.JUMPS; i--) {
            Insn user = out.get(i);
            if (mentions(user, pointer)) {
                A64 form = A64.of(user);
                A64 stepping = form == A64.LDR_Q ? A64.LDR_Q_POST : A64.LDP_Q_POST;
                Object[] operands = user.operands.clone();
                if ((form != A64.LDR_Q && form != A64.LDP_Q)
                        || !(operands[operands.length - 1] instanceof Mem from && from.offset() == 0)
                        || !stepping.holds(bytes)) {
                    return false;
                }
                operands[operands.length - 1] = from.plus(bytes);
                out.set(i, new Insn(Kind.READS, stepping.code(), operands));
                return true;
            }
        }
        return false;
    }

    private static boolean mentions(Insn insn, int integer) {
        for (Object operand : insn.operands) {
            if ((operand instanceof Mem memory ? memory.base() : operand) instanceof Reg reg
                    && !reg.vector
                    && reg.place == integer) {
                return true;
            }
        }
        return false;
    }
}
