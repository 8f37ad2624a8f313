package dev.isomer.models;

import static dev.isomer.models.EmbedderTest.assertRefused;
import static dev.isomer.models.EmbedderTest.digests;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.isomer.formats.json.JsonText;
import dev.isomer.runtime.Reason;
import dev.isomer.tensor.Context;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class StaticEmbedderTest {
    /** The tokenizer has four special tokens, of which the unknown one is the last, and then the letters from a. */
    private static final int TOKENS = 56;

    @AutoClose
    private static final Context context = Context.create();

    @TempDir
    Path folder;

    @TempDir
    Path out;

    private static Embedder.Builder builder() {
        return Embedder.builder().context(context);
    }

    @BeforeEach
    void writeTokenizer() {
        TinyModel.put(
                folder,
                "tokenizer.json",
                JsonText.line(SeededEncoder.record("bert")
                        .object("files")
                        .object("tokenizer.json")
                        .asMap()));
    }

    /** Token i has the weight i, and the row (3, 0) if it is even or else (0, -4). */
    private void writeModel2Vec(int rowOfTheLast) {
        ByteBuffer data = ByteBuffer.allocate(1024).order(ByteOrder.LITTLE_ENDIAN);
        data.put(new byte[] {3, 0, 0, -4});
        for (int id = 0; id < TOKENS; id++) {
            data.putLong(id == TOKENS - 1 ? rowOfTheLast : id % 2);
        }
        for (int id = 0; id < TOKENS; id++) {
            data.putDouble(id);
        }
        TinyModel.put(folder.resolve("model.safetensors"), TinyModel.safetensors("""
                {"embeddings": {"dtype": "I8", "shape": [2, 2], "data_offsets": [0, 4]},
                 "mapping": {"dtype": "I64", "shape": [56], "data_offsets": [4, 452]},
                 "weights": {"dtype": "F64", "shape": [56], "data_offsets": [452, 900]}}""", data));
        TinyModel.put(folder, "config.json", "{\"model_type\": \"model2vec\", \"normalize\": true, \"max_length\": 3}");
    }

    @Test
    void model2vecAveragesTheKnownTokensOfTheWholeText() {
        writeModel2Vec(1);
        try (Embedder plain = builder().normalize(false).load(folder);
                Embedder unit = builder().load(folder)) {
            assertThat(plain.embed("a ? b").vector()).containsExactly(6, -10);
            assertThat(plain.embed("a ? b").tokens()).isEqualTo(2);
            assertThat(unit.embed("?").vector()).containsExactly(0, 0);
            assertThat(plain.embed("a a a b").vector()).containsExactly(9, -5);
            float length = (float) Math.hypot(9, 5);
            assertThat(unit.embed("a a a b").vector())
                    .containsExactly(new float[] {9 / length, -5 / length}, within(1e-6f));
            Embedding cut = plain.embed(
                            List.of("a ? a a b"),
                            EmbeddingOptions.builder().truncate(true).build())
                    .getFirst();
            assertThat(cut.vector()).containsExactly(12, 0);
            assertThat(cut.truncated()).isTrue();
        }
    }

    @Test
    void aTableHasTheSameBitsAloneInAListAndSaved() {
        writeModel2Vec(1);
        List<String> texts = List.of("", "x ? y", "the quick brown fox", "z");
        builder().compile(folder, out.resolve("m.isomer"));
        try (Embedder original = builder().load(folder)) {
            List<String> alone = digests(texts.stream().map(original::embed).toList());
            original.save(out.resolve("saved"));
            for (Path path : List.of(folder, out.resolve("m.isomer"), out.resolve("saved"))) {
                try (Embedder again = builder().load(path)) {
                    assertThat(digests(again.embed(texts))).isEqualTo(alone);
                }
            }
        }
    }

    @Test
    void aStaticEmbeddingKeepsTheUnknownToken() throws IOException {
        Path module = Files.createDirectory(folder.resolve("0_StaticEmbedding"));
        Files.move(folder.resolve("tokenizer.json"), module.resolve("tokenizer.json"));
        ByteBuffer data = ByteBuffer.allocate(1024).order(ByteOrder.LITTLE_ENDIAN);
        for (int id = 0; id < TOKENS; id++) {
            data.putShort(Float.floatToFloat16(id));
        }
        String header = "{\"embedding.weight\": {\"dtype\": \"F16\", \"shape\": %s, \"data_offsets\": [0, 112]}}";
        TinyModel.put(module.resolve("model.safetensors"), TinyModel.safetensors(header.formatted("[56, 1]"), data));
        TinyModel.put(folder, "modules.json", """
                [{"path": "0_StaticEmbedding", "type": "sentence_transformers.models.StaticEmbedding"}]""");
        try (Embedder embedder = builder().load(folder)) {
            assertThat(embedder.embed("a ?").vector()).containsExactly(3.5f);
        }
        TinyModel.put(module.resolve("model.safetensors"), TinyModel.safetensors(header.formatted("[28, 2]"), data));
        assertRefused(() -> builder().load(folder), Reason.INVALID_INPUT, "[28, 2]", "a matrix of 56 to");
    }

    @Test
    void aWrongMappingOrPoolingIsNamed() {
        writeModel2Vec(2);
        assertRefused(() -> builder().load(folder), Reason.INVALID_INPUT, "mapping names a row");
        assertRefused(() -> builder().pooling(Pooling.CLS).load(folder), Reason.UNSUPPORTED, "static table");
    }
}
