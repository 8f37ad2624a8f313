package dev.isomer.text.tokenizer;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.isomer.formats.gguf.GgufWriter;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The expected tokens are what tokenizers 0.23 gives for the same files. */
class SentencePieceTest {
    @TempDir
    Path folder;

    private TokenizerPipeline read(String json) {
        return TokenizerJson.read(TinyTokenizer.write(folder, json));
    }

    private TokenizerPipeline gguf(Map<String, ?> changes) {
        return GgufTokenizer.read(
                new GgufWriter().putAll(TinyPieces.gguf()).putAll(changes).write(folder.resolve("m.gguf")));
    }

    private static String tokens(TokenizerPipeline tokenizer, String text) {
        return Arrays.stream(tokenizer.encode(text)).mapToObj(tokenizer::token).collect(Collectors.joining(" "));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            ''            | ''                          | ''                        | ''
            the hea       | ▁the ▁ he a                 | ▁the ▁ he a               | t he ▁ he a
            ' the   the'  | ▁ ▁the ▁▁ ▁the              | ▁the ▁▁ ▁the              | ▁the ▁▁ ▁the
            <s>the</s> aaa | <s> ▁the </s> ▁▁ aa a      | <s> t he </s> ▁ aa a      | <s> t he </s> ▁ aa a
            é😀😀😀        | ▁ <0xC3> <0xA9> 😀😀 😀      | ▁ <0xC3> <0xA9> 😀😀 😀    | <0xC3> <0xA9> 😀😀 😀
            """)
    void eachFormPutsItsOwnSpaces(String text, String legacy, String first, String gemma) {
        assertThat(tokens(read(TinyPieces.legacy()), text)).isEqualTo(legacy);
        assertThat(tokens(gguf(Map.of()), text)).isEqualTo(legacy);
        assertThat(tokens(read(TinyPieces.metaspace("\"prepend_scheme\": \"first\", \"split\": false")), text))
                .isEqualTo(first);
        assertThat(tokens(read(TinyPieces.gemma()), text)).isEqualTo(gemma);
        assertThat(tokens(gguf(Map.of("tokenizer.ggml.add_space_prefix", false)), text))
                .isEqualTo(gemma);
    }

    @Test
    void metaspaceSplitsAndPrefixesEveryStretchByDefault() {
        assertThat(tokens(read(TinyPieces.metaspace("\"add_prefix_space\": true")), "a<s>a  a"))
                .isEqualTo("▁ a <s> ▁ a ▁ ▁ a");
        assertThat(tokens(read(TinyPieces.metaspace("\"prepend_scheme\": \"never\"")), "the"))
                .isEqualTo("t he");
    }

    @Test
    void aCharacterWithAMissingByteIsUnknown() {
        assertThat(tokens(read(TinyPieces.legacy().replace("<0xA9>", "other")), "ééa"))
                .isEqualTo("▁ <unk> a");
    }

    @Test
    void ofEqualScoresTheLeftmostJoinsFirst() {
        int count = gguf(Map.of()).size();
        assertThat(tokens(gguf(Map.of("tokenizer.ggml.scores", Collections.nCopies(count, 0f))), "eaa  t"))
                .isEqualTo("▁ ea a ▁▁ t");
    }

    @Test
    void onlyAWholeTextLosesItsFirstSpace() {
        for (TokenizerPipeline tokenizer : List.of(read(TinyPieces.legacy()), gguf(Map.of()))) {
            int[] ids = tokenizer.encode("<s> the é");
            assertThat(tokenizer.decode(ids)).isEqualTo(" the é");
            assertThat(Arrays.stream(ids).mapToObj(tokenizer.newContinuation()::accept))
                    .containsExactly("", " ", " the", " ", "", "é");
        }
        TokenizerPipeline gemma = read(TinyPieces.gemma());
        assertThat(gemma.decode(gemma.encode(" the\n"))).isEqualTo(" the\n");
    }

    @Test
    void encodesAMegabyteThatIsOneWord() {
        assertThat(gguf(Map.of()).encode("the" + " the".repeat(1 << 18)).length).isEqualTo(1 + (1 << 18));
    }

    @Test
    void refusesByNameAnotherDecoder() {
        assertThatThrownBy(() -> read(TinyPieces.legacy().replace("Fuse", "CTC")))
                .hasMessageContaining("has the steps [Replace, ByteFallback, CTC, Strip]");
        assertThatThrownBy(() -> read(TinyPieces.legacy().replace("\"stop\": 0", "\"stop\": 1")))
                .hasMessageContaining("is Strip");
    }
}
