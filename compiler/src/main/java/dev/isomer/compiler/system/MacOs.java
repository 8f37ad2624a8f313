package dev.isomer.compiler.system;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.EnumSet;
import java.util.Set;

/**
 * macOS, on Apple silicon and Intel.
 *
 * <p>It does not use {@code MAP_JIT}. Making such pages writable makes all of a thread's JIT memory unexecutable, HotSpot's
 * included, so the call that does it could not return.
 */
final class MacOs implements OperatingSystem {
    private static final long PRIVATE_ANONYMOUS = 0x1002;
    private static final long CS_OPS_STATUS = 0;
    private static final int CS_ENFORCEMENT = 0x1000;

    private final SystemLibrary libc;
    private final Pages pages;
    private final boolean arm;

    MacOs(SystemLibrary libc, boolean arm) {
        this.libc = libc;
        this.pages = new Pages(libc, PRIVATE_ANONYMOUS);
        this.arm = arm;
    }

    @Override
    public String name() {
        return "macOS";
    }

    /** Where signatures are enforced, {@code mprotect} succeeds, and the kernel kills the process at the first call. */
    @Override
    public void requireEmittedCode() {
        if (sysctl("sysctl.proc_translated") == 1) {
            throw new IsomerException(
                    Reason.UNSUPPORTED,
                    "this JVM is for Intel and runs under Rosetta, which lacks some of the instructions;"
                            + " a JDK for aarch64 would run machine code");
        }
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment flags = arena.allocate(JAVA_INT);
            if (!libc.has("csops") || (int) libc.call("csops", 0, CS_OPS_STATUS, flags.address(), Integer.BYTES) != 0) {
                throw new IsomerException(
                        Reason.UNSUPPORTED, "macOS does not tell whether this process may run unsigned code");
            } else if ((flags.get(JAVA_INT, 0) & CS_ENFORCEMENT) != 0) {
                throw new IsomerException(
                        Reason.UNSUPPORTED,
                        "macOS lets this process run only signed code; the application needs the entitlement"
                                + " com.apple.security.cs.allow-unsigned-executable-memory");
            }
        }
    }

    @Override
    public MemorySegment executable(Arena arena, byte[] code) {
        MemorySegment text = pages.executable(arena, code);
        libc.call("sys_icache_invalidate", text.address(), code.length);
        return text;
    }

    @Override
    public MemorySegment hugePages(Arena arena, long bytes) {
        return pages.map(arena, bytes);
    }

    @Override
    public Set<ArmFeature> armFeatures() {
        Set<ArmFeature> features = EnumSet.noneOf(ArmFeature.class);
        if (sysctl("hw.optional.arm.FEAT_DotProd") == 1) {
            features.add(ArmFeature.DOT_PRODUCT);
        }
        if (sysctl("hw.optional.arm.FEAT_I8MM") == 1) {
            features.add(ArmFeature.I8MM);
        }
        return features;
    }

    /**
     * On Apple silicon the plain names describe an efficiency core, and perflevel0 a performance core. A cluster of those
     * shares its second level, which is the last that is reported.
     */
    @Override
    public long cacheBytes(int level) {
        if (!arm) {
            return sysctl(level == 1 ? "hw.l1dcachesize" : "hw.l" + level + "cachesize");
        }
        return switch (level) {
            case 1 -> sysctl("hw.perflevel0.l1dcachesize");
            case 2 -> sysctl("hw.perflevel0.l2cachesize") / Math.max(1, sysctl("hw.perflevel0.cpusperl2"));
            default -> sysctl("hw.perflevel0.l2cachesize");
        };
    }

    @Override
    public boolean hasEfficiencyCores() {
        return sysctl("hw.nperflevels") > 1;
    }

    /** Returns a value of 32 or 64 bits, or 0 if there is none of that name. */
    private long sysctl(String name) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment value = arena.allocate(JAVA_LONG);
            MemorySegment size = arena.allocateFrom(JAVA_LONG, Long.BYTES);
            long key = arena.allocateFrom(name).address();
            return (int) libc.call("sysctlbyname", key, value.address(), size.address(), 0, 0) == 0
                    ? value.get(JAVA_LONG, 0)
                    : 0;
        }
    }
}
