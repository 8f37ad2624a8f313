package dev.isomer.compiler.machine;

import dev.isomer.compiler.launch.Backing;
import dev.isomer.compiler.launch.Code;
import dev.isomer.compiler.launch.Demand;
import dev.isomer.compiler.launch.Frame;
import dev.isomer.compiler.launch.Operand;
import dev.isomer.compiler.system.NativeCall;
import dev.isomer.compiler.system.OperatingSystem;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.ref.Reference;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A routine's machine code in executable pages, which are unmapped when nothing refers to it. */
public final class NativeCode implements Code {
    /** Calls a phase so that a fault in a mapped file does not end the JVM. */
    public interface FaultGuard {
        /** Returns why it cannot do so now, or null if it can. */
        @Nullable
        String obstacle();

        /** Throws {@link InternalError} for a fault. The caller keeps {@code phase} reachable. */
        void call(
                MemorySegment phase,
                long arguments,
                long shared,
                long own,
                long ticket,
                long end,
                MemorySegment[] guards);
    }

    private final byte[] bytes;
    private final CriticalCall critical;
    private final @Nullable FaultGuard guard;
    private final MemorySegment[] functions;

    /** Loads code that has no unwind data. */
    public NativeCode(byte[] bytes, List<Integer> entries, CriticalCall critical, @Nullable FaultGuard guard) {
        this(bytes, entries, 0, critical, guard);
    }

    /**
     * @param entries the offset of each phase's function
     * @param unwindEntries see {@link OperatingSystem#executable(Arena, byte[], int)}
     * @param guard null where mapped files are copied before a kernel reads them
     */
    public NativeCode(
            byte[] bytes, List<Integer> entries, int unwindEntries, CriticalCall critical, @Nullable FaultGuard guard) {
        this.bytes = bytes;
        this.critical = critical;
        this.guard = guard;
        MemorySegment pages = OperatingSystem.host().executable(Arena.ofAuto(), bytes, unwindEntries);
        functions = entries.stream().map(pages::asSlice).toArray(MemorySegment[]::new);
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
                case NATIVE -> NativeCall.call(function, arguments, shared, own, ticket, end, 0, frame.guards());
                case MAPPED ->
                    Objects.requireNonNull(guard).call(function, arguments, shared, own, ticket, end, frame.guards());
                case HEAP -> critical.call(function, arguments, shared, own, ticket, end, frame.operands());
            }
        } finally {
            Reference.reachabilityFence(frame);
            Reference.reachabilityFence(this);
        }
    }

    @Override
    public @Nullable String obstacle(Operand operand, Demand demand) {
        if (operand.segment().isNative()) {
            return guard == null ? Backing.obstacle(operand.segment()) : guard.obstacle();
        }
        return CriticalCall.obstacle(demand);
    }

    @Override
    public byte[] bytes() {
        return bytes.clone();
    }
}
