package dev.isomer.formats.hub;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ModelFilesTest {
    @TempDir
    Path folder;

    private ModelFiles locate(String model, String revision) {
        var settings = HubSettings.of(Map.of("HF_HOME", folder.toString(), "HF_HUB_OFFLINE", "1"));
        return ModelFiles.locate(model, revision, (_, _, _) -> {}, settings);
    }

    @Test
    void aFolderGivesItsFilesWhateverTheirLetterCase() throws IOException {
        Files.writeString(folder.resolve("Config.JSON"), "{}");
        Path weights = Files.createFile(folder.resolve("model.safetensors"));
        ModelFiles files = locate(folder.toString(), null);
        assertThat(files.require("config.json")).hasContent("{}");
        assertThat(files.weights()).isEqualTo(weights);
        assertThat(files.find("tokenizer.json")).isEmpty();
        assertThatThrownBy(() -> files.require("tokenizer.json"))
                .hasMessageContaining(folder + " has no tokenizer.json");
        assertThatThrownBy(() -> locate(folder.toString(), "v2")).hasMessageContaining("no revision v2");
    }

    @Test
    void aFileIsTheWeightsAndItsSiblingsLieBesideItsLink() throws IOException {
        Path snapshot = Files.createDirectory(folder.resolve("snapshot"));
        Path link =
                Files.createSymbolicLink(snapshot.resolve("w.safetensors"), Files.createFile(folder.resolve("blob")));
        Path config = Files.createFile(snapshot.resolve("config.json"));
        assertThat(ModelFiles.of(link).weights()).isEqualTo(link);
        assertThat(ModelFiles.of(link).require("config.json")).isEqualTo(config);
    }

    @Test
    void aBrokenLinkIsNotTakenForAnAbsentFile() throws IOException {
        Files.createSymbolicLink(folder.resolve("a.json"), Path.of("gone"));
        assertThatThrownBy(() -> ModelFiles.of(folder).find("a.json")).hasMessageContaining("is a link to a file that");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "gpt2",
                "./a/b",
                "/no/such",
                "../a",
                "~/a",
                "a/w.safetensors",
                "a/m.isomer",
                "a/b/../c",
                "C:\\a",
                "a/\0",
                "src/main/x"
            })
    void whatIsNoHubNameIsAMissingPath(String model) {
        assertThatThrownBy(() -> locate(model, null)).hasMessageStartingWith(model + " does not exist.");
    }

    @Test
    void aGgufFileIsKnownByItsNameOrItsMagic() throws IOException {
        Path named = Files.createFile(folder.resolve("m.GGUF"));
        Path blob = Files.writeString(folder.resolve("sha256-0123"), "GGUF");
        assertThat(ModelFiles.of(named).gguf(_ -> {})).hasValue(named);
        assertThat(ModelFiles.of(blob).gguf(_ -> {})).hasValue(blob);
        assertThat(ModelFiles.of(Files.writeString(folder.resolve("w.safetensors"), "GG"))
                        .gguf(_ -> {}))
                .isEmpty();
    }

    @Test
    void aFolderMeansItsSavedModelUnlessItHasAnother() throws IOException {
        Path saved = Files.createFile(folder.resolve("model.isomer"));
        for (String name : List.of(".DS_Store", "README.md", "._model.gguf")) {
            Files.createFile(folder.resolve(name));
        }
        assertThat(ModelFiles.of(folder).saved()).hasValue(saved);
        for (String name : List.of("config.json", "a.gguf", "model.ONNX", "model.safetensors")) {
            Path other = Files.createFile(folder.resolve(name));
            assertThat(ModelFiles.of(folder).saved()).isEmpty();
            Files.delete(other);
        }
    }

    @Test
    void aFolderMeansItsOneGgufModelUnlessItHasSafetensors() throws IOException {
        ModelFiles files = ModelFiles.of(folder);
        assertThat(files.gguf(_ -> {})).isEmpty();
        for (String name : List.of(
                "a-00001-of-00002.gguf", "a-00002-of-00002.gguf", "mmproj-F16.gguf", "imatrix.gguf", "._a.gguf")) {
            Files.createFile(folder.resolve(name));
        }
        assertThat(files.gguf(_ -> {})).hasValue(folder.resolve("a-00001-of-00002.gguf"));
        Files.createFile(folder.resolve("b.gguf"));
        assertThatThrownBy(files::isGguf).hasMessageContaining("several GGUF models: a-00001-of-00002.gguf, b.gguf.");
        Files.createFile(folder.resolve("model.safetensors"));
        assertThat(files.gguf(_ -> {})).isEmpty();
    }

    @ParameterizedTest
    @ValueSource(strings = {"owner/repo:", "owner/repo/m.gguf:Q4_0"})
    void aColonNeedsARepositoryAndAType(String model) {
        assertThatThrownBy(() -> locate(model, null)).hasMessageContaining("as in owner/repo:Q4_K_M");
    }
}
