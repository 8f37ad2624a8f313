package dev.isomer.models.decoder;

import static dev.isomer.tensor.KvCache.PAGE;

import dev.isomer.models.decoder.BlockPool.Block;
import dev.isomer.models.decoder.StateLayout.Pool;
import dev.isomer.tensor.RecurrentState;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The state of one text: its pages of keys and values, the pages that its windows still see, and its recurrent states. For one
 * thread at a time, which may open and close it while other sequences take a step.
 */
public final class Sequence implements AutoCloseable {
    private final PrefixCache cache;
    private final StateLayout layout;
    private final @Nullable String scope;
    private final ResumePoints points;
    private final List<Block> pages = new ArrayList<>();

    /** The windows' pages, from the text's page {@link #firstWindow} on. */
    private final List<Block> windows = new ArrayList<>();

    private int firstWindow;

    /** The recurrent states, once there is a token. A step leaves them in the next row, so one that fails spoils nothing. */
    private @Nullable Block row;

    private @Nullable Block nextRow;

    /** The recurrent states at the last end of a page that a step ended at. */
    private @Nullable Block checkpoint;

    /** How many pages the cache knows, and the last of them. */
    private int shared;

    private PrefixCache.@Nullable Entry last;

    /** The ids after the shared pages. */
    private final List<Integer> tail = new ArrayList<>();

    private int length;

    /** Starts with what is cached of a prompt. */
    Sequence(PrefixCache cache, int[] prompt, @Nullable String scope) {
        this.cache = cache;
        this.layout = cache.layout;
        this.scope = cache.enabled() ? scope : null;
        synchronized (cache) {
            List<PrefixCache.Entry> matched = this.scope == null ? List.of() : cache.match(this.scope, prompt);
            this.points = new ResumePoints(prompt.length, matched.size() * PAGE);
            resume(matched.subList(0, cache.resumable(matched)));
        }
    }

    private void resume(List<PrefixCache.Entry> entries) {
        shared = entries.size();
        length = shared * PAGE;
        last = entries.isEmpty() ? null : entries.getLast();
        entries.forEach(entry -> pages.add(cache.hold(entry, Pool.PAGES)));
        if (layout.has(Pool.WINDOWS)) {
            firstWindow = layout.firstInWindow(length);
            entries.subList(firstWindow, shared).forEach(entry -> windows.add(cache.hold(entry, Pool.WINDOWS)));
        }
        if (layout.has(Pool.ROWS) && last != null) {
            row = cache.hold(last, Pool.ROWS);
            row.keep();
        }
    }

    /** Returns the number of tokens that it has read. */
    public int length() {
        return length;
    }

    /** Returns the most tokens that its next step can take without passing a place where its state should be kept. */
    public int untilCheckpoint() {
        return scope == null || !layout.has(Pool.ROWS) ? Integer.MAX_VALUE : points.nextCheckpoint(length) - length;
    }

    /** Makes room for a step. It takes at once the pages of all the prompt, so that their memory moves once and while it is small. */
    void reserve(int tokens) {
        synchronized (cache) {
            extend(Pool.PAGES, pages, Math.ceilDiv(Math.max(points.prompt(), length + tokens), PAGE));
            if (layout.has(Pool.WINDOWS)) {
                extend(Pool.WINDOWS, windows, Math.ceilDiv(length + tokens, PAGE) - firstWindow);
            }
            if (layout.has(Pool.ROWS) && nextRow == null) {
                nextRow = cache.pool(Pool.ROWS).take(1).getFirst();
            }
        }
    }

    private void extend(Pool pool, List<Block> blocks, int count) {
        if (count > blocks.size()) {
            blocks.addAll(cache.pool(pool).take(count - blocks.size()));
        }
    }

    /** Returns a pool's number for one of the text's pages, or for the nearest that it has. */
    int page(Pool pool, int index) {
        List<Block> blocks = pool == Pool.PAGES ? pages : windows;
        return blocks.get(Math.clamp(pool == Pool.PAGES ? index : index - firstWindow, 0, blocks.size() - 1)).number;
    }

    /** Returns the row that its step starts from. */
    int row() {
        return row == null ? RecurrentState.ZEROS : row.number;
    }

    /** Returns the row that its step is left in. */
    int nextRow() {
        return Objects.requireNonNull(nextRow).number;
    }

    /** Counts ids whose step has run, shares the pages that they filled, and frees those that the windows have passed. */
    void advance(int[] ids) {
        synchronized (cache) {
            length += ids.length;
            release(row);
            row = nextRow;
            nextRow = null;
            if (scope != null) {
                for (int id : ids) {
                    tail.add(id);
                    if (tail.size() == PAGE) {
                        share(new PrefixCache.Key(scope, last, List.copyOf(tail)));
                        tail.clear();
                    }
                }
            }
            while (!windows.isEmpty() && firstWindow < layout.firstInWindow(length)) {
                if (points.keepsWindow(firstWindow++, layout)) {
                    windows.getFirst().keep();
                }
                cache.pool(Pool.WINDOWS).release(windows.removeFirst());
            }
            trim();
        }
    }

    private void share(PrefixCache.Key key) {
        pages.set(shared, cache.share(key, Pool.PAGES, pages.get(shared)));
        pages.get(shared).keep();
        if (layout.has(Pool.WINDOWS)) {
            windows.set(shared - firstWindow, cache.share(key, Pool.WINDOWS, windows.get(shared - firstWindow)));
        }
        last = cache.entry(key);
        shared++;
        if (row != null && shared * PAGE == length) {
            row = cache.share(key, Pool.ROWS, row);
            if (points.isCheckpoint(length)) {
                row.keep();
            }
            release(checkpoint);
            checkpoint = cache.pool(Pool.ROWS).hold(row);
        }
    }

    private void release(@Nullable Block states) {
        if (states != null) {
            cache.pool(Pool.ROWS).release(states);
        }
    }

    private void trim() {
        cache.pool(Pool.WINDOWS).trim();
        cache.pool(Pool.ROWS).trim();
    }

    /** Gives back its blocks. It lets go from its end, so that the page that has been idle longest leads to no other. */
    @Override
    public void close() {
        synchronized (cache) {
            if (checkpoint != null) {
                checkpoint.keep();
            }
            release(nextRow);
            release(row);
            release(checkpoint);
            nextRow = row = checkpoint = null;
            windows.forEach(Block::keep);
            windows.reversed().forEach(cache.pool(Pool.WINDOWS)::release);
            windows.clear();
            pages.reversed().forEach(cache.pool(Pool.PAGES)::release);
            pages.clear();
            trim();
        }
    }
}
