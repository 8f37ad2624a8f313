package dev.isomer.text.tokenizer;

import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** Byte-pair encoding of one word, in O(n log n). Immutable. */
final class Bpe implements WordModel {
    private static final int GONE = -1;

    /** The most symbols that are merged at once, which bounds the memory that a long word takes. */
    static final int WINDOW = 1 << 14;

    private final Vocabulary vocabulary;
    private final Merges merges;
    private final boolean ignoreMerges;
    private final @Nullable ByteFallback fallback;
    private final int unknownId;
    private final boolean fuseUnknown;

    /**
     * Creates a model.
     *
     * @param ignoreMerges whether a word that is itself a token skips the merges
     * @param fallback if not null, spells a character that has no token
     * @param unknownId stands for a character that cannot be spelled; -1 drops such characters
     * @param fuseUnknown whether a run of such characters gives one {@code unknownId}
     */
    Bpe(
            Vocabulary vocabulary,
            Merges merges,
            boolean ignoreMerges,
            @Nullable ByteFallback fallback,
            int unknownId,
            boolean fuseUnknown) {
        this.fallback = fallback;
        this.vocabulary = vocabulary;
        this.merges = merges;
        this.ignoreMerges = ignoreMerges;
        this.unknownId = unknownId;
        this.fuseUnknown = fuseUnknown;
    }

    static Bpe read(Vocabulary vocabulary, TableReader in) {
        Merges merges = in.flag() ? new ScoredMerges(vocabulary, in) : new ListedMerges(vocabulary, in);
        boolean ignoreMerges = in.flag();
        ByteFallback fallback = in.flag() ? new ByteFallback(vocabulary) : null;
        int unknownId = in.integer();
        in.require(
                unknownId == -1 || vocabulary.token(unknownId) != null, "the unknown token is not in the vocabulary");
        return new Bpe(vocabulary, merges, ignoreMerges, fallback, unknownId, in.flag());
    }

    void write(TableWriter out) {
        merges.write(out.flag(merges instanceof ScoredMerges));
        out.flag(ignoreMerges).flag(fallback != null).integer(unknownId).flag(fuseUnknown);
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
        char[] chars = word.toCharArray();
        int whole = ignoreMerges ? vocabulary.id(chars, 0, chars.length) : -1;
        if (whole >= 0) {
            out.add(whole);
            if (spans != null) {
                spans.add(0, chars.length);
            }
            return;
        }
        int size = out.size();
        IntList bytes = spans == null ? null : new IntList();
        for (int window = WINDOW; !encodeInWindows(chars, window, out, enough, bytes); window *= 8) {
            out.truncate(size);
            if (bytes != null) {
                bytes.truncate(0);
            }
        }
        if (spans != null && bytes != null) {
            locate(word, bytes, spans);
        }
    }

    /**
     * Lays tokens of so many UTF-8 bytes end to end over a word. As in {@code tokenizers}, a character that was dropped leaves no
     * gap.
     */
    private static void locate(String word, IntList bytes, IntList spans) {
        int end = 0;
        // The bytes of the character before end that no token has taken.
        int spare = 0;
        for (int i = 0; i < bytes.size(); i++) {
            int start = spare == 0 ? end : word.offsetByCodePoints(end, -1);
            for (spare -= bytes.get(i); spare < 0; ) {
                int c = word.codePointAt(end);
                spare += ByteAlphabet.utf8Length(c);
                end += Character.charCount(c);
            }
            spans.add(start, end);
        }
    }

