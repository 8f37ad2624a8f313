package dev.isomer.tensor;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * One layer's paged cache of keys and values, and where a step's tokens belong in it. Each sequence of a step brings the same
 * number of tokens. Immutable: a setter returns a copy. See {@link Ops#attention(Tensor, Tensor, Tensor, KvCache)}.
 */
public final class KvCache {
    /** The tokens that one page holds. */
    public static final int PAGE = 64;

    private final List<Tensor> tensors;
    private final @Nullable Float scale;
    private final int window;
    private final @Nullable Tensor sinks;

    private KvCache(List<Tensor> tensors, @Nullable Float scale, int window, @Nullable Tensor sinks) {
        this.sinks = sinks;
        this.tensors = tensors;
        this.scale = scale;
        this.window = window;
    }

    /**
     * Returns a cache. All but its pages are {@code I32}.
     *
     * @param pages floats, which in a graph are a state or a slice of one: {@code [pages, 2 × kvHeads × PAGE × dim]}. Only the op knows the order within a row
     * @param table {@code [sequences, pages]}, up to the page of the longest one's last token; a shorter one's row ends in any pages
     * @param positions {@code [tokens]}: each token's position in its sequence, sequence by sequence. A sequence's are consecutive
     * @param slots {@code [tokens]}: each token's page times {@link #PAGE}, plus its place in the page
     */
    public static KvCache of(Tensor pages, Tensor table, Tensor positions, Tensor slots) {
        return new KvCache(List.of(pages, table, positions, slots), null, 0, null);
    }

    /** Returns a cache that is only read, by {@link Ops#attention(Tensor, KvCache)}. It needs no slots. */
    public static KvCache of(Tensor pages, Tensor table, Tensor positions) {
        return new KvCache(List.of(pages, table, positions), null, 0, null);
    }

    /** Returns a cache that keeps nothing, so that each step is one whole sequence. A graph with only such caches can be exported. */
    public static KvCache none() {
        return new KvCache(List.of(), null, 0, null);
    }

    /** Multiplies the scores by {@code factor}, in place of 1/√dim. */
    public KvCache withScale(float factor) {
        return new KvCache(tensors, factor, window, sinks);
    }

    /**
     * Lets a query see at most so many keys, its own included. With 0 it sees all that came before it. A page that lies before
     * the window of its sequence's first query is not read, so its place in the table may name any page.
     */
    public KvCache withWindow(int keys) {
        if (keys < 0) {
            throw new IsomerException(Reason.INVALID_INPUT, "a window cannot have " + keys + " keys");
        }
        return new KvCache(tensors, scale, keys, sinks);
    }

    /** Gives each head of queries a sink, as {@link Attention#withSinks} does. */
    public KvCache withSinks(Tensor scores) {
        return new KvCache(tensors, scale, window, scores);
    }

    /** Returns the pages, the table, the positions and the slots, if it has them; or nothing. */
    public List<Tensor> tensors() {
        return tensors;
    }

    /** Returns the scale, if one was set. */
    public Optional<Float> scale() {
        return Optional.ofNullable(scale);
    }

    /** Returns the window, or 0. */
    public int window() {
        return window;
    }

    /** Returns the sinks, if they were set. */
    public Optional<Tensor> sinks() {
        return Optional.ofNullable(sinks);
    }
}
