package dev.isomer.text.tokenizer;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;

/** Merges that a file lists in order of rank. */
final class ListedMerges implements Merges {
    private final int[] lefts;
    private final int[] rights;
    private final int[] results;

    /** Ranks plus one, hashed by their pair, so that 0 is a free place. */
    private final int[] table;

    /**
     * Resolves {@code halves}, which holds the left and then the right token of each merge, in order of rank.
     *
     * @param firstCounts whether a pair that is listed twice takes its first rank, as in llama.cpp, or its last, as in tokenizers
     */
    ListedMerges(StringPool halves, Vocabulary vocabulary, boolean firstCounts, String source) {
        int count = halves.size() / 2;
        lefts = new int[count];
        rights = new int[count];
        results = new int[count];
        table = new int[Integer.highestOneBit(count + 1) * 4];
        for (int rank = 0; rank < count; rank++) {
            resolve(rank, halves, vocabulary, source);
            int slot = slot(lefts[rank], rights[rank]);
            if (table[slot] == 0 || !firstCounts) {
                table[slot] = rank + 1;
            }
        }
    }

    ListedMerges(Vocabulary vocabulary, TableReader in) {
        lefts = in.ints();
        rights = in.ints();
        results = in.ints(0, vocabulary.size());
        in.require(lefts.length == results.length && rights.length == results.length, "a merge lacks a part");
        table = in.hashTable(results.length);
    }

    @Override
    public void write(TableWriter out) {
        out.ints(lefts).ints(rights).ints(results).ints(table);
    }

    private void resolve(int rank, StringPool halves, Vocabulary vocabulary, String source) {
        char[] chars = halves.chars();
        int start = halves.start(2 * rank);
        int middle = halves.start(2 * rank + 1);
        int end = halves.start(2 * rank + 2);
        lefts[rank] = vocabulary.id(chars, start, middle);
        rights[rank] = vocabulary.id(chars, middle, end);
        results[rank] = vocabulary.id(chars, start, end);
        if ((lefts[rank] | rights[rank] | results[rank]) < 0) {
            String left = halves.get(2 * rank);
            String right = halves.get(2 * rank + 1);
            String missing = lefts[rank] < 0 ? left : rights[rank] < 0 ? right : left + right;
            throw new IsomerException(
                    Reason.INVALID_INPUT,
                    source + ": the merge of \"" + left + "\" and \"" + right + "\" needs the token \"" + missing
                            + "\", which is not in the vocabulary.");
        }
    }

    @Override
    public int rank(int left, int right) {
        return table[slot(left, right)] - 1;
    }

    @Override
    public int result(int left, int right) {
        return results[rank(left, right)];
    }

    /** {@link TokenizerTables} relies on this hash. */
    private int slot(int left, int right) {
        int mask = table.length - 1;
        int slot = (int) ((((long) left << 22 | right) * 0x9E3779B97F4A7C15L) >>> 38) & mask;
        while (table[slot] != 0 && (lefts[table[slot] - 1] != left || rights[table[slot] - 1] != right)) {
            slot = (slot + 1) & mask;
        }
        return slot;
    }
}
