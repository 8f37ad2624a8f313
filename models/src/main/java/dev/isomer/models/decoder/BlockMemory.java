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

/** The memory of a {@link StateLayout.Pool}. It grows by half when it runs out, or by what is needed if only that fits, which moves it. */
final class BlockMemory implements AutoCloseable {
    private static final int FIRST_PAGES = 16;

    /** Enough for one sequence and its checkpoints. A row is far larger than a page. */
    private static final int FIRST_ROWS = 4;

    /** The most that a tensor can have. */
    private static final long MOST_ELEMENTS = 1L << 44;

    private final Context context;
    private final StateLayout.Pool pool;
    private final ElementType type;
    private final long blockElements;
    private final Deque<Integer> free = new ArrayDeque<>();
    private MemoryBlock slab;
    private int blocks;

    /** The blocks from this one on have never been taken, and need not be resident. */
    private int touched;

    BlockMemory(Context context, StateLayout.Pool pool, ElementType type, long elements) {
        this.context = context;
        this.pool = pool;
        this.type = type;
        this.blockElements = elements;
        this.slab = context.allocateState(pool.purpose, 0);
    }

    long blockBytes() {
        return blockElements * type.bytes();
    }

    /** Declares it as a graph's state. */
    void declare(Graph.Builder graph) {
        graph.state(
                pool.input("cache"),
                type,
                Dim.upTo(pool.input("pool"), Math.min(Integer.MAX_VALUE / KvCache.PAGE, MOST_ELEMENTS / blockElements)),
                Dim.of(blockElements));
    }

    int blocks() {
        return blocks;
    }

    Tensor tensor() {
        return Tensor.wrap(slab.memory(), type, blocks, blockElements);
    }

    int free() {
        return free.size();
    }

    int inUse() {
        return blocks - free.size();
    }

    /** Makes sure that so many blocks are free, with no more to spare than {@code most} blocks in all allow. The old memory is held only while it is copied. */
    void reserve(int count, int most) {
        if (free.size() >= count) {
            return;
        }
        int needed = count - free.size();
        int more = Math.max(
                needed,
                Math.min(
                        most - blocks, Math.max(pool == StateLayout.Pool.ROWS ? FIRST_ROWS : FIRST_PAGES, blocks / 2)));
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
        MemoryBlock larger = context.allocateState(pool.purpose, (blocks + more) * blockBytes());
        larger.copyFrom(slab, touched * blockBytes());
        slab.close();
        slab = larger;
        for (int i = 0; i < more; i++) {
            free.add(blocks++);
        }
    }

    /** Returns the number of a free block. */
    int take() {
        int block = free.remove();
        touched = Math.max(touched, block + 1);
        return block;
    }

    void give(int block) {
        free.push(block);
    }

    @Override
    public void close() {
        slab.close();
    }
}
