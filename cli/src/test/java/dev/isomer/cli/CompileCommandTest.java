package dev.isomer.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.isomer.formats.npy.NpyBytes;
import dev.isomer.formats.onnx.OnnxWriter;
import dev.isomer.models.SeededEncoder;
import dev.isomer.models.TinyModel;
import dev.isomer.tensor.SavedFile;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class CompileCommandTest {
    @TempDir
    static Path original;

    private static Path saved;

    @TempDir
    Path folder;

    @BeforeAll
    static void compileALanguageModel() {
        saved = compile(TinyModel.write(original), original.resolve("saved.json"));
    }

    private static Path compile(Path model, Path out) {
        assertThat(Outcome.of("compile", model, "--out", out, "--json").json().string("out"))
                .isEqualTo(out.toString());
        return out;
    }

    private static void assertSame(String key, String command, Path one, Path other, Object... rest) {
        assertThat(Stream.of(one, other)
                        .map(model -> Stream.concat(Stream.of(command, model, "--json"), Stream.of(rest)))
                        .map(words -> Outcome.of(words.toArray()).json().get(key))
                        .distinct())
                .singleElement()
                .isNotNull();
    }

    @Test
    void theCommandsTakeALanguageModelUnderAnyName() {
        assertSame("digest", "run", original, saved, "hi", "--tokens", 3);
        assertSame("ids", "tokenize", original, saved, "hi there");
        assertThat(Outcome.of("explain", saved, "--batch", 2, "--depth", 1).status())
                .isZero();
        Outcome.of("embed", saved, "hi").isRefusedWith("holds a language model, not an embedding model");
    }

    @Test
    void theyTakeAnEmbedderAndAGraph() throws IOException {
        Path encoder = SeededEncoder.write("distilbert", Files.createDirectory(folder.resolve("encoder")));
        assertSame("digest", "embed", encoder, compile(encoder, folder.resolve("saved")), "hi");

        OnnxWriter writer = new OnnxWriter(17);
        Path graph = writer.output("y", writer.op("Exp", writer.input("x", OnnxWriter.FLOAT, "n")), OnnxWriter.FLOAT)
                .write(folder.resolve("exp.onnx"));
        Path x = Files.write(folder.resolve("x.npy"), NpyBytes.of("<f4", false, "(1,)", "0000c03f"));
        assertSame("digest", "infer", graph, compile(graph, folder.resolve("saved")), "--input=x=" + x);
    }

    @Test
    void explainKnowsASavedExportAsAGraphEvenWithNoInputs() {
        SavedFile.writer()
                .put("kind/embedding", new byte[0])
                .put("kind/onnx", new byte[0])
                .write(folder.resolve("model.isomer"));
        for (Path model : List.of(folder, folder.resolve("model.isomer"))) {
            Outcome.of("explain", model, "--depth", 1).isRefusedWith("do not apply to an ONNX model");
        }
    }

    @Test
    void aFileThatIsCutShortOrDamagedGetsOneError() throws IOException {
        byte[] whole = Files.readAllBytes(saved);
        Path file = folder.resolve("model");
        for (int length : new int[] {3, 20, 100, whole.length - 1}) {
            Outcome.of("run", Files.write(file, Arrays.copyOf(whole, length)), "hi")
                    .isRefusedWith(file + " is cut short");
        }
        for (int at : new int[] {0, 11, 14, 40, whole.length - 1}) {
            byte[] damaged = whole.clone();
            damaged[at] ^= 4;
            Outcome.of("run", Files.write(file, damaged), "hi").isRefusedWith(file + " is damaged");
        }
    }

    @Test
    void anOutputThatIsAnInputAFolderOrAnotherKindOfFileLosesNothing() throws IOException {
        Path weights = original.resolve("model.safetensors");
        byte[] before = Files.readAllBytes(weights);
        Outcome.of("compile", original, "--out", weights).isRefusedWith("would overwrite");
        Outcome.of("compile", saved, "--out", saved).isRefusedWith("would overwrite the model");
        Outcome.of("compile", original, "--out", folder).isRefusedWith("it is a folder");
        Path notes = Files.writeString(folder.resolve("notes"), "mine");
        Outcome.of("compile", original, "--out", notes).isRefusedWith("is not a saved program");
        assertThat(weights).hasBinaryContent(before);
        assertThat(notes).hasContent("mine");
    }
}
