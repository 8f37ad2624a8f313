package dev.isomer.compiler.system;

import static dev.isomer.compiler.system.RecordedLibrary.at;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.isomer.runtime.IsomerException;
import java.lang.foreign.Arena;
import java.util.Map;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

/** The constants are those of xnu's mman.h, codesign.h, cs_blobs.h and kern_mib.c. */
class MacOsTest {
    /** CS_VALID, CS_HARD, CS_KILL and CS_RUNTIME. */
    private static final int HARDENED = 0x10301;

    private static final int CS_ENFORCEMENT = 0x1000;

    /** C's -1, with whatever the register's upper half held. */
    private static final long FAILURE = 0x1234_ffff_ffffL;

    private static RecordedLibrary mac(int signing, Map<String, Integer> sysctls) {
        return new RecordedLibrary()
                .withMmap()
                .with("sys_icache_invalidate", 0)
                .with("csops", a -> {
                    at(a[2]).set(JAVA_INT, 0, signing);
                    return 0;
                })
                .with("sysctlbyname", a -> {
                    Integer value = sysctls.get(at(a[0]).getString(0));
                    if (value == null || at(a[2]).get(JAVA_LONG, 0) < Integer.BYTES) {
                        return FAILURE;
                    }
                    at(a[1]).set(JAVA_INT, 0, value);
                    at(a[2]).set(JAVA_LONG, 0, Integer.BYTES);
                    return 0;
                });
    }

    private static void assertRefused(RecordedLibrary libc, String reason) {
        assertThatThrownBy(new MacOs(libc, true)::requireEmittedCode)
                .isInstanceOf(IsomerException.class)
                .hasMessageContaining(reason);
    }

    @Test
    void codeIsWrittenThenProtectedThenFlushedAndLeavesWithItsArena() {
        byte[] code = {1, 2, 3, 4};
        RecordedLibrary libc = mac(HARDENED, Map.of());
        libc.with("mprotect", _ -> {
            assertThat(libc.page.asSlice(0, 4).toArray(JAVA_BYTE)).isEqualTo(code);
            return 0;
        });
        MacOs system = new MacOs(libc, true);
        system.requireEmittedCode();
        try (Arena arena = Arena.ofConfined()) {
            assertThat(system.executable(arena, code).isReadOnly()).isTrue();
        }
        assertThat(libc.calls)
                .containsExactly(
                        "sysctlbyname(&, &, &, 0, 0)",
                        "csops(0, 0, &, 4)",
                        "mmap(0, 4, 3, 0x1002, -1, 0)",
                        "mprotect(page, 4, 5)",
                        "sys_icache_invalidate(page, 4)",
                        "munmap(page, 4)");
    }

    @Test
    void aProcessThatWouldBeKilledIsToldTheEntitlement() {
        assertRefused(mac(HARDENED | CS_ENFORCEMENT, Map.of()), "allow-unsigned-executable-memory");
    }

    @Test
    void aProcessWhoseSigningIsUnknownRunsNoCode() {
        assertRefused(mac(0, Map.of()).with("csops", FAILURE), "does not tell");
        assertRefused(new RecordedLibrary().with("sysctlbyname", FAILURE), "does not tell");
    }

    @Test
    void rosettaRunsNoCode() {
        assertRefused(mac(0, Map.of("sysctl.proc_translated", 1)), "Rosetta");
    }

    @Test
    void aRefusedProtectionIsAnErrorAndTheMemoryIsReturned() {
        RecordedLibrary libc = mac(0, Map.of()).with("mprotect", FAILURE);
        try (Arena arena = Arena.ofConfined()) {
            assertThatThrownBy(() -> new MacOs(libc, true).executable(arena, new byte[4]))
                    .hasMessageContaining("refused to make memory executable");
        }
        assertThat(libc.calls).endsWith("mprotect(page, 4, 5)", "munmap(page, 4)");
    }

    @Test
    void largeMemoryGetsNoAdvice() {
        RecordedLibrary libc = mac(0, Map.of());
        MacOs system = new MacOs(libc, true);
        try (Arena arena = Arena.ofConfined()) {
            system.enlargePages(system.hugePages(arena, 64));
        }
        assertThat(libc.calls).containsExactly("mmap(0, 64, 3, 0x1002, -1, 0)", "munmap(page, 64)");
    }

    @Test
    void aFeatureThatIsOffOrUnnamedIsAbsent() {
        String dot = "hw.optional.arm.FEAT_DotProd";
        String i8mm = "hw.optional.arm.FEAT_I8MM";
        assertThat(new MacOs(mac(0, Map.of()), true).armFeatures()).isEmpty();
        assertThat(new MacOs(mac(0, Map.of(dot, 1, i8mm, 0)), true).armFeatures())
                .containsExactly(ArmFeature.DOT_PRODUCT);
        assertThat(new MacOs(mac(0, Map.of(dot, 1, i8mm, 1)), true).armFeatures())
                .containsExactly(ArmFeature.DOT_PRODUCT, ArmFeature.I8MM);
    }

    @Test
    void twoPerformanceLevelsMeanEfficiencyCores() {
        assertThat(new MacOs(mac(0, Map.of("hw.nperflevels", 2)), true).hasEfficiencyCores())
                .isTrue();
        assertThat(new MacOs(mac(0, Map.of("hw.nperflevels", 1)), false).hasEfficiencyCores())
                .isFalse();
    }

    @Test
    void cachesAreAPerformanceCoresShare() {
        RecordedLibrary libc = mac(
                0,
                Map.of(
                        "hw.l1dcachesize", 64 << 10,
                        "hw.l2cachesize", 4 << 20,
                        "hw.perflevel0.l1dcachesize", 128 << 10,
                        "hw.perflevel0.l2cachesize", 12 << 20,
                        "hw.perflevel0.cpusperl2", 4));
        assertThat(LongStream.of(1, 2, 3).map(level -> new MacOs(libc, true).cacheBytes((int) level)))
                .containsExactly(128L << 10, 3L << 20, 12L << 20);
        assertThat(LongStream.of(1, 2, 3).map(level -> new MacOs(libc, false).cacheBytes((int) level)))
                .containsExactly(64L << 10, 4L << 20, 0L);
    }
}
