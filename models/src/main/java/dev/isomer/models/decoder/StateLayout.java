package dev.isomer.models.decoder;

import dev.isomer.tensor.KvCache;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;

/** Where each layer's state lies: in which pool, and in which columns of its blocks. A block holds all the layers of its pool. */
final class StateLayout {
    /** A pool of blocks, which is one state of a step's graph. */
    enum Pool {
        /** A page of each layer that sees every key. */
        PAGES("", "the KV cache"),
        /** A page of each layer with a window. */
        WINDOWS("window_", "the KV cache of windows"),
        /** One sequence's recurrent states. */
        ROWS("recurrent_", "the recurrent states");

        final String purpose;
        private final String prefix;

        Pool(String prefix, String purpose) {
            this.prefix = prefix;
            this.purpose = purpose;
        }

        /** Returns the name in a graph of its {@code cache}, or of an input that points into it. */
        String input(String name) {
            return prefix + name;
        }
    }

    /** The elements {@code [from, to)} of a pool's blocks. */
    record Columns(Pool pool, long from, long to) {}

    /** Each state starts at a cache line. */
    private static final int ALIGNMENT = 16;

    private final Map<Pool, Long> widths = new EnumMap<>(Pool.class);
    private final List<List<Columns>> layers = new ArrayList<>();
    private int window;
    private int lastWriter;

    StateLayout(Config config) {
        for (LayerState state : config.states()) {
            List<Columns> columns = new ArrayList<>();
            if (state instanceof LayerState.Kv kv) {
                window = Math.max(window, kv.window());
                columns.add(add(
                        kv.window() > 0 ? Pool.WINDOWS : Pool.PAGES,
                        2L * kv.heads().keyWidth() * KvCache.PAGE));
            } else if (state instanceof LayerState.Recurrent recurrent) {
                recurrent.sizes().forEach(size -> columns.add(add(Pool.ROWS, size)));
            }
            lastWriter = columns.isEmpty() ? lastWriter : layers.size();
            layers.add(columns);
        }
    }

    private Columns add(Pool pool, long elements) {
        long from = width(pool);
        widths.put(pool, from + Math.ceilDiv(elements, ALIGNMENT) * ALIGNMENT);
        return new Columns(pool, from, from + elements);
    }

    /** Returns the elements in one of a pool's blocks. */
    long width(Pool pool) {
        return widths.getOrDefault(pool, 0L);
    }

    /** Returns the least memory that a text needs: a page in f16, and the two rows of a step. */
    double leastBytes() {
        return 2.0 * (width(Pool.PAGES) + width(Pool.WINDOWS)) + 2.0 * Float.BYTES * width(Pool.ROWS);
    }

    boolean has(Pool pool) {
        return width(pool) > 0;
    }

    /** Returns the place of one of a layer's own states. */
    Columns columns(int layer, int index) {
        return layers.get(layer).get(index);
    }

    /** Returns the first page that any window reaches from a position. */
    int firstInWindow(int position) {
        return Math.max(0, position - window + 1) / KvCache.PAGE;
    }

    /** Returns the most pages that the longest window covers. */
    int windowPages() {
        return Math.ceilDiv(window, KvCache.PAGE) + 1;
    }

    /** Returns the last layer with a state of its own. After it, only the tokens whose logits are wanted matter. */
    int lastWriter() {
        return lastWriter;
    }
}
