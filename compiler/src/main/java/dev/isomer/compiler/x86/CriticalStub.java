package dev.isomer.compiler.x86;

import static dev.isomer.compiler.x86.Function.RAX;
import static dev.isomer.compiler.x86.Function.imm32;

import com.github.icedland.iced.x86.Code;
import com.github.icedland.iced.x86.Register;
import dev.isomer.compiler.machine.CriticalCall;
import dev.isomer.compiler.machine.Insn.Fixed;
import dev.isomer.compiler.machine.Insn.Label;
import dev.isomer.compiler.machine.Insn.Mem;
import dev.isomer.compiler.system.OperatingSystem;
import dev.isomer.compiler.system.OperatingSystem.CallingConvention;

/** The stub of a {@link CriticalCall}. */
final class CriticalStub {
    static final CriticalCall CALL = new CriticalCall(CriticalStub::stub);

    private CriticalStub() {}

    /**
     * Takes a phase's five arguments, its address, and the count and addresses of operands. System V passes the first six
     * in registers, and Windows four. It changes only RAX, and so needs no unwind data.
     */
    private static byte[] stub() {
        boolean windows = OperatingSystem.host().convention() == CallingConvention.WINDOWS;
        Fixed arguments = new Fixed(windows ? Register.RCX : Register.RDI);
        Mem count = Function.frame(windows ? WindowsImage.STACK_ARGUMENTS + 2 * Long.BYTES : Long.BYTES);
        Function f = new Function(Isa.AVX2);
        Label done = new Label();
        for (int i = 0; i < CriticalCall.MOST_OPERANDS; i++) {
            f.reads(Code.CMP_RM64_IMM32, count, imm32(i));
            f.jump(Code.JE_REL32_64, done);
            f.writes(Code.MOV_R64_RM64, RAX, count.plus((i + 1L) * Long.BYTES));
            f.reads(Code.MOV_RM64_R64, new Mem(arguments, null, 1, (long) i * Long.BYTES), RAX);
        }
        f.mark(done);
        f.reads(Code.JMP_RM64, windows ? count.plus(-Long.BYTES) : new Fixed(Register.R9));
        Assembler assembler = new Assembler(Isa.AVX2, new byte[0]);
        assembler.append(f.code);
        return assembler.bytes();
    }
}