    /**
     * Merges windows that overlap by an eighth. Tokens are a word's encoding exactly if each two neighbours are the encoding
     * of their own text. So two windows join without error if they share a token, and this returns false if they do not.
     *
     * @param bytes if not null, gets the number of UTF-8 bytes that each token stands for
     */
    private boolean encodeInWindows(char[] chars, int window, IntList out, int enough, @Nullable IntList bytes) {
        IntList symbols = new IntList();
        IntList widths = new IntList(0);
        int shared = GONE;
        boolean afterUnknown = false;
        for (int at = 0; at < chars.length && out.size() <= enough; ) {
            for (int full = symbols.size() + window; at < chars.length && symbols.size() < full; ) {
                int c = Character.codePointAt(chars, at);
                int width = Character.charCount(c);
                afterUnknown = !spell(chars, at, width, afterUnknown, symbols);
                if (bytes != null) {
                    measure(ByteAlphabet.utf8Length(c), symbols.size() - widths.size(), widths);
                }
                at += width;
            }
            int[] ids = symbols.toArray();
            merge(ids, ids.length);
            if (shared != GONE && ids[0] != shared) {
                return false;
            }
            int settled = ids.length;
            if (at < chars.length) {
                settled -= window / 8;
                while (ids[settled] == GONE) {
                    settled--;
                }
                shared = ids[settled];
            }
            for (int i = 0; i < settled; i++) {
                if (ids[i] != GONE) {
                    out.add(ids[i]);
                }
            }
            symbols.removeFirst(settled);
            if (bytes != null) {
                for (int i = 0; i < settled; i++) {
                    bytes.add(widths.get(i) + (ids[i] == GONE ? bytes.removeLast() : 0));
                }
                widths.removeFirst(settled);
            }
        }
        return true;
    }

    /** Shares a character's bytes among the symbols that it added. If there are none, it was fused or dropped. */
    private void measure(int bytes, int symbols, IntList widths) {
        for (int i = 0; i < symbols; i++) {
            widths.add(bytes / symbols);
        }
        if (symbols == 0 && unknownId >= 0) {
            widths.add(widths.removeLast() + bytes);
        }
    }

    /** Appends the tokens that one character starts as, and returns whether the vocabulary can spell it. */
    private boolean spell(char[] chars, int at, int width, boolean afterUnknown, IntList symbols) {
        int id = vocabulary.id(chars, at, at + width);
        boolean unknown = id < 0 && (fallback == null || !fallback.spell(new String(chars, at, width), symbols));
        if (id >= 0) {
            symbols.add(id);
        } else if (unknown && unknownId >= 0 && !(fuseUnknown && afterUnknown)) {
            symbols.add(unknownId);
        }
        return !unknown;
    }

    /** Joins pairs by rank, leftmost first. A result takes the left token's place, and the right becomes GONE. */
    private void merge(int[] ids, int count) {
        int[] next = new int[count];
        int[] previous = new int[count];
        Candidates queue = new Candidates();
        for (int i = 0; i < count; i++) {
            next[i] = i + 1;
            previous[i] = i - 1;
            if (i > 0) {
                queue.offer(merges.rank(ids[i - 1], ids[i]), i - 1);
            }
        }
        while (queue.size > 0) {
            long best = queue.poll();
            int rank = (int) (best >>> 32);
            int left = (int) best;
            int right = next[left];
            if (ids[left] == GONE || right == count || merges.rank(ids[left], ids[right]) != rank) {
                continue; // Another merge has taken one of the two since they were queued.
            }
            ids[left] = merges.result(ids[left], ids[right]);
            ids[right] = GONE;
            next[left] = next[right];
            if (next[left] < count) {
                previous[next[left]] = left;
                queue.offer(merges.rank(ids[left], ids[next[left]]), left);
            }
            if (previous[left] >= 0) {
                queue.offer(merges.rank(ids[previous[left]], ids[left]), previous[left]);
            }
        }
    }

    /** A binary min-heap of a rank in the high half and a position in the low. */
    private static final class Candidates {
        private long[] heap = new long[8];
        private int size;

        void offer(int rank, int position) {
            if (rank < 0) {
                return;
            }
            if (size == heap.length) {
                heap = Arrays.copyOf(heap, size * 2);
            }
            long entry = (long) rank << 32 | position;
            int at = size++;
            while (at > 0 && heap[(at - 1) / 2] > entry) {
                heap[at] = heap[(at - 1) / 2];
                at = (at - 1) / 2;
            }
            heap[at] = entry;
        }

        long poll() {
            long least = heap[0];
            long last = heap[--size];
            int at = 0;
            for (int child = 1; child < size; child = 2 * at + 1) {
                if (child + 1 < size && heap[child + 1] < heap[child]) {
                    child++;
                }
                if (last <= heap[child]) {
                    break;
                }
                heap[at] = heap[child];
                at = child;
            }
            heap[at] = last;
            return least;
        }
    }
}
