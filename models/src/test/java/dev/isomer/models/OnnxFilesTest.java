package dev.isomer.models;

import static dev.isomer.formats.onnx.OnnxWriter.FLOAT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.isomer.formats.onnx.OnnxWriter;
import dev.isomer.runtime.IsomerException;
import dev.isomer.tensor.Tensor;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.jar.JarEntry;
import java.util.jar.JarOutputStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Where a model and its external data may come from. */
class OnnxFilesTest {
    private static final byte[] DATA = OnnxWriter.bytes(new float[] {9, 1, 2});

    @TempDir
    Path root;

    private Path folder;

    @BeforeEach
    void makeFolder() throws IOException {
        folder = Files.createDirectory(root.resolve("model"));
    }

    private static OnnxWriter adding(String location, long offset) {
        OnnxWriter g = new OnnxWriter(18);
        return g.output("y", g.op("Add", g.input("x", FLOAT), g.external(location, offset, 2)), FLOAT, 2);
    }

    private OnnxModel load(String location, long offset) {
        return OnnxModel.load(adding(location, offset).write(folder.resolve("model.onnx")));
    }

    private static void assertAdds(OnnxModel model) {
        try (model) {
            assertThat(model.run(Map.of("x", Tensor.copyOf(new float[] {10})))
                            .get("y")
                            .toFloatArray())
                    .containsExactly(11, 12);
        }
    }

    private static void assertRefused(Runnable call, String part) {
        assertThatThrownBy(call::run).isInstanceOf(IsomerException.class).hasMessageContaining(part);
    }

    @Test
    void externalDataIsReadAtLoadAndNotAfter() throws IOException {
        Path data = Files.write(Files.createDirectory(folder.resolve("data")).resolve("w"), DATA);
        OnnxModel model = load("./data/w", 4);
        Files.write(data, new byte[0]);
        assertAdds(model);
    }

    @Test
    void externalDataThatIsMissingOrShortIsNamed() throws IOException {
        assertRefused(() -> load("weights.bin", 0), "weights.bin");
        Files.write(folder.resolve("weights.bin"), DATA);
        assertRefused(() -> load("weights.bin", 8), "has only 12");
        assertRefused(() -> load("weights.bin", -4), "the offset \"-4\"");
    }

    @Test
    void externalDataOutsideTheFolderIsRefused() throws IOException {
        Path outside = Files.write(root.resolve("w"), DATA);
        Files.createSymbolicLink(folder.resolve("link"), outside);
        Files.createSymbolicLink(folder.resolve("up"), root);
        for (String location : List.of("../w", "a/../../w", "..\\w", outside.toString(), "link", "up/w", "")) {
            assertRefused(() -> load(location, 4), "not inside the model's folder");
        }
    }

    @Test
    void linksIntoOneFolderAreFollowedAsAHubsCacheHasThem() throws IOException {
        Path blobs = Files.createDirectory(root.resolve("blobs"));
        Files.createSymbolicLink(folder.resolve("w"), Files.write(blobs.resolve("1"), DATA));
        Files.createSymbolicLink(folder.resolve("model.onnx"), adding("w", 4).write(blobs.resolve("2")));
        assertAdds(OnnxModel.load(folder));
    }

    @Test
    void aModelAndItsDataLoadFromAJar() throws IOException {
        Path jar = root.resolve("models.jar");
        try (JarOutputStream out = new JarOutputStream(Files.newOutputStream(jar))) {
            for (var file :
                    Map.of("m/a.onnx", adding("w", 4).toBytes(), "m/w", DATA).entrySet()) {
                out.putNextEntry(new JarEntry(file.getKey()));
                out.write(file.getValue());
            }
        }
        try (URLClassLoader loader = new URLClassLoader(new URL[] {jar.toUri().toURL()}, null)) {
            assertAdds(OnnxModel.builder().loadResource(loader, "m/a.onnx"));
            assertRefused(() -> OnnxModel.builder().loadResource(loader, "m/b.onnx"), "has no m/b.onnx");
        }
    }

    @Test
    void aStreamOfManyBuffersLoadsButHasNoFolderForExternalData() {
        OnnxWriter g = new OnnxWriter(18);
        g.floats(new float[50_000], 50_000);
        g.output("y", g.op("Add", g.input("x", FLOAT), g.floats(new float[] {1, 2}, 2)), FLOAT, 2);
        assertAdds(OnnxModel.builder().load(new ByteArrayInputStream(g.toBytes())));
        assertRefused(() -> OnnxModel.builder().load(new ByteArrayInputStream(g.toBytes(), 0, 1000)), "cut short");
        assertRefused(
                () -> OnnxModel.builder()
                        .load(new ByteArrayInputStream(adding("w", 4).toBytes())),
                "Load it from its path");
    }
}
