package dev.isomer.text.tokenizer;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class UnigramTest {
    private static final String TINY = TinyUnigram.json();

    @TempDir
    Path folder;

    private TokenizerPipeline read(String json) {
        return TokenizerJson.read(TinyTokenizer.write(folder, json));
    }

    private String tokens(String json, String text) {
        TokenizerPipeline tokenizer = read(json);
        return Arrays.stream(tokenizer.encode(text)).mapToObj(tokenizer::token).collect(Collectors.joining(" "));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            ab  a     | ▁ab ▁a
            abc       | ▁a bc
            bbb       | ▁ b bb
            axy😀z<s>b | ▁a <unk> 😀 <unk> <s> ▁ b
            ª\1b      | ▁ab
            ª\u0301b  | ▁ab
            ª\u0301\u0301b | ▁a <unk> b
            """)
    void takesTheBestPathThroughTheNormalizedText(String text, String tokens) {
        assertThat(tokens(TINY, text)).isEqualTo(tokens);
    }

    @Test
    void anUnknownRunFallsBackToBytesOnlyAsAWhole() {
        assertThat(tokens(TINY.replace("\"byte_fallback\": false", "\"byte_fallback\": true"), "aé éx"))
                .isEqualTo("▁a <0xC3> <0xA9> ▁ <unk>");
        assertThatThrownBy(() -> tokens(TINY.replace("\"unk_id\": 2", "\"unk_id\": null"), "ax"))
                .hasMessageContaining("no token for U+0078");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            {"type": "Nmt"}                                                     | a\1b\u200Ba | ▁ab ▁a
            {"type": "StripAccents"}                                            | a\u0301b    | ▁ab
            {"type": "Replace", "pattern": {"String": "x+"}, "content": "ab"}   | x+          | ▁ab
            {"type": "Replace", "pattern": {"Regex": "x*"}, "content": "c"}     | axxa        | ▁ c a c a c
            """)
    void normalizes(String normalizer, String text, String tokens) {
        assertThat(tokens(TinyUnigram.json(normalizer), text)).isEqualTo(tokens);
    }

    @Test
    void stripsOnlyTheEndsItIsToldTo() {
        assertThat(new Normalization.Strip(true, false)
                        .apply(AlignedText.untracked(" \ta b "))
                        .text())
                .isEqualTo("a b ");
        assertThat(new Normalization.Strip(false, true)
                        .apply(AlignedText.untracked(" a b\n "))
                        .text())
                .isEqualTo(" a b");
    }

    @Test
    void readsAScoreWithTheRoundingOfTokenizers() throws IOException {
        try (JsonParser parser = new JsonFactory().createParser("-9.069999694824219")) {
            parser.nextToken();
            assertThat(ScoreParser.read(parser)).isEqualTo(-9.06999969482422).isNotEqualTo(parser.getDoubleValue());
        }
    }

    @Test
    void framesAndDecodes() {
        TokenizerPipeline tokenizer = read(TINY);
        int[] ids = tokenizer.encodeWithSpecialTokens("ab abc");
        assertThat(ids).containsExactly(0, 7, 9, 8, 1);
        assertThat(tokenizer.decode(ids)).isEqualTo("ab abc");
    }

    @Test
    void encodesAMegabyteThatIsOneWord() {
        assertThat(read(TINY).encode("bc".repeat(1 << 19)).length).isEqualTo(1 + (1 << 19));
    }

    @Test
    void namesTheFaultInADamagedFile() {
        assertThatThrownBy(() -> read(TINY.replace("-9.0", "NaN"))).hasMessageContaining("a token and a finite score");
        assertThatThrownBy(() -> read(TINY.replace("\"unk_id\": 2", "\"unk_id\": 14")))
                .hasMessageContaining("is 14, but the vocabulary has 14 tokens");
        assertThatThrownBy(() -> read(TINY.replace("bc", "b".repeat(1025)))).hasMessageContaining("token 8 passes");
        String map = TinyUnigram.charsMap();
        assertThatThrownBy(() -> read(TINY.replace(map, map.substring(0, 40)))).hasMessageContaining("cut short");
        assertThatThrownBy(() -> read(TINY.replace(map, "?"))).hasMessageContaining("is not Base64");
        String growing = TINY.replace("\"content\": \" \"", "\"content\": \"" + "a".repeat(999) + "\"");
        assertThatThrownBy(() -> tokens(growing, "a  a")).hasMessageContaining("more than 64 times as long");
    }

    @Test
    void aMarkedSpecialTokenStaysTextThoughTheVocabularyHasItAsAWord() {
        TokenizerPipeline tokenizer = read(TinyUnigram.json("null"));
        assertThat(Arrays.stream(tokenizer.encodeMarked("a<\ue000s>b</s>", '\ue000'))
                        .mapToObj(tokenizer::token))
                .containsExactly("▁a", "<unk>", "<unk>", "<unk>", "b", "</s>");
    }
}
