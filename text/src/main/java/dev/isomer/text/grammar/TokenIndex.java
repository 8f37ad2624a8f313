package dev.isomer.text.grammar;

import java.util.BitSet;
import java.util.LinkedHashMap;
import java.util.function.IntFunction;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * A vocabulary, arranged for masking. Thread-safe.
 *
 * <p>Outside a JSON string few tokens fit, and a walk of the trie soon ends. Inside one most do, but a token with no
 * quotation mark cannot leave the string, so whether it fits does not depend on what surrounds the string. Those sets
 * are kept here, for all requests.
 */
public final class TokenIndex {
    private static final int MAX_KEPT = 256;

    /** A {@link StringTerm} without its language's tables, which must not outlive their request here. */
    private record Key(Object language, int state, int least, int most, PartialCodePoint spelling) {}

    private final byte[][] bytes;
    private final BitSet ends = new BitSet();
    private final ByteTrie quoted;
    private final ByteTrie unquoted;

    /** How many characters each token starts in a string with no pattern, or 0 if it cannot stand in one. */
    private final int[] characters;

    /** Guarded by itself. The least recently used is first. */
    private final LinkedHashMap<Key, BitSet> kept = new LinkedHashMap<>(16, 0.75f, true);

    private TokenIndex(int size, IntFunction<byte @Nullable []> bytesOf, IntPredicate isEnd) {
        bytes = new byte[size][];
        BitSet hasQuote = new BitSet();
        for (int id = 0; id < size; id++) {
            ends.set(id, isEnd.test(id));
            byte[] token = ends.get(id) ? null : bytesOf.apply(id);
            bytes[id] = token == null ? new byte[0] : token.clone();
            for (byte b : bytes[id]) {
                if (b == '"') {
                    hasQuote.set(id);
                }
            }
        }
        quoted = new ByteTrie(bytes, hasQuote.stream());
        unquoted =
                new ByteTrie(bytes, IntStream.range(0, size).filter(id -> bytes[id].length > 0 && !hasQuote.get(id)));
        int[] counts = new int[size];
        int room = unquoted.height();
        unquoted.walk(
                StringTerm.start(RegularLanguage.ANY, 0, room),
                StringTerm::after,
                (end, id) -> counts[id] = room - end.most() + (end.betweenCharacters() ? 0 : 1));
        characters = counts;
    }

    /**
     * Indexes a vocabulary.
     *
     * @param bytesOf a token's bytes, or null for a special or unused id
     * @param isEnd whether a token ends the text
     */
    public static TokenIndex of(int vocabularySize, IntFunction<byte @Nullable []> bytesOf, IntPredicate isEnd) {
        return new TokenIndex(vocabularySize, bytesOf, isEnd);
    }

    int size() {
        return bytes.length;
    }

    /** Returns a token's bytes, which are empty if it is special. */
    byte[] bytes(int token) {
        return bytes[token];
    }

    BitSet ends() {
        return ends;
    }

    ByteTrie quoted() {
        return quoted;
    }

    ByteTrie unquoted() {
        return unquoted;
    }

    /** Returns the tokens with no quotation mark that can continue {@code text}. The caller must not change the set. */
    BitSet within(StringTerm text, GrammarBudget budget) {
        StringTerm seen = text.asSeenWithin(unquoted.height());
        Key key = new Key(seen.language().identity(), seen.state(), seen.least(), seen.most(), seen.spelling());
        synchronized (kept) {
            BitSet known = kept.get(key);
            if (known != null) {
                return known;
            }
        }
        BitSet fitting = new BitSet(bytes.length);
        if (seen.language().equals(RegularLanguage.ANY) && seen.betweenCharacters()) {
            budget.spend(characters.length / 16);
            for (int id = 0; id < characters.length; id++) {
                if (characters[id] > 0 && characters[id] <= seen.most()) {
                    fitting.set(id);
                }
            }
        } else {
            unquoted.walk(
                    seen,
                    (rest, nextByte) -> {
                        budget.spend(1);
                        return rest.after(nextByte);
                    },
                    (_, id) -> fitting.set(id));
        }
        synchronized (kept) {
            kept.put(key, fitting);
            if (kept.size() > MAX_KEPT) {
                kept.pollFirstEntry();
            }
        }
        return fitting;
    }
}
