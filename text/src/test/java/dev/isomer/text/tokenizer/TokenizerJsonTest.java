package dev.isomer.text.tokenizer;

import static dev.isomer.runtime.Reason.INVALID_INPUT;
import static dev.isomer.runtime.Reason.TOO_LONG;
import static dev.isomer.runtime.Reason.UNSUPPORTED;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.io.IOException;
import java.nio.charset.Charset;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class TokenizerJsonTest {
    private static final String TINY = TinyTokenizer.json(Map.of());

    @TempDir
    Path folder;

    private void assertRefused(String json, Reason reason, String message) {
        Path file = TinyTokenizer.write(folder, json);
        assertThatThrownBy(() -> TokenizerJson.read(file))
                .hasMessageContaining(file.toString())
                .hasMessageContaining(message)
                .isInstanceOfSatisfying(
                        IsomerException.class, e -> assertThat(e.reason()).isEqualTo(reason));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            model          | {"type": "WordLevel", "vocab": {"a": 0}}              | "model" is WordLevel
            model          | {"vocab": [["a", -1.5]]}                              | supported only with BPE
            model          | {"dropout": 0.1}                                      | "model.dropout"
            model          | {"end_of_word_suffix": "</w>"}                        | "model.end_of_word_suffix"
            normalizer     | {"type": "Sequence", "normalizers": [{"type": "New"}]} | normalizers[0].type" is New
            pre_tokenizer  | {"type": "Metaspace", "replacement": "_"}             | replacement" is supported only
            pre_tokenizer  | null                                                  | has 0 ByteLevel steps
            pre_tokenizer  | {"type": "Split", "pattern": {"Regex": "(?m:.)"}}     | pattern" has the group (?m:
            post_processor | {"type": "NewProcessing"}                             | is NewProcessing
            decoder        | {"type": "WordPiece"}                                 | "decoder.type" is WordPiece
            """)
    void refusesByNameWhatIsNotImplemented(String key, String value, String message) {
        assertRefused(TinyTokenizer.json(Map.of(key, value)), UNSUPPORTED, message);
    }

    @Test
    void namesTheFaultInADamagedFile() {
        assertRefused(TINY.substring(0, TINY.length() / 2), INVALID_INPUT, "cut short");
        assertRefused(TINY + "{}", INVALID_INPUT, "more text follows");
        assertRefused("[]", INVALID_INPUT, "must be a JSON object");
        assertRefused("{}", INVALID_INPUT, "\"model\" is missing");
        assertRefused(TINY.replace("\"merges\"", "\"other\""), INVALID_INPUT, "\"model.merges\" is missing");
        assertRefused(TINY.replace("\"h e\"", "\"h e l\""), INVALID_INPUT, "line 6: a merge must be two tokens");
        assertRefused(TINY.replace("\"h e\"", "[\"h\"]"), INVALID_INPUT, "a merge must be two tokens");
        assertRefused(TINY.replace("\"h e\"", "\"h x\""), INVALID_INPUT, "needs the token \"hx\"");
        assertRefused(TINY.replace("\"x\": 120", "\"x\": -1"), INVALID_INPUT, "line 5: the id of \"x\"");
        assertRefused(TINY.replace("\"x\": 120", "\"x\": 121"), INVALID_INPUT, "the id 121 twice");
        assertRefused(TINY.replace("\"x\": 120", "\"y\": 120"), INVALID_INPUT, "the token \"y\" twice");
        assertRefused(TINY.replace("\"x\": 120", "\"x\": 2000000000"), TOO_LONG, "from 0 to 4194303");
        assertRefused(TINY.replace("im_end", "x".repeat(2000)), TOO_LONG, "more than 1024 characters");
        assertRefused("[" + "0,".repeat(3_000_000) + "0]", TOO_LONG, "more than 3000000 JSON tokens");
    }

    @ParameterizedTest
    @ValueSource(strings = {"UTF-8", "UTF-16LE", "UTF-16BE"})
    void readsAFileWithAByteOrderMarkAndCrlf(String charset) throws IOException {
        String text = (char) 0xFEFF + TINY.replace("\n", "\r\n");
        Path file = Files.writeString(folder.resolve("tokenizer.json"), text, Charset.forName(charset));
        assertThat(TokenizerJson.read(file).encode("hello the")).containsExactly(261, 258);
    }

    @Test
    void mergesMayComeBeforeTheVocabulary() {
        String model = "{\"merges\": [\"#version: 0.2\", \"a b\"], \"vocab\": {\"ab\": 2, \"a\": 0, \"b\": 1}}";
        Path file = TinyTokenizer.write(folder, TinyTokenizer.json(Map.of("model", model, "added_tokens", "[]")));
        assertThat(TokenizerJson.read(file).encode("bab")).containsExactly(1, 2);
    }
}
