package dev.isomer.tensor.engine;

import dev.isomer.compiler.launch.CompiledKernel;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** A bounded cache of kernels. A hit takes no lock, and threads that want one kernel compile it once. */
final class KernelCache {
    static final int CAPACITY = 1024;

    private static final class Entry {
        final ReentrantLock compiling = new ReentrantLock();
        volatile @Nullable CompiledKernel kernel;

        /** Written without ordering by every user: a stale value only makes eviction a little less apt. */
        long lastUsed = System.nanoTime();
    }

    private final Map<Object, Entry> entries = new ConcurrentHashMap<>();

    CompiledKernel get(Object key, Supplier<CompiledKernel> compiler) {
        Entry entry = entries.get(key);
        CompiledKernel known = entry == null ? null : entry.kernel;
        if (entry != null && known != null) {
            entry.lastUsed = System.nanoTime();
            return known;
        }
        entry = entries.computeIfAbsent(key, _ -> new Entry());
        entry.compiling.lock();
        try {
            CompiledKernel kernel = entry.kernel;
            if (kernel == null) {
                kernel = compiler.get();
                entry.kernel = kernel;
            }
            return kernel;
        } finally {
            entry.compiling.unlock();
            evict();
        }
    }

    private void evict() {
        while (entries.size() > CAPACITY) {
            entries.entrySet().stream()
                    .min((a, b) -> Long.signum(a.getValue().lastUsed - b.getValue().lastUsed))
                    .ifPresent(oldest -> entries.remove(oldest.getKey()));
        }
    }

    void clear() {
        entries.clear();
    }
}
