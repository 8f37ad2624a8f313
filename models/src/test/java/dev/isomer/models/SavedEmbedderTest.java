package dev.isomer.models;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.isomer.runtime.Reason;
import dev.isomer.tensor.Context;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.FileTime;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

class SavedEmbedderTest {
    private static final List<String> TEXTS = List.of("", "Hello", "a long text ".repeat(9));

    @AutoClose
    private static final Context context = Context.create();

    @TempDir
    Path source;

    @TempDir
    Path folder;

    private static Embedder.Builder builder() {
        return Embedder.builder().context(context);
    }

    private static List<String> digests(Embedder.Builder builder, Path model) {
        try (Embedder embedder = builder.load(model)) {
            return EmbedderTest.digests(embedder.embed(TEXTS));
        }
    }

    @ParameterizedTest
    @MethodSource("dev.isomer.models.EmbedderTest#pipelines")
    void itKeepsItsOptionsAndItsBits(String name) {
        SeededEncoder.write(name, source);
        for (boolean truncate : List.of(false, true)) {
            Path saved = folder.resolve("new/" + truncate);
            try (Embedder first = builder().maxTokens(12).truncate(truncate).load(source)) {
                first.save(saved);
                assertThat(digests(builder(), saved)).isEqualTo(EmbedderTest.digests(first.embed(TEXTS)));
                EmbedderTest.assertRefused(() -> first.save(saved), Reason.INVALID_INPUT, "is not empty");
            }
        }
        assertThat(folder.resolve("new").toFile().list()).containsOnly("false", "true");
    }

    @ParameterizedTest
    @ValueSource(strings = {"model.safetensors", "2_Dense/model.safetensors"})
    void weightsThatWereOverwrittenInPlaceAreNamedAndNothingIsWritten(String name) throws IOException {
        Path file = SeededEncoder.write("distilbert", source).resolve(name);
        byte[] loaded = Files.readAllBytes(file);
        FileTime time = Files.getLastModifiedTime(file);
        try (Embedder embedder = builder().load(source)) {
            byte[] other = loaded.clone();
            other[other.length - 2] ^= 1;
            Files.setLastModifiedTime(Files.write(file, other), time);
            EmbedderTest.assertRefused(() -> embedder.save(folder), Reason.IO, file + " has been overwritten");
            assertThat(folder).isEmptyDirectory();

            Files.write(file, loaded);
            embedder.save(folder);
            assertThat(digests(builder(), folder)).isEqualTo(EmbedderTest.digests(embedder.embed(TEXTS)));
        }
    }

    @Test
    void filesThatWereEditedReplacedOrRemovedAreSavedAsTheyWereLoaded() throws IOException {
        try (Embedder embedder = builder().load(SeededEncoder.write("distilbert", source))) {
            for (String name : List.of("tokenizer.json", "config.json", "2_Dense/config.json")) {
                TinyModel.put(source, name, "{}");
            }
            Files.delete(source.resolve("model.safetensors"));
            Files.move(
                    Files.writeString(source.resolve("newer"), "other weights"),
                    source.resolve("2_Dense/model.safetensors"),
                    StandardCopyOption.REPLACE_EXISTING);
            embedder.save(folder);
            assertThat(digests(builder(), folder)).isEqualTo(EmbedderTest.digests(embedder.embed(TEXTS)));
        }
    }

    @Test
    void anInterruptedSaveDoesNotSpoilTheNext() {
        try (Embedder embedder = builder().load(SeededEncoder.write("bert", source))) {
            Thread.currentThread().interrupt();
            // A save may end before it looks at the interrupt.
            var _ = catchThrowable(() -> embedder.save(folder.resolve("first")));
            assertThat(Thread.interrupted()).isTrue();
            embedder.save(folder.resolve("second"));
            assertThat(digests(builder(), folder.resolve("second")))
                    .isEqualTo(EmbedderTest.digests(embedder.embed(TEXTS)));
        }
    }

    @Test
    void aTokenizerThatIsSpreadOverSeveralFilesGivesTheSameTokens() throws IOException {
        Files.delete(SeededEncoder.write("bert", source).resolve("tokenizer.json"));
        TinyModel.put(source, "tokenizer_config.json", "{\"tokenizer_class\": \"GPT2Tokenizer\"}");
        TinyModel.put(source, "vocab.json", "{\"a\": 0, \"b\": 1, \"ab\": 2, \"c\": 3}");
        TinyModel.put(source, "merges.txt", "a b\n");
        TinyModel.put(source, "added_tokens.json", "{\"cc\": 4}");
        TinyModel.put(source, "special_tokens_map.json", "{\"sep_token\": \"bbb\"}");
        try (Embedder first = builder().load(source)) {
            first.save(folder);
            try (Embedder second = builder().load(folder)) {
                Embedding saved = second.embed("abccbbb");
                assertThat(saved.tokens()).isEqualTo(3);
                assertThat(saved.vector()).isEqualTo(first.embed("abccbbb").vector());
            }
        }
    }

    @Test
    void settingsThatChangeOrAppearAfterTheLoadAreNotSaved() {
        try (Embedder embedder = builder().load(SeededEncoder.write("bert", source))) {
            TinyModel.put(source, "tokenizer_config.json", "{\"tokenizer_class\": \"BertTokenizer\"}");
            TinyModel.put(source, "added_tokens.json", "{\"long\": 55}");
            TinyModel.put(source, "1_Pooling/config.json", "{\"pooling_mode\": \"cls\"}");
            embedder.save(folder);
            assertThat(digests(builder(), folder)).isEqualTo(EmbedderTest.digests(embedder.embed(TEXTS)));
        }
    }

    /** The settings are those that 0.1.0 wrote for this model with a limit of 12 tokens, max pooling and normalization. */
    @Test
    void aFolderFromRelease010OpensWithItsSettings() {
        SeededEncoder.write("mpnet", folder);
        TinyModel.put(folder, "modules.json", """
                [{"path":"","type":"sentence_transformers.models.Transformer"},\
                {"path":"1_Pooling","type":"sentence_transformers.models.Pooling"},\
                {"path":"2_Normalize","type":"sentence_transformers.models.Normalize"}]""");
        TinyModel.put(folder, "1_Pooling/config.json", """
                {"include_prompt":true,"pooling_mode":["max"]}""");
        TinyModel.put(folder, "sentence_bert_config.json", """
                {"do_lower_case":false,"max_seq_length":12}""");
        TinyModel.put(folder, "config_sentence_transformers.json", """
                {"default_prompt_name":"default","prompts":{"default":"find "},"truncate_dim":16}""");
        TinyModel.put(folder, "tokenizer_config.json", """
                {"pad_token":"[PAD]","sep_token":"[SEP]","tokenizer_class":"PreTrainedTokenizerFast",\
                "truncation_side":"right"}""");
        Embedder.Builder asSaved = builder().maxTokens(12).pooling(Pooling.MAX).normalize(true);
        SeededEncoder.write("mpnet", source);
        assertThat(digests(builder().truncate(true), folder)).isEqualTo(digests(asSaved, source));
        assertThat(digests(builder(), folder)).isEqualTo(digests(asSaved.truncate(false), source));
    }
}
