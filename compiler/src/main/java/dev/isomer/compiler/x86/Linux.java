package dev.isomer.compiler.x86;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.util.Arrays;

/**
 * Calls into native code, and maps pages. Initialising this class needs native access.
 *
 * <p>Linking a signature takes tens of milliseconds, so one serves every call: System V lets a function ignore trailing
 * arguments. Those are segments, which the JDK keeps from being closed until the call returns.
 */
@SuppressWarnings("restricted")
final class Linux {
    private static final int WORDS = 6;
    private static final int GUARDS = 6;
    private static final int MOST_GUARDS = 64;

    private static final long READ_WRITE = 3;
    private static final long READ_EXECUTE = 5;
    private static final long PRIVATE_ANONYMOUS = 0x22;
    private static final long MADV_DONTNEED = 4;
    private static final long MADV_HUGEPAGE = 14;
    private static final long HUGE_PAGE = 2L << 20;

    private static final MethodHandle CALL = link(GUARDS);
    private static final MemorySegment[] NO_GUARDS = {};
    private static final MemorySegment MMAP = symbol("mmap");
    private static final MemorySegment MPROTECT = symbol("mprotect");
    private static final MemorySegment MUNMAP = symbol("munmap");
    private static final MemorySegment MADVISE = symbol("madvise");

    /** Linked on first use, as few kernels have operands in so many arenas. */
    private static final class Wide {
        static final MethodHandle CALL = link(MOST_GUARDS).asSpreader(MemorySegment[].class, MOST_GUARDS);
    }

    private Linux() {}

    private static MethodHandle link(int guards) {
        MemoryLayout[] arguments = new MemoryLayout[WORDS + guards];
        Arrays.fill(arguments, 0, WORDS, JAVA_LONG);
        Arrays.fill(arguments, WORDS, arguments.length, ADDRESS);
        return Linker.nativeLinker().downcallHandle(FunctionDescriptor.of(JAVA_LONG, arguments));
    }

    static MemorySegment symbol(String name) {
        return Linker.nativeLinker().defaultLookup().findOrThrow(name);
    }

    private static MemorySegment guard(MemorySegment[] guards, int i) {
        return i < guards.length ? guards[i] : MemorySegment.NULL;
    }

    /** Calls a function of up to six integers while no segment of {@code guards} can be closed. */
    static long call(MemorySegment function, long a, long b, long c, long d, long e, long f, MemorySegment[] guards) {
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

    static long call(MemorySegment function, long a, long b, long c) {
        return call(function, a, b, c, 0, 0, 0, NO_GUARDS);
    }

    /** Maps zeroed pages that are unmapped with {@code arena}. */
    private static MemorySegment map(Arena arena, long bytes) {
        long address = call(MMAP, 0, bytes, READ_WRITE, PRIVATE_ANONYMOUS, -1, 0, NO_GUARDS);
        if (address == -1) {
            throw new IsomerException(Reason.OUT_OF_MEMORY, "the system refused to map " + bytes + " bytes of memory");
        }
        return MemorySegment.ofAddress(address).reinterpret(bytes, arena, _ -> call(MUNMAP, address, bytes, 0));
    }

    /** Returns {@code code} in executable pages, which are unmapped when nothing refers to them. */
    static MemorySegment executable(byte[] code) {
        return executable(Arena.ofAuto(), code);
    }

    static MemorySegment executable(Arena arena, byte[] code) {
        MemorySegment pages = map(arena, code.length).copyFrom(MemorySegment.ofArray(code));
        if ((int) call(MPROTECT, pages.address(), code.length, READ_EXECUTE) != 0) {
            throw new IsomerException(Reason.UNSUPPORTED, "the system refused to make memory executable");
        }
        return pages.asReadOnly();
    }

    /** Returns zeroed memory in huge pages, or in ordinary ones if the system has none to give. */
    static MemorySegment hugePages(Arena arena, long bytes) {
        long rounded = Math.ceilDiv(bytes, HUGE_PAGE) * HUGE_PAGE;
        MemorySegment pages = map(arena, rounded + HUGE_PAGE);
        MemorySegment aligned = pages.asSlice(-pages.address() & (HUGE_PAGE - 1), bytes);
        call(MADVISE, aligned.address(), rounded, MADV_HUGEPAGE);
        return aligned;
    }

    /** Drops the pages of zeroed memory from {@code malloc}, so that they come back, as zeros, in huge pages. */
    static void enlargePages(MemorySegment zeros) {
        long start = Math.ceilDiv(zeros.address(), HUGE_PAGE) * HUGE_PAGE;
        long bytes = (zeros.address() + zeros.byteSize() - start) / HUGE_PAGE * HUGE_PAGE;
        MemorySegment[] guard = {zeros};
        if (bytes > 0 && (int) call(MADVISE, start, bytes, MADV_HUGEPAGE, 0, 0, 0, guard) == 0) {
            call(MADVISE, start, bytes, MADV_DONTNEED, 0, 0, 0, guard);
        }
    }
}
