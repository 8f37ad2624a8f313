package dev.isomer.models.decoder;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.tensor.exec.MemoryPool;
import dev.isomer.tensor.exec.Session;
import dev.isomer.tensor.ops.CachedAttention;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import java.util.Deque;

/** The pages of the KV cache. The pool grows by half when it runs out, or by what is needed if only that fits, which moves it. */
final class PagePool implements AutoCloseable {
    private static final int FIRST_PAGES = 16;

    private final Session session;
    private final CachedAttention layout;
    private final Deque<Integer> free = new ArrayDeque<>();
    private MemoryPool.Slab slab;
    private int pages;

    /** The pages from this one on have never been taken, and need not be resident. */
    private int touched;

    PagePool(Session session, CachedAttention layout) {
        this.session = session;
        this.layout = layout;
        this.slab = session.allocateWorking("the KV cache", 0);
    }

    CachedAttention layout() {
        return layout;
    }

    MemorySegment memory() {
        return slab.memory();
    }

    int free() {
        return free.size();
    }

    int inUse() {
        return pages - free.size();
    }

    /** Makes sure that so many pages are free, with no more to spare than {@code most} pages in all allow. The old memory is held only while it is copied. */
    void reserve(int count, int most) {
        if (free.size() >= count) {
            return;
        }
        int needed = count - free.size();
        int more = Math.max(needed, Math.min(most - pages, Math.max(FIRST_PAGES, pages / 2)));
        try {
            grow(more);
        } catch (IsomerException refusal) {
            if (more == needed || refusal.reason() != Reason.OUT_OF_MEMORY) {
                throw refusal;
            }
            grow(needed);
        }
    }

    private void grow(int more) {
        MemoryPool.Slab larger = session.allocateWorking("the KV cache", (pages + more) * layout.pageBytes());
        larger.copyFrom(slab, touched * layout.pageBytes());
        slab.close();
        slab = larger;
        for (int i = 0; i < more; i++) {
            free.add(pages++);
        }
    }

    /** Returns the number of a free page. */
    int take() {
        int page = free.remove();
        touched = Math.max(touched, page + 1);
        return page;
    }

    void give(int page) {
        free.push(page);
    }

    @Override
    public void close() {
        slab.close();
    }
}
