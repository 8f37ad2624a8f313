package dev.isomer.models;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import dev.isomer.compiler.Target;
import dev.isomer.compiler.launch.Backend;
import dev.isomer.compiler.testing.Targets;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.runtime.Schedule;
import dev.isomer.runtime.json.JsonObject;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.memory.Digest;
import java.io.IOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.FileSystem;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

class EmbedderTest {
    @AutoClose
    private static final Context context = Context.create();

    @TempDir
    Path folder;

    private static List<float[]> vectors(Embedder embedder) {
        return embedder.embed(texts(5)).stream().map(Embedding::vector).toList();
    }

    @Test
    void aForkRunsOnItsOwnScheduleAndClosesWithItsOrigin() {
        Embedder origin = Embedder.builder().context(context).load(SeededEncoder.write("bert", folder));
        List<float[]> expected = vectors(origin);
        AtomicInteger offered = new AtomicInteger();
        Embedder fork = origin.fork(Schedule.over(
                task -> {
                    offered.incrementAndGet();
                    Thread.startVirtualThread(task);
                },
                2));
        try (Embedder other = origin.fork(Schedule.sequential())) {
            assertThat(vectors(other)).containsExactlyElementsOf(expected);
        }
        assertThat(offered).hasValue(0);
        assertThat(fork.embed(texts(40))).hasSize(40);
        assertThat(offered).hasPositiveValue();
        assertThatThrownBy(() -> fork.embed(texts(1), () -> true)).hasMessage("Cancelled while embedding.");
        assertThat(vectors(fork)).containsExactlyElementsOf(expected);
        origin.close();
        assertThatThrownBy(() -> fork.embed("text")).hasMessageContaining("closed");
    }

    static Stream<String> names() {
        return SeededEncoder.records().stream().map(record -> record.string("name"));
    }

    /** Between them, these have every pooling and every other module. */
    static Stream<String> pipelines() {
        return Stream.of("bert", "distilbert", "roberta", "xlm-roberta", "mpnet", "embeddinggemma");
    }

    /** These add each family that has other weights to save. */
    static Stream<String> families() {
        return Stream.concat(pipelines(), EncoderFamiliesTest.FAMILIES.stream()).distinct();
    }

    static List<Backend> targets() {
        return Targets.underTest();
    }

    private static Embedder.Builder builder() {
        return Embedder.builder().context(context);
    }

    /** Returns texts of a token for each letter: of all lengths up to the limit and beyond, and some of equal lengths. */
    static List<String> texts(int count) {
        SplittableRandom random = new SplittableRandom(count);
        return IntStream.range(0, count)
                .mapToObj(i -> random.ints(i % 5 == 0 ? i % 3 : random.nextInt(70), 'a', 'z' + 1)
                        .mapToObj(Character::toString)
                        .collect(Collectors.joining(" ")))
                .toList();
    }

    static List<String> digests(List<Embedding> results) {
        return results.stream().map(EmbedderTest::digest).toList();
    }

    static String digest(Embedding result) {
        Digest digest = new Digest();
        for (float value : result.vector()) {
            digest.add(value);
        }
        return digest.finish();
    }

    private static List<String> digests(Embedder.Builder builder, Path model, List<String> texts) {
        try (Embedder embedder = builder.load(model)) {
            return digests(embedder.embed(texts));
        }
    }

    static void assertRefused(Runnable call, Reason reason, String... words) {
        assertThatThrownBy(call::run)
                .isInstanceOfSatisfying(
                        IsomerException.class,
                        refusal -> assertThat(refusal.reason()).isEqualTo(reason))
                .hasMessageContainingAll(words);
    }

    private void edit(String file, String from, String to) throws IOException {
        String text = Files.readString(folder.resolve(file));
        assertThat(text).contains(from);
        TinyModel.put(folder, file, text.replace(from, to));
    }

    @ParameterizedTest
    @MethodSource("names")
    void theVectorsAreThoseOfSentenceTransformers(String name) {
        JsonObject record = SeededEncoder.record(name);
        try (Embedder embedder = builder().truncate(true).load(SeededEncoder.write(name, folder))) {
            List<Embedding> results = embedder.embed(record.strings("texts"));
            assertThat(results).hasSameSizeAs(record.list("vectors"));
            for (int i = 0; i < results.size(); i++) {
                List<?> theirs = (List<?>) record.list("vectors").get(i);
                float[] expected = new float[theirs.size()];
                for (int c = 0; c < expected.length; c++) {
                    expected[c] = ((Number) theirs.get(c)).floatValue();
                }
                assertThat(results.get(i).vector())
                        .as("text %d", i)
                        .hasSize(embedder.dimensions())
                        .containsExactly(expected, within(1e-5f));
            }
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"bert", "mpnet"})
    void aVectorHasTheSameBitsAloneAndInAnyBatchAndOrder(String name) {
        SeededEncoder.write(name, folder);
        List<String> texts = texts(150);
        try (Embedder embedder = builder().load(folder)) {
            List<String> alone = digests(texts.stream().map(embedder::embed).toList());
            assertThat(digests(embedder.embed(texts))).isEqualTo(alone);
            assertThat(digests(embedder.embed(texts.reversed()))).isEqualTo(alone.reversed());
            assertThat(digests(builder().batch(7), folder, texts)).isEqualTo(alone);
        }
    }

