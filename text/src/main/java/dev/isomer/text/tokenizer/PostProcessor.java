package dev.isomer.text.tokenizer;

import java.util.OptionalInt;

/** The tokens that a model expects around a text. Immutable. */
final class PostProcessor {
    private final int[] before;
    private final int[] after;

    PostProcessor(int[] before, int[] after) {
        this.before = before;
        this.after = after;
    }

    static PostProcessor read(TableReader in) {
        PostProcessor framing =
                new PostProcessor(in.ints(0, TokenizerTables.ID_LIMIT), in.ints(0, TokenizerTables.ID_LIMIT));
        in.require(framing.size() <= PipelineJson.MAX_FRAMING_IDS, "too many tokens surround a text");
        return framing;
    }

    void write(TableWriter out) {
        out.ints(before).ints(after);
    }

    OptionalInt start() {
        return before.length == 0 ? OptionalInt.empty() : OptionalInt.of(before[0]);
    }

    int size() {
        return before.length + after.length;
    }

    /** Returns {@code ids[from, to)} between the tokens. */
    int[] around(int[] ids, int from, int to) {
        int[] all = new int[size() + to - from];
        System.arraycopy(before, 0, all, 0, before.length);
        System.arraycopy(ids, from, all, before.length, to - from);
        System.arraycopy(after, 0, all, all.length - after.length, after.length);
        return all;
    }
}
