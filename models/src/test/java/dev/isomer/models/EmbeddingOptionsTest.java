package dev.isomer.models;

import static dev.isomer.models.EmbedderTest.assertRefused;
import static dev.isomer.models.EmbedderTest.digests;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.isomer.runtime.Reason;
import dev.isomer.tensor.Context;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Prompts, shortened vectors and similarities. */
class EmbeddingOptionsTest {
    private static final String SETTINGS = "config_sentence_transformers.json";

    /** The last has several windows. */
    private static final List<String> TEXTS = List.of("", "hello", "a b c ".repeat(40));

    @AutoClose
    private static final Context context = Context.create();

    @TempDir
    Path folder;

    @TempDir
    Path out;

    private static Embedder.Builder builder() {
        return Embedder.builder().context(context);
    }

    private static EmbeddingOptions prompt(String name) {
        return EmbeddingOptions.builder().prompt(name).build();
    }

    private static double length(Embedding result) {
        return Math.sqrt(Similarity.DOT.between(result.vector(), result.vector()));
    }

    @Test
    void aPromptByNameGivesWhatItGivesAsTheDefaultEvenWherePoolingLeavesItOut() {
        SeededEncoder.write("xlm-roberta", folder);
        try (Embedder stated = builder().load(folder)) {
            TinyModel.put(folder, SETTINGS, """
                    {"prompts": {"query": "find ", "passage": "a ", "title": null}, "default_prompt_name": "passage"}""");
            try (Embedder named = builder().load(folder)) {
                assertThat(named.prompts())
                        .isEqualTo(Map.of("query", "find ", "passage", "a ", "document", "a ", "title", ""));
                assertThat(digests(named.embed(TEXTS, prompt("query")))).isEqualTo(digests(stated.embed(TEXTS)));
                assertThat(named.embedQuery("hello").vector())
                        .isEqualTo(stated.embed("hello").vector());
                assertThat(digests(named.embedDocuments(TEXTS)))
                        .isEqualTo(digests(named.embed(TEXTS)))
                        .doesNotContainAnyElementsOf(digests(stated.embed(TEXTS)));
                assertThat(digests(named.embed(TEXTS, prompt("title"))))
                        .isEqualTo(digests(stated.embedDocuments(TEXTS)));
                assertRefused(
                        () -> named.embed(TEXTS, prompt("Query")),
                        Reason.INVALID_INPUT,
                        "no prompt named Query",
                        "document, passage, query, title");
            }
        }
    }

    @Test
    void aUsersPromptStandsBeforeEveryWindow() {
        SeededEncoder.write("bert", folder);
        try (Embedder embedder =
                builder().prompt("query", "q q ").maxTokens(7).truncate(false).load(folder)) {
            assertThat(digests(embedder.embedDocuments(TEXTS))).isEqualTo(digests(embedder.embed(TEXTS)));
            assertThat(embedder.embedQuery("a b c a b c").vector())
                    .containsExactly(embedder.embed("q q a b c").vector(), within(1e-6f));
        }
        assertRefused(() -> builder().defaultPrompt("title").load(folder), Reason.INVALID_INPUT, "document, query");
    }

    @Test
    void aShortenedVectorIsTheStartOfTheWholeOneUnlessItIsToHaveLengthOne() {
        SeededEncoder.write("bert", folder);
        EmbeddingOptions.Builder eight = EmbeddingOptions.builder().dimensions(8);
        try (Embedder whole = builder().load(folder);
                Embedder cut = builder().dimensions(8).load(folder);
                Embedder unit = builder().dimensions(8).normalize(true).load(folder)) {
            assertThat(cut.dimensions()).isEqualTo(8);
            assertThat(cut.embed("hello").vector())
                    .isEqualTo(Arrays.copyOf(whole.embed("hello").vector(), 8));
            assertThat(digests(whole.embed(TEXTS, eight.build()))).isEqualTo(digests(cut.embed(TEXTS)));
            assertThat(digests(whole.embed(TEXTS, eight.unitLength().build()))).isEqualTo(digests(unit.embed(TEXTS)));
            assertThat(unit.embed(TEXTS))
                    .allSatisfy(each -> assertThat(length(each)).isCloseTo(1, within(1e-6)));
            assertThat(cut.similarity(
                            cut.embed("hello").vector(), unit.embed("hello").vector()))
                    .isCloseTo(1, within(1e-6f));
            assertRefused(
                    () -> whole.embed(TEXTS, eight.dimensions(21).build()), Reason.INVALID_INPUT, "21 dim", "have 20");
        }
        assertRefused(() -> builder().dimensions(21).load(folder), Reason.INVALID_INPUT, "21 dim", "have 20");

        TinyModel.put(folder, SETTINGS, "{\"truncate_dim\": 8}");
        try (Embedder own = builder().normalize(true).load(folder)) {
            assertThat(length(own.embed("hello"))).isLessThan(0.99);
        }
    }

    @Test
    void aSavedFolderAndACompiledFileKeepAllOfIt() {
        SeededEncoder.write("bert", folder);
        TinyModel.put(folder, SETTINGS, "{\"prompts\": {\"query\": \"q \"}, \"similarity_fn_name\": \"manhattan\"}");
        Embedder.Builder builder = builder()
                .prompt("title", "t ")
                .defaultPrompt("title")
                .dimensions(8)
                .normalize(true)
                .maxTokens(6);
        builder.compile(folder, out.resolve("m.isomer"));
        try (Embedder original = builder.load(folder)) {
            original.save(out.resolve("saved"));
            for (String name : List.of("m.isomer", "saved")) {
                try (Embedder saved = builder().load(out.resolve(name))) {
                    assertThat(saved.similarity()).isEqualTo(Similarity.MANHATTAN);
                    assertThat(saved.prompts()).isEqualTo(Map.of("query", "q ", "document", "", "title", "t "));
                    assertThat(digests(saved.embed(TEXTS))).isEqualTo(digests(original.embed(TEXTS)));
                }
            }
        }
    }

    @ParameterizedTest
    @CsvSource({"COSINE, -0.6, 0", "DOT, -15, 0", "EUCLIDEAN, -8.944272, -5", "MANHATTAN, -12, -7"})
    void aLargerSimilarityMeansMoreAlike(Similarity way, float apart, float toZeros) {
        assertThat(way.between(new float[] {3, 4}, new float[] {-5, 0})).isEqualTo(apart);
        assertThat(way.between(new float[] {3, 4}, new float[2])).isEqualTo(toZeros);
        assertRefused(() -> way.between(new float[2], new float[3]), Reason.INVALID_INPUT, "2 and 3 dimensions");
    }
}
