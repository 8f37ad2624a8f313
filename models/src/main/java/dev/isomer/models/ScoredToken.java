package dev.isomer.models;

import java.util.List;

/** A token of an answer or of a scored text, with the probability that the model gave it. Immutable. */
public final class ScoredToken {
    private final int id;
    private final String text;
    private final byte[] bytes;
    private final double logProbability;
    private final List<ScoredToken> alternatives;

    ScoredToken(int id, String text, byte[] bytes, double logProbability, List<ScoredToken> alternatives) {
        this.id = id;
        this.text = text;
        this.bytes = bytes;
        this.logProbability = logProbability;
        this.alternatives = List.copyOf(alternatives);
    }

    /** Returns the token's id. */
    public int id() {
        return id;
    }

    /** Returns its text by itself: empty for a special token, and with U+FFFD for part of a character. */
    public String text() {
        return text;
    }

    /** Returns a copy of the UTF-8 bytes that it adds to a text, which may be part of a character. */
    public byte[] bytes() {
        return bytes.clone();
    }

    /** Returns the natural logarithm of its probability, before any penalty, temperature, filter or constraint. */
    public double logProbability() {
        return logProbability;
    }

    /** Returns the step's likeliest tokens in order, which may include this one. They have no alternatives of their own. */
    public List<ScoredToken> alternatives() {
        return alternatives;
    }

    @Override
    public String toString() {
        return id + " \"" + text + "\" " + logProbability;
    }
}
