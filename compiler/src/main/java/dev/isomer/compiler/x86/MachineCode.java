package dev.isomer.compiler.x86;

import static dev.isomer.compiler.x86.Function.RAX;
import static dev.isomer.compiler.x86.Function.RBP;
import static dev.isomer.compiler.x86.Function.RDX;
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
import dev.isomer.compiler.system.OperatingSystem;
import dev.isomer.compiler.system.OperatingSystem.CallingConvention;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The bytes of a routine, with one function for each phase:
 *
 * <pre>void phase(long *arguments, char *launchScratch, char *workerScratch, long *ticket, long end)</pre>
 */
public final class MachineCode {
    /** HotSpot guarantees a native call 80 KiB of stack, except on Windows. */
    private static final int MAX_FRAME_BYTES = 48 << 10;

    /** Round to nearest, keep subnormals, raise nothing: whatever another library has left on this thread. */
    private static final int MXCSR = 0x1f80;

    static final List<Integer> PRESERVED =
            List.of(Register.RBX, Register.RBP, Register.R12, Register.R13, Register.R14, Register.R15);

    private final byte[] bytes;
    private final List<Integer> entries = new ArrayList<>();
    private final int unwindEntries;
    private final Routine routine;

    /** Makes the code for Linux and macOS. */
    public MachineCode(Routine routine, Isa isa) {
        this(routine, isa, CallingConvention.STANDARD);
    }

    /** Selects, allocates and encodes. */
    MachineCode(Routine routine, Isa isa, CallingConvention convention) {
        boolean windows = convention == CallingConvention.WINDOWS;
        Constants constants = new Constants();
        List<Body> bodies = new ArrayList<>();
        for (Routine.Phase phase : routine.phases()) {
            Body body = body(phase, isa, constants, false);
            if (body.stackBytes > MAX_FRAME_BYTES) {
                throw new IsomerException(
                        Reason.TOO_LONG,
                        "the stage " + phase.stage() + " would spill " + body.stackBytes
                                + " bytes of registers; the limit is " + MAX_FRAME_BYTES + ": unroll less");
            }
            boolean inScratch = windows && body.stackBytes > WindowsImage.MAX_STACK_BYTES;
            bodies.add(inScratch ? body(phase, isa, constants, true) : body);
        }
        Assembler assembler = new Assembler(isa, constants.bytes());
        WindowsImage image = new WindowsImage(assembler);
        long scratchBytes = 0;
        for (Body body : bodies) {
            entries.add(windows ? image.append(body.code, body.stackBytes) : assembler.append(framed(body, isa)));
            scratchBytes = Math.max(scratchBytes, body.scratchBytes);
        }
        unwindEntries = image.finish();
        bytes = assembler.bytes();
        this.routine = new Routine(
                routine.name(),
                routine.arguments(),
                routine.strides(),
                routine.derived(),
                routine.launchBytes(),
                routine.workerBytes().plus(scratchBytes),
                routine.blockBytes(),
                routine.phases());
    }

    /** A phase without its prologue and epilogue. Its frame is on the stack, or at the start of the worker's scratch. */
    private record Body(List<Insn> code, int stackBytes, int scratchBytes) {}

    private static Body body(Routine.Phase phase, Isa isa, Constants constants, boolean inScratch) {
        Function selected = Selection.select(phase, isa, constants);
        selected.keepsRbp = inScratch;
        int frameBytes = Allocation.run(selected);
        selected.moveOffsets();
        selected.clearWithoutLoads(constants::isZero);
        int scratchBytes = inScratch ? Math.ceilDiv(frameBytes, 64) * 64 : 0;
        Function f = new Function(isa);
        if (inScratch) {
            f.writes(Code.MOV_R64_RM64, RBP, RDX);
            f.updates(Code.ADD_RM64_IMM32, RDX, imm32(scratchBytes));
        }
        f.reads(Code.MOV_RM64_R64, Function.LAUNCH_SCRATCH, new Fixed(Register.RSI));
        f.reads(Code.MOV_RM64_R64, Function.WORKER_SCRATCH, RDX);
        f.reads(Code.MOV_RM64_R64, Function.TICKET, new Fixed(Register.RCX));
        f.reads(Code.MOV_RM64_R64, Function.END, new Fixed(Register.R8));
        for (Map.Entry<Integer, Mem> argument : selected.arguments.entrySet()) {
            f.writes(
                    Code.MOV_R64_RM64,
                    RAX,
                    new Mem(new Fixed(Register.RDI), null, 1, (long) argument.getKey() * Long.BYTES));
            f.reads(Code.MOV_RM64_R64, argument.getValue(), RAX);
        }
        f.reads(Code.VEX_VSTMXCSR_M32, Function.CALLER_MXCSR);
        f.reads(Code.VEX_VLDMXCSR_M32, constants.splat(MXCSR));
        f.code.addAll(selected.code);
        f.reads(Code.VEX_VLDMXCSR_M32, Function.CALLER_MXCSR);
        f.reads(Code.VEX_VZEROUPPER);
        if (inScratch) {
            f.moveFrame();
        }
        return new Body(f.code, inScratch ? 0 : frameBytes, scratchBytes);
    }

    /** Returns the function that System V calls. */
    private static List<Insn> framed(Body body, Isa isa) {
        Function f = new Function(isa);
        for (int register : PRESERVED) {
            f.reads(Code.PUSH_R64, new Fixed(register));
        }
        f.writes(Code.MOV_R64_RM64, RAX, RSP);
        f.updates(Code.SUB_RM64_IMM32, RSP, imm32(body.stackBytes));
        f.updates(Code.AND_RM64_IMM32, RSP, imm32(-64));
        f.reads(Code.MOV_RM64_R64, Function.CALLER_STACK, RAX);
        f.code.addAll(body.code);
        f.writes(Code.MOV_R64_RM64, RSP, Function.CALLER_STACK);
        f.leave(PRESERVED);
        return f.code;
    }

    /** Returns the routine, with the scratch that this code needs. */
    Routine routine() {
        return routine;
    }

    int unwindEntries() {
        return unwindEntries;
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
        return new NativeCode(bytes, entries, unwindEntries, CriticalStub.CALL, faultGuard());
    }

    static NativeCode.@Nullable FaultGuard faultGuard() {
        return OperatingSystem.host().name().equals("Linux") ? new BusErrors.Guard() : null;
    }
}
