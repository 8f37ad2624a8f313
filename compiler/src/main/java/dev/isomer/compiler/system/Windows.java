package dev.isomer.compiler.system;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Set;

/** Windows on x86-64. */
@SuppressWarnings("restricted")
final class Windows implements OperatingSystem {
    private static final long MEM_COMMIT_RESERVE = 0x3000;
    private static final long MEM_RELEASE = 0x8000;
    private static final long PAGE_READWRITE = 0x04;
    private static final long PAGE_EXECUTE_READ = 0x20;
    private static final long CURRENT_PROCESS = -1;
    private static final long RUNTIME_FUNCTION_BYTES = 12;

    // The size of SYSTEM_LOGICAL_PROCESSOR_INFORMATION, offsets into it, and two of its values.
    private static final int INFORMATION_BYTES = 32;
    private static final int RELATIONSHIP = 8;
    private static final int CACHE_LEVEL = 16;
    private static final int CACHE_SIZE = 20;
    private static final int CACHE_TYPE = 24;
    private static final int RELATION_CACHE = 2;
    private static final int CACHE_INSTRUCTION = 1;

    // The same for SYSTEM_LOGICAL_PROCESSOR_INFORMATION_EX.
    private static final int CORE_SIZE = 4;
    private static final int CORE_EFFICIENCY_CLASS = 9;
    private static final int RELATION_CORE = 0;

    /** The entries describe one group, of at most 64 processors, and each of those has a few. */
    private static final int MOST_ENTRIES = 1024;

    private final SystemLibrary kernel32;
    private final boolean arm;

    Windows(SystemLibrary kernel32, boolean arm) {
        this.kernel32 = kernel32;
        this.arm = arm;
    }

    @Override
    public String name() {
        return "Windows";
    }

    @Override
    public CallingConvention convention() {
        return CallingConvention.WINDOWS;
    }

    @Override
    public void requireEmittedCode() {
        if (arm) {
            throw new IsomerException(
                    Reason.UNSUPPORTED,
                    "Windows on ARM needs stack probes and unwind data, which Isomer emits only for x86-64");
        }
    }

    @Override
    public MemorySegment executable(Arena arena, byte[] code) {
        return executable(arena, code, 0);
    }

    @Override
    public MemorySegment executable(Arena arena, byte[] code, int unwindEntries) {
        long address = allocate(code.length);
        long table = address + code.length - unwindEntries * RUNTIME_FUNCTION_BYTES;
        MemorySegment text = MemorySegment.ofAddress(address).reinterpret(code.length, arena, _ -> {
            // Windows reads the table where it lies, so it must forget it first.
            if (unwindEntries > 0) {
                kernel32.call("RtlDeleteFunctionTable", table);
            }
            free(address);
        });
        text.copyFrom(MemorySegment.ofArray(code));
        try (Arena scratch = Arena.ofConfined()) {
            long before = scratch.allocate(JAVA_INT).address();
            if ((int) kernel32.call("VirtualProtect", address, code.length, PAGE_EXECUTE_READ, before) == 0) {
                throw Pages.notExecutable();
            }
        }
        kernel32.call("FlushInstructionCache", CURRENT_PROCESS, address, code.length);
        // Its BOOLEAN is one byte.
        if (unwindEntries > 0 && (byte) kernel32.call("RtlAddFunctionTable", table, unwindEntries, address) == 0) {
            throw new IsomerException(Reason.OUT_OF_MEMORY, "Windows refused the unwind data of a kernel");
        }
        return text.asReadOnly();
    }

    /** Large pages need a privilege that users lack. */
    @Override
    public MemorySegment hugePages(Arena arena, long bytes) {
        long address = allocate(bytes);
        return MemorySegment.ofAddress(address).reinterpret(bytes, arena, _ -> free(address));
    }

    private long allocate(long bytes) {
        long address = kernel32.call("VirtualAlloc", 0, bytes, MEM_COMMIT_RESERVE, PAGE_READWRITE);
        if (address == 0) {
            throw Pages.noMemory(bytes);
        }
        return address;
    }

    private void free(long address) {
        kernel32.call("VirtualFree", address, 0, MEM_RELEASE);
    }

    /** No code for ARM runs here. */
    @Override
    public Set<ArmFeature> armFeatures() {
        return Set.of();
    }

    /** Each core has a SYSTEM_LOGICAL_PROCESSOR_INFORMATION_EX, whose efficiency class is 0 where all are alike. */
    @Override
    public boolean hasEfficiencyCores() {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment length = arena.allocate(JAVA_INT);
            // The first call only tells the length.
            kernel32.call("GetLogicalProcessorInformationEx", RELATION_CORE, 0, length.address());
            MemorySegment cores = arena.allocate(length.get(JAVA_INT, 0), Long.BYTES);
            boolean told = (int) kernel32.call(
                            "GetLogicalProcessorInformationEx", RELATION_CORE, cores.address(), length.address())
                    != 0;
            for (long at = 0; told && at < length.get(JAVA_INT, 0); at += cores.get(JAVA_INT, at + CORE_SIZE)) {
                if (cores.get(JAVA_BYTE, at + CORE_EFFICIENCY_CLASS) != 0) {
                    return true;
                }
            }
            return false;
        }
    }

    /** Takes the first core's, which is a performance core where Intel has two kinds. */
    @Override
    public long cacheBytes(int level) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment entries = arena.allocate(MOST_ENTRIES * INFORMATION_BYTES, Long.BYTES);
            MemorySegment length = arena.allocateFrom(JAVA_INT, MOST_ENTRIES * INFORMATION_BYTES);
            boolean told =
                    (int) kernel32.call("GetLogicalProcessorInformation", entries.address(), length.address()) != 0;
            for (long at = 0; told && at < length.get(JAVA_INT, 0); at += INFORMATION_BYTES) {
                if (entries.get(JAVA_INT, at + RELATIONSHIP) == RELATION_CACHE
                        && entries.get(JAVA_BYTE, at + CACHE_LEVEL) == level
                        && entries.get(JAVA_INT, at + CACHE_TYPE) != CACHE_INSTRUCTION) {
                    return Integer.toUnsignedLong(entries.get(JAVA_INT, at + CACHE_SIZE));
                }
            }
            return 0;
        }
    }
}
