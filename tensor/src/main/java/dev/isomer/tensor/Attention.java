package dev.isomer.tensor;

import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The options of {@link Ops#attention}. Immutable: each method returns a changed copy. */
public final class Attention {
    private static final Attention PLAIN = new Attention(null, false, null, null, null);

    private final @Nullable Float scale;
    private final boolean causal;
    private final @Nullable Tensor mask;
    private final @Nullable Tensor lengths;
    private final @Nullable Tensor sinks;

    private Attention(
            @Nullable Float scale,
            boolean causal,
            @Nullable Tensor mask,
            @Nullable Tensor lengths,
            @Nullable Tensor sinks) {
        this.sinks = sinks;
        this.lengths = lengths;
        this.scale = scale;
        this.causal = causal;
        this.mask = mask;
    }

    /** Returns the defaults: every query sees every key, and scores are scaled by 1/√dim. */
    public static Attention plain() {
        return PLAIN;
    }

    /** Multiplies the scores by {@code factor} instead. */
    public Attention withScale(float factor) {
        return new Attention(factor, causal, mask, lengths, sinks);
    }

    /** Lets the last query see the last key, and each earlier query one key fewer. */
    public Attention withCausal(boolean on) {
        return new Attention(scale, on, mask, lengths, sinks);
    }

    /**
     * Applies a mask that broadcasts to {@code [batch, heads, queries, keys]}. An integer mask hides a key where it is 0.
     * A float mask is added to the scores, and hides a key where it is −∞. Nothing in a hidden key or its value, not even
     * a NaN, reaches the result.
     */
    public Attention withMask(Tensor tensor) {
        return new Attention(scale, causal, tensor, lengths, sinks);
    }

    /** Lets batch {@code b} see only its first {@code counts[b]} keys, which are {@code I32}. Its bits are those that it has alone with so many. */
    public Attention withLengths(Tensor counts) {
        return new Attention(scale, causal, mask, counts, sinks);
    }

    /** Gives each head a sink, from floats {@code [heads]}: one more score, not scaled, that takes its share of the softmax and has no value. */
    public Attention withSinks(Tensor scores) {
        return new Attention(scale, causal, mask, lengths, scores);
    }

    /** Returns the sinks, if they were set. */
    public Optional<Tensor> sinks() {
        return Optional.ofNullable(sinks);
    }

    /** Returns the lengths, if they were set. */
    public Optional<Tensor> lengths() {
        return Optional.ofNullable(lengths);
    }

    /** Returns the scale, if one was set. */
    public Optional<Float> scale() {
        return Optional.ofNullable(scale);
    }

    /** Returns whether attention is causal. */
    public boolean causal() {
        return causal;
    }

    /** Returns the mask, if one was set. */
    public Optional<Tensor> mask() {
        return Optional.ofNullable(mask);
    }
}
