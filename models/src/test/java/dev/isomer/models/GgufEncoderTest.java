package dev.isomer.models;

import static dev.isomer.models.EmbedderTest.assertRefused;
import static dev.isomer.models.EmbedderTest.digests;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.isomer.formats.gguf.GgufWriter;
import dev.isomer.formats.hub.HubSettings;
import dev.isomer.formats.hub.LocalHub;
import dev.isomer.formats.hub.ModelFiles;
import dev.isomer.models.encoder.EncoderOptions;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.runtime.json.JsonObject;
import dev.isomer.tensor.Context;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.stream.LongStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The files are those that llama.cpp's converter wrote for {@code bench/check_gguf_embeddings.py}. */
class GgufEncoderTest {
    /** The second is longer than the windows of attention. */
    private static final List<String> TEXTS = List.of("a b [PAD] ?", "the quick brown fox jumps over the lazy dog");

    @AutoClose
    private static final Context context = Context.create();

    @TempDir
    Path folder;

    private static Embedder.Builder builder() {
        return Embedder.builder().context(context);
    }

    private static JsonObject record(String name) {
        return SeededEncoder.named(name, SeededModel.records("gguf-encoders.jsonl"));
    }

    /** Returns a writer of a record's file, with keys and tensors renamed. A tensor whose name becomes empty is left out. */
    private static GgufWriter gguf(String name, UnaryOperator<String> renaming) {
        JsonObject record = record(name);
        GgufWriter writer = new GgufWriter();
        record.object("metadata")
                .asMap()
                .forEach((key, value) -> writer.put(renaming.apply(key), Objects.requireNonNull(value)));
        for (String tensor : record.object("tensors").keys()) {
            if (!renaming.apply(tensor).isEmpty()) {
                convert(
                        record.object("weights"),
                        record.object("tensors").object(tensor),
                        writer,
                        renaming.apply(tensor));
            }
        }
        return writer;
    }

    /** The converter may add a number to a tensor, or take some of its rows. */
    private static void convert(JsonObject weights, JsonObject source, GgufWriter writer, String name) {
        List<Long> shape = weights.object(source.string("file")).longs(source.string("name"));
        float[] stored = SeededModel.values(source.string("name"), shape);
        List<Long> rows = source.has("rows")
                ? source.longs("rows")
                : LongStream.range(0, shape.getFirst()).boxed().toList();
        int width = Math.toIntExact(stored.length / shape.getFirst());
        float[] values = new float[rows.size() * width];
        for (int i = 0; i < values.length; i++) {
            values[i] = stored[rows.get(i / width).intValue() * width + i % width] + source.integer("added", 0);
        }
        writer.tensor(name, values, shape.size() == 1 ? new long[] {rows.size()} : new long[] {rows.size(), width});
    }

    private static GgufWriter gguf(String name) {
        return gguf(name, UnaryOperator.identity());
    }

    /** Ollama's files have no extension. */
    private Path write(GgufWriter writer) {
        return writer.write(folder.resolve("sha256-0123"));
    }

    private static List<String> embedded(Embedder.Builder builder, Path model) {
        try (Embedder embedder = builder.load(model)) {
            return digests(embedder.embedDocuments(TEXTS));
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"bert", "modernbert", "nomic", "embeddinggemma", "qwen3"})
    void aFileGivesTheNormalizedVectorsOfItsOriginalWhateverLiesBesideIt(String name) {
        Path original = SeededEncoder.write(record(name), folder);
        assertThat(embedded(builder(), write(gguf(name))))
                .isEqualTo(embedded(builder().normalize(true), original));
    }

    @ParameterizedTest
    @ValueSource(strings = {"xlm-roberta-reranker", "modernbert-reranker", "qwen3-reranker", "qwen3-answering"})
    void aRerankerGivesTheScoresOfItsOriginal(String name) {
        Reranker.Builder builder = Reranker.builder().context(context);
        try (Reranker original = builder.load(SeededEncoder.write(record(name), folder));
                Reranker converted = builder.load(write(gguf(name)))) {
            assertThat(converted.score("fox", TEXTS.subList(1, 2)))
                    .isEqualTo(original.score("fox", TEXTS.subList(1, 2)));
        }
    }

    @Test
    void ollamasEmbeddingGemmaIsReadAndCanBeSavedOnceItsFileIsGone() throws IOException {
        List<String> expected = embedded(builder(), write(gguf("embeddinggemma")));
        Path file = write(gguf(
                        "embeddinggemma",
                        name -> name.replace("gemma-embedding", "gemma3")
                                .replace("dense_2.", "dense.0.")
                                .replace("dense_3.", "dense.1.")
                                .replace("output_norm", "norm"))
                .put("general.architecture", "gemma3"));
        try (Embedder embedder = builder().prompt("query", "q ").load(file)) {
            Files.delete(file);
            embedder.save(folder.resolve("saved"));
        }
        try (Embedder saved = builder().load(folder.resolve("saved"))) {
            assertThat(digests(saved.embed(TEXTS))).isEqualTo(expected);
            assertThat(saved.prompts()).containsEntry("query", "q ");
        }
    }

