package dev.isomer.text.tokenizer;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The ids given to {@code assertIds} are what tokenizers 0.23 gives for the same files. */
class BpeTokenizerTest {
    private static final String TINY = TinyTokenizer.json(Map.of());

    @TempDir
    Path folder;

    private TokenizerPipeline read(String json) {
        return TokenizerJson.read(TinyTokenizer.write(folder, json));
    }

    private void assertIds(String json, String text, int... ids) {
        assertThat(read(json).encode(text)).as(text).containsExactly(ids);
    }

    private static String with(String key, String value) {
        return TinyTokenizer.json(Map.of(key, value));
    }

    private static String withSettings(String settings) {
        return TINY.replace("\"BPE\",", "\"BPE\", " + settings + ",");
    }

    private static String splitBy(String step) {
        return with("pre_tokenizer", """
                {"type": "Sequence", "pretokenizers": [STEP,
                  {"type": "ByteLevel", "add_prefix_space": false, "trim_offsets": true, "use_regex": false}]}
                """.replace("STEP", step));
    }

    private static String flagged(String flag) {
        return TINY.replace('"' + flag + "\": false", '"' + flag + "\": true");
    }

    @Test
    void mergesByRankWithinWords() {
        assertIds(TINY, "");
        assertIds(TINY, "hello the he's", 261, 258, 32, 257, 266);
        assertIds(TINY, "aaaaa     1234\n\n", 267, 267, 97, 263, 32, 265, 52, 269);
        assertIds(TINY, "café 好😀", 99, 97, 102, 268, 32, 229, 165, 189, 240, 159, 152, 128);
    }

    @Test
    void aWordOfManyWindowsGetsTheIdsOfItsParts() {
        // No merge joins an x, so the word's ids are those of its stretches.
        TokenizerPipeline tokenizer = read(TINY);
        Random random = new Random(1);
        List<String> stretches = IntStream.range(0, 20_000)
                .mapToObj(_ -> "x" + "a".repeat(random.nextInt(9)) + "hellohe".substring(random.nextInt(7)))
                .toList();
        assertThat(tokenizer.encode(String.join("", stretches)))
                .isEqualTo(stretches.stream()
                        .flatMapToInt(stretch -> IntStream.of(tokenizer.encode(stretch)))
                        .toArray());
    }

    @Test
    void aLongWordIsRightThoughItsEndDecidesItsStart() {
        // Pairs join from the right, so the word's length decides whether its first letter stays alone.
        int length = 2 * Bpe.WINDOW + 1;
        StringPool tokens = new StringPool();
        StringPool halves = new StringPool();
        String word = IntStream.range(0, length)
                .collect(StringBuilder::new, (text, i) -> text.append((char) (0x100 + i)), StringBuilder::append)
                .toString();
        IntStream.range(0, length).forEach(i -> tokens.add(word, i, i + 1));
        for (int i = 0; i < length - 1; i++) {
            tokens.add(word, i, i + 2);
            halves.add(word, length - 2 - i, length - 1 - i);
            halves.add(word, length - 1 - i, length - i);
        }
        Vocabulary vocabulary = Vocabulary.inOrder(tokens, "");
        IntList ids = new IntList();
        new Bpe(vocabulary, new ListedMerges(halves, vocabulary, false, ""), false, null, -1, false).encode(word, ids);
        assertThat(ids.toArray())
                .isEqualTo(IntStream.rangeClosed(0, length / 2)
                        .map(i -> i == 0 ? 0 : length + 2 * i - 1)
                        .toArray());
    }

    @Test
    void readsMergesWrittenAsPairs() {
        int merges = TINY.indexOf("\"merges\"");
        String pairs = TINY.substring(merges).replaceAll("\"([^\" ,:]+) ([^\" ]+)\"", "[\"$1\", \"$2\"]");
        assertThat(pairs).contains("[\"hell\", \"o\"]");
        assertIds(TINY.substring(0, merges) + pairs, "hello the", 261, 258);
    }

    @Test
    void ignoreMergesTakesAWholeWordFromTheVocabulary() {
        String unmerged = withSettings("\"ignore_merges\": true").replace("\"hell o\", ", "");
        assertIds(unmerged, "hello,hellos", 261, 44, 260, 111, 115);
        assertIds(unmerged.replace("merges\": true", "merges\": false"), "hello", 260, 111);
    }

