package dev.isomer.models;

/** One text's vector. Immutable. */
public final class Embedding {
    private final float[] vector;
    private final int tokens;
    private final boolean truncated;

    Embedding(float[] vector, int tokens, boolean truncated) {
        this.vector = vector;
        this.tokens = tokens;
        this.truncated = truncated;
    }

    /** Returns a copy of the vector. */
    public float[] vector() {
        return vector.clone();
    }

    /** Returns the number of tokens that were embedded. The special tokens and the prompt count once. */
    public int tokens() {
        return tokens;
    }

    /** Returns whether the text was cut to fit {@link Embedder#maxTokens}, which happens only on request. */
    public boolean truncated() {
        return truncated;
    }

    @Override
    public String toString() {
        return "Embedding[" + vector.length + " dimensions, " + tokens + " tokens" + (truncated ? ", truncated]" : "]");
    }
}
