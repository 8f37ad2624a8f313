package dev.isomer.models;

import static dev.isomer.models.EmbedderTest.assertRefused;

import dev.isomer.formats.gguf.GgufWriter;
import dev.isomer.runtime.Reason;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class WrongJobTest {
    private static final Map<String, Consumer<Path>> JOBS = Map.of(
            "Embedder", model -> Embedder.load(model).close(),
            "Reranker", model -> Reranker.load(model).close(),
            "Classifier", model -> Classifier.load(model).close(),
            "Transcriber", model -> Transcriber.load(model).close(),
            "TextModel", model -> TextModel.load(model).close());

    @TempDir
    Path folder;

    private void assertOnlyFor(String right, Path model) {
        JOBS.forEach((name, job) -> {
            if (!name.equals(right)) {
                assertRefused(() -> job.accept(model), Reason.UNSUPPORTED, "Use " + right);
            }
        });
    }

    /** The file of weights is empty, so only the small files can tell. */
    @ParameterizedTest
    @CsvSource({
        "Embedder, bert,",
        "Embedder, qwen3,",
        "Reranker, bert,",
        "Reranker, xlm-roberta,",
        "Reranker, qwen3,",
        "Reranker, qwen3-label,",
        "Classifier, bert, BertForTokenClassification",
        "TextModel, bert, LlamaForCausalLM"
    })
    void everyOtherJobNamesTheRightOneBeforeItReadsWeights(String right, String name, String architecture)
            throws IOException {
        Path model = right.equals("Embedder")
                ? SeededEncoder.write(name, folder)
                : SeededEncoder.writeReranker(name, folder);
        Files.write(model.resolve("model.safetensors"), new byte[0]);
        if (architecture != null) {
            Path config = model.resolve("config.json");
            Files.writeString(config, Files.readString(config).replace("BertForSequenceClassification", architecture));
        }
        assertOnlyFor(right, model);
    }

    @Test
    void whisperTellsByItsType() {
        assertOnlyFor("Transcriber", SeededWhisper.write(folder));
    }

    @Test
    void aGgufFileTellsByItsPooling() {
        assertOnlyFor("TextModel", SeededModel.writeQuantized(folder));
        Path embedder = new GgufWriter()
                .put("general.architecture", "qwen3")
                .put("qwen3.pooling_type", 3)
                .write(folder.resolve("embedder.gguf"));
        assertOnlyFor("Embedder", embedder);
    }

    @Test
    void withNoArchitectureTheWeightsTell() throws IOException {
        Files.delete(SeededEncoder.write("bert", folder).resolve("modules.json"));
        assertRefused(() -> Reranker.load(folder), Reason.UNSUPPORTED, "no weights that score labels", "Use Embedder");
        assertRefused(() -> TextModel.load(folder), Reason.UNSUPPORTED, "is an encoder", "Use Embedder");
    }
}
