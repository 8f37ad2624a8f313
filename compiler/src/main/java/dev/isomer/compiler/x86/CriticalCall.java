package dev.isomer.compiler.x86;

import static dev.isomer.compiler.x86.Function.RAX;
import static dev.isomer.compiler.x86.Function.imm32;
import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import com.github.icedland.iced.x86.Code;
import com.github.icedland.iced.x86.Register;
import dev.isomer.compiler.launch.Backing;
import dev.isomer.compiler.launch.Demand;
import dev.isomer.compiler.launch.Operand;
import dev.isomer.compiler.x86.Insn.Fixed;
import dev.isomer.compiler.x86.Insn.Label;
import dev.isomer.compiler.x86.Insn.Mem;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * Calls a phase whose operands include Java arrays. The JDK gives out an array's address only to a critical call, and no
 * collection can start until that returns, so each call must be short.
 *
 * <p>A stub writes the addresses into the phase's arguments. Workers share those, but an array cannot move while any of
 * them is in a call, so calls that overlap write the same values.
 */
@SuppressWarnings("restricted")
final class CriticalCall {
    private static final int WORDS = 7;
    private static final int MOST_OPERANDS = 12;

    /** A call runs at least one block. So many scalar operations take a few milliseconds as vectors. */
    private static final double MOST_BLOCK_OPERATIONS = 1 << 26;

    /** Linked on first use, and not for a call that has an obstacle. */
    private static final class Linked {
        static final MemorySegment STUB = Linux.executable(stub());
        static final MethodHandle CALL = link();
    }

    private CriticalCall() {}

    /** Returns why a call cannot use its arrays where they lie, or null if it can. */
    static @Nullable String obstacle(Demand demand) {
        if (demand.operands().size() > MOST_OPERANDS) {
            return "it is on the Java heap, and the kernel has more than " + MOST_OPERANDS + " operands";
        }
        for (Operand operand : demand.operands()) {
            if (Backing.of(operand.segment()) == Backing.MAPPED) {
                return "it is on the Java heap, and the collector would have to wait for a mapped file";
            }
        }
        return demand.blockOperations() > MOST_BLOCK_OPERATIONS
                ? "it is on the Java heap, and the collector would have to wait for a long block of the kernel"
                : null;
    }

    private static MethodHandle link() {
        MemoryLayout[] arguments = new MemoryLayout[WORDS + MOST_OPERANDS];
        Arrays.fill(arguments, 0, WORDS, JAVA_LONG);
        Arrays.fill(arguments, WORDS, arguments.length, ADDRESS);
        return Linker.nativeLinker()
                .downcallHandle(FunctionDescriptor.ofVoid(arguments), Linker.Option.critical(true))
                .asSpreader(MemorySegment[].class, MOST_OPERANDS);
    }

    /** Takes a phase's five arguments and its address in registers, and on the stack the count and addresses of operands. */
    private static byte[] stub() {
        Function f = new Function(Isa.AVX2);
        Label done = new Label();
        for (int i = 0; i < MOST_OPERANDS; i++) {
            f.reads(Code.CMP_RM64_IMM32, Function.frame(Long.BYTES), imm32(i));
            f.jump(Code.JE_REL32_64, done);
            f.writes(Code.MOV_R64_RM64, RAX, Function.frame((i + 2L) * Long.BYTES));
            f.reads(Code.MOV_RM64_R64, new Mem(new Fixed(Register.RDI), null, 1, (long) i * Long.BYTES), RAX);
        }
        f.mark(done);
        f.reads(Code.JMP_RM64, new Fixed(Register.R9));
        Assembler assembler = new Assembler(Isa.AVX2, new byte[0]);
        assembler.append(f.code);
        return assembler.bytes();
    }

    /** The caller keeps {@code phase} reachable. */
    static void call(
            MemorySegment phase,
            long arguments,
            long shared,
            long own,
            long ticket,
            long end,
            MemorySegment[] operands) {
        MemorySegment[] all = Arrays.copyOf(operands, MOST_OPERANDS);
        Arrays.fill(all, operands.length, MOST_OPERANDS, MemorySegment.NULL);
        try {
            Linked.CALL.invokeExact(
                    Linked.STUB, arguments, shared, own, ticket, end, phase.address(), (long) operands.length, all);
        } catch (RuntimeException | Error unchecked) {
            throw unchecked;
        } catch (Throwable impossible) {
            throw new AssertionError(impossible);
        }
    }
}
