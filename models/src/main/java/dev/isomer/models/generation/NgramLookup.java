package dev.isomer.models.generation;

import java.util.Arrays;
import java.util.BitSet;

/**
 * Finds where a text's last few tokens have stood before, so that what followed them there can be guessed to follow again. As in
 * LZ4, a hash table holds the latest place of each n-gram, and a collision only loses a match. A token takes constant time.
 */
final class NgramLookup {
    /** The lengths of the n-grams in the table, the longest first. */
    private static final int[] ORDERS = {8, 4, 3, 2, 1};

    /** A longer match is no more certain. */
    private static final int LONGEST = 32;

    private static final int SLOTS_A_TOKEN = 16;
    private static final int MOST_SLOTS = 1 << 22;

    /** A match of this length is a copy. Where one breaks off, an edit is likely, after which it goes on. */
    private static final int COPY = 6;

    /** The most tokens that an edit leaves out or puts in. */
    private static final int EDIT = 12;

    /** A match just after an edit counts as so much longer. */
    private static final int RESUMED = 2;

    /**
     * What is known at one length of the text.
     *
     * @param source the position of the token that is guessed to come next
     * @param matched how many tokens before it equal the text's last, or 0 if there is no guess
     * @param brokeAt the source at which the last copy broke off
     * @param brokeWhen the text's length then
     */
    private record Match(int length, int source, int matched, int brokeAt, int brokeWhen) {}

    /** The text, and after it the tokens that are only supposed. */
    private int[] ids;

    /** By the hash of an n-gram, the position after it, or 0. */
    private int[] table = {};

    /** The positions at which a copy broke off. */
    private final BitSet edits = new BitSet();

    private Match actual;
    private Match supposed;

    NgramLookup(int[] prompt) {
        ids = prompt.clone();
        actual = new Match(prompt.length, 0, 0, 0, -EDIT);
        supposed = actual;
    }

    /** Appends a token to the text, and forgets those that were supposed. */
    void append(int token) {
        int length = actual.length();
        if (table.length < slots(length)) {
            table = indexed(length);
        }
        insert(table, length);
        actual = after(actual, token);
        edits.set(length, actual.brokeWhen() == actual.length());
        supposed = actual;
    }

    /** Goes on as if a token had been appended, until the next {@link #append}. */
    void suppose(int token) {
        supposed = after(supposed, token);
    }

    /** Returns how many of the last tokens the {@link #guess} rests on, which is 0 if there is none. */
    int matched() {
        return supposed.matched();
    }

    int guess() {
        return ids[supposed.source()];
    }

    /** Returns whether the guessed token itself broke off a copy, as each value does in a list of records. */
    boolean guessesAnEdit() {
        return edits.get(supposed.source());
    }

    private static int slots(int length) {
        return Integer.highestOneBit(Math.clamp((long) SLOTS_A_TOKEN * length, 1 << 12, MOST_SLOTS));
    }

    private int[] indexed(int length) {
        int[] slots = new int[slots(length)];
        for (int end = 1; end < length; end++) {
            insert(slots, end);
        }
        return slots;
    }

    private void insert(int[] slots, int end) {
        for (int order : ORDERS) {
            if (order <= end) {
                slots[hash(end, order) & (slots.length - 1)] = end;
            }
        }
    }

    private int hash(int end, int order) {
        long hash = order;
        for (int i = end - order; i < end; i++) {
            hash = (Long.rotateLeft(hash, 23) + ids[i]) * 0x9E3779B97F4A7C15L;
        }
        return (int) (hash >>> 40);
    }

    private Match after(Match before, int token) {
        int length = before.length() + 1;
        ids = length <= ids.length ? ids : Arrays.copyOf(ids, length + length / 2);
        ids[length - 1] = token;
        boolean goesOn = before.matched() > 0 && ids[before.source()] == token;
        boolean breaks = !goesOn && before.matched() >= COPY;
        int brokeAt = breaks ? before.source() : before.brokeAt();
        int brokeWhen = breaks ? length : before.brokeWhen();
        int source = goesOn ? before.source() + 1 : 0;
        int matched = goesOn ? Math.min(before.matched() + 1, LONGEST) : 0;
        if (length - brokeWhen < EDIT) {
            for (int near = brokeAt + 1; near <= brokeAt + EDIT && near < length; near++) {
                int common = common(near, length);
                if (common > 0 && common + RESUMED > matched) {
                    source = near;
                    matched = common + RESUMED;
                }
            }
        }
        for (int order : ORDERS) {
            int latest = order > matched && order <= length ? table[hash(length, order) & (table.length - 1)] : 0;
            int common = common(latest, length);
            if (common > matched) {
                source = latest;
                matched = common;
            }
        }
        return new Match(length, source, matched, brokeAt, brokeWhen);
    }

    /** Returns how many tokens before two positions are equal. */
    private int common(int earlier, int later) {
        int count = 0;
        while (count < Math.min(earlier, LONGEST) && ids[earlier - count - 1] == ids[later - count - 1]) {
            count++;
        }
        return count;
    }
}