    @Test
    void aQuantizedTableOfTokensGivesWhatItsValuesGiveAndCompiles() {
        // One block of Q8_0 is a row, so the layer is 32 wide.
        ByteBuffer blocks = ByteBuffer.allocate(56 * 34).order(ByteOrder.LITTLE_ENDIAN);
        float[] values = new float[56 * 32];
        for (int i = 0; i < values.length; i++) {
            if (i % 32 == 0) {
                blocks.putShort(Float.floatToFloat16(1 / 256f));
            }
            blocks.put((byte) (i * i / 7));
            values[i] = (byte) (i * i / 7) / 256f;
        }
        List<String> expected = embedded(builder(), write(wideBert().tensor("token_embd.weight", values, 56, 32)));
        Path file = write(wideBert().tensor("token_embd.weight", "Q8_0", blocks.array(), 56, 32));
        assertThat(embedded(builder(), file)).isEqualTo(expected);
        builder().maxTokens(40).compile(file, folder.resolve("m.isomer"));
        assertThat(embedded(builder(), folder.resolve("m.isomer"))).isEqualTo(expected);
    }

    /** Returns a BERT of one layer without its tokens' table. Its one segment is stored as a vector, and its projections are fused. */
    private static GgufWriter wideBert() {
        GgufWriter writer = gguf("bert", name -> name.matches(".*\\.(weight|bias)") ? "" : name)
                .put("bert.block_count", 1)
                .put("bert.embedding_length", 32)
                .put("bert.feed_forward_length", 32);
        add(writer, "position_embd.weight", 64L, 32L);
        add(writer, "token_types.weight", 32L);
        add(writer, "blk.0.attn_qkv.weight", 96L, 32L);
        add(writer, "blk.0.attn_qkv.bias", 96L);
        for (String module : List.of("token_embd_norm", "blk.0.attn_output_norm", "blk.0.layer_output_norm")) {
            add(writer, module + ".weight", 32L);
            add(writer, module + ".bias", 32L);
        }
        for (String module : List.of("blk.0.attn_output", "blk.0.ffn_up", "blk.0.ffn_down")) {
            add(writer, module + ".weight", 32L, 32L);
            add(writer, module + ".bias", 32L);
        }
        return writer;
    }

    private static void add(GgufWriter writer, String name, Long... shape) {
        List<Long> extents = List.of(shape);
        writer.tensor(
                name,
                SeededModel.values(name, extents),
                extents.stream().mapToLong(Long::longValue).toArray());
    }

    @ParameterizedTest
    @CsvSource({
        "bert, bert.pooling_type, 0, it has no pooling_type",
        "bert, bert.pooling_type, 9, no known way to pool",
        "bert, bert.block_count, 1, blk.1.",
        "nomic, nomic-bert.rope.scaling.factor, 4, rope.scaling.factor",
        "qwen3, qwen3.pooling_type, 0, is a language model"
    })
    void whatCannotBeHonouredIsNamed(String name, String key, int value, String words) {
        Path file = write(gguf(name).put(key, value));
        assertThatThrownBy(() -> builder().load(file))
                .isInstanceOf(IsomerException.class)
                .hasMessageContainingAll("sha256-0123", words);
    }

    @Test
    void aFileOnTheHubIsDownloadedOnlyIfItsHeaderSuitsTheJob() throws IOException {
        Path file = write(gguf("bert"));
        List<String> downloaded = new ArrayList<>();
        try (LocalHub hub = new LocalHub()) {
            hub.files.put("m-F32.gguf", Files.readAllBytes(file));
            HubSettings settings = HubSettings.of(Map.of("HF_HOME", folder.toString(), "HF_ENDPOINT", hub.address()));
            Function<String, ModelFiles> files =
                    name -> ModelFiles.locate(name, null, (path, _, _) -> downloaded.add(path), settings);
            EncoderOptions options = new EncoderOptions(context, 1, null, null);
            assertRefused(
                    () -> Reranker.builder().load(files.apply("owner/repo"), options),
                    Reason.UNSUPPORTED,
                    "is an embedding model");
            assertThat(downloaded).isEmpty();
            for (String name : List.of("owner/repo", "owner/repo:F32", "owner/repo/m-F32.gguf")) {
                try (Embedder embedder = builder().load(files.apply(name), options)) {
                    assertThat(embedder.dimensions()).isEqualTo(20);
                }
            }
            assertThat(downloaded).contains("m-F32.gguf");
        }
    }

    @Test
    void anotherArchitectureOrJobIsNamed() {
        assertRefused(
                () -> builder().load(write(gguf("bert").put("general.architecture", "jina-bert-v2"))),
                Reason.UNSUPPORTED,
                "is jina-bert-v2",
                "nomic-bert");
        assertRefused(
                () -> builder().load(write(gguf("bert").put("general.architecture", "llama"))),
                Reason.UNSUPPORTED,
                "is a language model");
        assertRefused(() -> Reranker.load(write(gguf("bert"))), Reason.UNSUPPORTED, "is an embedding model");
        assertRefused(() -> builder().load(write(gguf("qwen3-reranker"))), Reason.UNSUPPORTED, "is a reranker");
        assertRefused(
                () -> Reranker.load(write(gguf("xlm-roberta-reranker", name -> name.equals("cls.weight") ? "" : name))),
                Reason.UNSUPPORTED,
                "lacks part of its head");
    }
}
