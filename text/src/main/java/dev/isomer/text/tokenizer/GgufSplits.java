package dev.isomer.text.tokenizer;

import java.util.List;
import java.util.Optional;
import java.util.Set;

/**
 * What each value of {@code tokenizer.ggml.pre} means in llama.cpp. Its patterns are not always those of the model's
 * {@code tokenizer.json}: it knows the case only of ASCII letters, and some of its classes leave out white space.
 */
final class GgufSplits {
    /** A word that is itself a token skips the merges. */
    static final Set<String> IGNORING_MERGES = names("""
            llama3 llama-v3 llama-bpe falcon3 falcon-h1 midm-2.0 jina-v5-nano lfm2 tekken pixtral tekken-num3
            minicpm5 youtu glm4 glm5 inkling2 granite-embed-multi-97m""");

    /** A text gets the start token where the file does not say. */
    static final Set<String> ADDING_START = names("""
            llama3 llama-v3 llama-bpe falcon3 falcon-h1 midm-2.0 jina-v5-nano lfm2 tekken pixtral tekken-num3
            chameleon gemma4""");

    /** Tokens are spelled as SentencePiece spells them, and not as bytes. */
    static final Set<String> OF_PIECES = names("sarvam-moe domyn-small gemma4");

    private static final String ENDING = "'(?:[sStTmMdD]|[rRvV][eE]|[lL][lL])";
    private static final String LEAD = "[^\\r\\n\\p{L}\\p{N}]?";
    private static final String WORD = ENDING + "|" + LEAD + "\\p{L}+";
    private static final String LETTER_OR_MARK = "[\\p{L}\\p{M}]";
    private static final String UPPER = "[\\p{L}\\p{M}&&[^a-z]]";
    private static final String LOWER = "[\\p{L}\\p{M}&&[^A-Z]]";
    private static final String CASED_WORD = LEAD + UPPER + "*" + LOWER + "+|" + LEAD + UPPER + "+" + LOWER + "*";
    private static final String MARKED_WORD = LEAD + LETTER_OR_MARK + "+(?:" + ENDING + ")?";
    private static final String DIGIT = "\\p{N}";
    private static final String DIGITS = "\\p{N}+";
    private static final String TRIPLE = "\\p{N}{1,3}";
    private static final String WHOLE_TRIPLES_AHEAD = "(?=(?:\\p{N}{3})*(?!\\p{N}))";
    private static final String AFTER_TRIPLE = "(?<=\\p{N})" + WHOLE_TRIPLES_AHEAD;
    private static final String SIGNS = " ?[^\\s\\p{L}\\p{N}]+";
    private static final String SIGNS_AND_BREAKS = SIGNS + "[\\r\\n]*";
    private static final String SIGNS_AND_SLASHES = SIGNS + "[\\r\\n/]*";
    private static final String SYMBOLS = " ?[\\p{P}\\p{S}]+";
    private static final String ASCII_SIGN = "[!-/:-@\\[-`{-~]";
    private static final String SIGNED_WORD =
            ASCII_SIGN + "[A-Za-z]+|[^\\r\\n\\p{L}\\p{P}\\p{S}]?" + LETTER_OR_MARK + "+";
    private static final String BLANKS = "\\s+(?!\\S)|\\s+";
    private static final String SPACES = "\\s*[\\r\\n]+|" + BLANKS;
    private static final String LINES = "[^\\n]+|\\n+";
    private static final String GPT2 = any("'(?:[stmd]|[rv]e|ll)| ?\\p{L}+| ?\\p{N}+", SIGNS, BLANKS);
    static final String QWEN2 = any(WORD, DIGIT, SIGNS_AND_BREAKS, SPACES);
    private static final String DEEPSEEK3 = any(SIGNED_WORD, SYMBOLS + "[\\r\\n]*", SPACES);
    private static final String JAPANESE = "[" + ranges("4E00-9FA5 3040-30FF") + "]+";
    private static final String ASIAN = "[" + ranges("800-9FA5 AC00-D7FF") + "&&\\S]+";
    private static final String BLOOM = " ?[^()\\s|.,!?" + ranges("2026 3001 3002 FF0C 964 6D4 60C") + "]+";

    private GgufSplits() {}

