package dev.isomer.compiler.machine;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.isomer.compiler.launch.Backing;
import dev.isomer.compiler.launch.Demand;
import dev.isomer.compiler.launch.Operand;
import dev.isomer.compiler.system.OperatingSystem;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.util.Arrays;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Calls a phase whose operands include Java arrays. The JDK gives out an array's address only to a critical call, and no
 * collection can start until that returns, so each call must be short.
 *
 * <p>A stub writes the addresses into the phase's arguments. Workers share those, but an array cannot move while any of
 * them is in a call, so calls that overlap write the same values. Each reads after its own writes, and a collection
 * fences every thread, so none can see an older address.
 */
@SuppressWarnings("restricted")
public final class CriticalCall {
    private static final int WORDS = 7;

    /** The addresses that the stub is given, of which some may be unused. */
    public static final int MOST_OPERANDS = 12;

    /** A call runs at least one block. So many scalar operations take a few milliseconds as vectors. */
    private static final double MOST_BLOCK_OPERATIONS = 1 << 26;

    /** Linked on first use, and not for a call that has an obstacle. */
    private static final class Linked {
        static final MethodHandle CALL = link();
    }

    private final Supplier<byte[]> code;
    private volatile @Nullable MemorySegment stub;

    /** @param code the stub, which takes a phase's five arguments, its address, the number of operands, and their addresses */
    public CriticalCall(Supplier<byte[]> code) {
        this.code = code;
    }

    /** Threads that race to load it each get a copy that lives while they use it. */
    private MemorySegment stub() {
        MemorySegment loaded = stub;
        if (loaded == null) {
            loaded = OperatingSystem.host().executable(Arena.ofAuto(), code.get());
            stub = loaded;
        }
        return loaded;
    }

    /** Returns why a call cannot use its arrays where they lie, or null if it can. */
    static @Nullable String obstacle(Demand demand) {
        if (demand.operands().size() > MOST_OPERANDS) {
            return "it is on the Java heap, and the kernel has more than " + MOST_OPERANDS + " operands";
        }
        for (Operand operand : demand.operands()) {
            if (Backing.of(operand.segment()) == Backing.MAPPED) {
                return "it is on the Java heap, and the collector would have to wait for a mapped file";
            }
        }
        return demand.blockOperations() > MOST_BLOCK_OPERATIONS
                ? "it is on the Java heap, and the collector would have to wait for a long block of the kernel"
                : null;
    }

    private static MethodHandle link() {
        MemoryLayout[] arguments = new MemoryLayout[WORDS + MOST_OPERANDS];
        Arrays.fill(arguments, 0, WORDS, JAVA_LONG);
        Arrays.fill(arguments, WORDS, arguments.length, ADDRESS);
        return Linker.nativeLinker()
                .downcallHandle(FunctionDescriptor.ofVoid(arguments), Linker.Option.critical(true))
                .asSpreader(MemorySegment[].class, MOST_OPERANDS);
    }

    /** The caller keeps {@code phase} reachable. */
    void call(
            MemorySegment phase,
            long arguments,
            long shared,
            long own,
            long ticket,
            long end,
            MemorySegment[] operands) {
        MemorySegment[] all = Arrays.copyOf(operands, MOST_OPERANDS);
        Arrays.fill(all, operands.length, MOST_OPERANDS, MemorySegment.NULL);
        try {
            Linked.CALL.invokeExact(
                    stub(), arguments, shared, own, ticket, end, phase.address(), (long) operands.length, all);
        } catch (RuntimeException | Error unchecked) {
            throw unchecked;
        } catch (Throwable impossible) {
            throw new AssertionError(impossible);
        }
    }
}