    @Test
    void aByteWithNoTokenIsDroppedOrUnknown() {
        assertIds(TINY.replace("\"x\":", "\"<unk>\":"), "hxxe", 257);
        assertIds(withSettings("\"unk_token\": \"?\"").replace("\"x\":", "\"<unk>\":"), "hxxe", 104, 63, 63, 101);
        assertIds(
                withSettings("\"unk_token\": \"?\", \"fuse_unk\": true").replace("\"x\":", "\"<unk>\":"),
                "hxxe",
                104,
                63,
                101);
    }

    @Test
    void aLoneSurrogateIsAReplacementCharacter() {
        TokenizerPipeline tokenizer = read(TINY);
        assertThat(tokenizer.encode("a" + (char) 0xDC00 + (char) 0xD800))
                .containsExactly('a', 0xEF, 0xBF, 0xBD, 0xEF, 0xBF, 0xBD);
    }

    @Test
    void findsTheLeftmostLongestAddedToken() {
        assertIds(TINY, "<|im_start|>he <|im_end|><|im", 270, 257, 32, 271, 60, 124, 105, 109);
        assertIds(TINY.replace("<|im_start|>", "<|im"), "<|im_end|><|im_e", 271, 270, 95, 101);
    }

    @Test
    void addedTokensHonourTheirFlags() {
        assertIds(flagged("lstrip"), "a \n<|im_end|> b", 97, 271, 32, 98);
        assertIds(flagged("rstrip"), "a <|im_end|>\n b", 97, 32, 271, 98);
        assertIds(
                flagged("single_word").replace("<|im_end|>", "xy"),
                "xy éxy xy_ xy.",
                271,
                32,
                268,
                120,
                121,
                32,
                120,
                121,
                95,
                32,
                271,
                46);
        String lower = with("normalizer", "{\"type\": \"Lowercase\"}").replace("<|im_end|>", "Xy");
        assertIds(lower, "Xy XY", 271, 32, 120, 121);
        assertIds(lower.replace("\"normalized\": false", "\"normalized\": true"), "Xy XY", 271, 32, 271);
    }

    @Test
    void addedTokensAreNumberedInOrderAfterTheVocabulary() {
        assertIds(TINY.replace("\"id\": 271", "\"id\": 300"), "<|im_end|>", 271);
    }

    @Test
    void normalizes() {
        assertIds(with("normalizer", "{\"type\": \"NFC\"}"), "e" + (char) 0x301 + "ﬁ", 268, 239, 172, 129);
        assertIds(with("normalizer", "{\"type\": \"NFKD\"}"), "éﬁ", 101, 204, 129, 102, 105);
        assertIds(with("normalizer", "{\"type\": \"Lowercase\"}"), "HEİΑΣ", 257, 105, 204, 135, 206, 177, 207, 131);
    }

    @Test
    void normalizationLeavesCharactersNewerThanUnicode9() {
        assertIds(with("normalizer", "{\"type\": \"NFKC\"}"), "²㋿²", 50, 227, 139, 191, 50);
    }

    @Test
    void preTokenizersBoundTheMerges() {
        assertIds(splitBy("{\"type\": \"Digits\", \"individual_digits\": true}"), "he123", 257, 49, 50, 51);
        assertIds(splitBy("{\"type\": \"Digits\", \"individual_digits\": false}"), "he123", 257, 265);
        assertIds(splitBy("{\"type\": \"Punctuation\"}"), "he's", 257, 39, 115);
        assertIds(splitBy("{\"type\": \"Whitespace\"}"), "he's  the", 257, 39, 115, 116, 257);
        assertIds(splitBy("{\"type\": \"WhitespaceSplit\"}"), "he's  the", 257, 266, 116, 257);
        assertIds(flagged("add_prefix_space"), "the<|im_end|> the", 258, 271, 258);
        assertIds(splitBy("""
                {"type": "Split", "pattern": {"String": "."}, "behavior": "Removed", "invert": false}"""), "h.e.he", 104, 101, 257);
    }

    @Test
    void onlyEncodeWithSpecialTokensAppliesTheTemplate() {
        TokenizerPipeline tokenizer = read(with("post_processor", """
                {"type": "Sequence", "processors": [{"type": "ByteLevel"}, {"type": "TemplateProcessing",
                  "single": [{"SpecialToken": {"id": "s"}}, {"Sequence": {"id": "A"}}, {"SpecialToken": {"id": "e"}}],
                  "special_tokens": {"s": {"ids": [270, 10]}, "e": {"ids": [271]}}}]}"""));
        assertThat(tokenizer.encode("a")).containsExactly('a');
        assertThat(tokenizer.encodeWithSpecialTokens("a")).containsExactly(270, 10, 'a', 271);
    }

