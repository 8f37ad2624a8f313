package dev.isomer.compiler.x86;

import static dev.isomer.compiler.x86.Function.RAX;
import static dev.isomer.compiler.x86.Function.RDX;
import static dev.isomer.compiler.x86.Function.RSP;
import static dev.isomer.compiler.x86.Function.imm32;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import com.github.icedland.iced.x86.Code;
import com.github.icedland.iced.x86.OpKind;
import com.github.icedland.iced.x86.Register;
import dev.isomer.compiler.machine.Insn.Fixed;
import dev.isomer.compiler.machine.Insn.Imm;
import dev.isomer.compiler.machine.Insn.Label;
import dev.isomer.compiler.machine.Insn.Mem;
import dev.isomer.compiler.machine.NativeCode;
import dev.isomer.compiler.system.NativeCall;
import dev.isomer.compiler.system.OperatingSystem;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.VarHandle;
import org.jspecify.annotations.Nullable;

/**
 * Calls a phase whose operands include mapped files. Linux answers an access past the end of a file with SIGBUS, and the
 * JVM ends if that happens in code that it did not compile.
 *
 * <p>So a call goes through a stub that notes its stack pointer in a slot of a table, as {@code setjmp} would. A handler in
 * front of the JVM's looks for a slot just above the faulting thread's stack pointer. If there is one, it makes that stub
 * return; any other signal goes on to the JVM. A phase holds no lock and calls nothing, so it can be left at any point.
 *
 * <p>Initialising this class installs the handler, for the life of the process.
 */
final class BusErrors {
    private static final int SIGBUS = 7;
    private static final int SA_SIGINFO = 4;

    // The size of struct sigaction, and offsets into it, siginfo_t and ucontext_t.
    private static final int SIGACTION_BYTES = 152;
    private static final int SA_FLAGS = 136;
    private static final int SI_CODE = 8;
    private static final int UC_RAX = 144;
    private static final int UC_RSP = 160;
    private static final int UC_RIP = 168;

    /** More than a phase's frame, and less than the stack that HotSpot guarantees a native call: no other thread's is so near. */
    private static final int NEAR = 64 << 10;

    private static final int SLOTS = 1024;
    private static final int SLOT_BYTES = 64;

    // Offsets into a slot. The thread that sets its phase owns it; its stack is 0 outside the stub.
    private static final int STACK = 0;
    private static final int PHASE = 8;
    private static final int MXCSR = 16;

    // Offsets of the two words after the slots.
    private static final int EXIT = SLOTS * SLOT_BYTES;
    private static final int NEXT_HANDLER = EXIT + Long.BYTES;

    private static final Fixed R9 = new Fixed(Register.R9);
    private static final Fixed R10 = new Fixed(Register.R10);
    private static final Fixed R11 = new Fixed(Register.R11);

    private static final VarHandle WORD = JAVA_LONG.varHandle();
    private static final MemorySegment SIGACTION = NativeCall.symbol("sigaction");
    private static final MemorySegment TABLE = Arena.global().allocate(NEXT_HANDLER + Long.BYTES, SLOT_BYTES);
    private static final MemorySegment STUB;
    private static final long HANDLER;

    static {
        Assembler assembler = new Assembler(Isa.AVX2, new byte[0]);
        int stub = assembler.append(exit(entry()).code);
        int exit = assembler.append(exit(new Function(Isa.AVX2)).code);
        int handler = assembler.append(handler().code);
        MemorySegment code = OperatingSystem.host().executable(Arena.global(), assembler.bytes());
        STUB = code.asSlice(stub);
        HANDLER = code.address() + handler;
        TABLE.set(JAVA_LONG, EXIT, code.address() + exit);
        install();
    }

    private BusErrors() {}

    /** Installs the handler only when it is first asked. */
    static final class Guard implements NativeCode.FaultGuard {
        @Override
        public @Nullable String obstacle() {
            return caught() ? null : "it is a mapped file, and another library has taken over SIGBUS";
        }

        @Override
        public void call(
                MemorySegment phase,
                long arguments,
                long shared,
                long own,
                long ticket,
                long end,
                MemorySegment[] guards) {
            BusErrors.call(phase, arguments, shared, own, ticket, end, guards);
        }
    }

    private static Mem at(Fixed base, long offset) {
        return new Mem(base, null, 1, offset);
    }

    /** Takes a phase's five arguments and a slot, and calls the phase. */
    private static Function entry() {
        Function f = new Function(Isa.AVX2);
        for (int register : MachineCode.PRESERVED) {
            f.reads(Code.PUSH_R64, new Fixed(register));
        }
        f.reads(Code.PUSH_R64, R9);
        f.reads(Code.VEX_VSTMXCSR_M32, at(R9, MXCSR));
        f.reads(Code.MOV_RM64_R64, at(R9, STACK), RSP);
        f.reads(Code.CALL_RM64, at(R9, PHASE));
        f.writes(Code.MOV_RM64_IMM32, RAX, imm32(0));
        return f;
    }

