package dev.isomer.compiler.aarch64;

import static dev.isomer.compiler.aarch64.A64Function.SP;
import static dev.isomer.compiler.aarch64.A64Function.frame;

import dev.isomer.compiler.ir.Routine;
import dev.isomer.compiler.machine.Allocation;
import dev.isomer.compiler.machine.CriticalCall;
import dev.isomer.compiler.machine.Insn;
import dev.isomer.compiler.machine.Insn.Fixed;
import dev.isomer.compiler.machine.Insn.Label;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/**
 * The bytes of a routine, with one function for each phase, which follows AAPCS64 and Apple's variant of it:
 *
 * <pre>void phase(long *arguments, char *launchScratch, char *workerScratch, long *ticket, long end)</pre>
 */
public final class NeonCode {
    /** As far as one instruction reaches from the stack pointer. On AArch64, HotSpot guarantees a native call 80 KiB. */
    public static final int MAX_FRAME_BYTES = 32 << 10;

    /** As far as a conditional branch or a load of a constant reaches. */
    private static final int MAX_FUNCTION_BYTES = 1 << 20;

    /** The frame record, x19 to x28, and the lower halves of v8 to v15. */
    private static final int SAVED_BYTES = 160;

    private static final Fixed FRAME_POINTER = new Fixed(29);
    private static final Fixed LINK = new Fixed(30);
    private static final Fixed SPARE = new Fixed(9);

    private final byte[] bytes;
    private final List<Integer> entries = new ArrayList<>();
    private final List<List<A64Instruction>> functions = new ArrayList<>();

    /** Selects, allocates and encodes. */
    public NeonCode(Routine routine) {
        A64Assembler assembler = new A64Assembler();
        for (Routine.Phase phase : routine.phases()) {
            A64Function body = A64Selection.select(phase);
            body.removeDeadCode();
            int spills = Math.ceilDiv(Allocation.run(body), 16) * 16;
            require(phase, "would spill", spills + SAVED_BYTES, "registers", MAX_FRAME_BYTES);
            int pool = body.constants.size() * A64Function.VECTOR_BYTES;
            List<A64Instruction> code = A64Assembler.resolve(framed(Peephole.run(body.code), spills), pool);
            require(phase, "would take", pool + code.size() * Integer.BYTES, "code", MAX_FUNCTION_BYTES);
            functions.add(code);
            entries.add(assembler.append(body.constants.keySet(), code));
        }
        bytes = assembler.bytes();
    }

    private static void require(Routine.Phase phase, String verb, int bytes, String what, int limit) {
        if (bytes > limit) {
            throw new IsomerException(
                    Reason.TOO_LONG,
                    "the stage " + phase.stage() + " " + verb + " " + bytes + " bytes of " + what + "; the limit is "
                            + limit + ": unroll less");
        }
    }

    private static List<Insn> framed(List<Insn> body, int spills) {
        A64Function f = new A64Function();
        f.reads(A64.STP_X_PRE, FRAME_POINTER, LINK, frame(-SAVED_BYTES));
        f.writes(A64.ADD_IMM, FRAME_POINTER, SP, 0, 0);
        preserved(f, A64.STP_X, A64.STP_D);
        if (spills >= 1 << 12) {
            f.writes(A64.SUB_IMM, SP, SP, spills >> 12, 12);
        }
        f.writes(A64.SUB_IMM, SP, SP, spills & 0xfff, 0);
        f.writes(A64.LDR_X, A64Function.ARGUMENTS, new Fixed(0));
        f.reads(A64.STP_X, new Fixed(1), new Fixed(2), A64Function.LAUNCH_SCRATCH);
        f.reads(A64.STP_X, new Fixed(3), new Fixed(4), A64Function.TICKET);
        f.writes(A64.READ_FPCR, SPARE);
        f.reads(A64.STR_X, A64Function.CALLER_FPCR, SPARE);
        // Zero rounds to nearest, keeps subnormals and traps nothing, whatever another library has left on this thread.
        setFpcrIfCallersDiffers(f, A64Function.ZERO);
        f.code.addAll(body);
        f.writes(A64.LDR_X, SPARE, A64Function.CALLER_FPCR);
        setFpcrIfCallersDiffers(f, SPARE);
        f.writes(A64.ADD_IMM, SP, FRAME_POINTER, 0, 0);
        preserved(f, A64.LDP_X, A64.LDP_D);
        f.reads(A64.LDP_X_POST, FRAME_POINTER, LINK, frame(SAVED_BYTES));
        f.reads(A64.RET);
        return f.code;
    }

    /** Writing the register drains the pipeline, and the caller's is nearly always zero. */
    private static void setFpcrIfCallersDiffers(A64Function f, Fixed value) {
        Label same = new Label();
        f.jump(A64.CBZ, same, SPARE);
        f.reads(A64.WRITE_FPCR, value);
        f.mark(same);
    }

    /** Saves or restores the registers that a callee must preserve. */
    private static void preserved(A64Function f, A64 integers, A64 vectors) {
        int offset = 16;
        for (int first = 19; first < 29; first += 2, offset += 16) {
            f.reads(integers, new Fixed(first), new Fixed(first + 1), frame(offset));
        }
        for (int first = 8; first < 16; first += 2, offset += 16) {
            f.reads(vectors, new Fixed(first), new Fixed(first + 1), frame(offset));
        }
    }

    /**
     * Returns the stub of a {@link CriticalCall}. It finds a phase's five arguments, its address, the count of operands and the
     * first of them in x0 to x7, and the other operands on the stack.
     */
    static byte[] criticalStub() {
        A64Function f = new A64Function();
        Label done = new Label();
        Fixed operand = new Fixed(7);
        for (int i = 0; i < CriticalCall.MOST_OPERANDS; i++) {
            f.reads(A64.SUBS_IMM, A64Function.ZERO, new Fixed(6), i);
            f.jump(A64.B_EQ, done);
            if (i > 0) {
                f.writes(A64.LDR_X, operand, frame((i - 1L) * Long.BYTES));
            }
            f.reads(A64.STR_X, A64Function.at(new Fixed(0), (long) i * Long.BYTES), operand);
        }
        f.mark(done);
        f.reads(A64.BR, new Fixed(5));
        A64Assembler assembler = new A64Assembler();
        assembler.append(List.of(), A64Assembler.resolve(f.code, 0));
        return assembler.bytes();
    }

    /** Returns the constants and the code. */
    public byte[] bytes() {
        return bytes.clone();
    }

    /** Returns the offset of each phase's function. */
    public List<Integer> entries() {
        return List.copyOf(entries);
    }

    /** Returns a phase's function. */
    public List<A64Instruction> instructions(int phase) {
        return Collections.unmodifiableList(functions.get(phase));
    }
}
