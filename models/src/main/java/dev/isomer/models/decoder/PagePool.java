package dev.isomer.models.decoder;

import dev.isomer.tensor.engine.Holdings;
import dev.isomer.tensor.engine.Session;
import dev.isomer.tensor.ops.PagedCache;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import java.util.Deque;

/** The pages of the KV cache. The pool grows by half when it runs out, which moves it. */
final class PagePool implements AutoCloseable {
    private static final int FIRST_PAGES = 16;

    private final Session session;
    private final PagedCache layout;
    private final Deque<Integer> free = new ArrayDeque<>();
    private Holdings.Slab slab;
    private int pages;

    PagePool(Session session, PagedCache layout) {
        this.session = session;
        this.layout = layout;
        this.slab = session.allocate("the KV cache", 0);
    }

    PagedCache layout() {
        return layout;
    }

    MemorySegment memory() {
        return slab.memory();
    }

    /** Makes sure that a page is free, and returns whether the pool has moved for that. */
    boolean growIfEmpty() {
        if (!free.isEmpty()) {
            return false;
        }
        int more = Math.max(FIRST_PAGES, pages / 2);
        Holdings.Slab larger = session.allocate("the KV cache", (pages + more) * layout.pageBytes());
        larger.memory().copyFrom(slab.memory());
        slab.close();
        slab = larger;
        for (int i = 0; i < more; i++) {
            free.add(pages++);
        }
        return true;
    }

    /** Returns the number of a free page. */
    int take() {
        return free.remove();
    }

    void give(int page) {
        free.push(page);
    }

    @Override
    public void close() {
        slab.close();
    }
}
