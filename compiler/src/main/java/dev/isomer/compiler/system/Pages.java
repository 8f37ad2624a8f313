package dev.isomer.compiler.system;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/**
 * Anonymous memory from POSIX's {@code mmap}.
 *
 * @param flags the system's {@code MAP_PRIVATE | MAP_ANONYMOUS}
 */
@SuppressWarnings("restricted")
record Pages(SystemLibrary libc, long flags) {
    private static final long READ_WRITE = 3;
    private static final long READ_EXECUTE = 5;

    static IsomerException noMemory(long bytes) {
        return new IsomerException(Reason.OUT_OF_MEMORY, "the system refused to map " + bytes + " bytes of memory");
    }

    static IsomerException notExecutable() {
        return new IsomerException(Reason.UNSUPPORTED, "the system refused to make memory executable");
    }

    /** Maps zeroed pages that are unmapped with {@code arena}. */
    MemorySegment map(Arena arena, long bytes) {
        long address = libc.call("mmap", 0, bytes, READ_WRITE, flags, -1, 0);
        if (address == -1) {
            throw noMemory(bytes);
        }
        return MemorySegment.ofAddress(address).reinterpret(bytes, arena, _ -> libc.call("munmap", address, bytes));
    }

    /** The pages are never writable and executable at once, and are not written again. */
    MemorySegment executable(Arena arena, byte[] code) {
        MemorySegment pages = map(arena, code.length).copyFrom(MemorySegment.ofArray(code));
        if ((int) libc.call("mprotect", pages.address(), code.length, READ_EXECUTE) != 0) {
            throw notExecutable();
        }
        return pages.asReadOnly();
    }
}
