package dev.isomer.compiler.machine;

import dev.isomer.compiler.machine.Insn.Kind;
import dev.isomer.compiler.machine.Insn.Label;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Gives each innermost loop its own copies of the integers that it only reads. A register is spilled for the whole of
 * its life, so without them a long-lived pointer would be spilled in every loop for the sake of one.
 */
final class InnerLoops {
    private InnerLoops() {}

    static void isolate(InstructionList f) {
        List<Insn> code = new ArrayList<>(f.code);
        f.code.clear();
        Map<Label, Integer> marks = new HashMap<>();
        int lastLoopEnd = -1;
        int copied = 0;
        for (int i = 0; i < code.size(); i++) {
            Insn insn = code.get(i);
            if (insn.kind == Kind.MARKS) {
                marks.put((Label) insn.operands[0], i);
            } else if (insn.kind == Kind.JUMPS && marks.containsKey((Label) insn.operands[0])) {
                int head = marks.getOrDefault((Label) insn.operands[0], 0);
                if (head > lastLoopEnd) {
                    ((Label) insn.operands[0]).innermost = true;
                    f.code.addAll(code.subList(copied, head));
                    copyInvariants(f, code.subList(head, i));
                    copied = head;
                }
                lastLoopEnd = i;
            }
        }
        f.code.addAll(code.subList(copied, code.size()));
    }

    private static void copyInvariants(InstructionList f, List<Insn> loop) {
        Set<Reg> invariants = new LinkedHashSet<>();
        for (Insn insn : loop) {
            for (Reg reg : insn.read()) {
                if (!reg.vector) {
                    invariants.add(reg);
                }
            }
        }
        for (Insn insn : loop) {
            invariants.remove(insn.written());
        }
        Map<Reg, Reg> own = new HashMap<>();
        for (Reg reg : invariants) {
            own.put(reg, f.copy(new Reg(false), reg));
        }
        for (Insn insn : loop) {
            for (Reg reg : insn.read()) {
                Reg copy = reg.vector ? null : own.get(reg);
                if (copy != null) {
                    insn.rename(reg, copy);
                }
            }
        }
    }
}