    @ParameterizedTest
    @MethodSource("targets")
    void everyTargetOnThreeThreadsEqualsTheInterpreterOnOne(Target target) {
        SeededEncoder.write("bert", folder);
        try (Schedule.Dedicated three = Schedule.dedicated(3);
                Context fast = Context.builder().target(target).schedule(three).build();
                Context slow = Context.builder()
                        .target(Targets.reference())
                        .schedule(Schedule.sequential())
                        .build()) {
            List<String> texts = List.of("", "a text of more than sixteen tokens", "a b c", "two windows ".repeat(5));
            assertThat(digests(Embedder.builder().context(fast), folder, texts))
                    .isEqualTo(digests(Embedder.builder().context(slow).batch(1), folder, texts));
        }
    }

    @Test
    void workersThatTakeWholeStepsGiveTheSameBits() {
        assertWholeStepsGiveTheSameBits(Embedder.builder(), SeededEncoder.write("bert", folder));
    }

    /** Three workers get enough steps for each to take whole ones, in a workspace of its own. */
    static void assertWholeStepsGiveTheSameBits(Embedder.Builder builder, Path folder) {
        List<String> texts = texts(60);
        try (Schedule.Dedicated three = Schedule.dedicated(3);
                Context several = Context.builder().schedule(three).build()) {
            try (Embedder embedder = builder.context(several).batch(2).load(folder)) {
                List<float[]> alone = texts.stream()
                        .map(text -> embedder.embed(text).vector())
                        .toList();
                long held = several.memoryInUse();
                assertThat(embedder.embed(texts).stream().map(Embedding::vector))
                        .containsExactlyElementsOf(alone);
                assertThat(several.memoryInUse()).isGreaterThan(held);
            }
            assertThat(several.memoryInUse()).isZero();
        }
    }

    @Test
    void callersOnManyThreadsGetTheirOwnVectors() {
        List<String> texts = texts(40);
        try (Embedder embedder = builder().load(SeededEncoder.write("bert", folder));
                ExecutorService callers = Executors.newFixedThreadPool(6)) {
            List<CompletableFuture<Embedding>> calls = texts.stream()
                    .map(text -> CompletableFuture.supplyAsync(() -> embedder.embed(text), callers))
                    .toList();
            assertThat(digests(calls.stream().map(CompletableFuture::join).toList()))
                    .isEqualTo(digests(embedder.embed(texts)));
        }
    }

    @Test
    void aLimitOnTokensCutsALongTextWhichSaysSo() {
        try (Embedder embedder = builder().maxTokens(5).load(SeededEncoder.write("bert", folder))) {
            List<Embedding> results = embedder.embed(List.of("", "a b c", "a b c d"));
            assertThat(results).extracting(Embedding::tokens).containsExactly(2, 5, 5);
            assertThat(results).extracting(Embedding::truncated).containsExactly(false, false, true);
            assertThat(results.get(2).vector()).isEqualTo(results.get(1).vector());
            assertThat(embedder.embed(List.of())).isEmpty();
        }
        assertRefused(() -> builder().maxTokens(65).load(folder), Reason.TOO_LONG, "65", "at most 64");
        assertRefused(() -> builder().maxTokens(1).load(folder), Reason.INVALID_INPUT, "below the 2");
    }

    @Test
    void aPlainEncoderTakesTheMeanAndOptionsReplaceAModelsSettings() throws IOException {
        List<String> texts = texts(4);
        SeededEncoder.write("bert", folder);
        List<String> unscaled = digests(builder().normalize(false).maxTokens(64).truncate(false), folder, texts);
        assertThat(digests(builder(), folder, texts)).doesNotContainAnyElementsOf(unscaled);
        assertThat(digests(builder().normalize(false).pooling(Pooling.CLS), folder, texts))
                .doesNotContainAnyElementsOf(unscaled);
        Files.delete(folder.resolve("modules.json"));
        assertThat(digests(builder(), folder, texts)).isEqualTo(unscaled);
    }

