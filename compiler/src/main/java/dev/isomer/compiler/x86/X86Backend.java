package dev.isomer.compiler.x86;

import dev.isomer.compiler.ir.Machine;
import dev.isomer.compiler.ir.Routine;
import dev.isomer.compiler.launch.Backend;
import dev.isomer.compiler.launch.BlockExecutable;
import dev.isomer.compiler.launch.Code;
import dev.isomer.compiler.launch.Demand;
import dev.isomer.compiler.launch.Executable;
import dev.isomer.compiler.launch.Frame;
import dev.isomer.compiler.launch.Operand;
import dev.isomer.compiler.lower.Lowering;
import dev.isomer.compiler.schedule.Nests;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.ref.Reference;
import java.util.Locale;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The back end for one x86 instruction set. */
public final class X86Backend implements Backend {
    /** Below this, a huge page would be mostly waste. */
    private static final long HUGE_FROM = 512L << 10;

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
        return isa.with(Cpu.extensions(isa));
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
    public boolean pinsArrays() {
        return true;
    }

    @Override
    public MemorySegment allocate(Arena arena, long bytes) {
        return bytes < HUGE_FROM ? Backend.super.allocate(arena, bytes) : Linux.hugePages(arena, bytes);
    }

    /** See {@link dev.isomer.compiler.targets.Backends#enlargePages}. */
    public static void enlargePages(MemorySegment zeros) {
        if (AVX2.unavailable().isEmpty()) {
            Linux.enlargePages(zeros);
        }
    }

    @Override
    public Executable compile(Nests schedule) {
        Routine routine = Lowering.lower(schedule, machine());
        return new BlockExecutable(schedule, routine, new Loaded(new MachineCode(routine, isa)), this);
    }

    @Override
    public String toString() {
        return name();
    }

    private static final class Loaded implements Code {
        private final MachineCode code;
        private final MemorySegment[] functions;

        Loaded(MachineCode code) {
            this.code = code;
            MemorySegment pages = Linux.executable(code.bytes());
            functions = new MemorySegment[code.phases()];
            for (int phase = 0; phase < functions.length; phase++) {
                functions[phase] = pages.asSlice(code.entry(phase));
            }
        }

        @Override
        public void run(int phase, Frame frame, int worker, int range, long end) {
            try {
                MemorySegment function = functions[phase];
                long arguments = frame.nativeArguments().address();
                long shared = frame.launchScratch().address();
                long own = frame.workerScratch(worker).address();
                long ticket = frame.ticketAddress(range);
                switch (frame.backing()) {
                    case NATIVE -> Linux.call(function, arguments, shared, own, ticket, end, 0, frame.guards());
                    case MAPPED -> BusErrors.call(function, arguments, shared, own, ticket, end, frame.guards());
                    case HEAP -> CriticalCall.call(function, arguments, shared, own, ticket, end, frame.operands());
                }
            } finally {
                Reference.reachabilityFence(frame);
                Reference.reachabilityFence(this);
            }
        }

        @Override
        public @Nullable String obstacle(Operand operand, Demand demand) {
            if (operand.segment().isNative()) {
                return BusErrors.caught() ? null : "it is a mapped file, and another library has taken over SIGBUS";
            }
            return CriticalCall.obstacle(demand);
        }

        @Override
        public byte[] bytes() {
            return code.bytes();
        }
    }
}
