package dev.isomer.text.tokenizer;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.isomer.formats.hub.ModelFiles;
import java.io.IOException;
import java.nio.charset.Charset;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class WordPieceTest {
    @TempDir
    Path folder;

    private TokenizerPipeline load(String file, String text) throws IOException {
        Files.writeString(folder.resolve(file), text);
        return TokenizerPipeline.load(ModelFiles.of(folder));
    }

    private TokenizerPipeline tiny() throws IOException {
        return load("tokenizer.json", TinyWordPiece.json());
    }

    private static String tokens(TokenizerPipeline tokenizer, int[] ids) {
        return Arrays.stream(ids).mapToObj(tokenizer::token).collect(Collectors.joining(" "));
    }

    private static String tokens(TokenizerPipeline tokenizer, String text) {
        return tokens(tokenizer, tokenizer.encode(text));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            Héllo,  WORLD!       | hello , world !
            playing cats played  | play ##ing cat ##s play ##ed
            catж the$            | [UNK] the [UNK]
            a中文b               | a 中 [UNK] b
            ca\u200Bt\u00A0the   | cat the
            the[MASK] [mask]     | the [MASK] [UNK] m ##a ##s ##k [UNK]
            """)
    void bothFilesGiveTheLongestPiecesUncutAndUnpadded(String text, String tokens) throws IOException {
        assertThat(tokens(load("vocab.txt", TinyWordPiece.vocabulary()), text)).isEqualTo(tokens);
        assertThat(tokens(tiny(), text)).isEqualTo(tokens);
    }

    @Test
    void aWordOfOverAHundredCharactersIsUnknownNotCountingItsAccents() throws IOException {
        assertThat(tiny().encode("a".repeat(100))).hasSize(100);
        assertThat(tiny().encode("a".repeat(101))).containsExactly(TinyWordPiece.UNKNOWN);
        assertThat(tokens(tiny(), "cat" + "\u0301".repeat(5000))).isEqualTo("cat");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            6 | false | false | [CLS] the cat play ##ed [SEP]
            5 | false | true  | [CLS] the cat play [SEP]
            3 | true  | true  | [CLS] ##ed [SEP]
            2 | false | true  | [CLS] [SEP]
            """)
    void aCutKeepsTheSpecialTokens(int most, boolean keepEnd, boolean truncated, String tokens) throws IOException {
        TokenizerPipeline.Cut cut = tiny().encodeWithin("the cat played", most, keepEnd);
        assertThat(tokens(tiny(), cut.ids())).isEqualTo(tokens);
        assertThat(cut.truncated()).isEqualTo(truncated);
    }

    @Test
    void cutsTheLongestTextAndRefusesALimitWithNoRoom() throws IOException {
        TokenizerPipeline tokenizer = tiny();
        assertThat(tokenizer
                        .encodeWithin("cat ".repeat(TokenizerPipeline.MAX_TEXT_LENGTH / 4), 256, false)
                        .ids())
                .hasSize(256);
        assertThatThrownBy(() -> tokenizer.encodeWithin("", 1, false)).hasMessageContaining("below the 2");
    }

    @Test
    void decodingJoinsPiecesAndClosesUpPunctuation() throws IOException {
        assertThat(tiny().decode(tiny().encodeWithSpecialTokens("Hello , cats playing!")))
                .isEqualTo("hello, cats playing!");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            BertTokenizer           | "do_lower_case": false          | [UNK] [UNK] a 中
            MPNetTokenizerFast      | "strip_accents": false          | cat [UNK] a 中
            BertTokenizer           | "tokenize_chinese_chars": false | cat e [UNK]
            PreTrainedTokenizerFast | "do_lower_case": false          | cat e a 中
            """)
    void bertsSettingsOutrankTheFile(String type, String setting, String tokens) throws IOException {
        Files.writeString(
                folder.resolve("tokenizer_config.json"), "{\"tokenizer_class\": \"" + type + "\", " + setting + "}");
        assertThat(tokens(tiny(), "Cat é a中")).isEqualTo(tokens);
    }

    @ParameterizedTest
    @ValueSource(strings = {"UTF-8", "UTF-16LE"})
    void readsAVocabularyWithAByteOrderMarkAndCrlf(String charset) throws IOException {
        String text = (char) 0xFEFF + TinyWordPiece.vocabulary().replace("\n", "\r\n");
        Files.writeString(folder.resolve("vocab.txt"), text, Charset.forName(charset));
        assertThat(TokenizerPipeline.load(ModelFiles.of(folder)).encodeWithSpecialTokens("[PAD]cat"))
                .containsExactly(2, 0, 8, 3);
    }

    @Test
    void aVocabularyTakesItsAddedTokensFromTheFilesBesideIt() throws IOException {
        load("vocab.txt", "[UNK]\n[CLS]\n[SEP]\na\na\n<go>");
        load("special_tokens_map.json", "{\"cls_token\": {\"content\": \"<go>\"}}");
        assertThat(load("added_tokens.json", "{\"new\": 6}").encodeWithSpecialTokens("aNEW"))
                .containsExactly(5, 4, 6, 2);
        String settings = "{\"added_tokens_decoder\": {\"6\": {\"content\": \"X\", \"special\": true}}}";
        assertThat(load("tokenizer_config.json", settings).encodeWithSpecialTokens("Xx"))
                .containsExactly(1, 6, 0, 2);
    }

    @Test
    void refusesAVocabularyThatIsNotBerts() {
        assertThatThrownBy(() -> load("vocab.txt", "a\n")).hasMessageContaining("has no line \"[UNK]\"");
        assertThatThrownBy(() -> load("tokenizer_config.json", "{\"tokenizer_class\": \"BertJapaneseTokenizer\"}"))
                .hasMessageContaining("of the kind \"bertjapanese\"");
    }
}
