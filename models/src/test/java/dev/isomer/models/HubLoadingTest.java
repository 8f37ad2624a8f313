package dev.isomer.models;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.isomer.compiler.ElementType;
import dev.isomer.formats.hub.HubSettings;
import dev.isomer.formats.hub.LocalHub;
import dev.isomer.formats.hub.ModelFiles;
import dev.isomer.models.decoder.Decoder;
import dev.isomer.models.generation.Admission;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A model on the hub is refused before its weights are fetched. */
@Timeout(120)
class HubLoadingTest {
    @TempDir
    Path home;

    @TempDir
    Path folder;

    private final List<String> downloaded = new ArrayList<>();
    private LocalHub hub;

    @BeforeEach
    void start() throws IOException {
        hub = new LocalHub();
    }

    @AfterEach
    void stop() {
        hub.close();
    }

    private TextModel load(OptionalInt contextLength) throws IOException {
        try (Stream<Path> files = Files.list(folder)) {
            for (Path file : files.toList()) {
                hub.files.put(String.valueOf(file.getFileName()), Files.readAllBytes(file));
            }
        }
        HubSettings settings = HubSettings.of(Map.of("HF_HOME", home.toString(), "HF_ENDPOINT", hub.address()));
        return new Loading(
                        null,
                        new Decoder.Options(ElementType.F32, 1, 0),
                        new Admission.Limits(1, 1, 1024),
                        null,
                        contextLength)
                .load(ModelFiles.locate("owner/repo", null, (file, _, _) -> downloaded.add(file), settings));
    }

    @ParameterizedTest
    @CsvSource({
        "general.architecture, mamba",
        "llama.rope.scaling.type, unheard-of",
        "tokenizer.ggml.model, unheard-of",
        "tokenizer.ggml.pre, unheard-of"
    })
    void aGgufModelIsRefusedForItsHeader(String key, String value) {
        SeededModel.gguf("llama3.gguf").put(key, value).write(folder.resolve("m.gguf"));
        assertThatThrownBy(() -> load(OptionalInt.empty())).hasMessageContainingAll(key, value);
        assertThat(downloaded).isEmpty();
    }

    @Test
    void aGgufModelWhoseSettingsIncludeATensorLoadsUnlessTheContextIsTooLong() throws IOException {
        SeededModel.gguf("llama3.gguf").write(folder.resolve("m.gguf"));
        assertThatThrownBy(() -> load(OptionalInt.of(1025))).hasMessageContaining("has at most 1024");
        assertThat(downloaded).isEmpty();
        try (TextModel model = load(OptionalInt.empty())) {
            assertThat(model.vocabularySize()).isEqualTo(272);
        }
        assertThat(downloaded).contains("m.gguf");
    }

    @ParameterizedTest
    @ValueSource(strings = {"config.json", "tokenizer.json", "tokenizer_config.json", "generation_config.json"})
    void aSafetensorsModelIsRefusedForItsSmallFiles(String name) {
        TinyModel.put(TinyModel.write(folder), name, "[]");
        assertThatThrownBy(() -> load(OptionalInt.empty())).hasMessageContaining(name);
        assertThat(hub.downloadedPaths()).isNotEmpty().noneMatch(path -> path.endsWith(".safetensors"));
    }
}
