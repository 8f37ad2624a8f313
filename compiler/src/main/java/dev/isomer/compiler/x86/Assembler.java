package dev.isomer.compiler.x86;

import com.github.icedland.iced.x86.Code;
import com.github.icedland.iced.x86.CodeWriter;
import com.github.icedland.iced.x86.Instruction;
import com.github.icedland.iced.x86.OpKind;
import com.github.icedland.iced.x86.Register;
import com.github.icedland.iced.x86.enc.Encoder;
import dev.isomer.compiler.machine.Insn;
import dev.isomer.compiler.machine.Insn.Fixed;
import dev.isomer.compiler.machine.Insn.Imm;
import dev.isomer.compiler.machine.Insn.Kind;
import dev.isomer.compiler.machine.Insn.Label;
import dev.isomer.compiler.machine.Insn.Mem;
import dev.isomer.compiler.machine.Insn.Part;
import dev.isomer.compiler.machine.Reg;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** Encodes allocated instructions after a routine's constants. The bytes run at any address aligned to a cache line. */
final class Assembler implements CodeWriter {
    private static final byte BREAKPOINT = (byte) 0xcc;

    private final Isa isa;
    private final Encoder encoder;
    private byte[] bytes;
    private int size;

    Assembler(Isa isa, byte[] constants) {
        this.isa = isa;
        this.encoder = new Encoder(64, this);
        this.bytes = Arrays.copyOf(constants, constants.length + 4096);
        this.size = constants.length;
    }

    @Override
    public void writeByte(byte value) {
        if (size == bytes.length) {
            bytes = Arrays.copyOf(bytes, 2 * size);
        }
        bytes[size++] = value;
    }

    byte[] bytes() {
        return Arrays.copyOf(bytes, size);
    }

    /** Appends 32 bits of data at a multiple of four, and returns their offset. */
    int appendWord(int word) {
        align(Integer.BYTES);
        for (int shift = 0; shift < Integer.SIZE; shift += Byte.SIZE) {
            writeByte((byte) (word >> shift));
        }
        return size - Integer.BYTES;
    }

    private void align(int multiple) {
        while (size % multiple != 0) {
            writeByte(BREAKPOINT);
        }
    }

    /** Appends a function, and returns its offset. */
    int append(List<Insn> code) {
        align(64);
        int entry = size;
        List<Label> targets = new ArrayList<>();
        List<Integer> jumpEnds = new ArrayList<>();
        for (Insn insn : code) {
            if (insn.kind == Kind.MARKS) {
                ((Label) insn.operands[0]).position = size;
            } else if (insn.kind != Kind.COPIES || register(insn.operands[0]) != register(insn.operands[1])) {
                encoder.encode(instruction(insn), size);
            }
            if (insn.kind == Kind.JUMPS) {
                targets.add((Label) insn.operands[0]);
                jumpEnds.add(size);
            }
        }
        ByteBuffer patches = ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN);
        for (int i = 0; i < targets.size(); i++) {
            patches.putInt(jumpEnds.get(i) - Integer.BYTES, targets.get(i).position - jumpEnds.get(i));
        }
        return entry;
    }

    private int register(Object operand) {
        if (operand instanceof Reg reg) {
            return reg.place + (reg.vector ? isa.pick(Register.YMM0, Register.ZMM0) : Register.RAX);
        }
        return operand instanceof Part part ? part.first() + part.reg().place : ((Fixed) operand).register();
    }

    private Instruction instruction(Insn insn) {
        Instruction instruction = new Instruction();
        instruction.setCode(insn.code);
        instruction.setLockPrefix(insn.locked);
        if (insn.mask != 0) {
            instruction.setOpMask(insn.mask);
            instruction.setZeroingMasking(insn.zeroing);
        }
        for (int i = 0; i < insn.operands.length; i++) {
            Object operand = insn.operands[i];
            if (operand instanceof Mem memory) {
                instruction.setOpKind(i, OpKind.MEMORY);
                address(instruction, memory);
            } else if (operand instanceof Imm immediate) {
                instruction.setOpKind(i, immediate.kind());
                instruction.setImmediate(i, immediate.value());
            } else if (operand instanceof Label) {
                instruction.setOpKind(i, OpKind.NEAR_BRANCH64);
                instruction.setNearBranch64(size);
            } else {
                instruction.setOpRegister(i, register(operand));
            }
        }
        assert insn.code != Code.INVALID;
        return instruction;
    }

    private void address(Instruction instruction, Mem memory) {
        instruction.setMemoryBase(register(memory.base()));
        if (memory.index() != null) {
            instruction.setMemoryIndex(register(memory.index()));
            instruction.setMemoryIndexScale(memory.scale());
        }
        instruction.setMemoryDisplacement64(memory.offset());
        // A size of 1 lets the encoder take the shortest displacement that holds the offset.
        instruction.setMemoryDisplSize(instruction.getMemoryBase() == Register.RIP ? 8 : memory.offset() == 0 ? 0 : 1);
    }
}