    @Test
    void aModelLoadsFromAJarOrAFolderOnTheClassPath() throws IOException {
        Path jar = folder.resolve("my models.jar");
        try (FileSystem zip = FileSystems.newFileSystem(jar, Map.of("create", "true"))) {
            SeededEncoder.write("distilbert", zip.getPath("/in/tiny"));
        }
        List<String> expected =
                digests(builder(), SeededEncoder.write("distilbert", folder.resolve("in/tiny")), texts(3));
        for (Path entry : List.of(jar, folder)) {
            try (URLClassLoader loader =
                            new URLClassLoader(new URL[] {entry.toUri().toURL()}, null);
                    Embedder embedder = builder().loadResource(loader, "in/tiny")) {
                assertThat(digests(embedder.embed(texts(3)))).isEqualTo(expected);
                assertRefused(
                        () -> builder().loadResource(loader, "in/other"),
                        Reason.INVALID_INPUT,
                        "in/other/tokenizer.json");
            }
        }
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
        config.json           | "bert"                  | "t5"                  | UNSUPPORTED   | model_type
        config.json           | "num_hidden_layers":2   | "num_hidden_layers":1 | UNSUPPORTED   | encoder.layer.1
        config.json           | "intermediate_size":36  | "intermediate_size":8 | INVALID_INPUT | has the shape
        config.json           | "num_attention_heads":2 | "num_attention_heads":7 | INVALID_INPUT | does not divide
        modules.json          | models.Normalize        | models.Router         | UNSUPPORTED   | Router
        modules.json          | "1_Pooling"             | "../1_Pooling"        | INVALID_INPUT | not a folder inside
        1_Pooling/config.json | "mean"                  | "median"              | UNSUPPORTED   | median
        """)
    void badSettingsAreRefusedByNameAndKeepNoMemory(String file, String from, String to, Reason reason, String word)
            throws IOException {
        SeededEncoder.write("bert", folder);
        edit(file, from, to);
        assertRefused(() -> builder().load(folder), reason, word);
        assertThat(context.memoryInUse()).isZero();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
        "architectures":["BertForSequenceClassification"],"id2label":{"0":"x"} | is a reranker
        "architectures":["BertForSequenceClassification"]                      | is a classifier
        "architectures":["BertForTokenClassification"]                         | is a classifier
        "architectures":["BertForQuestionAnswering"]                           | is a question-answering model
        """)
    void aModelThatGivesScoresIsNamedForWhatItIsUnlessItListsAPooling(String keys, String kind) throws IOException {
        List<String> expected = digests(builder(), SeededEncoder.write("bert", folder), texts(2));
        edit("config.json", "\"model_type\"", keys + ",\"model_type\"");
        assertThat(digests(builder(), folder, texts(2))).isEqualTo(expected);
        Files.delete(folder.resolve("modules.json"));
        assertRefused(() -> builder().load(folder), Reason.UNSUPPORTED, kind, "not an embedding model");
        assertRefused(() -> builder().pooling(Pooling.CLS).load(folder), Reason.UNSUPPORTED, kind);
    }

    @Test
    void aRerankerIsAlsoKnownByItsSettingsOrItsWeights() throws IOException {
        SeededEncoder.write("bert", folder);
        TinyModel.put(folder, "config_sentence_transformers.json", "{\"model_type\": \"CrossEncoder\"}");
        assertRefused(() -> builder().load(folder), Reason.UNSUPPORTED, "is a reranker", "CrossEncoder");

        Files.delete(folder.resolve("modules.json"));
        Map<String, Object> shapes = new HashMap<>(SeededEncoder.record("bert")
                .object("weights")
                .object("model.safetensors")
                .asMap());
        shapes.put("classifier.weight", List.of(1L, 20L));
        SeededModel.writeWeights(JsonObject.of(shapes, "shapes"), folder.resolve("model.safetensors"));
        assertRefused(
                () -> builder().load(folder), Reason.UNSUPPORTED, "a classifier or a reranker", "classifier.weight");
    }

    @ParameterizedTest
    @MethodSource("pipelines")
    void aWeightThatIsNotANumberIsAnErrorAndNoVector(String name) throws IOException {
        try (Embedder embedder = builder().load(DamagedEncoder.write(name, folder))) {
            for (String text : List.of("a", "a ".repeat(99))) {
                assertRefused(() -> embedder.embed(text), Reason.IO, "holds NaN", "weights");
            }
        }
    }

    @Test
    void anInterruptCancelsOneCallAndClosingFreesEverything() {
        Embedder embedder = builder().load(SeededEncoder.write("bert", folder));
        Thread.currentThread().interrupt();
        assertRefused(() -> embedder.embed("a"), Reason.CANCELLED, "interrupt");
        assertThat(Thread.interrupted()).isTrue();
        assertThat(embedder.embed("a").tokens()).isEqualTo(3);
        embedder.close();
        embedder.close();
        assertThat(context.memoryInUse()).isZero();
        assertRefused(() -> embedder.embed("a"), Reason.CLOSED, "embedder");
    }
}
