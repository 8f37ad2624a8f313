package dev.isomer.models.decoder;

import static dev.isomer.tensor.KvCache.PAGE;

import dev.isomer.compiler.ElementType;
import dev.isomer.models.decoder.BlockPool.Block;
import dev.isomer.models.decoder.StateLayout.Pool;
import dev.isomer.tensor.Context;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Owns the pools, and remembers each full page by the tokens that led to it, so that sequences with one beginning share it if they
 * are of one scope. A remembered block never changes, and has the same bits whoever computed it.
 *
 * <p>Every entry has a block of {@link Pool#PAGES}, which is empty if no layer sees every key. It may also have the same page of
 * the windows, and the recurrent states at the page's end. A sequence can go on from the end of an entry that has those states, if
 * the pages in its window are there too.
 *
 * <p>Its monitor guards it and its pools, and callers take it.
 */
final class PrefixCache implements AutoCloseable {
    /** One recurrent checkpoint is kept for each so many tokens that may be kept, and at least those of one request. */
    private static final int TOKENS_A_CHECKPOINT = 512;

    private static final int LEAST_CHECKPOINTS = 4;

    /** A page's ids, the page before it, and the scope of the sequences that may have it. */
    record Key(String scope, @Nullable Entry before, List<Integer> ids) {}

    /** A full page. Whoever holds one of its blocks holds its block of pages, and those of the entries before it. */
    static final class Entry {
        private final Map<Pool, Block> blocks = new EnumMap<>(Pool.class);

        boolean has(Pool pool) {
            return blocks.containsKey(pool);
        }
    }

    final StateLayout layout;
    private final boolean enabled;
    private final Map<Pool, BlockPool> pools = new EnumMap<>(Pool.class);
    private final Map<Key, Entry> entries = new HashMap<>();

    /** Creates a cache that grows to keep so many tokens that no sequence holds. With 0 it remembers nothing. */
    PrefixCache(Context context, StateLayout layout, ElementType cacheType, int tokens) {
        this.layout = layout;
        this.enabled = tokens > 0;
        int pages = Math.ceilDiv(tokens, PAGE);
        for (Pool pool : Pool.values()) {
            int spare = switch (pool) {
                case PAGES -> pages;
                case WINDOWS -> Math.max(pages, layout.windowPages() + ResumePoints.REACH / PAGE);
                case ROWS -> Math.max(LEAST_CHECKPOINTS, tokens / TOKENS_A_CHECKPOINT);
            };
            ElementType type = pool == Pool.ROWS ? ElementType.F32 : cacheType;
            pools.put(pool, new BlockPool(context, new BlockMemory(context, pool, type, layout.width(pool)), spare));
        }
    }

    BlockPool pool(Pool pool) {
        return Objects.requireNonNull(pools.get(pool));
    }

    boolean enabled() {
        return enabled;
    }

    /** Returns the entries that a prompt begins with, short of its last token, whose step gives the logits. */
    List<Entry> match(String scope, int[] prompt) {
        List<Entry> found = new ArrayList<>();
        for (int end = PAGE; end < prompt.length; end += PAGE) {
            List<Integer> ids = Arrays.stream(prompt, end - PAGE, end).boxed().toList();
            Entry entry = entries.get(new Key(scope, found.isEmpty() ? null : found.getLast(), ids));
            if (entry == null) {
                break;
            }
            found.add(entry);
        }
        return found;
    }

    /** Returns the most of these entries after which a sequence can go on. */
    int resumable(List<Entry> matched) {
        int most = 0;
        int windowsFrom = 0;
        for (int count = 1; count <= matched.size(); count++) {
            Entry last = matched.get(count - 1);
            windowsFrom = last.has(Pool.WINDOWS) ? windowsFrom : count;
            if ((!layout.has(Pool.WINDOWS) || windowsFrom <= layout.firstInWindow(count * PAGE))
                    && (!layout.has(Pool.ROWS) || last.has(Pool.ROWS))) {
                most = count;
            }
        }
        return most;
    }

    /** Returns and holds a block that an entry has. */
    Block hold(Entry entry, Pool pool) {
        return pool(pool).hold(Objects.requireNonNull(entry.blocks.get(pool)));
    }

    /** Takes over a block that is complete. It returns and holds it, or an equal one that was there first. */
    Block share(Key key, Pool pool, Block block) {
        Entry entry = entries.computeIfAbsent(key, _ -> new Entry());
        if (entry.has(pool)) {
            pool(pool).release(block);
            return hold(entry, pool);
        }
        entry.blocks.put(pool, block);
        block.cached(() -> forget(key, entry, pool));
        return block;
    }

    Entry entry(Key key) {
        return Objects.requireNonNull(entries.get(key));
    }

    private void forget(Key key, Entry entry, Pool pool) {
        entry.blocks.remove(pool);
        if (pool == Pool.PAGES) {
            entries.remove(key);
            new EnumMap<>(entry.blocks).forEach((other, block) -> pool(other).evict(block));
        }
    }

    @Override
    public void close() {
        pools.values().forEach(pool -> pool.memory.close());
    }
}