    /** Returns the patterns that divide a text, one after another. Each match is a piece, as is the text between two. */
    static Optional<List<String>> patterns(String name) {
        return Optional.ofNullable(
                switch (name) {
                    case "default" -> List.of("[\\p{P}$+<=>^~|]+", GPT2, DIGITS, "[0-9]{3}");
                    case "falcon" -> List.of("[\\p{P}$+<=>^~|`]+", GPT2, "[0-9]{3}");
                    case "gpt-2",
                            "phi-2",
                            "mpt",
                            "olmo",
                            "jais",
                            "trillion",
                            "granite-docling",
                            "gigachat",
                            "a.x-4.0",
                            "mellum",
                            "exaone4",
                            "modern-bert",
                            "roberta-bpe",
                            "jina-es",
                            "jina-de",
                            "jina-v1-en",
                            "jina-v2-es",
                            "jina-v2-de",
                            "jina-v2-code" -> List.of(GPT2);
                    case "smollm", "starcoder", "refact", "command-r", "codeshell", "exaone", "minerva-7b", "mellum2" ->
                        List.of(DIGIT, GPT2);
                    case "chameleon" ->
                        List.of(
                                "<sentinel:[0-9]+>",
                                "IMGIMG[A-I]{1,4}Z",
                                "[\\t\\n]| {4}| {2}",
                                DIGIT,
                                "\\p{P}|" + ASCII_SIGN,
                                GPT2);
                    case "llama3",
                            "llama-v3",
                            "llama-bpe",
                            "falcon3",
                            "falcon-h1",
                            "midm-2.0",
                            "jina-v5-nano",
                            "lfm2",
                            "dbrx",
                            "smaug-bpe",
                            "chatglm-bpe",
                            "glm4",
                            "glm5" -> List.of(any(WORD, TRIPLE, SIGNS_AND_BREAKS, SPACES));
                    case "jais-2" ->
                        List.of(
                                any(
                                        WORD,
                                        TRIPLE,
                                        SIGNS_AND_BREAKS,
                                        "\\s*[\\r\\n]+",
                                        "(?:\\s{512}|\\s{256}|\\s{128}|\\s{64}|\\s{32}|\\s{16}|\\s{8}|\\s{4}|\\s{1,2})(?!\\S)|\\s"));
                    case "k2-horizon" ->
                        List.of(any(
                                ENDING,
                                LEAD + "[\\p{L}\\p{M}" + ranges("200C 200D") + "]+",
                                TRIPLE,
                                SIGNS_AND_BREAKS,
                                SPACES));
                    case "minicpm5" -> List.of(TRIPLE, any(WORD, DIGITS, SIGNS_AND_BREAKS, SPACES));
                    case "qwen2",
                            "deepseek-r1-qwen",
                            "kormo",
                            "f2llmv2",
                            "domyn-edge",
                            "megrez",
                            "stablelm2",
                            "hunyuan",
                            "solar-open",
                            "grok-2",
                            "bailingmoe",
                            "bailingmoe2",
                            "llada-moe" -> List.of(QWEN2);
                    case "laguna" -> List.of(LINES, QWEN2);
                    case "qwen35" ->
                        List.of(any(
                                ENDING,
                                LEAD + LETTER_OR_MARK + "+",
                                DIGIT,
                                " ?[^\\s\\p{L}\\p{M}\\p{N}]+[\\r\\n]*",
                                SPACES));
                    case "seed-coder" -> List.of(any(WORD, DIGIT, SIGNS, SPACES));
                    case "ufakzeka" -> List.of(any(LEAD + "\\p{L}+", DIGIT, SIGNS_AND_BREAKS, SPACES));
                    case "exaone-moe" ->
                        List.of(any(ENDING, LEAD + "\\p{L}(?:\\p{M}| ?\\p{L})*", DIGIT, SIGNS + "[\\r\\n/]?", SPACES));
                    case "tekken", "pixtral" -> List.of(any(CASED_WORD, DIGIT, SIGNS_AND_SLASHES, SPACES));
                    case "tekken-num3" ->
                        List.of(any(CASED_WORD, TRIPLE + WHOLE_TRIPLES_AHEAD, SIGNS_AND_SLASHES, SPACES));
                    case "gpt-4o", "llama4", "kanana2", "talkie", "inkling2", "minimax-m2", "granite-embed-multi-97m" ->
                        List.of(any("(?:" + CASED_WORD + ")(?:" + ENDING + ")?", TRIPLE, SIGNS_AND_SLASHES, SPACES));
                    case "tiny_aya", "cohere2moe" ->
                        List.of(AFTER_TRIPLE, any(MARKED_WORD, TRIPLE, SIGNS_AND_SLASHES, SPACES));
                    case "flint" -> List.of(TRIPLE, JAPANESE, any(MARKED_WORD, SYMBOLS + "[\\r\\n]*", SPACES));
                    case "youtu" ->
                        List.of(
                                any(
                                        "[" + ranges("AC00-D7A3 3131-318E") + "]+",
                                        "["
                                                + ranges(
                                                        "2014 2018 2019 201C 201D 2026 3001-303F FE30-FE4F FF01 FF0C FF1A FF1B")
                                                + "]+",
                                        "[" + ranges("3105-312F") + "]+",
                                        JAPANESE),
                                any(MARKED_WORD, DIGIT, SIGNS_AND_SLASHES, SPACES));
                    case "kimi-k2" -> {
                        String han = ranges("3400-4DBF 4E00-9FFF F900-FAFF 20000-2A6DF 2A700-2EBEF 2F800-2FA1F");
                        yield List.of(any(
                                "[" + han + "]+",
                                LEAD + "[\\p{L}&&[^" + han + "]]+(?:" + ENDING + ")?",
                                TRIPLE,
                                SIGNS_AND_BREAKS,
                                SPACES));
                    }
                    case "deepseek-coder" -> List.of("[\\r\\n]", "\\s?\\p{L}+", "\\s?\\p{P}+", ASIAN, DIGIT);
                    case "deepseek-llm" -> {
                        String lettersLeftOut = ranges(
                                "560-588 10C7-10FF 1C80-1C8A 2D00-2D2D A790-AB6D 10570-105BC 10D50-10D85 16E40-1DF96");
                        yield List.of(
                                "[\\r\\n]",
                                "\\s?[\\p{Lu}\\p{Ll}\\p{Lt}&&[^" + lettersLeftOut + "]]+",
                                "\\s?[!-/:-~" + ranges("2018-201F 3001 3002 FF01-FF0F FF1A-FF5E") + "]+",
                                "\\s+\\z",
                                ASIAN,
                                DIGITS);
                    }
                    case "deepseek-v3", "hunyuan-dense", "joyai-llm", "hy_v4" -> List.of(TRIPLE, JAPANESE, DEEPSEEK3);
                    case "spark2_5" -> List.of(TRIPLE, JAPANESE, any(SIGNED_WORD, SYMBOLS, "[\\r\\n]", BLANKS), DIGIT);
                    case "afmoe" ->
                        List.of(
                                AFTER_TRIPLE,
                                "["
                                        + ranges(
                                                "E40-EFF 1000-109F 1100-11FF 1780-17FF 2F00-2FDF 3040-30FF 3400-4DBF 4E00-FAFF FF65-FF9F")
                                        + "]+",
                                DEEPSEEK3);
                    case "bloom", "poro-chat", "gpt3-finnish" -> List.of(BLOOM);
                    case "viking" -> List.of(BLOOM, DIGIT);
                    case "superbpe" -> List.of(DIGITS, "(?=(?:[0-9]{3})+(?![0-9]))");
                    case "zonos3" -> List.of(any(TRIPLE, " ?[^\\s\\p{L}\\p{N}]{2,}[\\r\\n/]*", " +(?!\\S)"));
                    case "sarvam-moe", "domyn-small", "gemma4" -> List.of(LINES);
                    default -> null;
                });
    }

    private static String any(String... alternatives) {
        return String.join("|", alternatives);
    }

    /** Spells hexadecimal code points and ranges of them, such as {@code 41-5A 5F}, as the inside of a class. */
    private static String ranges(String hexadecimal) {
        return "\\x{" + hexadecimal.replace("-", "}-\\x{").replace(" ", "}\\x{") + "}";
    }

    private static Set<String> names(String list) {
        return Set.of(list.replace('\n', ' ').split(" "));
    }
}
