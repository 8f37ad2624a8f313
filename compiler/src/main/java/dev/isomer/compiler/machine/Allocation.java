package dev.isomer.compiler.machine;

import dev.isomer.compiler.machine.Insn.Kind;
import dev.isomer.compiler.machine.Insn.Label;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Assigns hardware registers.
 *
 * <p>A register is live over one interval of the code, so an assignment exists whenever no instruction has too many
 * live. One pass finds the instructions that do, and spills the registers that are cheapest to keep in the frame; a
 * linear scan then cannot fail. Weighting uses by their loops keeps the spills out of the innermost ones.
 */
public final class Allocation {
    private static final double LOOP_WEIGHT = 8;

    /** Outweighs any use outside such a loop, though remainders nest deeper than the loop that they stand beside. */
    private static final double INNERMOST_WEIGHT = 1 << 15;

    private final InstructionList f;
    private final List<Reg> spilled = new ArrayList<>();

    private Allocation(InstructionList function) {
        this.f = function;
    }

    /** Allocates in place, and returns the size of the frame. */
    public static int run(InstructionList function) {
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
        Open loop = new Open(null, -1, -1, 1);
        for (int i = 0; i < f.code.size(); i++) {
            Insn insn = f.code.get(i);
            if (insn.kind == Kind.MARKS && insn.operands[0] instanceof Label head && head.loopEnd >= 0) {
                loop = new Open(loop, i, head.loopEnd, loop.weight * (head.innermost ? INNERMOST_WEIGHT : LOOP_WEIGHT));
            }
            for (Reg reg : insn.read()) {
                touch(reg, i, loop);
            }
            Reg written = insn.written();
            if (written != null) {
                touch(written, i, loop);
            }
            if (loop.end == i) {
                loop = Objects.requireNonNull(loop.outer);
            }
        }
    }

    /** A loop around an instruction, and what a use in it weighs. */
    private record Open(@Nullable Open outer, int start, int end, double weight) {}

    private static void touch(Reg reg, int position, Open innermost) {
        if (reg.start < 0) {
            reg.start = position;
            reg.end = position;
        }
        if (reg.end <= position) {
            reg.end = position;
            for (Open loop = innermost; loop != null && loop.start > reg.start; loop = loop.outer) {
                reg.end = loop.end;
            }
        }
        reg.weight += innermost.weight;
    }

    private void chooseSpills(boolean vector) {
        int limit = Integer.bitCount(f.allocatable(vector));
        // No live register ends before this.
        int soonest = Integer.MAX_VALUE;
        List<Reg> live = new ArrayList<>();
        for (int i = 0; i < f.code.size(); i++) {
            Reg[] read = f.code.get(i).read();
            Reg written = f.code.get(i).written();
            int reloads = 0;
            for (Reg reg : read) {
                reloads += reg.vector == vector && reg.spilled ? 1 : 0;
            }
            while (live.size() + reloads > limit) {
                spillCheapest(live, Arrays.asList(read), null);
            }
            if (soonest <= i) {
                soonest = Integer.MAX_VALUE;
                for (int j = live.size() - 1; j >= 0; j--) {
                    Reg reg = live.get(j);
                    if (reg.end <= i && !reg.equals(written)) {
                        live.remove(j);
                    } else {
                        soonest = Math.min(soonest, reg.end);
                    }
                }
            }
            if (written != null && written.vector == vector) {
                if (written.start == i) {
                    live.add(written);
                    soonest = Math.min(soonest, written.end);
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
            if (reg.home != null) {
                continue;
            }
            int free = 0;
            while (free < holders.size()
                    && (holders.get(free).vector != reg.vector || holders.get(free).end >= reg.start)) {
                free++;
            }
            if (free < holders.size()) {
                reg.place = holders.set(free, reg).place;
            } else {
                int size = reg.vector ? f.vectorBytes() : Long.BYTES;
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
            if (written != null && written.spilled && written.home != null) {
                continue;
            }
            if (insn.kind == Kind.COPIES
                    && insn.operands[1] instanceof Reg from
                    && written != null
                    && from.spilled != written.spilled) {
                if (from.spilled) {
                    f.copy(written, memoryOf(from));
                } else {
                    f.reads(f.storeCode(from), f.spillSlot(written.place), from);
                }
                continue;
            }
            f.readFromFrame(insn);
            for (Reg reg : insn.read()) {
                if (reg.spilled) {
                    insn.rename(reg, f.copy(new Reg(reg.vector), memoryOf(reg)));
                }
            }
            f.code.add(insn);
            if (written != null && written.spilled) {
                insn.rename(written, new Reg(written.vector));
                Reg temporary = insn.written();
                if (temporary != null) {
                    f.reads(f.storeCode(temporary), f.spillSlot(written.place), temporary);
                }
            }
        }
    }

    private Insn.Mem memoryOf(Reg spill) {
        return spill.home != null ? spill.home : f.spillSlot(spill.place);
    }

    private void scan() {
        int[] free = {f.allocatable(false), f.allocatable(true)};
        // The hardware registers of each kind that come free at each instruction.
        int[][] ending = new int[2][f.code.size() + 1];
        for (int i = 0; i < f.code.size(); i++) {
            Insn insn = f.code.get(i);
            free[0] |= ending[0][i];
            free[1] |= ending[1][i];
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
                ending[kind][Math.max(reg.end, i + 1)] |= 1 << reg.place;
            }
        }
    }
}
