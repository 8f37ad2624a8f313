package dev.isomer.text.tokenizer;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import org.jspecify.annotations.Nullable;

/** SentencePiece's unigram model: the division of a word whose scores have the largest sum, found by Viterbi's search. */
final class Unigram implements WordModel {
    /** How far below the rarest token an unknown character scores. */
    private static final double UNKNOWN_PENALTY = 10;

    private final Vocabulary vocabulary;
    private final TokenTrie trie;
    private final double[] scores;
    private final double unknownScore;
    private final int unknownId;
    private final @Nullable ByteFallback fallback;

    /**
     * Creates a model.
     *
     * @param scores one for each id
     * @param unknownId stands for a run of characters that have no tokens; -1 refuses such a text
     * @param fallback if not null, spells such a run
     */
    Unigram(Vocabulary vocabulary, double[] scores, int unknownId, @Nullable ByteFallback fallback, String source) {
        this(vocabulary, new TokenTrie(vocabulary, source), scores, unknownId, fallback);
    }

    private Unigram(
            Vocabulary vocabulary, TokenTrie trie, double[] scores, int unknownId, @Nullable ByteFallback fallback) {
        this.vocabulary = vocabulary;
        this.trie = trie;
        this.scores = scores;
        this.unknownId = unknownId;
        this.fallback = fallback;
        double lowest = Double.POSITIVE_INFINITY;
        for (double score : scores) {
            lowest = Math.min(lowest, score);
        }
        unknownScore = lowest - UNKNOWN_PENALTY;
    }

    static Unigram read(Vocabulary vocabulary, TableReader in) {
        TokenTrie trie = new TokenTrie(vocabulary, in);
        double[] scores = in.doubles();
        in.require(scores.length == vocabulary.size(), "the tokens and their scores differ in number");
        int unknownId = in.integer(-1, vocabulary.size());
        return new Unigram(vocabulary, trie, scores, unknownId, in.flag() ? new ByteFallback(vocabulary) : null);
    }

    void write(TableWriter out) {
        trie.write(out);
        out.doubles(scores).integer(unknownId).flag(fallback != null);
    }

    @Override
    public int unknownId() {
        return unknownId;
    }

    @Override
    public Vocabulary vocabulary() {
        return vocabulary;
    }

    @Override
    public void encode(String word, IntList out, int enough, @Nullable IntList spans) {
        Paths paths = search(word);
        IntList ends = new IntList();
        for (int end = word.length(); end > 0; end -= paths.lengths[end]) {
            boolean beforeUnknown = ends.size() > 0 && paths.ids[ends.get(ends.size() - 1)] == unknownId;
            if (!(beforeUnknown && paths.ids[end] == unknownId)) {
                ends.add(end);
            }
        }
        for (int start = 0; ends.size() > 0; ) {
            int end = ends.removeLast();
            int size = out.size();
            if (paths.ids[end] == unknownId) {
                spellUnknown(word.substring(start, end), out);
            } else {
                out.add(paths.ids[end]);
            }
            // The bytes that spell an unknown run all have the whole run's place.
            for (int i = size; spans != null && i < out.size(); i++) {
                spans.add(start, end);
            }
            start = end;
        }
    }

    private Paths search(String word) {
        Paths paths = new Paths(word.length());
        for (int start = 0; start < word.length(); ) {
            int next = start + Character.charCount(word.codePointAt(start));
            boolean known = false;
            int node = TokenTrie.ROOT;
            for (int end = start; end < word.length() && node != TokenTrie.NONE; ) {
                node = trie.child(node, word.charAt(end++));
                int id = node == TokenTrie.NONE ? TokenTrie.NONE : trie.id(node);
                if (id != TokenTrie.NONE) {
                    paths.offer(start, end, id, scores[id]);
                    known |= end == next;
                }
            }
            if (!known) {
                paths.offer(start, next, unknownId, unknownScore);
            }
            start = next;
        }
        return paths;
    }

    private void spellUnknown(String run, IntList out) {
        int id = vocabulary.id(run);
        if (id >= 0) {
            out.add(id);
        } else if (unknownId < 0) {
            throw new IsomerException(
                    Reason.INVALID_INPUT,
                    "The tokenizer has no token for U+%04X, and no unk_id.".formatted(run.codePointAt(0)));
        } else if (fallback == null || !fallback.spell(run, out)) {
            out.add(unknownId);
        }
    }

    /** For each place in a word, the best path that ends there: its score, and its last token's id and length. */
    private static final class Paths {
        final double[] sums;
        final int[] ids;
        final char[] lengths;

        Paths(int length) {
            sums = new double[length + 1];
            ids = new int[length + 1];
            lengths = new char[length + 1];
        }

        /** Of equal paths the first stays, which is the one with the longer last token. */
        void offer(int start, int end, int id, double score) {
            double sum = sums[start] + score;
            if (lengths[end] == 0 || sum > sums[end]) {
                sums[end] = sum;
                ids[end] = id;
                lengths[end] = (char) (end - start);
            }
        }
    }
}
