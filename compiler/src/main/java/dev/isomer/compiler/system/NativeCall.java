package dev.isomer.compiler.system;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.util.Arrays;

/**
 * Calls into native code. Initialising this class needs native access.
 *
 * <p>Linking a signature takes tens of milliseconds, so one serves every call: every calling convention here lets a function ignore trailing
 * arguments. Those are segments, which the JDK keeps from being closed until the call returns.
 */
@SuppressWarnings("restricted")
public final class NativeCall {
    private static final int WORDS = 6;
    private static final int GUARDS = 6;
    private static final int MOST_GUARDS = 64;

    private static final MethodHandle CALL = link(GUARDS);
    private static final MemorySegment[] NO_GUARDS = {};

    /** Linked on first use, as few kernels have operands in so many arenas. */
    private static final class Wide {
        static final MethodHandle CALL = link(MOST_GUARDS).asSpreader(MemorySegment[].class, MOST_GUARDS);
    }

    private NativeCall() {}

    private static MethodHandle link(int guards) {
        MemoryLayout[] arguments = new MemoryLayout[WORDS + guards];
        Arrays.fill(arguments, 0, WORDS, JAVA_LONG);
        Arrays.fill(arguments, WORDS, arguments.length, ADDRESS);
        return Linker.nativeLinker().downcallHandle(FunctionDescriptor.of(JAVA_LONG, arguments));
    }

    /** Returns a function of the C library. */
    public static MemorySegment symbol(String name) {
        return Linker.nativeLinker().defaultLookup().findOrThrow(name);
    }

    private static MemorySegment guard(MemorySegment[] guards, int i) {
        return i < guards.length ? guards[i] : MemorySegment.NULL;
    }

    /** Calls a function of up to six integers while no segment of {@code guards} can be closed. */
    public static long call(
            MemorySegment function, long a, long b, long c, long d, long e, long f, MemorySegment[] guards) {
        try {
            if (guards.length > GUARDS) {
                MemorySegment[] all = new MemorySegment[MOST_GUARDS];
                Arrays.setAll(all, i -> guard(guards, i));
                return (long) Wide.CALL.invokeExact(function, a, b, c, d, e, f, all);
            }
            return (long) CALL.invokeExact(
                    function,
                    a,
                    b,
                    c,
                    d,
                    e,
                    f,
                    guard(guards, 0),
                    guard(guards, 1),
                    guard(guards, 2),
                    guard(guards, 3),
                    guard(guards, 4),
                    guard(guards, 5));
        } catch (RuntimeException | Error unchecked) {
            throw unchecked;
        } catch (Throwable impossible) {
            throw new AssertionError(impossible);
        }
    }

    public static long call(MemorySegment function, long a, long b, long c) {
        return call(function, a, b, c, 0, 0, 0, NO_GUARDS);
    }
}
