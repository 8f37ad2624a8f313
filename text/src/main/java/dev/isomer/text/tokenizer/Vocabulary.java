package dev.isomer.text.tokenizer;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import org.jspecify.annotations.Nullable;

/** A model's tokens and their ids, which may have gaps. Immutable. */
final class Vocabulary {
    /** Ids stay below this, which is 16 times the largest vocabularies in use. */
    static final int MAX_SIZE = 1 << 22;

    private final StringPool tokens;
    private final int[] ids;

    // Both tables hold an index into tokens plus one, so that 0 is a free place.
    private final int[] byText;
    private final int[] byId;

    /** Takes over {@code tokens} and their {@code ids}, which lie in {@code [0, MAX_SIZE)}. */
    Vocabulary(StringPool tokens, int[] ids, String source) {
        this(tokens, ids, false, source);
    }

    /** As above, but if {@code mayRepeat}, a repeated token keeps all its ids, and is found under the last. */
    Vocabulary(StringPool tokens, int[] ids, boolean mayRepeat, String source) {
        this.tokens = tokens;
        this.ids = ids;
        int largest = -1;
        for (int id : ids) {
            largest = id > largest ? id : largest;
        }
        byId = new int[largest + 1];
        byText = new int[Integer.highestOneBit(ids.length + 1) * 4];
        for (int entry = 0; entry < ids.length; entry++) {
            index(entry, mayRepeat, source);
        }
    }

    private Vocabulary(StringPool tokens, int[] ids, int[] byText, int[] byId) {
        this.tokens = tokens;
        this.ids = ids;
        this.byText = byText;
        this.byId = byId;
    }

    static Vocabulary read(TableReader in) {
        StringPool tokens = StringPool.read(in);
        int[] byId = new int[in.integer(0, MAX_SIZE + 1)];
        int[] ids = in.ints(0, byId.length);
        in.require(ids.length == tokens.size(), "the tokens and their ids differ in number");
        for (int entry = 0; entry < ids.length; entry++) {
            if (byId[ids[entry]] != 0) {
                throw in.damaged("two tokens have the id " + ids[entry]);
            }
            byId[ids[entry]] = entry + 1;
        }
        return new Vocabulary(tokens, ids, in.hashTable(ids.length), byId);
    }

    void write(TableWriter out) {
        tokens.write(out);
        out.integer(size()).ints(ids).ints(byText);
    }

    /** Numbers {@code tokens} from 0. A repeated one keeps all its ids, and is found under the last. */
    static Vocabulary inOrder(StringPool tokens, String source) {
        int[] ids = new int[tokens.size()];
        for (int id = 0; id < ids.length; id++) {
            ids[id] = id;
        }
        return new Vocabulary(tokens, ids, true, source);
    }

    private void index(int entry, boolean mayRepeat, String source) {
        int slot = slot(tokens.chars(), tokens.start(entry), tokens.start(entry + 1));
        int id = ids[entry];
        if ((byText[slot] != 0 && !mayRepeat) || byId[id] != 0) {
            String repeated = byText[slot] != 0 ? "token \"" + tokens.get(entry) + "\"" : "id " + id;
            throw new IsomerException(
                    Reason.INVALID_INPUT, source + ": the vocabulary has the " + repeated + " twice.");
        }
        byText[slot] = entry + 1;
        byId[id] = entry + 1;
    }

    /** Returns the number of tokens. */
    int count() {
        return ids.length;
    }

    /** Returns the largest id plus one. */
    int size() {
        return byId.length;
    }

    /** Returns the id of {@code token}, or -1. */
    int id(String token) {
        return id(token.toCharArray(), 0, token.length());
    }

    /** Returns the id of the token in {@code text[from, to)}, or -1. */
    int id(char[] text, int from, int to) {
        int entry = byText[slot(text, from, to)];
        return entry == 0 ? -1 : ids[entry - 1];
    }

    /** Returns the id of the token that two tokens spell together, or -1. */
    int joined(int leftId, int rightId) {
        int left = byId[leftId] - 1;
        int right = byId[rightId] - 1;
        int middle = tokens.start(left + 1) - tokens.start(left);
        char[] text = new char[middle + tokens.start(right + 1) - tokens.start(right)];
        System.arraycopy(tokens.chars(), tokens.start(left), text, 0, middle);
        System.arraycopy(tokens.chars(), tokens.start(right), text, middle, text.length - middle);
        return id(text, 0, text.length);
    }

    @Nullable
    String token(int id) {
        return id < 0 || id >= byId.length || byId[id] == 0 ? null : tokens.get(byId[id] - 1);
    }

    /** Returns the slot that holds the text, or the free one where it belongs. {@link TokenizerTables} relies on this hash. */
    private int slot(char[] text, int from, int to) {
        int hash = 0x811C9DC5; // FNV-1a
        for (int i = from; i < to; i++) {
            hash = (hash ^ text[i]) * 0x01000193;
        }
        int mask = byText.length - 1;
        int slot = (hash ^ hash >>> 15) & mask;
        while (byText[slot] != 0 && !holds(byText[slot] - 1, text, from, to)) {
            slot = (slot + 1) & mask;
        }
        return slot;
    }

    // Arrays.equals is several calls deep, and so slower for short tokens until the JIT has compiled it.
    private boolean holds(int entry, char[] text, int from, int to) {
        int shift = tokens.start(entry) - from;
        if (tokens.start(entry + 1) != to + shift) {
            return false;
        }
        char[] chars = tokens.chars();
        for (int i = from; i < to; i++) {
            if (chars[i + shift] != text[i]) {
                return false;
            }
        }
        return true;
    }
}
