package dev.isomer.compiler.system;

import static dev.isomer.compiler.system.NativeCall.call;
import static dev.isomer.compiler.system.NativeCall.symbol;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.EnumSet;
import java.util.Set;

/** Linux, with glibc or musl. */
@SuppressWarnings("restricted")
final class Linux implements OperatingSystem {
    private static final long READ_WRITE = 3;
    private static final long READ_EXECUTE = 5;
    private static final long PRIVATE_ANONYMOUS = 0x22;
    private static final long MADV_DONTNEED = 4;
    private static final long MADV_HUGEPAGE = 14;
    private static final long HUGE_PAGE = 2L << 20;

    private static final MemorySegment MMAP = symbol("mmap");
    private static final MemorySegment MPROTECT = symbol("mprotect");
    private static final MemorySegment MUNMAP = symbol("munmap");
    private static final MemorySegment MADVISE = symbol("madvise");

    /** AT_HWCAP has SDOT, and AT_HWCAP2 has I8MM. */
    @Override
    public Set<ArmFeature> armFeatures() {
        Set<ArmFeature> features = EnumSet.noneOf(ArmFeature.class);
        MemorySegment getauxval = symbol("getauxval");
        if ((call(getauxval, 16, 0, 0) >> 20 & 1) == 1) {
            features.add(ArmFeature.DOT_PRODUCT);
        }
        if ((call(getauxval, 26, 0, 0) >> 13 & 1) == 1) {
            features.add(ArmFeature.I8MM);
        }
        return features;
    }

    /** Maps zeroed pages that are unmapped with {@code arena}. */
    private static MemorySegment map(Arena arena, long bytes) {
        long address = call(MMAP, 0, bytes, READ_WRITE, PRIVATE_ANONYMOUS, -1, 0, new MemorySegment[0]);
        if (address == -1) {
            throw new IsomerException(Reason.OUT_OF_MEMORY, "the system refused to map " + bytes + " bytes of memory");
        }
        return MemorySegment.ofAddress(address).reinterpret(bytes, arena, _ -> call(MUNMAP, address, bytes, 0));
    }

    @Override
    public MemorySegment executable(Arena arena, byte[] code) {
        MemorySegment pages = map(arena, code.length).copyFrom(MemorySegment.ofArray(code));
        if ((int) call(MPROTECT, pages.address(), code.length, READ_EXECUTE) != 0) {
            throw new IsomerException(Reason.UNSUPPORTED, "the system refused to make memory executable");
        }
        return pages.asReadOnly();
    }

    @Override
    public MemorySegment hugePages(Arena arena, long bytes) {
        long rounded = Math.ceilDiv(bytes, HUGE_PAGE) * HUGE_PAGE;
        MemorySegment pages = map(arena, rounded + HUGE_PAGE);
        MemorySegment aligned = pages.asSlice(-pages.address() & (HUGE_PAGE - 1), bytes);
        call(MADVISE, aligned.address(), rounded, MADV_HUGEPAGE);
        return aligned;
    }

    @Override
    public void enlargePages(MemorySegment zeros) {
        long start = Math.ceilDiv(zeros.address(), HUGE_PAGE) * HUGE_PAGE;
        long bytes = (zeros.address() + zeros.byteSize() - start) / HUGE_PAGE * HUGE_PAGE;
        MemorySegment[] guard = {zeros};
        if (bytes > 0 && (int) call(MADVISE, start, bytes, MADV_HUGEPAGE, 0, 0, 0, guard) == 0) {
            call(MADVISE, start, bytes, MADV_DONTNEED, 0, 0, 0, guard);
        }
    }
}
