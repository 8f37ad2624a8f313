package dev.isomer.compiler.x86;

import dev.isomer.compiler.ir.Machine;
import dev.isomer.compiler.launch.Backend;
import dev.isomer.compiler.launch.BlockExecutable;
import dev.isomer.compiler.launch.Executable;
import dev.isomer.compiler.lower.Lowering;
import dev.isomer.compiler.machine.NativeBackend;
import dev.isomer.compiler.machine.NativeCode;
import dev.isomer.compiler.schedule.Nests;
import dev.isomer.compiler.system.OperatingSystem;
import java.util.Locale;
import java.util.Optional;

/** The back end for one x86 instruction set. */
public final class X86Backend extends NativeBackend {
    private static final X86Backend AVX2 = new X86Backend(Isa.AVX2);
    private static final X86Backend AVX512 = new X86Backend(Isa.AVX512);

    private final Isa isa;

    private X86Backend(Isa isa) {
        this.isa = isa;
    }

    public static Backend avx2() {
        return AVX2;
    }

    public static Backend avx512() {
        return AVX512;
    }

    @Override
    public String name() {
        return isa.name().toLowerCase(Locale.ROOT);
    }

    @Override
    public String description() {
        return "x86-64 machine code, " + isa.registers() + " registers of " + isa.lanes() + " lanes"
                + (Cpu.hasVnni(isa) ? ", with VNNI" : "");
    }

    @Override
    public Optional<String> unavailable() {
        return Cpu.lacks(isa);
    }

    @Override
    public Machine machine() {
        return isa.onHost();
    }

    @Override
    public int lanes() {
        return isa.lanes();
    }

    @Override
    public int registers() {
        return isa.registers();
    }

    @Override
    public boolean readsMappedFiles() {
        NativeCode.FaultGuard guard = MachineCode.faultGuard();
        return guard != null && guard.obstacle() == null;
    }

    @Override
    public Executable compile(Nests schedule) {
        MachineCode code = new MachineCode(
                Lowering.lower(schedule, machine()), isa, OperatingSystem.host().convention());
        return new BlockExecutable(schedule, code.routine(), code.load(), this);
    }
}
