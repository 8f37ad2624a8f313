package dev.isomer.compiler.testing;

import dev.isomer.compiler.aarch64.NeonCode;
import dev.isomer.compiler.aarch64.NeonMachine;
import dev.isomer.compiler.ir.Machine;
import dev.isomer.compiler.ir.Routine;
import dev.isomer.compiler.launch.Backend;
import dev.isomer.compiler.launch.BlockExecutable;
import dev.isomer.compiler.launch.Code;
import dev.isomer.compiler.launch.Executable;
import dev.isomer.compiler.launch.Frame;
import dev.isomer.compiler.lower.Lowering;
import dev.isomer.compiler.schedule.Nests;
import dev.isomer.compiler.system.ArmFeature;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import org.junit.jupiter.api.Assumptions;

/**
 * The {@code neon} back end's code, compiled in this JVM and run under qemu. Closing it has {@link NeonChecker} check all that it
 * compiled.
 */
public final class EmulatedNeon implements Backend, AutoCloseable {
    /** One CPU of qemu and LLVM for each set of features. */
    public enum Core {
        CORTEX_A72,
        NEOVERSE_N1,
        NEOVERSE_V1;

        public String model() {
            return name().toLowerCase(Locale.ROOT).replace('_', '-');
        }

        public NeonMachine machine() {
            return new NeonMachine(
                    switch (this) {
                        case CORTEX_A72 -> Set.of();
                        case NEOVERSE_N1 -> Set.of(ArmFeature.DOT_PRODUCT);
                        case NEOVERSE_V1 -> Set.of(ArmFeature.DOT_PRODUCT, ArmFeature.I8MM);
                    });
        }
    }

    private final Core core;
    private final Machine machine;
    private final ArmRunner runner;
    private final List<int[]> functions = Collections.synchronizedList(new ArrayList<>());

    private final Set<String> stages = Collections.synchronizedSet(new HashSet<>());

    private EmulatedNeon(Core core) {
        this.core = core;
        this.machine = core.machine();
        this.runner = new ArmRunner(core.model());
    }

    /** Starts qemu, or skips the running test with the reason that it cannot. */
    public static EmulatedNeon orSkip(Core core) {
        ArmTools.absence().ifPresent(Assumptions::abort);
        return new EmulatedNeon(core);
    }

    /** Returns the names of the stages that it has compiled. */
    public Set<String> stages() {
        return Set.copyOf(stages);
    }

    @Override
    public String name() {
        return "neon-" + core.model() + "-emulated";
    }

    @Override
    public String description() {
        return "the machine code of neon, on an emulated CPU";
    }

    @Override
    public Optional<String> unavailable() {
        return Optional.empty();
    }

    @Override
    public Machine machine() {
        return machine;
    }

    @Override
    public Executable compile(Nests schedule) {
        Routine routine = Lowering.lower(schedule, machine);
        NeonCode code = new NeonCode(routine);
        schedule.nests().forEach(nest -> stages.add(nest.stage().name()));
        functions.addAll(NeonChecker.functions(code));
        long address = runner.load(code.bytes());
        Code remote = new Code() {
            // Workers take turns, as each call writes whole operands back.
            @Override
            public void run(int phase, Frame frame, int worker, int range, long end) {
                synchronized (runner) {
                    if (frame.ticket(range) < end) {
                        call(address + code.entries().get(phase), routine, frame, worker, range, end);
                    }
                }
            }

            @Override
            public byte[] bytes() {
                return code.bytes();
            }
        };
        return new BlockExecutable(schedule, routine, remote, this);
    }

    private void call(long function, Routine routine, Frame frame, int worker, int range, long end) {
        // A pooled frame's scratch may be far larger than this launch needs.
        List<MemorySegment> others = List.of(
                frame.launchScratch().asSlice(0, routine.launchBytes().evaluate(frame.arguments())),
                frame.workerScratch(worker).asSlice(0, routine.workerBytes().evaluate(frame.arguments())),
                frame.tickets()
                        .asSlice(frame.ticketAddress(range) - frame.tickets().address(), Long.BYTES));
        runner.call(function, frame.arguments(), List.of(frame.operands()), others, end);
    }

    @Override
    public void close() {
        runner.close();
        NeonChecker.check(core, functions);
    }

    @Override
    public String toString() {
        return name();
    }
}
