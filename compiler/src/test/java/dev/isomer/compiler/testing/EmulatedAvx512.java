package dev.isomer.compiler.testing;

import dev.isomer.compiler.ir.Intrinsic;
import dev.isomer.compiler.ir.Machine;
import dev.isomer.compiler.ir.Routine;
import dev.isomer.compiler.launch.Backend;
import dev.isomer.compiler.launch.BlockExecutable;
import dev.isomer.compiler.launch.Code;
import dev.isomer.compiler.launch.Executable;
import dev.isomer.compiler.launch.Frame;
import dev.isomer.compiler.lower.Lowering;
import dev.isomer.compiler.schedule.Nests;
import dev.isomer.compiler.x86.Isa;
import dev.isomer.compiler.x86.MachineCode;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.junit.jupiter.api.Assumptions;

/**
 * The {@code avx512} back end's code, run on an emulated CPU. Each call copies all of its operands there and back, so
 * it suits small kernels only.
 */
public final class EmulatedAvx512 implements Backend {
    public static final EmulatedAvx512 INSTANCE = new EmulatedAvx512(Isa.AVX512);

    public static final EmulatedAvx512 WITH_VNNI =
            new EmulatedAvx512(Isa.AVX512.with(Set.of(Intrinsic.DOT_BYTES, Intrinsic.DOT_SHORTS)));

    private final Machine machine;

    private EmulatedAvx512(Machine machine) {
        this.machine = machine;
    }

    /** Returns the back end, or skips the running test with the reason that it cannot run. */
    public static Backend orSkip() {
        INSTANCE.unavailable().ifPresent(Assumptions::abort);
        return INSTANCE;
    }

    @Override
    public String name() {
        return equals(WITH_VNNI) ? "avx512-vnni-emulated" : "avx512-emulated";
    }

    @Override
    public String description() {
        return "the machine code of avx512, on an emulated CPU";
    }

    @Override
    public Optional<String> unavailable() {
        return Emulator.absence();
    }

    @Override
    public Machine machine() {
        return machine;
    }

    @Override
    public int lanes() {
        return Isa.AVX512.lanes();
    }

    @Override
    public int registers() {
        return Isa.AVX512.registers();
    }

    @Override
    public Executable compile(Nests schedule) {
        Routine routine = Lowering.lower(schedule, machine);
        MachineCode code = new MachineCode(routine, Isa.AVX512);
        MemorySegment text =
                Arena.ofAuto().allocate(code.bytes().length, 64).copyFrom(MemorySegment.ofArray(code.bytes()));
        return new BlockExecutable(schedule, routine, new Emulated(routine, code, text), this);
    }

    @Override
    public String toString() {
        return name();
    }

    private record Emulated(Routine routine, MachineCode code, MemorySegment text) implements Code {
        /** Workers take turns, as each call writes whole operands back. */
        @Override
        public void run(int phase, Frame frame, int worker, int range, long end) {
            synchronized (this) {
                if (frame.ticket(range) < end) {
                    call(phase, frame, worker, range, end);
                }
            }
        }

        private void call(int phase, Frame frame, int worker, int range, long end) {
            try (Arena arena = Arena.ofConfined()) {

                // A pooled frame's scratch may be far larger than this launch needs.
                MemorySegment shared =
                        frame.launchScratch().asSlice(0, routine.launchBytes().evaluate(frame.arguments()));
                MemorySegment own = frame.workerScratch(worker)
                        .asSlice(0, routine.workerBytes().evaluate(frame.arguments()));
                long first = frame.ticket(range);
                MemorySegment ticket = arena.allocateFrom(ValueLayout.JAVA_LONG, first);
                List<MemorySegment> memory = new ArrayList<>(List.of(frame.operands()));
                memory.addAll(List.of(frame.nativeArguments().asReadOnly(), shared, own, ticket));
                Emulator.call(
                        text,
                        code.entry(phase),
                        List.of(
                                frame.nativeArguments().address(),
                                shared.address(),
                                own.address(),
                                ticket.address(),
                                end),
                        memory);
                for (long block = first; block < ticket.get(ValueLayout.JAVA_LONG, 0); block++) {
                    frame.claim(range, block);
                }
            }
        }

        @Override
        public byte[] bytes() {
            return code.bytes();
        }
    }
}
