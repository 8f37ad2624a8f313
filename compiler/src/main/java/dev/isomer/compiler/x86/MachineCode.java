package dev.isomer.compiler.x86;

import static dev.isomer.compiler.x86.Function.RAX;
import static dev.isomer.compiler.x86.Function.RSP;
import static dev.isomer.compiler.x86.Function.imm32;

import com.github.icedland.iced.x86.Code;
import com.github.icedland.iced.x86.Register;
import dev.isomer.compiler.ir.Routine;
import dev.isomer.compiler.machine.Allocation;
import dev.isomer.compiler.machine.Insn;
import dev.isomer.compiler.machine.Insn.Fixed;
import dev.isomer.compiler.machine.Insn.Mem;
import dev.isomer.compiler.machine.NativeCode;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/**
 * The bytes of a routine, with one function for each phase:
 *
 * <pre>void phase(long *arguments, char *launchScratch, char *workerScratch, long *ticket, long end)</pre>
 */
public final class MachineCode {
    /** HotSpot guarantees a native call 80 KiB of stack. */
    private static final int MAX_FRAME_BYTES = 48 << 10;

    /** Round to nearest, keep subnormals, raise nothing: whatever another library has left on this thread. */
    private static final int MXCSR = 0x1f80;

    static final List<Integer> PRESERVED =
            List.of(Register.RBX, Register.RBP, Register.R12, Register.R13, Register.R14, Register.R15);

    private final byte[] bytes;
    private final List<Integer> entries = new ArrayList<>();

    /** Selects, allocates and encodes. */
    public MachineCode(Routine routine, Isa isa) {
        Constants constants = new Constants();
        List<List<Insn>> functions = new ArrayList<>();
        for (Routine.Phase phase : routine.phases()) {
            Function body = Selection.select(phase, isa, constants);
            int frameBytes = Allocation.run(body);
            body.moveOffsets();
            if (frameBytes > MAX_FRAME_BYTES) {
                throw new IsomerException(
                        Reason.TOO_LONG,
                        "the stage " + phase.stage() + " would spill " + frameBytes
                                + " bytes of registers; the limit is " + MAX_FRAME_BYTES + ": unroll less");
            }
            functions.add(framed(body, frameBytes, constants));
        }
        Assembler assembler = new Assembler(isa, constants.bytes());
        for (List<Insn> function : functions) {
            entries.add(assembler.append(function));
        }
        bytes = assembler.bytes();
    }

    private static List<Insn> framed(Function body, int frameBytes, Constants constants) {
        Function f = new Function(body.isa);
        for (int register : PRESERVED) {
            f.reads(Code.PUSH_R64, new Fixed(register));
        }
        f.writes(Code.MOV_R64_RM64, RAX, RSP);
        f.updates(Code.SUB_RM64_IMM32, RSP, imm32(frameBytes));
        f.updates(Code.AND_RM64_IMM32, RSP, imm32(-64));
        f.reads(Code.MOV_RM64_R64, Function.CALLER_STACK, RAX);
        f.reads(Code.MOV_RM64_R64, Function.LAUNCH_SCRATCH, new Fixed(Register.RSI));
        f.reads(Code.MOV_RM64_R64, Function.WORKER_SCRATCH, new Fixed(Register.RDX));
        f.reads(Code.MOV_RM64_R64, Function.TICKET, new Fixed(Register.RCX));
        f.reads(Code.MOV_RM64_R64, Function.END, new Fixed(Register.R8));
        for (Map.Entry<Integer, Mem> argument : body.arguments.entrySet()) {
            f.writes(
                    Code.MOV_R64_RM64,
                    RAX,
                    new Mem(new Fixed(Register.RDI), null, 1, (long) argument.getKey() * Long.BYTES));
            f.reads(Code.MOV_RM64_R64, argument.getValue(), RAX);
        }
        f.reads(Code.VEX_VSTMXCSR_M32, Function.CALLER_MXCSR);
        f.reads(Code.VEX_VLDMXCSR_M32, constants.splat(MXCSR));
        f.code.addAll(body.code);
        f.reads(Code.VEX_VLDMXCSR_M32, Function.CALLER_MXCSR);
        f.reads(Code.VEX_VZEROUPPER);
        f.writes(Code.MOV_R64_RM64, RSP, Function.CALLER_STACK);
        for (int register : PRESERVED.reversed()) {
            f.writes(Code.POP_R64, new Fixed(register));
        }
        f.reads(Code.RETNQ);
        return f.code;
    }

    /** Returns the constants and the code. */
    public byte[] bytes() {
        return bytes.clone();
    }

    /** Returns the offset of a phase's function. */
    public int entry(int phase) {
        return entries.get(phase);
    }

    NativeCode load() {
        return new NativeCode(bytes, entries, CriticalStub.CALL, new BusErrors.Guard());
    }
}
