package dev.isomer.compiler.x86;

import static dev.isomer.compiler.x86.Function.EAX;
import static dev.isomer.compiler.x86.Function.RBP;
import static dev.isomer.compiler.x86.Function.RDX;
import static dev.isomer.compiler.x86.Function.RSP;
import static dev.isomer.compiler.x86.Function.imm32;

import com.github.icedland.iced.x86.Code;
import com.github.icedland.iced.x86.Register;
import dev.isomer.compiler.machine.Insn;
import dev.isomer.compiler.machine.Insn.Fixed;
import dev.isomer.compiler.machine.Insn.Label;
import dev.isomer.compiler.machine.Insn.Mem;
import java.util.ArrayList;
import java.util.List;

/**
 * Wraps code that expects System V's registers in functions that Windows can call and unwind.
 *
 * <p>Windows unwinds a function only if its frame has a fixed size or a frame pointer. So each gets two: the outer one has the
 * frame pointer, moves the arguments and aligns the stack, and the inner one has a fixed frame and every register to use.
 */
final class WindowsImage {
    /** HotSpot guarantees a native call 32 KiB of stack here. The rest is left for Windows to deliver an exception. */
    static final int MAX_STACK_BYTES = 16 << 10;

    /** The stack grows only when the page just below it is touched. */
    private static final int PAGE = 4096;

    private static final int LINE = 64;

    /** What Windows preserves and System V does not, besides XMM6 to XMM15, and the frame pointer. */
    private static final List<Integer> PRESERVED = List.of(Register.RBP, Register.RSI, Register.RDI);

    private static final int FIRST_XMM = 6;
    private static final int XMMS = 10;
    private static final int XMM_BYTES = 16;

    /** The offset of the fifth argument at a function's entry: above the return address and the homes of four others. */
    static final int STACK_ARGUMENTS = 5 * Long.BYTES;

    // The operations of an UNWIND_CODE.
    private static final int PUSH_NONVOL = 0;
    private static final int ALLOC_LARGE = 1;
    private static final int SET_FPREG = 3;
    private static final int SAVE_XMM128 = 8;

    /** The least size that ALLOC_LARGE describes, less a word. */
    private static final int LEAST_FRAME_BYTES = 128;

    private final Assembler assembler;

    /** Three words for each RUNTIME_FUNCTION. */
    private final List<Integer> table = new ArrayList<>();

    /** @param end the place after the instruction that it describes */
    private record UnwindCode(Label end, int operation, int info, int scaled) {}

    /** A function, and how to undo its prologue. */
    private static final class Described {
        final Function f = new Function(Isa.AVX2);
        final List<UnwindCode> codes = new ArrayList<>();
        int frameRegister;

        void describe(int operation, int info, int scaled) {
            codes.add(new UnwindCode(f.mark(new Label()), operation, info, scaled));
        }

        void push(List<Integer> registers) {
            for (int register : registers) {
                f.reads(Code.PUSH_R64, new Fixed(register));
                describe(PUSH_NONVOL, register - Register.RAX, 0);
            }
        }

        void allocate(int bytes) {
            for (int depth = PAGE; depth <= bytes; depth += PAGE) {
                f.reads(Code.TEST_RM32_R32, Function.frame(-depth), EAX);
            }
            f.updates(Code.SUB_RM64_IMM32, RSP, imm32(bytes));
            describe(ALLOC_LARGE, 0, bytes / Long.BYTES);
        }
    }

    WindowsImage(Assembler assembler) {
        this.assembler = assembler;
    }

    /**
     * Appends a function of up to five integers, and returns its offset.
     *
     * @param body may change any register but RSP, above which it has {@code frameBytes}, aligned to a cache line
     */
    int append(List<Insn> body, int frameBytes) {
        Described inner = new Described();
        Label start = inner.f.mark(new Label());
        inner.push(MachineCode.PRESERVED);
        // With the return address and those six, one more word makes a line.
        int bytes = Math.ceilDiv(Math.max(frameBytes, LEAST_FRAME_BYTES), LINE) * LINE + Long.BYTES;
        inner.allocate(bytes);
        inner.f.code.addAll(body);
        inner.f.updates(Code.ADD_RM64_IMM32, RSP, imm32(bytes));
        inner.f.leave(MachineCode.PRESERVED);
        append(inner);
        return append(outer(start));
    }

    /** It uses no AVX, since it also runs before the CPU is known. */
    private static Described outer(Label inner) {
        Described outer = new Described();
        Function f = outer.f;
        int saved = XMMS * XMM_BYTES;
        outer.push(PRESERVED);
        outer.allocate(saved);
        f.writes(Code.MOV_R64_RM64, RBP, RSP);
        outer.frameRegister = Register.RBP - Register.RAX;
        outer.describe(SET_FPREG, 0, 0);
        for (int i = 0; i < XMMS; i++) {
            f.reads(Code.MOVAPS_XMMM128_XMM, local(i * XMM_BYTES), new Fixed(Register.XMM0 + FIRST_XMM + i));
            outer.describe(SAVE_XMM128, FIRST_XMM + i, i);
        }
        f.writes(Code.MOV_R64_RM64, new Fixed(Register.RDI), new Fixed(Register.RCX));
        f.writes(Code.MOV_R64_RM64, new Fixed(Register.RSI), RDX);
        f.writes(Code.MOV_R64_RM64, RDX, new Fixed(Register.R8));
        f.writes(Code.MOV_R64_RM64, new Fixed(Register.RCX), new Fixed(Register.R9));
        f.writes(
                Code.MOV_R64_RM64,
                new Fixed(Register.R8),
                local(saved + PRESERVED.size() * Long.BYTES + STACK_ARGUMENTS));
        f.updates(Code.AND_RM64_IMM32, RSP, imm32(-LINE));
        f.jump(Code.CALL_REL32_64, inner);
        for (int i = 0; i < XMMS; i++) {
            f.writes(Code.MOVAPS_XMM_XMMM128, new Fixed(Register.XMM0 + FIRST_XMM + i), local(i * XMM_BYTES));
        }
        f.writes(Code.LEA_R64_M, RSP, local(saved));
        f.leave(PRESERVED);
        return outer;
    }

    private static Mem local(int offset) {
        return new Mem(RBP, null, 1, offset);
    }

    /** Appends the code and then its UNWIND_INFO. */
    private int append(Described function) {
        Label end = function.f.mark(new Label());
        int entry = assembler.append(function.f.code);
        List<Integer> slots = new ArrayList<>();
        for (UnwindCode code : function.codes.reversed()) {
            slots.add((code.end.position - entry) | code.operation << 8 | code.info << 12);
            if (code.operation == ALLOC_LARGE || code.operation == SAVE_XMM128) {
                slots.add(code.scaled);
            }
        }
        int prologue = function.codes.getLast().end.position - entry;
        int version = 1;
        int info = assembler.appendWord(version | prologue << 8 | slots.size() << 16 | function.frameRegister << 24);
        for (int i = 0; i < slots.size(); i += 2) {
            assembler.appendWord(slots.get(i) | (i + 1 < slots.size() ? slots.get(i + 1) << 16 : 0));
        }
        table.addAll(List.of(entry, end.position, info));
        return entry;
    }

    /** Ends the code with the table of its functions, and returns their number. */
    int finish() {
        for (int word : table) {
            assembler.appendWord(word);
        }
        return table.size() / 3;
    }
}