    /** Appends the return from the stub. RAX says whether the phase was cut short. */
    private static Function exit(Function f) {
        f.writes(Code.POP_R64, R9);
        f.reads(Code.MOV_RM64_IMM32, at(R9, STACK), imm32(0));
        f.reads(Code.VEX_VLDMXCSR_M32, at(R9, MXCSR));
        f.reads(Code.VEX_VZEROUPPER);
        f.leave(MachineCode.PRESERVED);
        return f;
    }

    /** Returns {@code void handler(int signal, siginfo_t *info, ucontext_t *context)}. */
    private static Function handler() {
        Function f = new Function(Isa.AVX2);
        Label foreign = new Label();
        Label found = new Label();
        f.writes(Code.MOV_R64_IMM64, R11, new Imm(OpKind.IMMEDIATE64, TABLE.address() + EXIT));
        // A signal that a process sent is no fault.
        f.reads(Code.CMP_RM32_IMM32, at(new Fixed(Register.RSI), SI_CODE), new Imm(OpKind.IMMEDIATE32, 0));
        f.jump(Code.JLE_REL32_64, foreign);
        f.writes(Code.LEA_R64_M, R10, at(R11, -EXIT));
        Label search = f.mark(new Label());
        f.writes(Code.MOV_R64_RM64, RAX, at(R10, STACK));
        f.updates(Code.SUB_R64_RM64, RAX, at(RDX, UC_RSP));
        f.reads(Code.CMP_RM64_IMM32, RAX, imm32(NEAR));
        f.jump(Code.JB_REL32_64, found);
        f.updates(Code.ADD_RM64_IMM32, R10, imm32(SLOT_BYTES));
        f.reads(Code.CMP_R64_RM64, R10, R11);
        f.jump(Code.JB_REL32_64, search);
        f.mark(foreign);
        f.reads(Code.JMP_RM64, at(R11, NEXT_HANDLER - EXIT));
        f.mark(found);
        f.updates(Code.ADD_RM64_R64, at(RDX, UC_RSP), RAX);
        f.writes(Code.MOV_R64_RM64, RAX, at(R11, 0));
        f.reads(Code.MOV_RM64_R64, at(RDX, UC_RIP), RAX);
        f.reads(Code.MOV_RM64_IMM32, at(RDX, UC_RAX), imm32(1));
        f.reads(Code.RETNQ);
        return f;
    }

    /** Returns the action of SIGBUS, or zeros if the system does not tell. */
    private static MemorySegment action(Arena arena) {
        MemorySegment action = arena.allocate(SIGACTION_BYTES, Long.BYTES);
        NativeCall.call(SIGACTION, SIGBUS, 0, action.address());
        return action;
    }

    /** Keeps the flags and the mask that the JVM's handler expects. */
    private static void install() {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment action = action(arena);
            long next = action.get(JAVA_LONG, 0);
            // 0 and 1 are SIG_DFL and SIG_IGN.
            if (next > 1 && (action.get(JAVA_INT, SA_FLAGS) & SA_SIGINFO) != 0) {
                TABLE.set(JAVA_LONG, NEXT_HANDLER, next);
                action.set(JAVA_LONG, 0, HANDLER);
                NativeCall.call(SIGACTION, SIGBUS, action.address(), 0);
            }
        }
    }

    /** Returns whether the handler is in place, as {@link #call} needs. Another library may have replaced it. */
    private static boolean caught() {
        try (Arena arena = Arena.ofConfined()) {
            return action(arena).get(JAVA_LONG, 0) == HANDLER;
        }
    }

    /** Throws {@link InternalError} for a fault, as the JDK's own accesses do. The caller keeps {@code phase} reachable. */
    private static void call(
            MemorySegment phase, long arguments, long shared, long own, long ticket, long end, MemorySegment[] guards) {
        long slot = Thread.currentThread().threadId() % SLOTS * SLOT_BYTES;
        while (!WORD.compareAndSet(TABLE, slot + PHASE, 0L, phase.address())) {
            slot = (slot + SLOT_BYTES) % EXIT;
        }
        try {
            if (NativeCall.call(STUB, arguments, shared, own, ticket, end, TABLE.address() + slot, guards) != 0) {
                throw new InternalError("a kernel's access to a mapped file raised SIGBUS");
            }
        } finally {
            WORD.setVolatile(TABLE, slot + PHASE, 0L);
        }
    }
}
