package dev.isomer.models.reranking;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.text.Encoding;
import dev.isomer.text.Tokenizer;
import java.util.Arrays;
import java.util.stream.IntStream;

/**
 * A query and a passage as the tokenizer joins any pair, such as {@code [CLS] query [SEP] passage [SEP]}.
 *
 * @param prompt put before the query
 * @param typed whether the model is given the tokenizer's type ids, and not zeros
 */
record CrossEncoderFormat(Tokenizer tokenizer, String prompt, boolean typed) implements PairFormat {
    /** Its tokens show where a passage's go. */
    private static final String PLACEHOLDER = "a 1.";

    @Override
    public PairFrame frame(String query) {
        Encoding pair = tokenizer.encode(prompt + query, PLACEHOLDER);
        int gap = IntStream.range(0, pair.size())
                .filter(token -> pair.sequence(token) == 1)
                .findFirst()
                .orElseThrow(() -> new IsomerException(
                        Reason.UNSUPPORTED, "The reranker's tokenizer gives no tokens for plain text."));
        int[] ids = pair.ids();
        int[] types = typed ? pair.typeIds() : new int[ids.length];
        int[] kept = IntStream.range(0, ids.length)
                .filter(token -> pair.sequence(token) != 1)
                .toArray();
        return new PairFrame(pick(ids, kept), pick(types, kept), gap, types[gap]);
    }

    private static int[] pick(int[] values, int[] places) {
        return Arrays.stream(places).map(place -> values[place]).toArray();
    }

    @Override
    public int[] passage(String text) {
        return tokenizer.ids(text);
    }
}
