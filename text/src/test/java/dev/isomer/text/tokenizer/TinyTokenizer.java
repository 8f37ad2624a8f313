package dev.isomer.text.tokenizer;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;

/** Writes a tiny byte-level {@code tokenizer.json}. A byte's id is its value; 14 merges and two special tokens follow. */
public final class TinyTokenizer {
    /** The id of {@code <|im_start|>}. */
    public static final int IM_START = 270;

    /** The id of {@code <|im_end|>}. */
    public static final int IM_END = 271;

    /** The number of tokens. */
    public static final int SIZE = 272;

    static final String BYTE_LEVEL = "{\"type\": \"ByteLevel\", \"add_prefix_space\": false, \"trim_offsets\": true}";

    private static final List<String> MERGES = List.of(
            "Ġ t", "h e", "Ġt he", "l l", "he ll", "hell o", "Ġ Ġ", "ĠĠ ĠĠ", "1 2", "12 3", "' s", "a a", "Ã ©", "Ċ Ċ");

    private TinyTokenizer() {}

    /** Writes {@code tokenizer.json} into {@code folder}, and returns its path. */
    public static Path write(Path folder) {
        return write(folder, json(Map.of()));
    }

    /** Writes one whose post-processor puts {@code <|im_start|>} before every text. */
    public static Path writeWithStartToken(Path folder) {
        return write(folder, json(Map.of("post_processor", """
                {"type": "TemplateProcessing",
                 "single": [{"SpecialToken": {"id": "<|im_start|>", "type_id": 0}}, {"Sequence": {"id": "A", "type_id": 0}}],
                 "pair": [],
                 "special_tokens": {"<|im_start|>": {"id": "<|im_start|>", "ids": [270], "tokens": ["<|im_start|>"]}}}""")));
    }

    /** Returns the same tokenizer as a GGUF file's keys. */
    public static Map<String, Object> gguf() {
        List<String> tokens = tokens();
        List<Integer> types = new ArrayList<>(Collections.nCopies(tokens.size(), 1));
        tokens.addAll(List.of("<|im_start|>", "<|im_end|>"));
        types.addAll(List.of(3, 3));
        Map<String, Object> keys = new LinkedHashMap<>();
        keys.put("tokenizer.ggml.model", "gpt2");
        keys.put("tokenizer.ggml.pre", "gpt-2");
        keys.put("tokenizer.ggml.tokens", tokens);
        keys.put("tokenizer.ggml.token_type", types);
        keys.put("tokenizer.ggml.merges", MERGES);
        keys.put("tokenizer.ggml.bos_token_id", IM_START);
        keys.put("tokenizer.ggml.eos_token_id", IM_END);
        return keys;
    }

    static Path write(Path folder, String json) {
        try {
            return Files.writeString(folder.resolve("tokenizer.json"), json);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Returns the file's text, with the JSON of some top-level keys replaced. */
    public static String json(Map<String, String> replacements) {
        Map<String, String> root = new LinkedHashMap<>();
        root.put("added_tokens", """
                [{"id": 270, "content": "<|im_start|>", FLAGS}, {"id": 271, "content": "<|im_end|>", FLAGS}]""".replace("FLAGS", """
                "single_word": false, "lstrip": false, "rstrip": false, "normalized": false, "special": true"""));
        root.put("pre_tokenizer", BYTE_LEVEL);
        root.put("decoder", BYTE_LEVEL);
        root.put("model", model());
        root.putAll(replacements);
        StringJoiner json = new StringJoiner(",\n", "{", "}\n");
        root.forEach((key, value) -> json.add(quote(key) + ": " + value));
        return json.toString();
    }

    private static List<String> tokens() {
        List<String> tokens = new ArrayList<>();
        char spare = 256;
        for (int id = 0; id < 256; id++) {
            boolean hidden = id <= 32 || (id >= 127 && id <= 160) || id == 173;
            tokens.add(Character.toString(hidden ? spare++ : id));
        }
        MERGES.forEach(merge -> tokens.add(merge.replace(" ", "")));
        return tokens;
    }

    private static String model() {
        StringJoiner vocabulary = new StringJoiner(", ", "{", "}");
        int id = 0;
        for (String token : tokens()) {
            vocabulary.add(quote(token) + ": " + id++);
        }
        StringJoiner merges = new StringJoiner(", ", "[", "]");
        MERGES.forEach(merge -> merges.add(quote(merge)));
        return "{\"type\": \"BPE\",\n\"vocab\": " + vocabulary + ",\n\"merges\": " + merges + "}";
    }

    static String quote(String text) {
        return '"' + text.replace("\\", "\\\\").replace("\"", "\\\"") + '"';
    }
}
