package dev.isomer.compiler.system;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.EnumSet;
import java.util.Set;

/** Linux, with glibc or musl. */
final class Linux implements OperatingSystem {
    private static final long PRIVATE_ANONYMOUS = 0x22;
    private static final long MADV_DONTNEED = 4;
    private static final long MADV_HUGEPAGE = 14;
    private static final long HUGE_PAGE = 2L << 20;

    // AArch64's number of membarrier, and two of its commands.
    private static final long SYS_MEMBARRIER = 283;
    private static final long PRIVATE_EXPEDITED_SYNC_CORE = 1 << 5;
    private static final long REGISTER_PRIVATE_EXPEDITED_SYNC_CORE = 1 << 6;

    private final SystemLibrary libc;
    private final Pages pages;
    private final boolean arm;
    private final Path devices;
    private final Path cpus;

    /** @param devices the folder of that name in sysfs */
    Linux(SystemLibrary libc, boolean arm, Path devices) {
        this.libc = libc;
        this.pages = new Pages(libc, PRIVATE_ANONYMOUS);
        this.arm = arm;
        this.devices = devices;
        this.cpus = devices.resolve("system", "cpu");
    }

    @Override
    public String name() {
        return "Linux";
    }

    @Override
    public MemorySegment executable(Arena arena, byte[] code) {
        MemorySegment text = pages.executable(arena, code);
        if (arm) {
            // The kernel cleans the caches when a fresh page first becomes executable, which suffices where libgcc is
            // not
            // installed. A sandbox's kernel may hand out pages that are not fresh to the real one.
            if (libc.has("__clear_cache")) {
                libc.call("__clear_cache", text.address(), text.address() + code.length);
            }
            // The other cores drop what they have fetched from earlier code at this address. A process registers once.
            if (membarrier(PRIVATE_EXPEDITED_SYNC_CORE) != 0 && membarrier(REGISTER_PRIVATE_EXPEDITED_SYNC_CORE) == 0) {
                membarrier(PRIVATE_EXPEDITED_SYNC_CORE);
            }
        }
        return text;
    }

    private long membarrier(long command) {
        return libc.call("syscall", SYS_MEMBARRIER, command, 0, 0);
    }

    @Override
    public MemorySegment hugePages(Arena arena, long bytes) {
        long rounded = Math.ceilDiv(bytes, HUGE_PAGE) * HUGE_PAGE;
        MemorySegment mapped = pages.map(arena, rounded + HUGE_PAGE);
        MemorySegment aligned = mapped.asSlice(-mapped.address() & (HUGE_PAGE - 1), bytes);
        libc.call("madvise", aligned.address(), rounded, MADV_HUGEPAGE);
        return aligned;
    }

    @Override
    public void enlargePages(MemorySegment zeros) {
        long start = Math.ceilDiv(zeros.address(), HUGE_PAGE) * HUGE_PAGE;
        long bytes = (zeros.address() + zeros.byteSize() - start) / HUGE_PAGE * HUGE_PAGE;
        if (bytes > 0 && (int) libc.callHolding(zeros, "madvise", start, bytes, MADV_HUGEPAGE) == 0) {
            libc.callHolding(zeros, "madvise", start, bytes, MADV_DONTNEED);
        }
    }

    /** AT_HWCAP has SDOT, and AT_HWCAP2 has I8MM. */
    @Override
    public Set<ArmFeature> armFeatures() {
        Set<ArmFeature> features = EnumSet.noneOf(ArmFeature.class);
        if ((libc.call("getauxval", 16) >> 20 & 1) == 1) {
            features.add(ArmFeature.DOT_PRODUCT);
        }
        if ((libc.call("getauxval", 26) >> 13 & 1) == 1) {
            features.add(ArmFeature.I8MM);
        }
        return features;
    }

    /** ARM's firmware and hypervisors often list a cache without its size. */
    @Override
    public long cacheBytes(int level) {
        Path caches = fastestCpu().resolve("cache");
        for (int index = 0; Files.isDirectory(caches.resolve("index" + index)); index++) {
            Path cache = caches.resolve("index" + index);
            if (number(cache.resolve("level"), "") == level
                    && !read(cache.resolve("type")).equals("Instruction")) {
                return number(cache.resolve("size"), "K") << 10;
            }
        }
        return 0;
    }

    /** Intel's have counters of their own, which sysfs lists as a device. */
    @Override
    public boolean hasEfficiencyCores() {
        long most = capacity(fastestCpu());
        for (int cpu = 0; arm && Files.isDirectory(cpus.resolve("cpu" + cpu)); cpu++) {
            if (capacity(cpus.resolve("cpu" + cpu)) < most) {
                return true;
            }
        }
        return Files.isDirectory(devices.resolve("cpu_atom"));
    }

    private static long capacity(Path cpu) {
        return number(cpu.resolve("cpu_capacity"), "");
    }

    /** Where ARM cores differ, the first is usually a small one. */
    private Path fastestCpu() {
        Path fastest = cpus.resolve("cpu0");
        long most = 0;
        for (int cpu = 0; arm && Files.isDirectory(cpus.resolve("cpu" + cpu)); cpu++) {
            long capacity = capacity(cpus.resolve("cpu" + cpu));
            if (capacity > most) {
                most = capacity;
                fastest = cpus.resolve("cpu" + cpu);
            }
        }
        return fastest;
    }

    /** Returns 0 unless the file holds a number and its unit. */
    private static long number(Path file, String unit) {
        String text = read(file);
        try {
            return text.endsWith(unit) ? Integer.parseInt(text, 0, text.length() - unit.length(), 10) : 0;
        } catch (NumberFormatException untold) {
            return 0;
        }
    }

    private static String read(Path file) {
        try {
            return Files.readString(file).strip();
        } catch (IOException untold) {
            return "";
        }
    }
}
