package dev.isomer.models.decoder;

import static dev.isomer.tensor.KvCache.PAGE;

import dev.isomer.models.decoder.BlockPool.Block;
import dev.isomer.models.decoder.StateLayout.Pool;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.tensor.RecurrentState;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The state of one text: its pages of keys and values, the pages that its windows still see, and its recurrent states. For one
 * thread at a time, which may open and close it while other sequences take a step.
 */
public final class Sequence implements AutoCloseable {
    private final PrefixCache cache;
    private final StateLayout layout;
    private final @Nullable String scope;
    private final int shortText;
    private final boolean isLong;
    private final ResumePoints points;
    private final List<Block> pages = new ArrayList<>();

    /** The windows' pages, from the text's page {@link #firstWindow} on. */
    private final List<Block> windows = new ArrayList<>();

    private int firstWindow;

    /** The recurrent states at each length from {@link #floor} on, once there is a token. */
    private final List<Block> rows = new ArrayList<>();

    /** Those that the step at hand writes. They are never the ones that it reads, so a step that fails spoils nothing. */
    private final List<Block> nextRows = new ArrayList<>();

    /** The recurrent states at the end of the last page that has any. */
    private @Nullable Block checkpoint;

    /** How many pages the cache knows, and the last of them. */
    private int shared;

    private PrefixCache.@Nullable Entry last;

    /** The ids after the shared pages. */
    private final List<Integer> tail = new ArrayList<>();

    private int length;

    /** The least length that it can roll back to. */
    private int floor;

    /** Starts with what is cached of a prompt. Texts past {@link Rotary#shortText} have other keys, so they share only with each other. */
    Sequence(PrefixCache cache, int[] prompt, @Nullable String scope, int shortText) {
        this.shortText = shortText;
        this.isLong = prompt.length > shortText;
        this.cache = cache;
        this.layout = cache.layout;
        this.scope = cache.enabled() && scope != null ? (isLong ? "long " : "short ") + scope : null;
        synchronized (cache) {
            List<PrefixCache.Entry> matched = this.scope == null ? List.of() : cache.match(this.scope, prompt);
            this.points = new ResumePoints(prompt.length, matched.size() * PAGE);
            resume(matched.subList(0, cache.resumable(matched)));
        }
    }

    private void resume(List<PrefixCache.Entry> entries) {
        shared = entries.size();
        length = shared * PAGE;
        floor = length;
        last = entries.isEmpty() ? null : entries.getLast();
        entries.forEach(entry -> pages.add(cache.hold(entry, Pool.PAGES)));
        if (layout.has(Pool.WINDOWS)) {
            firstWindow = layout.firstInWindow(length);
            entries.subList(firstWindow, shared).forEach(entry -> windows.add(cache.hold(entry, Pool.WINDOWS)));
        }
        if (layout.has(Pool.ROWS) && last != null) {
            rows.add(cache.hold(last, Pool.ROWS));
            rows.getFirst().keep();
        }
    }

    /** Returns whether it has the rotary angles of a long text. */
    boolean isLong() {
        return isLong;
    }

    /** Returns whether it can grow to so many tokens. If not, they all have other angles, and a new sequence must read them. */
    public boolean canReach(int tokens) {
        return isLong || tokens <= shortText;
    }

    /** Returns the number of tokens that it has read. */
    public int length() {
        return length;
    }

    /** Returns the most tokens that its next step can take without passing a place where its state should be kept. */
    public int untilCheckpoint() {
        return scope == null || !layout.has(Pool.ROWS) ? Integer.MAX_VALUE : points.nextCheckpoint(length) - length;
    }

