package dev.isomer.models.decoder;

import dev.isomer.compiler.ElementType;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.Dim;
import dev.isomer.tensor.Graph;
import dev.isomer.tensor.KvCache;
import dev.isomer.tensor.MemoryBlock;
import dev.isomer.tensor.Tensor;
import java.util.ArrayDeque;
import java.util.Deque;

/** The pages of the KV cache. The pool grows by half when it runs out, or by what is needed if only that fits, which moves it. */
final class PagePool implements AutoCloseable {
    private static final int FIRST_PAGES = 16;

    /** The most that a tensor can have. */
    private static final long MOST_ELEMENTS = 1L << 44;

    private final Context context;
    private final ElementType type;
    private final long pageElements;
    private final Deque<Integer> free = new ArrayDeque<>();
    private MemoryBlock slab;
    private int pages;

    /** The pages from this one on have never been taken, and need not be resident. */
    private int touched;

    PagePool(Context context, Config config, ElementType type) {
        this.context = context;
        this.type = type;
        this.pageElements = config.layers() * layerElements(config);
        this.slab = context.allocateState("the KV cache", 0);
    }

    /** Returns the elements of one layer in a page. A page holds every layer, so memory is touched only as pages come into use. */
    static long layerElements(Config config) {
        return 2L * config.heads().keyWidth() * KvCache.PAGE;
    }

    /** Declares the pool as a graph's state {@code cache}. */
    Graph.Builder declare(Graph.Builder graph) {
        return graph.state(
                "cache",
                type,
                Dim.upTo("pool", Math.min(Integer.MAX_VALUE / KvCache.PAGE, MOST_ELEMENTS / pageElements)),
                Dim.of(pageElements));
    }

    int pages() {
        return pages;
    }

    Tensor tensor() {
        return Tensor.wrap(slab.memory(), type, pages, pageElements);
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
        MemoryBlock larger = context.allocateState("the KV cache", (pages + more) * pageElements * type.bytes());
        larger.copyFrom(slab, touched * pageElements * type.bytes());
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
