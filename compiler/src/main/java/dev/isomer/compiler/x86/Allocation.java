package dev.isomer.compiler.x86;

import com.github.icedland.iced.x86.Code;
import dev.isomer.compiler.x86.Insn.Kind;
import dev.isomer.compiler.x86.Insn.Label;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Assigns hardware registers.
 *
 * <p>A register is live over one interval of the code, so an assignment exists whenever no instruction has too many
 * live. One pass finds the instructions that do, and spills the registers that are cheapest to keep in the frame; a
 * linear scan then cannot fail. Weighting uses by their loops keeps the spills out of the innermost ones.
 */
final class Allocation {
    /** All but RAX, RDX and RSP. */
    private static final int INTEGER_REGISTERS = 0xffff & ~0b10101;

    private static final double LOOP_WEIGHT = 8;

    /** Outweighs any use outside such a loop, though remainders nest deeper than the loop that they stand beside. */
    private static final double INNERMOST_WEIGHT = 1 << 15;

    private final Function f;
    private final List<Reg> spilled = new ArrayList<>();

    private Allocation(Function function) {
        this.f = function;
    }

    /** Allocates in place, and returns the size of the frame. */
    static int run(Function function) {
        Allocation allocation = new Allocation(function);
        InnerLoops.isolate(function);
        allocation.measure();
        allocation.chooseSpills(false);
        allocation.chooseSpills(true);
        int frameBytes = allocation.placeSpills();
        if (!allocation.spilled.isEmpty()) {
            allocation.rewriteSpills();
            allocation.measure();
        }
        allocation.scan();
        return frameBytes;
    }

    private int available(boolean vector) {
        return vector ? (int) ((1L << f.isa.registers()) - 1) : INTEGER_REGISTERS;
    }

    /** Finds each register's interval and weight. One that comes into a loop from outside lives to the loop's end. */
    private void measure() {
        for (int i = 0; i < f.code.size(); i++) {
            Insn insn = f.code.get(i);
            if (insn.kind == Kind.MARKS) {
                ((Label) insn.operands[0]).position = i;
            } else if (insn.written() != null) {
                insn.written().start = -1;
            }
        }
        for (int i = 0; i < f.code.size(); i++) {
            if (f.code.get(i).kind == Kind.JUMPS && f.code.get(i).operands[0] instanceof Label to && to.position < i) {
                to.loopEnd = i;
            }
        }
        List<Label> loops = new ArrayList<>();
        for (int i = 0; i < f.code.size(); i++) {
            Insn insn = f.code.get(i);
            if (insn.kind == Kind.MARKS && insn.operands[0] instanceof Label head && head.loopEnd >= 0) {
                loops.add(head);
            }
            for (Reg reg : insn.read()) {
                touch(reg, i, loops);
            }
            if (insn.written() != null) {
                touch(insn.written(), i, loops);
            }
            if (!loops.isEmpty() && loops.getLast().loopEnd == i) {
                loops.removeLast();
            }
        }
    }

    private static void touch(Reg reg, int position, List<Label> loops) {
        if (reg.start < 0) {
            reg.start = position;
            reg.end = position;
        }
        reg.end = Math.max(reg.end, position);
        double weight = 1;
        for (Label loop : loops) {
            reg.end = loop.position > reg.start ? Math.max(reg.end, loop.loopEnd) : reg.end;
            weight *= loop.innermost ? INNERMOST_WEIGHT : LOOP_WEIGHT;
        }
        reg.weight += weight;
    }

    private void chooseSpills(boolean vector) {
        int limit = Integer.bitCount(available(vector));
        List<Reg> live = new ArrayList<>();
        for (int i = 0; i < f.code.size(); i++) {
            List<Reg> read = f.code.get(i).read();
            Reg written = f.code.get(i).written();
            int reloads = 0;
            for (Reg reg : read) {
                reloads += reg.vector == vector && reg.spilled ? 1 : 0;
            }
            while (live.size() + reloads > limit) {
                spillCheapest(live, read, null);
            }
            for (int j = live.size() - 1; j >= 0; j--) {
                if (live.get(j).end <= i && !live.get(j).equals(written)) {
                    live.remove(j);
                }
            }
            if (written != null && written.vector == vector) {
                if (written.start == i) {
                    live.add(written);
                }
                while (live.size() + (written.spilled ? 1 : 0) > limit) {
                    spillCheapest(live, List.of(), written);
                }
                if (written.end <= i) {
                    live.remove(written);
                }
            }
        }
    }

