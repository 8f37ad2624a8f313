package dev.isomer.models.decoder;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.runtime.TraceEvent;
import dev.isomer.tensor.Context;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.SequencedSet;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Hands out the blocks of one memory, and counts who holds each. A block that the {@link PrefixCache} knows, and that is worth
 * keeping, stays idle when the last holder lets go, until its room is needed. The cache's lock guards it.
 */
final class BlockPool {
    /** A page or a row. */
    static final class Block {
        final int number;
        private int holders = 1;
        private boolean kept;

        /** Makes the cache forget it, if the cache knows it. */
        private @Nullable Runnable forget;

        private Block(int number) {
            this.number = number;
        }

        /** Says that the cache knows it, until {@code onEviction} runs. It must not change from now on. */
        void cached(Runnable onEviction) {
            forget = onEviction;
        }

        /** Says that a later prompt may want it. */
        void keep() {
            kept = true;
        }
    }

    final BlockMemory memory;
    private final Context context;
    private final int spare;
    private int most = Integer.MAX_VALUE;

    /** The longest idle first. */
    private final SequencedSet<Block> idle = new LinkedHashSet<>();

    /** Creates a pool that makes its memory grow to keep at most {@code spare} idle blocks. */
    BlockPool(Context context, BlockMemory memory, int spare) {
        this.context = context;
        this.memory = memory;
        this.spare = spare;
    }

    /** Keeps the memory within so many blocks. */
    void limit(int blocks) {
        most = blocks;
    }

    /** Returns so many blocks for one sequence to write. It can move the memory, so it must not be called during a step. */
    List<Block> take(int count) {
        makeFree(count, spare);
        makeFree(count - (most - memory.blocks()), 0);
        try {
            memory.reserve(count, most);
        } catch (IsomerException refusal) {
            if (refusal.reason() != Reason.OUT_OF_MEMORY || memory.free() + idle.size() < count) {
                throw refusal;
            }
            context.sink()
                    .accept(new TraceEvent.Downgrade(
                            "keeping earlier prompts", "dropping the oldest", String.valueOf(refusal.getMessage())));
            makeFree(count, 0);
        }
        return Stream.generate(() -> new Block(memory.take())).limit(count).toList();
    }

    private void makeFree(int wanted, int leastIdle) {
        while (memory.free() < wanted && idle.size() > leastIdle) {
            evict(idle.getFirst());
        }
    }

    /** Evicts the idle blocks past the spare ones now, so that the memory that they have touched is used again before any other. */
    void trim() {
        makeFree(Integer.MAX_VALUE, spare);
    }

    Block hold(Block block) {
        block.holders++;
        idle.remove(block);
        return block;
    }

    void release(Block block) {
        block.holders--;
        if (block.holders == 0 && block.kept && block.forget != null) {
            idle.add(block);
        } else if (block.holders == 0) {
            evict(block);
        }
    }

    /** Frees a block that nothing holds. */
    void evict(Block block) {
        idle.remove(block);
        if (block.forget != null) {
            block.forget.run();
        }
        memory.give(block.number);
    }
}
