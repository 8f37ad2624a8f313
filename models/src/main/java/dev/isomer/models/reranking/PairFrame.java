package dev.isomer.models.reranking;

import dev.isomer.models.encoder.Tokens;
import java.util.Arrays;

/** The tokens of a query and those that the model adds, with a gap for a passage. Immutable. */
final class PairFrame {
    private final int[] ids;
    private final int[] types;
    private final int gap;
    private final int passageType;

    /** Takes the tokens on both sides of the gap, and the number of those before it. */
    PairFrame(int[] ids, int[] types, int gap, int passageType) {
        this.ids = ids;
        this.types = types;
        this.gap = gap;
        this.passageType = passageType;
    }

    int length() {
        return ids.length;
    }

    /** Returns the tokens with {@code passage[from, to)} in the gap. */
    Tokens around(int[] passage, int from, int to) {
        int[] passageTypes = new int[to - from];
        Arrays.fill(passageTypes, passageType);
        return new Tokens(inserted(ids, Arrays.copyOfRange(passage, from, to)), inserted(types, passageTypes));
    }

    private int[] inserted(int[] outer, int[] inner) {
        int[] all = Arrays.copyOf(outer, outer.length + inner.length);
        System.arraycopy(inner, 0, all, gap, inner.length);
        System.arraycopy(outer, gap, all, gap + inner.length, outer.length - gap);
        return all;
    }
}
