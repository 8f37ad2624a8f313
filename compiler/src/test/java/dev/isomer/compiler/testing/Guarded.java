package dev.isomer.compiler.testing;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;

/** Zeroed native memory beside a page that faults on any access. Off Linux it is plain memory. */
@SuppressWarnings("restricted")
public final class Guarded {
    private static final boolean LINUX = System.getProperty("os.name").equals("Linux");

    /** A multiple of every page size that Linux uses. */
    private static final long PAGE = 1 << 16;

    private static final int NO_ACCESS = 0;
    private static final int READ_WRITE = 3;
    private static final int PRIVATE_ANONYMOUS = 0x22;

    private static final class Libc {
        static final MethodHandle MMAP = link(
                "mmap",
                FunctionDescriptor.of(JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_INT, JAVA_INT, JAVA_INT, JAVA_LONG));
        static final MethodHandle MPROTECT =
                link("mprotect", FunctionDescriptor.of(JAVA_INT, JAVA_LONG, JAVA_LONG, JAVA_INT));
        static final MethodHandle MUNMAP = link("munmap", FunctionDescriptor.of(JAVA_INT, JAVA_LONG, JAVA_LONG));

        private static MethodHandle link(String name, FunctionDescriptor signature) {
            Linker linker = Linker.nativeLinker();
            return linker.downcallHandle(linker.defaultLookup().findOrThrow(name), signature);
        }

        static long call(MethodHandle function, Object... arguments) {
            long result;
            try {
                result = ((Number) function.invokeWithArguments(arguments)).longValue();
            } catch (Throwable failure) {
                throw new AssertionError(failure);
            }
            if (result == -1) {
                throw new IllegalStateException("the system refused to set up guard pages");
            }
            return result;
        }
    }

    private Guarded() {}

    /** Returns memory whose last byte is the last before a guard page. It lives as long as {@code arena}. */
    public static MemorySegment endingAtGuard(Arena arena, long bytes) {
        MemorySegment pages = betweenGuards(arena, bytes);
        return pages.asSlice(pages.byteSize() - bytes);
    }

    /** Returns memory whose first byte is the first after a guard page. It lives as long as {@code arena}. */
    public static MemorySegment startingAtGuard(Arena arena, long bytes) {
        return betweenGuards(arena, bytes).asSlice(0, bytes);
    }

    private static MemorySegment betweenGuards(Arena arena, long bytes) {
        if (!LINUX) {
            return arena.allocate(bytes, 64);
        }
        long usable = Math.max(1, Math.ceilDiv(bytes, PAGE)) * PAGE;
        long total = usable + 2 * PAGE;
        long start = Libc.call(Libc.MMAP, 0L, total, NO_ACCESS, PRIVATE_ANONYMOUS, -1, 0L);
        Libc.call(Libc.MPROTECT, start + PAGE, usable, READ_WRITE);
        return MemorySegment.ofAddress(start + PAGE)
                .reinterpret(usable, arena, _ -> Libc.call(Libc.MUNMAP, start, total));
    }
}
