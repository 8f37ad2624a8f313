package dev.isomer.text.tokenizer;

import org.jspecify.annotations.Nullable;

/** BERT's model: the longest token that fits, again and again. A word that cannot be finished is one unknown token. */
final class WordPiece implements WordModel {
    private final Vocabulary vocabulary;
    private final TokenTrie trie;
    private final String prefix;
    private final int insideWord;
    private final int unknownId;
    private final int longestWord;

    /**
     * Creates a model.
     *
     * @param prefix marks the tokens that go on from another
     * @param longestWord the most code points in a word that is not simply unknown
     */
    WordPiece(Vocabulary vocabulary, String prefix, int unknownId, int longestWord, String source) {
        this(vocabulary, new TokenTrie(vocabulary, source), prefix, unknownId, longestWord);
    }

    private WordPiece(Vocabulary vocabulary, TokenTrie trie, String prefix, int unknownId, int longestWord) {
        this.vocabulary = vocabulary;
        this.trie = trie;
        this.prefix = prefix;
        this.insideWord = trie.node(prefix);
        this.unknownId = unknownId;
        this.longestWord = longestWord;
    }

    static WordPiece read(Vocabulary vocabulary, TableReader in) {
        return new WordPiece(
                vocabulary,
                new TokenTrie(vocabulary, in),
                in.string(),
                in.integer(0, TokenizerTables.ID_LIMIT),
                in.integer());
    }

    void write(TableWriter out) {
        trie.write(out);
        out.string(prefix).integer(unknownId).integer(longestWord);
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
        int size = out.size();
        if (word.codePointCount(0, word.length()) > longestWord || !spell(word, out, spans)) {
            out.truncate(size);
            out.add(unknownId);
            if (spans != null) {
                spans.truncate(0);
                spans.add(0, word.length());
            }
        }
    }

    private boolean spell(String word, IntList out, @Nullable IntList spans) {
        for (int start = 0; start < word.length(); ) {
            int node = start == 0 ? TokenTrie.ROOT : insideWord;
            int first = start;
            int longest = TokenTrie.NONE;
            for (int at = start; at < word.length() && node != TokenTrie.NONE; ) {
                node = trie.child(node, word.charAt(at++));
                if (node != TokenTrie.NONE && trie.id(node) != TokenTrie.NONE) {
                    longest = trie.id(node);
                    start = at;
                }
            }
            if (longest == TokenTrie.NONE) {
                return false;
            }
            out.add(longest);
            if (spans != null) {
                spans.add(first, start);
            }
        }
        return true;
    }
}
