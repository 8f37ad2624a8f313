package dev.isomer.tensor;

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
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;

/** A target that lowers as {@code avx2} does, and then notes the scratch that each call needs instead of running it. */
final class ScratchGauge implements Backend {
    private final AtomicLong most = new AtomicLong();

    /** Returns the most that one call has needed on one worker. */
    long mostBytes() {
        return most.get();
    }

    @Override
    public String name() {
        return "scratch-gauge";
    }

    @Override
    public String description() {
        return "computes nothing";
    }

    @Override
    public Optional<String> unavailable() {
        return Optional.empty();
    }

    @Override
    public Machine machine() {
        return Isa.AVX2;
    }

    @Override
    public int lanes() {
        return Isa.AVX2.lanes();
    }

    @Override
    public int registers() {
        return Isa.AVX2.registers();
    }

    @Override
    public Executable compile(Nests schedule) {
        Routine routine = Lowering.lower(schedule, Isa.AVX2);
        Code code = new Code() {
            @Override
            public void run(int phase, Frame frame, int worker, int range, long end) {
                long[] arguments = frame.arguments();
                most.accumulateAndGet(
                        routine.launchBytes().evaluate(arguments)
                                + routine.workerBytes().evaluate(arguments),
                        Math::max);
                frame.claim(range, frame.ticket(range));
            }

            @Override
            public byte[] bytes() {
                return new byte[0];
            }
        };
        return new BlockExecutable(schedule, routine, code, this);
    }
}