    /**
     * Makes room for a step. It takes at once the pages of all the prompt, so that their memory moves once and while it is small.
     *
     * @param revocable how many of the step's last tokens it may roll back to
     */
    void reserve(int tokens, int revocable) {
        synchronized (cache) {
            settle();
            extend(Pool.PAGES, pages, Math.ceilDiv(Math.max(points.prompt(), length + tokens), PAGE));
            if (layout.has(Pool.WINDOWS)) {
                extend(Pool.WINDOWS, windows, Math.ceilDiv(length + tokens, PAGE) - firstWindow);
            }
            if (layout.has(Pool.ROWS)) {
                release(nextRows);
                extend(Pool.ROWS, nextRows, revocable);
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
        return rows.isEmpty() ? RecurrentState.ZEROS : rows.getLast().number;
    }

    /** Returns the row that takes the states after one of the step's revocable tokens. */
    int nextRow(int index) {
        return nextRows.get(index).number;
    }

    /** Counts ids whose step has run. */
    void advance(int[] ids, int revocable) {
        synchronized (cache) {
            length += ids.length;
            floor = length - revocable + 1;
            release(rows);
            rows.addAll(nextRows);
            nextRows.clear();
            if (scope != null) {
                Arrays.stream(ids).forEach(tail::add);
            }
            if (floor == length) {
                settle();
            }
        }
    }

    /** Forgets all but so many tokens. They must end in a token whose logits its last step gave. */
    public void rollBack(int kept) {
        if (kept < floor || kept > length) {
            throw new IsomerException(
                    Reason.INVALID_INPUT,
                    "A sequence cannot roll back to " + kept + " tokens, only to those from " + floor + " to " + length
                            + ".");
        }
        synchronized (cache) {
            if (scope != null) {
                tail.subList(kept - shared * PAGE, tail.size()).clear();
            }
            if (!rows.isEmpty()) {
                release(rows.subList(kept - floor + 1, rows.size()));
            }
            length = kept;
        }
    }

    /** Makes its tokens final: it shares the pages that they filled, and frees what only a roll-back would need. */
    private void settle() {
        while (scope != null && tail.size() >= PAGE) {
            List<Integer> ids = tail.subList(0, PAGE);
            share(new PrefixCache.Key(scope, last, List.copyOf(ids)));
            ids.clear();
        }
        floor = length;
        release(rows.subList(0, Math.max(0, rows.size() - 1)));
        // A later prompt can go on only from the end of a full page.
        while (!windows.isEmpty() && firstWindow < layout.firstInWindow(length / PAGE * PAGE)) {
            if (points.keepsWindow(firstWindow++, layout)) {
                windows.getFirst().keep();
            }
            cache.pool(Pool.WINDOWS).release(windows.removeFirst());
        }
        trim();
    }

    private void share(PrefixCache.Key key) {
        pages.set(shared, cache.share(key, Pool.PAGES, pages.get(shared)));
        pages.get(shared).keep();
        if (layout.has(Pool.WINDOWS)) {
            windows.set(shared - firstWindow, cache.share(key, Pool.WINDOWS, windows.get(shared - firstWindow)));
        }
        last = cache.entry(key);
        shared++;
        int end = shared * PAGE;
        if (!rows.isEmpty() && end >= floor) {
            Block states = cache.share(key, Pool.ROWS, rows.get(end - floor));
            rows.set(end - floor, states);
            if (points.isCheckpoint(end)) {
                states.keep();
            }
            if (checkpoint != null) {
                cache.pool(Pool.ROWS).release(checkpoint);
            }
            checkpoint = cache.pool(Pool.ROWS).hold(states);
        }
    }

    private void release(List<Block> states) {
        states.forEach(cache.pool(Pool.ROWS)::release);
        states.clear();
    }

    private void trim() {
        cache.pool(Pool.WINDOWS).trim();
        cache.pool(Pool.ROWS).trim();
    }

    /** Gives back its blocks. It lets go from its end, so that the page that has been idle longest leads to no other. */
    @Override
    public void close() {
        synchronized (cache) {
            settle();
            if (checkpoint != null) {
                checkpoint.keep();
                rows.add(checkpoint);
                checkpoint = null;
            }
            release(nextRows);
            release(rows);
            windows.forEach(Block::keep);
            windows.reversed().forEach(cache.pool(Pool.WINDOWS)::release);
            windows.clear();
            pages.reversed().forEach(cache.pool(Pool.PAGES)::release);
            pages.clear();
            trim();
        }
    }
}
