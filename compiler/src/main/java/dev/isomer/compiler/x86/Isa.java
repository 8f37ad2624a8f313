package dev.isomer.compiler.x86;

import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.ir.Intrinsic;
import dev.isomer.compiler.ir.Machine;
import java.util.Set;

/** An instruction set. {@code AVX2} includes FMA, F16C and BMI2; {@code AVX512} adds F, DQ, BW and VL. */
public enum Isa implements Machine {
    AVX2(8, 16),
    AVX512(16, 32);

    private final int lanes;
    private final int registers;

    Isa(int lanes, int registers) {
        this.lanes = lanes;
        this.registers = registers;
    }

    /** Returns the encoding, register or size that this instruction set uses. */
    int pick(int avx2, int avx512) {
        return this == AVX2 ? avx2 : avx512;
    }

    int vectorBytes() {
        return lanes * Integer.BYTES;
    }

    @Override
    public int lanes() {
        return lanes;
    }

    @Override
    public int registers() {
        return registers;
    }

    @Override
    public boolean loads(ElementType type, boolean allLanes) {
        return this == AVX512 || allLanes || type.bytes() >= Integer.BYTES;
    }

    @Override
    public boolean stores(ElementType type, boolean allLanes) {
        return loads(type, allLanes);
    }

    @Override
    public boolean emitsCode() {
        return true;
    }

    @Override
    public boolean outlinesTiles() {
        return false;
    }

    @Override
    public boolean has(Intrinsic intrinsic) {
        return switch (intrinsic) {
            case PERMUTE_PAIR -> this == AVX512;
            case PERMUTE, MULTIPLY_BYTES, ADD_SHORTS, MULTIPLY_SHORTS, SHUFFLE_BYTES, UPPER_HALF, JOIN_HALVES -> true;
            default -> false;
        };
    }

    /** Returns this instruction set with intrinsics that only some CPUs have: those of VNNI and of AVX-512 VPOPCNTDQ. */
    public Machine with(Set<Intrinsic> extensions) {
        return extensions.isEmpty() ? this : new Extended(this, extensions, false, false);
    }

    /** Returns this instruction set as this machine's CPU has it. */
    Machine onHost() {
        return new Extended(this, Cpu.extensions(this), Cpu.streams(), Cpu.hasSpareIntegerUnits());
    }

    private record Extended(Isa base, Set<Intrinsic> extensions, boolean streams, boolean hasSpareIntegerUnits)
            implements Machine {
        @Override
        public int lanes() {
            return base.lanes();
        }

        @Override
        public int registers() {
            return base.registers();
        }

        @Override
        public boolean loads(ElementType type, boolean allLanes) {
            return base.loads(type, allLanes);
        }

        @Override
        public boolean stores(ElementType type, boolean allLanes) {
            return base.stores(type, allLanes);
        }

        @Override
        public boolean emitsCode() {
            return base.emitsCode();
        }

        @Override
        public boolean outlinesTiles() {
            return base.outlinesTiles();
        }

        @Override
        public boolean has(Intrinsic intrinsic) {
            return base.has(intrinsic) || extensions.contains(intrinsic);
        }
    }
}
