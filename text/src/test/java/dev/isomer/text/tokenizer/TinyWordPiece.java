package dev.isomer.text.tokenizer;

import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** An uncased WordPiece tokenizer laid out as BERT's, which spells any word of ASCII letters and digits. */
public final class TinyWordPiece {
    public static final int PAD = 0;
    public static final int UNKNOWN = 1;
    public static final int CLS = 2;
    public static final int SEP = 3;

    /** The tokens in the order of their ids. */
    public static final List<String> TOKENS = tokens();

    private static final int SPECIALS = 5;

    private TinyWordPiece() {}

    private static List<String> tokens() {
        List<String> tokens = new ArrayList<>(List.of("[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"));
        tokens.addAll(List.of("hello", "world", "the", "cat", "play", "##ing", "##ed", ".", ",", "!", "?", "'", "中"));
        for (char c : "abcdefghijklmnopqrstuvwxyz0123456789".toCharArray()) {
            tokens.addAll(List.of("" + c, "##" + c));
        }
        return List.copyOf(tokens);
    }

    /** Returns the text of a {@code vocab.txt}. */
    public static String vocabulary() {
        return String.join("\n", TOKENS) + "\n";
    }

    /** Returns the text of a {@code tokenizer.json}, which asks for truncation and padding as published ones do. */
    public static String json() {
        return """
                {"truncation": {"max_length": 8}, "padding": {"strategy": {"Fixed": 8}},
                 "added_tokens": [%s],
                 "normalizer": {"type": "BertNormalizer", "clean_text": true, "handle_chinese_chars": true,
                  "strip_accents": null, "lowercase": true},
                 "pre_tokenizer": {"type": "BertPreTokenizer"},
                 "post_processor": {"type": "BertProcessing", "sep": ["[SEP]", 3], "cls": ["[CLS]", 2]},
                 "decoder": {"type": "WordPiece", "prefix": "##", "cleanup": true},
                 "model": {"type": "WordPiece", "unk_token": "[UNK]", "continuing_subword_prefix": "##",
                  "max_input_chars_per_word": 100, "vocab": {%s}}}
                """.formatted(
                        entries(SPECIALS, "{\"content\": \"%s\", \"id\": %d, \"special\": true}"),
                        entries(TOKENS.size(), "\"%s\": %d"));
    }

    private static String entries(int count, String format) {
        return IntStream.range(0, count)
                .mapToObj(id -> format.formatted(TOKENS.get(id), id))
                .collect(Collectors.joining(", "));
    }
}
