package dev.isomer.cli;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.SymbolLookup;
import java.lang.invoke.MethodHandle;
import java.util.Arrays;

/**
 * Calls a function of Windows that takes up to five integers or addresses. On 64-bit Windows each has a register or a
 * stack slot of its own, which the caller clears away, so one signature serves them all and is linked once.
 */
final class Kernel32Call {
    static final boolean ON_WINDOWS = System.getProperty("os.name").startsWith("Windows");

    @SuppressWarnings("restricted")
    private static final class Linked {
        static final SymbolLookup LIBRARY = SymbolLookup.libraryLookup("kernel32", Arena.global());
        static final MethodHandle CALL = Linker.nativeLinker()
                .downcallHandle(
                        FunctionDescriptor.of(JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG));
    }

    private Kernel32Call() {}

    /** Returns a handle or an address. */
    static long forLong(String function, long... arguments) {
        long[] a = Arrays.copyOf(arguments, 5);
        try {
            return (long) Linked.CALL.invokeExact(Linked.LIBRARY.findOrThrow(function), a[0], a[1], a[2], a[3], a[4]);
        } catch (Throwable failure) {
            throw new IllegalStateException("cannot call " + function, failure);
        }
    }

    /** Returns a BOOL or a DWORD, above which the register holds anything. */
    static int forInt(String function, long... arguments) {
        return (int) forLong(function, arguments);
    }
}
