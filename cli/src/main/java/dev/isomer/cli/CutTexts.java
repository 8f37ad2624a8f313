package dev.isomer.cli;

import java.util.BitSet;

/** Counts a command's texts, and notes which of them were cut to a model's limit. */
final class CutTexts {
    private final BitSet cut = new BitSet();
    private long texts;

    void add(boolean truncated) {
        if (truncated) {
            cut.set(Math.toIntExact(texts));
        }
        texts++;
    }

    /** Returns the number of all texts so far. */
    long texts() {
        return texts;
    }

    /** Returns the numbers of those that were cut, from 0. */
    int[] rows() {
        return cut.stream().toArray();
    }

    /** Gives a notice if any was cut. */
    void report(Terminal terminal, int maxTokens) {
        if (!cut.isEmpty()) {
            terminal.notice("Cut " + cut.cardinality() + " of " + Quantities.count(texts, "text") + " to " + maxTokens
                    + " tokens. The first is number " + (cut.nextSetBit(0) + 1) + ".");
        }
    }
}
