package dev.isomer.text.tokenizer;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.Base64;

/** A Unigram tokenizer laid out as XLM-RoBERTa's. Its normalizer's rules turn ª into a, and U+0001 into nothing. */
public final class TinyUnigram {
    private TinyUnigram() {}

    /** Returns the text of a {@code tokenizer.json}. */
    public static String json() {
        return json("""
                {"type": "Sequence", "normalizers": [{"type": "Precompiled", "precompiled_charsmap": "%s"},
                 {"type": "Strip", "strip_left": false, "strip_right": true},
                 {"type": "Replace", "pattern": {"Regex": " {2,}"}, "content": " "}]}""".formatted(charsMap()));
    }

    static String json(String normalizer) {
        return """
                {"added_tokens": [{"id": 0, "content": "<s>", "special": true},
                  {"id": 1, "content": "</s>", "special": true}],
                 "normalizer": %s,
                 "pre_tokenizer": {"type": "Sequence", "pretokenizers": [{"type": "WhitespaceSplit"},
                  {"type": "Metaspace", "replacement": "▁", "add_prefix_space": true}]},
                 "post_processor": {"type": "RobertaProcessing", "sep": ["</s>", 1], "cls": ["<s>", 0]},
                 "decoder": {"type": "Metaspace", "replacement": "▁", "add_prefix_space": true},
                 "model": {"type": "Unigram", "unk_id": 2, "byte_fallback": false, "vocab": [["<s>", 0.0],
                  ["</s>", 0.0], ["<unk>", 0.0], ["▁", -1.0], ["a", -3.0], ["b", -3.0], ["c", -9.0], ["▁ab", -2.0],
                  ["bc", -2.5], ["▁a", -2.0], ["bb", -4e0], ["😀", -5], ["<0xC3>", 0.0], ["<0xA9>", 0.0]]}}
                """.formatted(normalizer);
    }

    /** A unit holds a label, at bit 8 whether a rule ends, and from bit 10 where its children lie, relative by XOR. */
    static String charsMap() {
        int[] units = new int[0xC3];
        units[0x01] = 0x01 | 0x100 | (0x01 ^ 0x02) << 10;
        units[0x02] = 0x8000_0001;
        units[0xC2] = 0xC2 | (0xC2 ^ 0xA0) << 10;
        units[0xA0 ^ 0xAA] = 0xAA | 0x100 | (0xA0 ^ 0xAA ^ 0x03) << 10;
        units[0x03] = 0x8000_0000;
        ByteBuffer bytes = ByteBuffer.allocate(4 + 4 * units.length + 2).order(ByteOrder.LITTLE_ENDIAN);
        bytes.putInt(4 * units.length);
        for (int unit : units) {
            bytes.putInt(unit);
        }
        return Base64.getEncoder()
                .encodeToString(
                        bytes.put("a\0".getBytes(StandardCharsets.UTF_8)).array());
    }
}
