package dev.isomer.models.tokenizer;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.util.OptionalInt;

/** What happens to a text's ids last: the tokens put around them, and the check of their number. Immutable. */
final class Framing {
    private final int[] before;
    private final int[] after;
    private final int truncation;
    private final String source;

    /** Creates one that refuses more than {@code truncation} ids, where {@code source} asks for the rest to be cut. */
    Framing(int[] before, int[] after, int truncation, String source) {
        this.before = before;
        this.after = after;
        this.truncation = truncation;
        this.source = source;
    }

    OptionalInt start() {
        return before.length == 0 ? OptionalInt.empty() : OptionalInt.of(before[0]);
    }

    int[] bare(int[] ids) {
        if (ids.length > truncation) {
            throw new IsomerException(
                    Reason.UNSUPPORTED,
                    source + ": \"truncation\" would cut this text from " + ids.length + " tokens to " + truncation
                            + ", which is not supported. Set it to null to keep the whole text.");
        }
        return ids;
    }

    int[] framed(int[] ids) {
        IntList all = new IntList();
        all.addAll(before);
        all.addAll(ids);
        all.addAll(after);
        return bare(all.toArray());
    }
}
