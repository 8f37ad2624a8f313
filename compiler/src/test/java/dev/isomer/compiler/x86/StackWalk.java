package dev.isomer.compiler.x86;

import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;

import com.github.icedland.iced.x86.Instruction;
import com.github.icedland.iced.x86.Mnemonic;
import com.github.icedland.iced.x86.OpKind;
import com.github.icedland.iced.x86.Register;
import com.github.icedland.iced.x86.dec.ByteArrayCodeReader;
import com.github.icedland.iced.x86.dec.Decoder;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.function.Consumer;
import java.util.stream.IntStream;

/**
 * Steps through a function for Windows, taking no jump, and keeps its stack and a {@code CONTEXT} as the CPU would. An
 * instruction that does not shape the frame only spoils its destination. It holds the rules that Wine lets pass.
 */
final class StackWalk {
    static final int CONTEXT_BYTES = 1232;
    static final int RIP = 0xf8;
    private static final int RAX = 0x78;
    private static final int XMM0 = 0x1a0;

    private static final int PAGE = 4096;

    /** What HotSpot guarantees, less what delivering an exception takes. */
    private static final int MOST_STACK_BYTES = (32 - 12) << 10;

    private static final long RETURN_ADDRESS = 0x1234;

    private final MemorySegment context = Arena.ofAuto().allocate(CONTEXT_BYTES, 16);
    private final MemorySegment stack = Arena.ofAuto().allocate(64 << 10, PAGE);
    private final MemorySegment callers = Arena.ofAuto().allocate(CONTEXT_BYTES, 16);
    private final long top;
    private long lowest;

    /** @param misalignment of the caller's stack pointer from a page, a multiple of 16 */
    StackWalk(int misalignment) {
        for (long at = RAX; at < CONTEXT_BYTES; at += Long.BYTES) {
            context.set(JAVA_LONG, at, at << 32);
        }
        top = stack.address() + stack.byteSize() - 2 * PAGE + misalignment;
        lowest = top;
        set(Register.RSP, top);
        context.set(JAVA_LONG, RIP, RETURN_ADDRESS);
        callers.copyFrom(context);
        push(RETURN_ADDRESS);
    }

    /** Shows {@code visitor} the context before each instruction, and returns the bytes of stack that were used. */
    long run(byte[] code, long address, int entry, Consumer<MemorySegment> visitor) {
        ByteArrayCodeReader reader = new ByteArrayCodeReader(code);
        Decoder decoder = new Decoder(64, reader, 0);
        for (long ip = address + entry; ip != RETURN_ADDRESS; ) {
            context.set(JAVA_LONG, RIP, ip);
            visitor.accept(context);
            reader.setPosition((int) (ip - address));
            decoder.setIP(ip);
            ip = step(decoder.decode());
        }
        context.set(JAVA_LONG, RIP, RETURN_ADDRESS);
        assertIsCallers(context);
        return top - lowest;
    }

    /** Holds a context to the caller's, in all that Windows has a function preserve. */
    void assertIsCallers(MemorySegment other) {
        IntStream integers = IntStream.of(3, 4, 5, 6, 7, 12, 13, 14, 15, 16).map(number -> RAX + number * Long.BYTES);
        IntStream vectors = IntStream.range(2 * 6, 2 * 16).map(half -> XMM0 + half * Long.BYTES);
        IntStream.concat(integers, vectors)
                .filter(at -> other.get(JAVA_LONG, at) != callers.get(JAVA_LONG, at))
                .findFirst()
                .ifPresent(at -> {
                    throw new AssertionError("the word at 0x%x of the context is not the caller's, from 0x%x"
                            .formatted(at, context.get(JAVA_LONG, RIP)));
                });
    }

    private long step(Instruction insn) {
        int first =
                insn.getOpCount() > 0 && insn.getOp0Kind() == OpKind.REGISTER ? insn.getOp0Register() : Register.NONE;
        boolean framing = first == Register.RSP || (first == Register.RBP && insn.getOp1Register() == Register.RSP);
        int mnemonic = insn.getMnemonic();
        assertThat(insn.isInvalid()).isFalse();
        if (insn.getMemoryBase() == Register.RSP) {
            touch(address(insn));
        }
        if (mnemonic == Mnemonic.RET) {
            return pop();
        } else if (mnemonic == Mnemonic.CALL) {
            push(insn.getNextIP());
            return insn.getNearBranchTarget();
        } else if (mnemonic == Mnemonic.PUSH) {
            push(get(first));
        } else if (mnemonic == Mnemonic.POP) {
            set(first, pop());
        } else if (mnemonic == Mnemonic.MOVAPS) {
            assertThat(address(insn) % 16).isZero();
            MemorySegment saved = stack.asSlice(touch(address(insn)), 16);
            if (first == Register.NONE) {
                saved.copyFrom(xmm(insn.getOp1Register()));
            } else {
                xmm(first).copyFrom(saved);
            }
        } else if (framing) {
            set(
                    first,
                    switch (mnemonic) {
                        case Mnemonic.MOV -> get(insn.getOp1Register());
                        case Mnemonic.LEA -> address(insn);
                        case Mnemonic.ADD -> get(first) + insn.getImmediate(1);
                        case Mnemonic.SUB -> get(first) - insn.getImmediate(1);
                        case Mnemonic.AND -> get(first) & insn.getImmediate(1);
                        default -> throw new AssertionError("an instruction changes the stack pointer: " + mnemonic);
                    });
            assertThat(get(Register.RSP)).as("the stack pointer is probed").isGreaterThan(lowest - PAGE);
        } else if (Register.isGPR(first)) {
            set(Register.getFullRegister(first), -1);
        } else if (Register.isVectorRegister(first) && Register.getNumber(first) < 16) {
            xmm(first).fill((byte) -1);
        }
        if (insn.getMemoryBase() == Register.RSP && insn.getMemoryDisplacement64() >= 0) {
            assertThat(get(Register.RSP) % 64).as("the frame is aligned").isZero();
        }
        return insn.getNextIP();
    }

    private long address(Instruction insn) {
        return get(insn.getMemoryBase()) + insn.getMemoryDisplacement64();
    }

    /** Returns an address's offset in the stack, which may grow by one page. */
    private long touch(long address) {
        assertThat(address / PAGE).as("the page is no lower than the guard").isGreaterThanOrEqualTo(lowest / PAGE - 1);
        assertThat(top - address).as("the depth of the stack").isLessThanOrEqualTo(MOST_STACK_BYTES);
        lowest = Math.min(lowest, address);
        return address - stack.address();
    }

    private void push(long value) {
        set(Register.RSP, get(Register.RSP) - Long.BYTES);
        stack.set(JAVA_LONG, touch(get(Register.RSP)), value);
    }

    private long pop() {
        long value = stack.get(JAVA_LONG, touch(get(Register.RSP)));
        set(Register.RSP, get(Register.RSP) + Long.BYTES);
        return value;
    }

    private MemorySegment xmm(int register) {
        return context.asSlice(XMM0 + 16L * Register.getNumber(register), 16);
    }

    private long get(int register) {
        return context.getAtIndex(JAVA_LONG, RAX / Long.BYTES + register - Register.RAX);
    }

    private void set(int register, long value) {
        context.setAtIndex(JAVA_LONG, RAX / Long.BYTES + register - Register.RAX, value);
    }
}
