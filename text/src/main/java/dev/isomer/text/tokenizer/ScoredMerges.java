package dev.isomer.text.tokenizer;

import java.util.Arrays;

/** SentencePiece's merges: any two tokens join if together they spell a third, and the highest score goes first. */
final class ScoredMerges implements Merges {
    private final Vocabulary vocabulary;
    private final int[] ranks;

    /** Takes a score for each id, which is NaN for a token that no merge gives. */
    ScoredMerges(Vocabulary vocabulary, float[] scores) {
        this.vocabulary = vocabulary;
        this.ranks = new int[scores.length];
        float[] sorted = scores.clone();
        Arrays.sort(sorted);
        for (int id = 0; id < scores.length; id++) {
            // The search finds the same place for equal scores.
            ranks[id] = Float.isNaN(scores[id]) ? -1 : sorted.length - Arrays.binarySearch(sorted, scores[id]);
        }
    }

    ScoredMerges(Vocabulary vocabulary, TableReader in) {
        this.vocabulary = vocabulary;
        this.ranks = in.ints();
        in.require(ranks.length >= vocabulary.size(), "a token has no rank");
    }

    @Override
    public void write(TableWriter out) {
        out.ints(ranks);
    }

    @Override
    public int rank(int left, int right) {
        int joined = result(left, right);
        return joined < 0 ? -1 : ranks[joined];
    }

    @Override
    public int result(int left, int right) {
        return vocabulary.joined(left, right);
    }
}
