package dev.isomer.models;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import dev.isomer.compiler.testing.Targets;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.tensor.Context;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ScoreTest {
    private static final GenerationOptions SAMPLED = GenerationOptions.builder()
            .temperature(1.5)
            .seed(3)
            .ignoreEndTokens(true)
            .logProbabilities(2)
            .maxTokens(150)
            .build();

    @AutoClose
    private static final Context context =
            Context.builder().target(Targets.chosen()).build();

    @TempDir
    Path folder;

    private static TextModel.Builder builder() {
        return TextModel.builder().context(context);
    }

    /** A double's text tells all its bits. */
    private static List<String> bits(List<ScoredToken> tokens) {
        return tokens.stream().map(token -> token + " " + token.alternatives()).toList();
    }

    private static int[] text(int length) {
        return new SplittableRandom(length).ints(length, 0, 256).toArray();
    }

    /** The text passes two pages, which generating leaves in the prefix cache, and the end of LongRoPE's short factors. */
    @ParameterizedTest
    @ValueSource(strings = {"llama3.gguf", "gemma3", "qwen3_5_text", "granitemoehybrid-experts", "phi3-longrope-long"})
    void scoresHaveTheBitsThatGeneratingReported(String name) {
        try (TextModel model = builder().batch(100).load(SeededModel.write(name, folder))) {
            Generation answer = model.complete(new int[] {7}, SAMPLED, _ -> {});
            int[] ids = IntStream.concat(IntStream.of(7), Arrays.stream(answer.ids()))
                    .toArray();
            assertThat(answer.logProbabilities()).hasSize(150);
            assertThat(bits(model.score(ids, SAMPLED).logProbabilities())).isEqualTo(bits(answer.logProbabilities()));
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"llama3.gguf", "lfm2"})
    void scoringAPromptChangesNeitherItsAnswerNorThatOfALaterCallFromItsCachedPages(String name) {
        int[] prompt = text(140);
        GenerationOptions brief = SAMPLED.toBuilder().maxTokens(5).build();
        try (TextModel model = builder().batch(64).load(SeededModel.write(name, folder))) {
            Generation alone = model.complete(
                    prompt, brief.toBuilder().sharePrefixes(false).build(), _ -> {});
            List<ScoredToken> heard = new ArrayList<>();
            Generation scored = model.complete(
                    prompt, brief.toBuilder().scorePrompt(heard::add).build(), _ -> {});
            Generation later = model.complete(prompt, brief, _ -> {});
            assertThat(later.cachedTokens()).isEqualTo(128);
            assertThat(bits(scored.logProbabilities()))
                    .isEqualTo(bits(alone.logProbabilities()))
                    .isEqualTo(bits(later.logProbabilities()));
            assertThat(heard.getFirst().id()).isEqualTo(prompt[0]);
            assertThat(heard.getFirst().logProbability()).isNaN();
            assertThat(bits(heard.subList(1, heard.size())))
                    .isEqualTo(bits(model.score(prompt, brief).logProbabilities()));
        }
    }

    @Test
    void callersWhoShareASmallCacheGetWhatTheyWouldAlone() {
        try (TextModel model = builder().batch(16).maxCacheTokens(384).load(TinyModel.write(folder))) {
            GenerationOptions longer = SAMPLED.toBuilder().maxTokens(350).build();
            Generation alone = model.complete(new int[] {1}, longer, _ -> {});
            List<String> expected = bits(model.score(text(60), SAMPLED).logProbabilities());
            PendingGeneration beside = model.startCompletion(new int[] {1}, longer, _ -> {});
            List<CompletableFuture<TextScore>> scores = IntStream.range(0, 6)
                    .mapToObj(_ -> CompletableFuture.supplyAsync(
                            () -> model.score(text(60), SAMPLED), Thread.ofPlatform()::start))
                    .toList();
            scores.forEach(
                    score -> assertThat(bits(score.join().logProbabilities())).isEqualTo(expected));
            assertThat(bits(beside.await().logProbabilities())).isEqualTo(bits(alone.logProbabilities()));
        }
    }

    @Test
    void perplexityIsTheInverseOfTheMeanProbability() {
        try (TextModel model = builder().load(TinyModel.write(folder))) {
            TextScore score = model.score("xyz");
            assertThat(score.ids()).hasSize(3);
            double product = Math.exp(score.logProbabilities().get(0).logProbability())
                    * Math.exp(score.logProbabilities().get(1).logProbability());
            assertThat(score.perplexity()).isCloseTo(1 / Math.sqrt(product), within(1e-9));
            assertThat(model.score("x").logProbabilities()).isEmpty();
        }
    }

    @Test
    void aTextMayFillTheContextAndABadOneLeavesNoPlaceTaken() {
        try (TextModel model = builder().contextLength(40).load(TinyModel.write(folder))) {
            assertThat(model.score(text(40), SAMPLED).logProbabilities()).hasSize(39);
            assertThatThrownBy(() -> model.score(text(41), SAMPLED)).hasMessageContainingAll("41 tokens", "40");
            assertThatThrownBy(() -> model.score("")).hasMessageContaining("empty");
            assertThatThrownBy(() -> model.score(new int[] {1, 272}, SAMPLED)).hasMessageContaining("token id 272");
            assertThat(model.activity().running() + model.activity().queued()).isZero();
        }
    }

    @Test
    void aCancelledScoreEndsBeforeItsNextStep() {
        try (TextModel model = builder().batch(10).load(TinyModel.write(folder))) {
            List<ScoredToken> heard = new ArrayList<>();
            GenerationOptions options = GenerationOptions.builder()
                    .scorePrompt(heard::add)
                    .cancelWhen(() -> heard.size() > 5)
                    .build();
            assertThatThrownBy(() -> model.score(text(100), options))
                    .isInstanceOfSatisfying(
                            IsomerException.class, e -> assertThat(e.reason()).isEqualTo(Reason.CANCELLED));
            assertThat(heard).hasSize(11);
            assertThat(model.activity().running()).isZero();
        }
    }
}
