package dev.isomer.text;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.isomer.formats.gguf.GgufWriter;
import dev.isomer.runtime.IsomerException;
import dev.isomer.text.tokenizer.TinyTokenizer;
import dev.isomer.text.tokenizer.TinyWordPiece;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class TokenizerTest {
    @TempDir
    Path folder;

    @Test
    void aFolderAndAGgufFileGiveTheSameIds() throws IOException {
        Path gguf = new GgufWriter().putAll(TinyTokenizer.gguf()).write(folder.resolve("m.gguf"));
        Path json = Files.createDirectory(folder.resolve("json"));
        TinyTokenizer.write(json);
        for (Tokenizer tokenizer : List.of(Tokenizer.load(gguf), Tokenizer.load(json.toString()))) {
            assertThat(tokenizer.ids("hello the")).containsExactly(261, 258);
            assertThat(tokenizer.decode(new int[] {261, 258, TinyTokenizer.IM_END}))
                    .isEqualTo("hello the");
        }
    }

    @Test
    void idsGetSpecialTokensOnlyOnRequest() throws IOException {
        Files.writeString(folder.resolve("tokenizer.json"), TinyWordPiece.json());
        Tokenizer tokenizer = Tokenizer.load(folder);
        int cat = TinyWordPiece.TOKENS.indexOf("cat");
        assertThat(tokenizer.ids("cat")).containsExactly(cat);
        assertThat(tokenizer.ids("cat", true)).containsExactly(TinyWordPiece.CLS, cat, TinyWordPiece.SEP);
    }

    @Test
    void aFolderWithNoTokenizerIsRefused() {
        assertThatThrownBy(() -> Tokenizer.load(folder))
                .isInstanceOf(IsomerException.class)
                .hasMessageContaining("tokenizer.json");
    }
}