    @Test
    void looksUpTokensAndIds() {
        TokenizerPipeline tokenizer = TokenizerJson.read(TinyTokenizer.write(folder));
        assertThat(tokenizer.size()).isEqualTo(TinyTokenizer.SIZE);
        assertThat(tokenizer.id("<|im_start|>")).hasValue(TinyTokenizer.IM_START);
        assertThat(tokenizer.id("Ġthe")).hasValue(258);
        assertThat(tokenizer.id("absent")).isEmpty();
        assertThat(tokenizer.token(258)).isEqualTo("Ġthe");
        assertThat(tokenizer.token(TinyTokenizer.IM_END)).isEqualTo("<|im_end|>");
        assertThat(tokenizer.isSpecial(TinyTokenizer.IM_END)).isTrue();
        assertThat(tokenizer.isSpecial(258)).isFalse();
        assertThatThrownBy(() -> tokenizer.token(272))
                .hasMessage("No token has the id 272: the vocabulary's size is 272.");
        assertThatThrownBy(() -> tokenizer.decode(new int[] {-1})).hasMessageContaining("id -1");
    }

    @Test
    void aStreamHoldsBackAnUnfinishedCharacter() {
        StreamDecoder stream = read(TINY).newStream();
        assertThat(IntStream.of(258, 0xF0, 0x9F, TinyTokenizer.IM_END, 0x98, 9999, 0x80, 0xE5)
                        .mapToObj(stream::accept))
                .containsExactly(" the", "", "", "", "", "", "😀", "");
        assertThat(stream.finish()).isEqualTo("�");
        assertThat(stream.finish()).isEmpty();
    }

    @Test
    void malformedBytesGiveAReplacementForEachMaximalSubpart() {
        int[] ids = {0xED, 0xA0, 0x80, '|', 0xF0, 0x9F, 0x98, '|', 0xC0, 0x80, '|', 0xF4, 0x90, '|', 0xE0, 0x80};
        assertThat(read(TINY).decode(ids)).isEqualTo("���|�|��|��|��");
    }

    @Test
    void anAddedTokenThatIsNotSpecialDecodesAsItsText() {
        String json = TINY.replace("<|im_end|>", "é b").replace("\"special\": true", "\"special\": false");
        assertThat(read(json).decode(new int[] {'a', 271})).isEqualTo("aé b");
    }

    @Test
    void randomTextSurvivesARoundTripOnSeveralThreads() {
        TokenizerPipeline tokenizer = read(TINY);
        IntStream.range(0, 500).parallel().forEach(seed -> {
            Random random = new Random(seed);
            StringBuilder text = new StringBuilder();
            for (int i = 0; i < 30; i++) {
                int c = random.nextBoolean() ? "helot 123'sa\n".charAt(random.nextInt(13)) : random.nextInt(0x20000);
                text.appendCodePoint(Character.getType(c) == Character.SURROGATE ? ' ' : c);
            }
            assertThat(tokenizer.decode(tokenizer.encode(text.toString()))).isEqualTo(text.toString());
        });
    }

    @Test
    void encodesAMegabyteOfOneWordOrOfSpaces() {
        TokenizerPipeline tokenizer = read(TINY);
        assertThat(tokenizer.encode("a".repeat(1 << 20)).length).isEqualTo(1 << 19);
        assertThat(tokenizer.encode(" ".repeat(1 << 20)).length).isEqualTo(1 << 18);
        for (String flag : List.of("lstrip", "rstrip")) {
            TokenizerPipeline stripping = read(flagged(flag).replace("<|im_end|>", "  "));
            assertThat(stripping.encode(" ".repeat(1 << 20)).length).isEqualTo(1 << 19);
        }
    }

    @Test
    void refusesTextPastItsLimits() {
        TokenizerPipeline tokenizer = read(with("normalizer", "{\"type\": \"NFC\"}"));
        assertThatThrownBy(() -> tokenizer.encode("a".repeat(TokenizerPipeline.MAX_TEXT_LENGTH + 1)))
                .hasMessageContaining("at most 16777216");
        assertThatThrownBy(() -> tokenizer.encode(Character.toString(0x301).repeat(1001)))
                .hasMessageContaining("1000 combining marks");
    }

    @Test
    void cutsOnlyWhereTheCallerAsks() {
        TokenizerPipeline tokenizer = read(with("truncation", "{\"max_length\": 2}"));
        assertThat(tokenizer.encode("abc")).containsExactly('a', 'b', 'c');
        assertThat(tokenizer.encodeWithin("abc", 1, true).ids()).containsExactly('c');
    }
}
