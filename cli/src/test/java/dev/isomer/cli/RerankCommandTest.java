package dev.isomer.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.isomer.models.Reranker;
import dev.isomer.models.SeededEncoder;
import dev.isomer.runtime.json.JsonObject;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class RerankCommandTest {
    @TempDir
    Path folder;

    @Test
    void scoresKeepTheTextsOrderAndTheirDigestFromAFileAndASavedModel() throws IOException {
        Path model = SeededEncoder.writeReranker("bert", folder.resolve("model"));
        JsonObject given =
                Outcome.of("rerank", model, "a", "b c", "", "a", "--json").json();
        try (Reranker reranker = Reranker.load(model)) {
            float[] scores = reranker.score("a", List.of("b c", "", "a"));
            assertThat(given.list("scores"))
                    .map(score -> ((Number) score).floatValue())
                    .containsExactly(scores[0], scores[1], scores[2]);
            assertThat(Outcome.of("rerank", model, "a", "b\tc").out().lines()).containsExactly(scores[0] + "\tb c");
        }

        Path saved = folder.resolve("model.isomer");
        Outcome.of("compile", model, "--out", saved, "--json").json();
        Path file = Files.writeString(folder.resolve("texts.txt"), "\ufeffb c\r\n\r\na\r\n", StandardCharsets.UTF_16LE);
        assertThat(Outcome.of("rerank", saved, "a", "--file", file, "--batch=1", "--threads=1", "--json")
                        .json()
                        .string("digest"))
                .isEqualTo(given.string("digest"));
    }
}
