package dev.isomer.text.chat;

import dev.isomer.text.grammar.Grammar;
import dev.isomer.text.tokenizer.TokenizerPipeline;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * The tokens with which a model writes markers. A marker that has none is written as ordinary text.
 *
 * @param vocabulary the number of the model's logits
 */
record MarkerTokens(TokenizerPipeline tokenizer, int vocabulary) {
    /** More tokens than a marker, a label and the white space after them take. */
    private static final int TAIL = 32;

    OptionalInt id(String marker) {
        return tokenizer.id(marker).stream().filter(id -> id < vocabulary).findFirst();
    }

    int[] ids(String marker) {
        OptionalInt id = id(marker);
        return id.isPresent() ? new int[] {id.getAsInt()} : tokenizer.encode(marker);
    }

    /** Returns, by id, those of {@code markers} that have a token. */
    Map<Integer, String> byId(List<String> markers) {
        Map<Integer, String> spellings = new HashMap<>();
        markers.forEach(marker -> id(marker).ifPresent(id -> spellings.put(id, marker)));
        return spellings;
    }

    Grammar grammar(String marker) {
        OptionalInt id = marker.isEmpty() ? OptionalInt.empty() : id(marker);
        return id.isPresent() ? Grammar.token(id.getAsInt()) : Grammar.literal(marker);
    }

    /** Returns whether a prompt ends with a marker and a label, apart from white space. */
    boolean ends(int[] prompt, String marker, String label) {
        int[] tail = Arrays.copyOfRange(prompt, Math.max(0, prompt.length - TAIL), prompt.length);
        OptionalInt id = id(marker);
        if (id.isEmpty()) {
            return spelled(tail, 0).stripTrailing().endsWith(marker + label.strip());
        }
        return IntStream.range(0, tail.length)
                .anyMatch(at -> tail[at] == id.getAsInt()
                        && spelled(tail, at + 1).strip().equals(label.strip()));
    }

    private String spelled(int[] ids, int from) {
        var stream = tokenizer.newContinuation();
        return Arrays.stream(ids, from, ids.length)
                .mapToObj(id -> tokenizer.isSpecial(id) ? tokenizer.token(id) : stream.accept(id))
                .collect(Collectors.joining());
    }
}
