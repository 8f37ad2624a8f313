package dev.isomer.models.decoder;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.runtime.TraceEvent;
import dev.isomer.tensor.Context;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.SequencedSet;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Hands out the pool's pages, and remembers the full ones by the tokens that led to them, so that sequences with one
 * beginning share them if they are of one scope. A full page never changes, and has the same bits whoever computed it.
 * Thread-safe, but {@link #take} can move the pool, so it must not be called during a step.
 */
final class PrefixCache {
    /** A page's ids, the page before it, and the scope of the sequences that may have it. */
    record Key(String scope, @Nullable Entry before, List<Integer> ids) {}

    /** A full page. Whoever holds it also holds the pages before it. */
    static final class Entry {
        final int page;
        private final Key key;
        private int holders;

        private Entry(Key key, int page) {
            this.key = key;
            this.page = page;
        }
    }

    private final Context context;
    private final PagePool pool;
    private final int spare;
    private int most = Integer.MAX_VALUE;
    private final Map<Key, Entry> entries = new HashMap<>();

    /** Those that nothing holds, the longest idle first. A sequence lets go from its end, so that one leads nowhere. */
    private final SequencedSet<Entry> idle = new LinkedHashSet<>();

    /** Creates a cache that makes the pool grow to keep at most {@code spare} idle pages. With 0 it remembers nothing. */
    PrefixCache(Context context, PagePool pool, int spare) {
        this.context = context;
        this.pool = pool;
        this.spare = spare;
    }

    synchronized void limit(int pages) {
        most = pages;
    }

    synchronized int pagesInUse() {
        return pool.inUse();
    }

    boolean enabled() {
        return spare > 0;
    }

    /** Returns and holds a page, if it is there. */
    synchronized @Nullable Entry find(Key key) {
        Entry entry = entries.get(key);
        return entry == null ? null : hold(entry);
    }

    /** Takes over a page that has just filled, and returns and holds it, or an equal one that was there first. */
    synchronized Entry share(Key key, int page) {
        Entry entry = entries.computeIfAbsent(key, _ -> new Entry(key, page));
        if (entry.page != page) {
            pool.give(page);
        }
        return hold(entry);
    }

    private Entry hold(Entry entry) {
        entry.holders++;
        idle.remove(entry);
        return entry;
    }

    /** Returns so many pages for one sequence to write. */
    synchronized List<Integer> take(int count) {
        evict(count, spare);
        evict(count - (most - pool.inUse() - pool.free()), 0);
        try {
            pool.reserve(count, most);
        } catch (IsomerException refusal) {
            if (refusal.reason() != Reason.OUT_OF_MEMORY || pool.free() + idle.size() < count) {
                throw refusal;
            }
            context.sink()
                    .accept(new TraceEvent.Downgrade(
                            "keeping earlier prompts", "dropping the oldest", String.valueOf(refusal.getMessage())));
            evict(count, 0);
        }
        return Stream.generate(pool::take).limit(count).toList();
    }

    private void evict(int wanted, int kept) {
        while (pool.free() < wanted && idle.size() > kept) {
            Entry oldest = idle.removeFirst();
            entries.remove(oldest.key);
            pool.give(oldest.page);
        }
    }

    /** Takes back a sequence's pages, of which the first are {@code shared}. */
    synchronized void release(List<Integer> pages, List<Entry> shared) {
        pages.subList(shared.size(), pages.size()).reversed().forEach(pool::give);
        for (Entry entry : shared.reversed()) {
            if (--entry.holders == 0) {
                idle.add(entry);
            }
        }
    }
}
