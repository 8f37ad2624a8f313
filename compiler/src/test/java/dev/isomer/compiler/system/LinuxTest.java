package dev.isomer.compiler.system;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class LinuxTest {
    private static List<String> loading(RecordedLibrary libc, boolean arm) {
        libc.calls.clear();
        try (Arena arena = Arena.ofConfined()) {
            new Linux(libc, arm, Path.of("")).executable(arena, new byte[8]);
        }
        assertThat(libc.calls)
                .startsWith("mmap(0, 8, 3, 34, -1, 0)", "mprotect(page, 8, 5)")
                .endsWith("munmap(page, 8)");
        return libc.calls.subList(2, libc.calls.size() - 1);
    }

    @Test
    void armCodeIsFlushedAndEveryCoreIsSynchronisedAfterOneRegistration() {
        boolean[] registered = {false};
        RecordedLibrary libc = new RecordedLibrary()
                .withMmap()
                .with("__clear_cache", 0)
                .with("syscall", a -> {
                    registered[0] |= a[1] == 64;
                    return registered[0] ? 0 : -1;
                });
        String flush = "__clear_cache(page, page+8)";
        String barrier = "syscall(283, 32, 0, 0)";
        assertThat(loading(libc, true)).containsExactly(flush, barrier, "syscall(283, 64, 0, 0)", barrier);
        assertThat(loading(libc, true)).containsExactly(flush, barrier);
        assertThat(loading(libc, false)).isEmpty();
    }

    @Test
    void armCodeLoadsWithoutLibgccOrMembarrier() {
        assertThat(loading(new RecordedLibrary().withMmap().with("syscall", -1), true))
                .containsExactly("syscall(283, 32, 0, 0)", "syscall(283, 64, 0, 0)");
    }

    private static void cache(Path cpu, int index, int level, String type, String size) throws IOException {
        Path cache = Files.createDirectories(cpu.resolve("cache", "index" + index));
        Files.writeString(cache.resolve("level"), level + "\n");
        Files.writeString(cache.resolve("type"), type + "\n");
        if (!size.isEmpty()) {
            Files.writeString(cache.resolve("size"), size + "\n");
        }
    }

    @Test
    void cachesAreThoseOfTheFastestCoreWhereSysfsHasTheirSizes(@TempDir Path devices) throws IOException {
        Path cpus = devices.resolve("system", "cpu");
        cache(cpus.resolve("cpu0"), 0, 1, "Data", "32K");
        cache(cpus.resolve("cpu1"), 0, 1, "Instruction", "48K");
        cache(cpus.resolve("cpu1"), 1, 1, "Data", "64K");
        cache(cpus.resolve("cpu1"), 2, 2, "Unified", "");
        Linux system = new Linux(new RecordedLibrary(), true, devices);
        assertThat(system.hasEfficiencyCores()).isFalse();
        assertThat(system.cacheBytes(1)).isEqualTo(32 << 10);
        Files.writeString(cpus.resolve("cpu0", "cpu_capacity"), "414\n");
        Files.writeString(cpus.resolve("cpu1", "cpu_capacity"), "1024\n");
        assertThat(system.cacheBytes(1)).isEqualTo(64 << 10);
        assertThat(system.cacheBytes(2)).isZero();
        assertThat(system.cacheBytes(3)).isZero();
        assertThat(system.hasEfficiencyCores()).isTrue();
    }

    @Test
    void intelsEfficiencyCoresAreKnownByTheirCounters(@TempDir Path devices) throws IOException {
        Linux system = new Linux(new RecordedLibrary(), false, devices);
        assertThat(system.hasEfficiencyCores()).isFalse();
        Files.createDirectory(devices.resolve("cpu_atom"));
        assertThat(system.hasEfficiencyCores()).isTrue();
    }
}
