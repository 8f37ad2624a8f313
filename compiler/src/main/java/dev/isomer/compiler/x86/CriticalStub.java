package dev.isomer.compiler.x86;

import static dev.isomer.compiler.x86.Function.RAX;
import static dev.isomer.compiler.x86.Function.imm32;

import com.github.icedland.iced.x86.Code;
import com.github.icedland.iced.x86.Register;
import dev.isomer.compiler.machine.CriticalCall;
import dev.isomer.compiler.machine.Insn.Fixed;
import dev.isomer.compiler.machine.Insn.Label;
import dev.isomer.compiler.machine.Insn.Mem;

/** The stub of a {@link CriticalCall}. */
final class CriticalStub {
    static final CriticalCall CALL = new CriticalCall(CriticalStub::stub);

    private CriticalStub() {}

    /** Takes a phase's five arguments and its address in registers, and on the stack the count and addresses of operands. */
    private static byte[] stub() {
        Function f = new Function(Isa.AVX2);
        Label done = new Label();
        for (int i = 0; i < CriticalCall.MOST_OPERANDS; i++) {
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
}
