package dev.isomer.text.tokenizer;

import dev.isomer.text.Encoding;
import java.util.Arrays;
import java.util.List;

/** The tokens of one or two texts, set into a template. Immutable. */
public final class FramedTokens implements Encoding {
    private final int[] ids;
    private final int[] typeIds;
    private final int[] starts;
    private final int[] ends;
    private final int[] words;
    private final byte[] sequences;
    private final boolean truncated;

    FramedTokens(PostProcessor.Template template, List<TokenList> texts, boolean truncated) {
        int size = template.specialTokens();
        for (TokenList text : texts) {
            size += text.size();
        }
        ids = new int[size];
        typeIds = new int[size];
        starts = new int[size];
        ends = new int[size];
        words = new int[size];
        sequences = new byte[size];
        this.truncated = truncated;
        int at = 0;
        for (PostProcessor.Slot slot : template.slots()) {
            int end = at + 1;
            if (slot.sequence() == NONE) {
                ids[at] = slot.id();
                words[at] = NONE;
            } else {
                TokenList text = texts.get(slot.sequence());
                text.copyTo(ids, starts, ends, words, at);
                end = at + text.size();
            }
            Arrays.fill(typeIds, at, end, slot.typeId());
            Arrays.fill(sequences, at, end, (byte) slot.sequence());
            at = end;
        }
    }

    @Override
    public int size() {
        return ids.length;
    }

    @Override
    public int[] ids() {
        return ids.clone();
    }

    @Override
    public int[] typeIds() {
        return typeIds.clone();
    }

    @Override
    public int[] specialTokensMask() {
        int[] mask = new int[ids.length];
        Arrays.setAll(mask, token -> sequences[token] == NONE ? 1 : 0);
        return mask;
    }

    @Override
    public int start(int token) {
        return starts[token];
    }

    @Override
    public int end(int token) {
        return ends[token];
    }

    @Override
    public int word(int token) {
        return words[token];
    }

    @Override
    public int sequence(int token) {
        return sequences[token];
    }

    @Override
    public boolean truncated() {
        return truncated;
    }

    @Override
    public String toString() {
        return "Encoding" + Arrays.toString(ids);
    }
}
