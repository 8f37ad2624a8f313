package dev.isomer.models.tokenizer;

import dev.isomer.compiler.text.JsonObject;
import dev.isomer.models.tokenizer.PreTokenizer.Behavior;
import dev.isomer.models.tokenizer.PreTokenizer.ByteLevel;
import dev.isomer.models.tokenizer.PreTokenizer.Split;
import java.util.List;

/**
 * The steps around the model in a GGUF tokenizer. The file only names them, so they are given here as the family's own
 * {@code tokenizer.json} has them.
 *
 * @param ignoreMerges whether a word that is itself a token skips the merges
 * @param addsStart whether a text gets the start token where the file does not say
 */
record GgufPipeline(
        List<Normalization> normalizers,
        List<PreTokenizer> preTokenizers,
        Decoding decoding,
        boolean ignoreMerges,
        boolean addsStart) {
    private static final String PRE = "tokenizer.ggml.pre";
    private static final String LEAD = "[^\\r\\n\\p{L}\\p{N}]?";
    private static final String WORDS = "(?i:'s|'t|'re|'ve|'m|'ll|'d)|" + LEAD + "\\p{L}+";
    private static final String SIGNS = " ?[^\\s\\p{L}\\p{N}]+";
    private static final String SPACES = "\\s*[\\r\\n]+|\\s+(?!\\S)|\\s+";
    private static final String UPPER = "[\\p{Lu}\\p{Lt}\\p{Lm}\\p{Lo}\\p{M}]";
    private static final String LOWER = "[\\p{Ll}\\p{Lm}\\p{Lo}\\p{M}]";

    static GgufPipeline of(JsonObject metadata) {
        String key = "tokenizer.ggml.model";
        return switch (metadata.string(key)) {
            case "llama" -> sentencePiece(metadata);
            case "gpt2" -> byteLevel(metadata);
            default ->
                throw metadata.unsupported(
                        key,
                        "is " + metadata.string(key)
                                + ", and only gpt2 (byte-level BPE) and llama (SentencePiece) are supported");
        };
    }

    private static GgufPipeline sentencePiece(JsonObject metadata) {
        String collapses = "tokenizer.ggml.remove_extra_whitespaces";
        if (metadata.bool(collapses, false)) {
            throw metadata.unsupported(collapses, "is not supported");
        }
        Normalization spaces = new Normalization.Replace(' ', Decoding.SPACE);
        return metadata.bool("tokenizer.ggml.add_space_prefix", true)
                ? new GgufPipeline(
                        List.of(new Normalization.Prepend(Decoding.SPACE), spaces),
                        List.of(),
                        Decoding.PIECES_AFTER_SPACE,
                        false,
                        true)
                : new GgufPipeline(List.of(spaces), List.of(), Decoding.PIECES, false, true);
    }

    private static GgufPipeline byteLevel(JsonObject metadata) {
        if (!metadata.has(PRE)) {
            throw metadata.unsupported(
                    PRE, "is missing, so the way to split a text is unknown. Convert the model again");
        }
        ByteLevel gpt2 = new ByteLevel(false, true);
        return switch (metadata.string(PRE)) {
            case "gpt-2" -> new GgufPipeline(List.of(), List.of(gpt2), Decoding.BYTE_LEVEL, false, false);
            case "smollm" ->
                new GgufPipeline(
                        List.of(),
                        List.of(new Split(Regex.compile(PipelineJson.DIGIT), Behavior.ISOLATED, false), gpt2),
                        Decoding.BYTE_LEVEL,
                        false,
                        false);
            case "qwen2", "deepseek-r1-qwen" ->
                new GgufPipeline(
                        List.of(UnicodeNormalization.NFC),
                        splitInto(WORDS, "\\p{N}", SIGNS + "[\\r\\n]*", SPACES),
                        Decoding.BYTE_LEVEL,
                        false,
                        false);
            case "llama-bpe", "llama3", "llama-v3" ->
                new GgufPipeline(
                        List.of(),
                        splitInto(WORDS, "\\p{N}{1,3}", SIGNS + "[\\r\\n]*", SPACES),
                        Decoding.BYTE_LEVEL,
                        true,
                        true);
            case "smaug-bpe" ->
                new GgufPipeline(
                        List.of(),
                        splitInto(WORDS, "\\p{N}{1,3}", SIGNS + "[\\r\\n]*", SPACES),
                        Decoding.BYTE_LEVEL,
                        false,
                        false);
            case "tekken" ->
                new GgufPipeline(
                        List.of(),
                        splitInto(
                                LEAD + UPPER + "*" + LOWER + "+",
                                LEAD + UPPER + "+" + LOWER + "*",
                                "\\p{N}",
                                SIGNS + "[\\r\\n/]*",
                                SPACES),
                        Decoding.BYTE_LEVEL,
                        true,
                        true);
            default ->
                throw metadata.unsupported(
                        PRE,
                        "is " + metadata.string(PRE)
                                + ", which is not supported. These are: gpt-2, smollm, qwen2, deepseek-r1-qwen, llama-bpe, smaug-bpe, tekken");
        };
    }

    private static List<PreTokenizer> splitInto(String... patterns) {
        return List.of(
                new Split(Regex.compile(String.join("|", patterns)), Behavior.ISOLATED, false),
                new ByteLevel(false, false));
    }
}
