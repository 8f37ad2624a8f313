package dev.isomer.models;

import static dev.isomer.models.EmbedderTest.assertRefused;
import static dev.isomer.models.SameBitsTest.digest;
import static org.assertj.core.api.Assertions.assertThat;

import dev.isomer.compiler.Target;
import dev.isomer.formats.onnx.OnnxWriter;
import dev.isomer.models.onnx.SeededGraphs;
import dev.isomer.runtime.Reason;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.SavedFile;
import dev.isomer.tensor.Tensor;
import dev.isomer.text.Tokenizer;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.FileSystem;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.zip.ZipEntry;
import java.util.zip.ZipOutputStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Models that {@code compile} has saved. */
class CompiledModelTest {
    private static final List<String> TEXTS = List.of("", "Hello", "a long text ".repeat(9));

    @AutoClose
    private static final Context context = Context.create();

    @TempDir
    Path source;

    @TempDir
    Path folder;

    /** Steps of one token need the fewest kernels. */
    private static TextModel.Builder language(Context on) {
        return TextModel.builder().context(on).batch(1);
    }

    private static Embedder.Builder embedder(Context on) {
        return Embedder.builder().context(on).maxTokens(12).truncate(false);
    }

    private static String logits(Context on, Path path) {
        try (TextModel model = language(on).load(path)) {
            return digest(model, 2, 2);
        }
    }

    private static List<String> vectors(Embedder.Builder builder, Path path) {
        try (Embedder model = builder.load(path)) {
            return EmbedderTest.digests(model.embed(TEXTS));
        }
    }

    private static String output(Context on, Path path) {
        return output(OnnxModel.builder().context(on).load(path));
    }

    private static String output(OnnxModel model) {
        try (model) {
            return model.run(Map.of("x", Tensor.wrap(SeededModel.values("x", List.of(160L)), 2, 2, 5, 8)))
                    .get("y")
                    .digest();
        }
    }

    private Path graph() {
        OnnxWriter g = new OnnxWriter(17);
        String x = g.input("x", OnnxWriter.FLOAT, "n", 2, 5, 8);
        x = SeededGraphs.layerNorm(g, SeededGraphs.batchNorm(g, SeededGraphs.convolved(g, x, 2)), -1);
        return g.output("y", g.op("MatMul", x, SeededGraphs.weights(g, 8, 3)), OnnxWriter.FLOAT)
                .write(source.resolve("graph.onnx"));
    }

    @ParameterizedTest
    @MethodSource("dev.isomer.models.ArchitecturesTest#names")
    void everyFamilyKeepsItsLogits(String name) {
        Path original = SeededModel.write(name, source);
        language(context).compile(original, folder.resolve("saved"));
        assertThat(logits(context, folder.resolve("saved"))).isEqualTo(logits(context, original));
        assertThat(context.memoryInUse()).isZero();
    }

    @ParameterizedTest
    @MethodSource("dev.isomer.models.EmbedderTest#families")
    void everyEncoderKeepsItsOptionsAndItsVectorsAndCanBeSavedAsAFolder(String name) {
        Path saved = folder.resolve("saved");
        embedder(context).compile(SeededEncoder.write(name, source), saved);
        List<String> expected = vectors(embedder(context), source);
        Embedder.Builder plain = Embedder.builder().context(context);
        assertThat(vectors(plain, saved)).isEqualTo(expected);

        try (Embedder changed = embedder(context).normalize(false).maxTokens(13).load(saved)) {
            changed.save(folder.resolve("folder"));
        }
        assertThat(vectors(plain, folder.resolve("folder")))
                .isEqualTo(vectors(embedder(context).normalize(false).maxTokens(13), source));
        assertThat(context.memoryInUse()).isZero();
    }

    @ParameterizedTest
    @MethodSource("dev.isomer.models.SameBitsTest#targets")
    void everyKindOfModelOpensOnEveryTargetWithTheSameBits(Target target) {
        Path saved = folder.resolve("saved.gguf");
        try (Context other = Context.builder().target(target).build()) {
            Path quantized = SeededModel.writeQuantized(folder);
            language(context).compile(quantized, saved);
            assertThat(logits(other, saved)).isEqualTo(logits(context, quantized));

            embedder(context).compile(SeededEncoder.write("distilbert", source), saved);
            assertThat(vectors(embedder(other), saved)).isEqualTo(vectors(embedder(context), source));

            OnnxModel.builder().context(context).compile(graph(), saved);
            assertThat(output(other, saved)).isEqualTo(output(context, graph()));
            assertThat(other.memoryInUse()).isZero();
        }
    }

