package dev.isomer.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.isomer.formats.gguf.GgufWriter;
import dev.isomer.text.tokenizer.TinyTokenizer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class TokenizeGgufTest {
    @TempDir
    Path folder;

    @Test
    void takesAFileOfAnyNameAndTensorTypeOrItsFolder() throws IOException {
        Path file = new GgufWriter()
                .putAll(TinyTokenizer.gguf())
                .put("tokenizer.ggml.add_bos_token", true)
                .tensor("a", "TQ1_0", new byte[18], 32)
                .write(folder.resolve("m.GGUF"));
        for (Path model : List.of(file, folder, Files.copy(file, folder.resolve("blob")))) {
            assertThat(Outcome.of("tokenize", model, "hello the", "--json")
                            .json()
                            .list("ids"))
                    .isEqualTo(List.of(List.of(261L, 258L)));
        }
    }

    @Test
    void aFileWithNoTokenizerIsRefused() {
        Path file = new GgufWriter().write(folder.resolve("m.gguf"));
        Outcome.of("tokenize", file, "a").isRefusedWith("m.gguf", "\"tokenizer.ggml.model\" is missing");
    }
}
