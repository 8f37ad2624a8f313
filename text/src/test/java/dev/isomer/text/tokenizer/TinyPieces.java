package dev.isomer.text.tokenizer;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import java.util.stream.IntStream;

/** A tiny SentencePiece vocabulary in each of its forms: three special tokens, the bytes, and a few pieces. */
public final class TinyPieces {
    private static final List<String> SPECIAL = List.of("<unk>", "<s>", "</s>");
    private static final List<String> LETTERS = List.of("▁", "t", "h", "e", "a", "😀");

    /** In order of score, which is not that of their ids. */
    private static final List<String> MERGES = List.of("▁ t", "h e", "▁t he", "e a", "a a", "😀 😀", "▁ ▁");

    private static final String STRIP = ", {\"type\": \"Strip\", \"content\": \" \", \"start\": 1, \"stop\": 0}";
    private static final String SPACES =
            "{\"type\": \"Replace\", \"pattern\": {\"String\": \" \"}, \"content\": \"▁\"}";

    private TinyPieces() {}

    /** Returns a {@code tokenizer.json} like Llama 2's. */
    public static String legacy() {
        return json(
                "{\"type\": \"Sequence\", \"normalizers\": [{\"type\": \"Prepend\", \"prepend\": \"▁\"}, " + SPACES
                        + "]}",
                "null",
                STRIP);
    }

    /** Returns one like Mistral's, where {@code settings} are the other keys of its Metaspace step. */
    public static String metaspace(String settings) {
        return json("null", "{\"type\": \"Metaspace\", \"replacement\": \"▁\", " + settings + "}", STRIP);
    }

    /** Returns one like Gemma's. */
    public static String gemma() {
        return json(SPACES, """
                {"type": "Split", "pattern": {"String": " "}, "behavior": "MergedWithPrevious", "invert": false}""", "");
    }

    /** Returns a GGUF file's keys for {@link #legacy}. */
    public static Map<String, Object> gguf() {
        List<String> tokens = tokens();
        List<String> results =
                MERGES.stream().map(merge -> merge.replace(" ", "")).toList();
        Map<String, Object> keys = new LinkedHashMap<>();
        keys.put("tokenizer.ggml.model", "llama");
        keys.put("tokenizer.ggml.tokens", tokens);
        keys.put(
                "tokenizer.ggml.scores",
                tokens.stream().map(token -> -1f - results.indexOf(token)).toList());
        keys.put(
                "tokenizer.ggml.token_type",
                IntStream.range(0, tokens.size())
                        .mapToObj(id -> id == 0 ? 2 : id < 3 ? 3 : id < 259 ? 6 : 1)
                        .toList());
        return keys;
    }

    private static List<String> tokens() {
        List<String> tokens = new ArrayList<>(SPECIAL);
        IntStream.range(0, 256).forEach(b -> tokens.add("<0x%02X>".formatted(b)));
        MERGES.reversed().forEach(merge -> tokens.add(merge.replace(" ", "")));
        tokens.addAll(LETTERS);
        return tokens;
    }

    private static String json(String normalizer, String preTokenizer, String strip) {
        StringJoiner added = new StringJoiner(", ");
        SPECIAL.forEach(token -> added.add("""
                {"id": %d, "content": "%s", "special": true, "normalized": false,
                 "single_word": false, "lstrip": false, "rstrip": false}""".formatted(SPECIAL.indexOf(token), token)));
        StringJoiner vocabulary = new StringJoiner(", ");
        int id = 0;
        for (String token : tokens()) {
            vocabulary.add(TinyTokenizer.quote(token) + ": " + id++);
        }
        return """
                {"added_tokens": [%s], "normalizer": %s, "pre_tokenizer": %s,
                 "decoder": {"type": "Sequence", "decoders": [
                   {"type": "Replace", "pattern": {"String": "▁"}, "content": " "},
                   {"type": "ByteFallback"}, {"type": "Fuse"}%s]},
                 "model": {"type": "BPE", "byte_fallback": true, "unk_token": "<unk>", "fuse_unk": true,
                   "merges": ["%s"], "vocab": {%s}}}
                """.formatted(added, normalizer, preTokenizer, strip, String.join("\", \"", MERGES), vocabulary);
    }
}