    @Test
    void itChatsAndSamplesAsItsOriginalWithNoneOfThoseFiles() throws IOException {
        TinyModel.put(TinyModel.write(source), "generation_config.json", "{\"temperature\": 0.7, \"eos_token_id\": 9}");
        Path saved = folder.resolve("saved");
        language(context).compile(source, saved);
        int[] ids = Tokenizer.load(source).ids("héllo<|im_end|>");
        try (TextModel original = language(context).load(source)) {
            for (String file : source.toFile().list()) {
                Files.delete(source.resolve(file));
            }
            // Saved again, over itself.
            language(context).compile(saved, saved);
            try (TextModel model = language(context).load(saved)) {
                GenerationOptions base =
                        GenerationOptions.builder().maxTokens(40).seed(1).build();
                List<Message> chat = List.of(Message.user("hi"));
                Generation answer = model.chat(chat, model.recommended(base));
                assertThat(answer.text())
                        .isEqualTo(
                                original.chat(chat, original.recommended(base)).text())
                        .isNotEqualTo(model.chat(chat, base).text());
            }
        }
        assertThat(Tokenizer.load(saved).ids("héllo<|im_end|>")).isEqualTo(ids);
    }

    @Test
    void aModelWithNoTemplateSaysSoOnlyToAChat() {
        language(context).compile(SeededModel.writeQuantized(source), folder.resolve("saved"));
        try (TextModel model = language(context).load(folder.resolve("saved"))) {
            assertRefused(() -> model.chat("hi"), Reason.UNSUPPORTED, "no chat template", "--raw");
        }
    }

    @Test
    void itLoadsFromAJarUnderAnyName() throws IOException {
        Path jar = folder.resolve("models.jar");
        language(context).compile(TinyModel.write(source), folder.resolve("saved"));
        try (FileSystem zip = FileSystems.newFileSystem(jar, Map.of("create", "true"))) {
            Files.copy(folder.resolve("saved"), zip.getPath("tiny"));
        }
        try (URLClassLoader loader = new URLClassLoader(new URL[] {jar.toUri().toURL()}, null);
                TextModel model = language(context).loadResource(loader, "tiny")) {
            assertThat(digest(model, 2, 2)).isEqualTo(logits(context, source));
        }
    }

    @Test
    void theFolderThatASavedEmbedderWritesLoadsFromAJar() throws IOException {
        embedder(context).compile(SeededEncoder.write("distilbert", source), folder.resolve("saved"));
        try (Embedder model = embedder(context).load(folder.resolve("saved"))) {
            model.save(folder.resolve("again"));
        }
        Path jar = folder.resolve("models.jar");
        // It lists no folders.
        try (ZipOutputStream zip = new ZipOutputStream(Files.newOutputStream(jar))) {
            zip.putNextEntry(new ZipEntry("tiny/model.isomer"));
            Files.copy(folder.resolve("again/model.isomer"), zip);
        }
        try (URLClassLoader loader = new URLClassLoader(new URL[] {jar.toUri().toURL()}, null);
                Embedder model = embedder(context).loadResource(loader, "tiny")) {
            assertThat(EmbedderTest.digests(model.embed(TEXTS))).isEqualTo(vectors(embedder(context), source));
        }
    }

    @Test
    void aGraphLoadsFromAStream() throws IOException {
        OnnxModel.Builder builder = OnnxModel.builder().context(context);
        builder.compile(graph(), folder.resolve("saved"));
        byte[] bytes = Files.readAllBytes(folder.resolve("saved"));
        assertThat(output(builder.load(new ByteArrayInputStream(bytes)))).isEqualTo(output(context, graph()));
        assertRefused(
                () -> builder.load(new ByteArrayInputStream(bytes, 0, bytes.length - 1)),
                Reason.INVALID_INPUT,
                "the ONNX stream is cut short");
        assertThat(context.memoryInUse()).isZero();
    }

    @Test
    void aFileOfAnotherKindIsNamed() {
        Path saved = folder.resolve("saved");
        OnnxModel.builder().context(context).compile(graph(), saved);
        assertRefused(() -> TextModel.load(saved), Reason.UNSUPPORTED, "holds an ONNX graph, not a language model");
        assertRefused(() -> Embedder.load(saved), Reason.UNSUPPORTED, "not an embedding model");
        assertRefused(() -> Tokenizer.load(saved), Reason.UNSUPPORTED, "holds no tokenizer");

        SavedFile.writer().put("mine", new byte[1]).write(saved);
        assertRefused(() -> OnnxModel.load(saved), Reason.UNSUPPORTED, "holds no model");
    }
}
