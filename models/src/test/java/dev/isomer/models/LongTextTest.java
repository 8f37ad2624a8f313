package dev.isomer.models;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.isomer.runtime.Reason;
import dev.isomer.runtime.Schedule;
import dev.isomer.tensor.Context;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Collectors;
import java.util.stream.Gatherers;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class LongTextTest {
    @AutoClose
    private static final Context context = Context.create();

    @TempDir
    Path folder;

    private static Embedder.Builder builder() {
        return Embedder.builder().context(context);
    }

    /** Returns a text of so many letters, each of which is a token. */
    private static String letters(int count) {
        return new SplittableRandom(count)
                .ints(count, 'a', 'z' + 1)
                .mapToObj(Character::toString)
                .collect(Collectors.joining(" "));
    }

    private static List<String> pieces(String text, int letters) {
        return Arrays.stream(text.split(" "))
                .gather(Gatherers.windowFixed(letters))
                .map(piece -> String.join(" ", piece))
                .toList();
    }

    /** Returns the mean of the vectors of texts that fit, in which each counts once for each of its letters. */
    static float[] average(Embedder embedder, List<String> pieces, boolean normalized) {
        double[] sum = new double[embedder.dimensions()];
        int total = 0;
        for (String piece : pieces) {
            int letters = piece.replace(" ", "").length();
            float[] vector = embedder.embed(piece).vector();
            Arrays.setAll(sum, c -> sum[c] + (double) letters * vector[c]);
            total += letters;
        }
        double divisor =
                normalized ? Math.sqrt(Arrays.stream(sum).map(x -> x * x).sum()) : total;
        float[] mean = new float[sum.length];
        for (int c = 0; c < mean.length; c++) {
            mean[c] = (float) (sum[c] / divisor);
        }
        return mean;
    }

    /** Among them are a Dense module, prompts that are and are not pooled, cutting on the left and fewer dimensions. */
    @ParameterizedTest
    @CsvSource({"bert, true", "distilbert, false", "roberta, false", "xlm-roberta, true", "mpnet, false"})
    void itsVectorIsTheMeanOfItsWindowsWhichEachHaveThePromptAndTheSpecialTokens(String name, boolean normalized) {
        try (Embedder embedder = builder().load(SeededEncoder.write(name, folder))) {
            int around = embedder.embed("").tokens();
            int room = embedder.maxTokens() - around;
            for (int count : new int[] {room + 1, 2 * room, 3 * room - 7}) {
                Embedding whole = embedder.embed(letters(count));
                assertThat(whole.vector())
                        .containsExactly(average(embedder, pieces(letters(count), room), normalized), within(2e-6f));
                assertThat(whole.tokens()).isEqualTo(around + count);
                assertThat(whole.truncated()).isFalse();
            }
            assertThat(embedder.embed(letters(room)).vector())
                    .isEqualTo(embedder.embed(
                                    List.of(letters(room)),
                                    EmbeddingOptions.builder().truncate(true).build())
                            .getFirst()
                            .vector());
        }
    }

    @Test
    void aSpaceThatEndsThePromptGoesWithTheFirstWordOfEachWindow() {
        SeededEncoder.write("bert", folder);
        TinyModel.put(folder, "config_sentence_transformers.json", """
                {"prompts": {"query": "q "}, "default_prompt_name": "query"}""");
        TinyModel.put(folder, "tokenizer.json", """
                {"pre_tokenizer": {"type": "ByteLevel", "add_prefix_space": false, "use_regex": true},
                 "post_processor": {"type": "BertProcessing", "cls": ["<", 0], "sep": [">", 2]},
                 "decoder": {"type": "ByteLevel"},
                 "model": {"type": "BPE", "merges": ["Ġ a", "Ġ b"],
                   "vocab": {"<": 0, "q": 1, ">": 2, "Ġ": 3, "a": 4, "b": 5, "Ġa": 6, "Ġb": 7}}}""");
        try (Embedder embedder = builder().maxTokens(6).truncate(false).load(folder)) {
            assertThat(embedder.embed("a b b b a a b").vector())
                    .containsExactly(average(embedder, List.of("a b b", "b a a", "b"), true), within(2e-6f));
        }
    }

    @Test
    void itIsNormalizedBeforeDimensionsAreDroppedAsAShortOneIs() {
        SeededEncoder.write("bert", folder);
        float[] all;
        try (Embedder embedder = builder().load(folder)) {
            all = embedder.embed(letters(99)).vector();
        }
        TinyModel.put(folder, "config_sentence_transformers.json", "{\"truncate_dim\": 8}");
        try (Embedder embedder = builder().load(folder)) {
            assertThat(embedder.embed(letters(99)).vector()).isEqualTo(Arrays.copyOf(all, 8));
        }
    }

    @Test
    void aCallMayChooseOtherwiseThanItsEmbedder() {
        List<String> text = List.of(letters(99));
        try (Embedder whole = builder().load(SeededEncoder.write("bert", folder));
                Embedder cutting = builder().truncate(true).load(folder)) {
            assertThat(cutting.embed(text).getFirst().truncated()).isTrue();
            assertThat(EmbedderTest.digests(whole.embed(
                            text, EmbeddingOptions.builder().truncate(true).build())))
                    .isEqualTo(EmbedderTest.digests(cutting.embed(text)));
            assertThat(EmbedderTest.digests(cutting.embed(
                            text, EmbeddingOptions.builder().truncate(false).build())))
                    .isEqualTo(EmbedderTest.digests(whole.embed(text)));
        }
    }

    @Test
    void moreWindowsThanAreHeldAtOnceKeepTheirBitsOnAnyThreadsAndCanBeCancelled() {
        String text = letters(4001);
        try (Embedder embedder = builder().maxTokens(6).truncate(false).load(SeededEncoder.write("bert", folder));
                Schedule.Dedicated three = Schedule.dedicated(3)) {
            Embedder alone = embedder.fork(Schedule.sequential());
            float[] expected = alone.embed(text).vector();
            assertThat(embedder.fork(three)
                            .embed(List.of(letters(3000), "a", text))
                            .getLast()
                            .vector())
                    .isEqualTo(expected);
            AtomicInteger asked = new AtomicInteger();
            EmbedderTest.assertRefused(
                    () -> alone.embed(List.of(text), () -> asked.incrementAndGet() == 4),
                    Reason.CANCELLED,
                    "Cancelled");
        }
    }

    @Test
    void aWindowThatThePromptFillsIsAnError() {
        try (Embedder embedder = builder().maxTokens(6).truncate(false).load(SeededEncoder.write("mpnet", folder))) {
            EmbedderTest.assertRefused(() -> embedder.embed("a"), Reason.TOO_LONG, "take 6 tokens", "no room");
        }
    }
}
