package dev.isomer.tensor.exec;

import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** A bounded cache. A hit takes no lock, and threads that want one value compute it once. */
final class OnceCache<V> {
    static final int CAPACITY = 1024;

    private static final class Entry<V> {
        final ReentrantLock computing = new ReentrantLock();
        volatile @Nullable V value;

        /** Written without ordering by every user: a stale value only makes eviction a little less apt. */
        long lastUsed = System.nanoTime();
    }

    private final Map<Object, Entry<V>> entries = new ConcurrentHashMap<>();

    /** Returns the value, if it has been computed. */
    @Nullable
    V known(Object key) {
        Entry<V> entry = entries.get(key);
        if (entry == null) {
            return null;
        }
        entry.lastUsed = System.nanoTime();
        return entry.value;
    }

    V get(Object key, Supplier<V> source) {
        V known = known(key);
        if (known != null) {
            return known;
        }
        Entry<V> entry = entries.computeIfAbsent(key, _ -> new Entry<>());
        entry.computing.lock();
        try {
            V value = entry.value;
            if (value == null) {
                value = source.get();
                entry.value = value;
            }
            return value;
        } finally {
            entry.computing.unlock();
            evict();
        }
    }

    /** Returns whether some thread is computing the value just now. */
    boolean underWay(Object key) {
        Entry<V> entry = entries.get(key);
        return entry != null && entry.computing.isLocked();
    }

    /** Returns the values that have been computed, by key. */
    Map<Object, V> known() {
        Map<Object, V> known = new HashMap<>();
        entries.forEach((key, entry) -> {
            V value = entry.value;
            if (value != null) {
                known.put(key, value);
            }
        });
        return known;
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
