package dev.isomer.compiler.aarch64;

import dev.isomer.compiler.ir.Machine;
import dev.isomer.compiler.ir.Routine;
import dev.isomer.compiler.launch.BlockExecutable;
import dev.isomer.compiler.launch.Executable;
import dev.isomer.compiler.lower.Lowering;
import dev.isomer.compiler.machine.CriticalCall;
import dev.isomer.compiler.machine.NativeBackend;
import dev.isomer.compiler.machine.NativeCode;
import dev.isomer.compiler.schedule.Nests;
import dev.isomer.compiler.system.ArmFeature;
import dev.isomer.compiler.system.OperatingSystem;
import dev.isomer.runtime.IsomerException;
import java.lang.foreign.Arena;
import java.util.Optional;
import java.util.Set;

/** The back end for the AArch64 CPU that this JVM runs on. */
public final class NeonBackend extends NativeBackend {
    public static final NeonBackend INSTANCE = new NeonBackend();

    private static final CriticalCall CRITICAL = new CriticalCall(NeonCode::criticalStub);

    /** What the CPU has, or why no code can be run on it. It is asked on first use. */
    private record ArmHost(NeonMachine machine, Optional<String> obstacle) {
        static final ArmHost FOUND = probe();

        private static ArmHost probe() {
            if (!isHostArchitecture()) {
                return lacking("the CPU is " + System.getProperty("os.arch") + ", not AArch64");
            }
            try (Arena arena = Arena.ofConfined()) {
                OperatingSystem system = OperatingSystem.host();
                system.executable(arena, NeonCode.criticalStub());
                return new ArmHost(new NeonMachine(system.armFeatures()), Optional.empty());
            } catch (IsomerException refusal) {
                return lacking(String.valueOf(refusal.getMessage()));
            }
        }

        private static ArmHost lacking(String reason) {
            return new ArmHost(new NeonMachine(Set.of()), Optional.of(reason));
        }
    }

    private NeonBackend() {}

    /** Returns whether this JVM runs on AArch64. */
    public static boolean isHostArchitecture() {
        return "aarch64".equals(System.getProperty("os.arch"));
    }

    @Override
    public String name() {
        return "neon";
    }

    @Override
    public String description() {
        Set<ArmFeature> features = ArmHost.FOUND.machine().features();
        return "AArch64 machine code, " + registers() + " registers of " + lanes() + " lanes"
                + (features.contains(ArmFeature.DOT_PRODUCT) ? ", with SDOT" : "")
                + (features.contains(ArmFeature.I8MM) ? ", with I8MM" : "");
    }

    @Override
    public Optional<String> unavailable() {
        return ArmHost.FOUND.obstacle();
    }

    @Override
    public Machine machine() {
        return ArmHost.FOUND.machine();
    }

    @Override
    public int lanes() {
        return NeonMachine.LANES;
    }

    @Override
    public int registers() {
        return NeonMachine.REGISTERS;
    }

    /** Nothing here recovers from a fault in a mapped file, so such an operand is copied. */
    @Override
    public Executable compile(Nests schedule) {
        Routine routine = Lowering.lower(schedule, machine());
        NeonCode code = new NeonCode(routine);
        return new BlockExecutable(
                schedule, routine, new NativeCode(code.bytes(), code.entries(), CRITICAL, null), this);
    }
}