    private void spillCheapest(List<Reg> live, List<Reg> needed, @Nullable Reg written) {
        Reg cheapest = null;
        for (Reg reg : live) {
            boolean cheaper = cheapest == null
                    || cost(reg) < cost(cheapest)
                    || (cost(reg) == cost(cheapest) && reg.end > cheapest.end);
            if (cheaper && !needed.contains(reg) && !reg.equals(written)) {
                cheapest = reg;
            }
        }
        if (cheapest == null) {
            throw new AssertionError("one instruction needs more registers than there are");
        }
        cheapest.spilled = true;
        live.remove(cheapest);
        spilled.add(cheapest);
    }

    /** A vector that is used as often but lives longer, such as an accumulator beside a chain of partial sums, frees more. */
    private static double cost(Reg reg) {
        return reg.vector ? reg.weight / (reg.end - reg.start + 1) : reg.weight;
    }

    /** Gives each spilled register a place in the frame, reusing the places of those that have died. */
    private int placeSpills() {
        spilled.sort((a, b) -> Integer.compare(a.start, b.start));
        List<Reg> holders = new ArrayList<>();
        int end = f.spillStart();
        for (Reg reg : spilled) {
            int free = 0;
            while (free < holders.size()
                    && (holders.get(free).vector != reg.vector || holders.get(free).end >= reg.start)) {
                free++;
            }
            if (free < holders.size()) {
                reg.place = holders.set(free, reg).place;
            } else {
                int size = reg.vector ? f.isa.vectorBytes() : Long.BYTES;
                reg.place = Math.ceilDiv(end, size) * size;
                end = reg.place + size;
                holders.add(reg);
            }
        }
        return end;
    }

    private void rewriteSpills() {
        List<Insn> before = new ArrayList<>(f.code);
        f.code.clear();
        for (Insn insn : before) {
            Reg written = insn.written();
            if (insn.kind == Kind.COPIES
                    && insn.operands[1] instanceof Reg from
                    && written != null
                    && from.spilled != written.spilled) {
                if (from.spilled) {
                    f.copy(written, Function.frame(from.place));
                } else {
                    f.reads(f.storeCode(from), Function.frame(written.place), from);
                }
                continue;
            }
            readFromFrame(insn);
            for (Reg reg : insn.read()) {
                if (reg.spilled) {
                    insn.rename(reg, f.copy(new Reg(reg.vector), Function.frame(reg.place)));
                }
            }
            f.code.add(insn);
            if (written != null && written.spilled) {
                insn.rename(written, new Reg(written.vector));
                Reg temporary = insn.written();
                if (temporary != null) {
                    f.reads(f.storeCode(temporary), Function.frame(written.place), temporary);
                }
            }
        }
    }

    /** Lets an addition take a spilled operand straight from the frame. */
    private void readFromFrame(Insn insn) {
        if (insn.code == f.isa.pick(Code.VEX_VPADDD_YMM_YMM_YMMM256, Code.EVEX_VPADDD_ZMM_K1Z_ZMM_ZMMM512B32)
                && insn.operands[1] instanceof Reg left
                && insn.operands[2] instanceof Reg right
                && (left.spilled || right.spilled)) {
            insn.operands[1] = right.spilled ? left : right;
            insn.operands[2] = Function.frame(right.spilled ? right.place : left.place);
        }
    }

    private void scan() {
        int[] free = {available(false), available(true)};
        List<Reg> live = new ArrayList<>();
        for (int i = 0; i < f.code.size(); i++) {
            Insn insn = f.code.get(i);
            for (int j = live.size() - 1; j >= 0; j--) {
                Reg reg = live.get(j);
                if (reg.end <= i) {
                    free[reg.vector ? 1 : 0] |= 1 << reg.place;
                    live.remove(j);
                }
            }
            Reg reg = insn.written();
            if (reg != null && reg.start == i) {
                int kind = reg.vector ? 1 : 0;
                if (free[kind] == 0) {
                    throw new AssertionError("spilling left too many registers live");
                }
                reg.place = insn.kind == Kind.COPIES && insn.operands[1] instanceof Reg from && from.end == i
                        ? from.place
                        : Integer.numberOfTrailingZeros(free[kind]);
                free[kind] &= ~(1 << reg.place);
                live.add(reg);
            }
        }
    }
}
