package dev.isomer.bench.neon;

import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;

import dev.isomer.compiler.aarch64.A64;
import dev.isomer.compiler.aarch64.A64Instruction;
import dev.isomer.compiler.aarch64.NeonCode;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/**
 * Runs just the integer instructions of one function, which is enough to follow its branches. It counts each stretch: what runs from one
 * taken branch to the next.
 */
@SuppressWarnings("restricted")
final class ControlFlow {
    private static final MemorySegment MEMORY = MemorySegment.NULL.reinterpret(Long.MAX_VALUE);
    private static final int SP = 32;

    /** Instructions that ran one after another so many times. A loop's last one jumps back to its first. */
    record Stretch(List<A64Instruction> code, long count, boolean loop) {}

    private final List<A64Instruction> code;

    /** By the first instruction and the last. */
    private final Map<Integer, long[]> counts = new TreeMap<>();

    /** For each instruction, the first from there on that is not known to concern vectors alone. */
    private final int[] skips;

    private final long[] x = new long[SP + 1];

    /** The sign of the last comparison. */
    private int order;

    ControlFlow(List<A64Instruction> code) {
        this.code = code;
        skips = new int[code.size()];
        for (int at = code.size() - 1; at >= 0; at--) {
            String text = code.get(at).toString();
            boolean vectors = text.matches("\\w+ (\\{?v|[bhsdq]\\d|pld).*") && !text.contains("], ");
            skips[at] = vectors ? skips[at + 1] : at;
        }
    }

    List<Stretch> stretches() {
        List<Stretch> all = new ArrayList<>();
        counts.forEach((first, byLast) -> {
            for (int last = first; last < byLast.length; last++) {
                if (byLast[last] > 0) {
                    A64Instruction jump = code.get(last);
                    boolean loop = jump.form() == A64.B_GT && last + jump.operand(0) / Integer.BYTES == first;
                    all.add(new Stretch(code.subList(first, last + 1), byLast[last], loop));
                }
            }
        });
        return all;
    }

    void call(long... arguments) {
        try (Arena arena = Arena.ofConfined()) {
            System.arraycopy(arguments, 0, x, 0, arguments.length);
            x[SP] = arena.allocate(NeonCode.MAX_FRAME_BYTES, 16).address() + NeonCode.MAX_FRAME_BYTES;
            for (int first = 0; first >= 0; ) {
                int at = skips[first];
                long distance = step(code.get(at));
                while (distance == 0 && code.get(at).form() != A64.RET) {
                    at = skips[at + 1];
                    distance = step(code.get(at));
                }
                counts.computeIfAbsent(first, _ -> new long[code.size()])[at]++;
                first = distance == 0 ? -1 : at + (int) distance / Integer.BYTES;
            }
        }
    }

    private long get(A64Instruction i, int operand) {
        return i.operand(operand) == 31 ? 0 : x[(int) i.operand(operand)];
    }

    /** Returns the number of a register that may be the stack pointer. */
    private static int pointer(A64Instruction i, int operand) {
        return i.operand(operand) == 31 ? SP : (int) i.operand(operand);
    }

    private long address(A64Instruction i, int base) {
        return x[pointer(i, base)] + i.operand(base + 1);
    }

    /** Returns how far the instruction jumps, or 0 if it does not. */
    private long step(A64Instruction i) {
        boolean taken = switch (i.form()) {
            case B -> true;
            case B_EQ -> order == 0;
            case B_GE -> order >= 0;
            case B_LT -> order < 0;
            case B_GT -> order > 0;
            case CBZ -> get(i, 0) == 0;
            case CBNZ -> get(i, 0) != 0;
            default -> {
                execute(i);
                yield false;
            }
        };
        return !taken ? 0 : i.operand(i.form() == A64.CBZ || i.form() == A64.CBNZ ? 1 : 0);
    }

    private void execute(A64Instruction i) {
        switch (i.form()) {
            case ADD_IMM -> x[pointer(i, 0)] = x[pointer(i, 1)] + (i.operand(2) << i.operand(3));
            case SUB_IMM -> x[pointer(i, 0)] = x[pointer(i, 1)] - (i.operand(2) << i.operand(3));
            case LDR_Q_POST -> x[pointer(i, 1)] += i.operand(2);
            case LDP_Q_POST -> x[pointer(i, 2)] += i.operand(3);
            case STP_X_PRE -> x[SP] += i.operand(3);
            case STR_X -> MEMORY.set(JAVA_LONG_UNALIGNED, address(i, 1), get(i, 0));
            case STP_X -> {
                MEMORY.set(JAVA_LONG_UNALIGNED, address(i, 2), get(i, 0));
                MEMORY.set(JAVA_LONG_UNALIGNED, address(i, 2) + Long.BYTES, get(i, 1));
            }
            case LDP_X -> {
                long from = address(i, 2);
                x[(int) i.operand(0)] = MEMORY.get(JAVA_LONG_UNALIGNED, from);
                x[(int) i.operand(1)] = MEMORY.get(JAVA_LONG_UNALIGNED, from + Long.BYTES);
            }
            case STLXR -> {
                MEMORY.set(JAVA_LONG_UNALIGNED, get(i, 2), get(i, 1));
                x[(int) i.operand(0)] = 0;
            }
            case LDP_X_POST, WRITE_FPCR, CLREX, RET -> {}
            default -> x[(int) i.operand(0)] = value(i);
        }
    }

    private long value(A64Instruction i) {
        return switch (i.form()) {
            case MOVZ -> i.operand(1) << i.operand(2);
            case MOVN -> ~(i.operand(1) << i.operand(2));
            case MOVK -> (get(i, 0) & ~(0xffffL << i.operand(2))) | i.operand(1) << i.operand(2);
            case ADD -> get(i, 1) + (get(i, 2) << i.operand(3));
            case SUB -> get(i, 1) - (get(i, 2) << i.operand(3));
            case SUBS, SUBS_IMM -> {
                long right = i.form() == A64.SUBS ? get(i, 2) : i.operand(2);
                order = Long.compare(get(i, 1), right);
                yield get(i, 1) - right;
            }
            case AND -> get(i, 1) & get(i, 2);
            case ORR -> get(i, 1) | get(i, 2);
            case EOR -> get(i, 1) ^ get(i, 2);
            case UMULH -> Math.unsignedMultiplyHigh(get(i, 1), get(i, 2));
            case SDIV -> get(i, 2) == 0 ? 0 : get(i, 1) / get(i, 2);
            case MADD -> get(i, 3) + get(i, 1) * get(i, 2);
            case MSUB -> get(i, 3) - get(i, 1) * get(i, 2);
            case ASR -> get(i, 1) >> i.operand(2);
            case UBFM -> get(i, 1) & ((2L << i.operand(2)) - 1);
            case SXTW -> (int) get(i, 1);
            case CSEL_NE -> get(i, order != 0 ? 1 : 2);
            case CSEL_LT -> get(i, order < 0 ? 1 : 2);
            case CSEL_GT -> get(i, order > 0 ? 1 : 2);
            case LDR_X -> MEMORY.get(JAVA_LONG_UNALIGNED, address(i, 1));
            case LDRSW -> MEMORY.get(JAVA_INT_UNALIGNED, address(i, 1));
            case LDAXR -> MEMORY.get(JAVA_LONG_UNALIGNED, get(i, 1));
            // A vector's lane only ever picks an element, in the kernels that are modelled.
            case READ_FPCR, SMOV_S, UMOV_D -> 0;
            default -> throw new IllegalStateException("the model cannot follow " + i);
        };
    }
}
