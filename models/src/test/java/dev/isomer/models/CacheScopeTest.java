package dev.isomer.models;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

@Timeout(120)
class CacheScopeTest {
    /** Two full pages, and a part of a third. */
    private static final int[] SECRET =
            new SplittableRandom(1).ints(150, 0, 270).toArray();

    @TempDir
    Path folder;

    private static GenerationOptions.Builder in(String scope) {
        return GenerationOptions.builder().maxTokens(1).ignoreEndTokens(true).cacheScope(scope);
    }

    private static int cached(TextModel model, GenerationOptions.Builder options) {
        return model.complete(SECRET, options.build(), _ -> {}).cachedTokens();
    }

    @Test
    void aFinishedCallsPagesServeOnlyItsScope() {
        try (TextModel model = TextModel.load(TinyModel.write(folder))) {
            assertThat(List.of(cached(model, in("ann")), cached(model, in("bob")), cached(model, in(""))))
                    .containsOnly(0);
            assertThat(model.activity().cacheTokens())
                    .as("equal pages of different scopes are not merged")
                    .isEqualTo(3 * 128);
            assertThat(cached(model, in("ann").build().toBuilder())).isEqualTo(128);
            assertThat(cached(model, GenerationOptions.builder().maxTokens(1))).isEqualTo(128);
        }
    }

    @Test
    void aRunningCallsPagesServeOnlyItsScope() {
        try (TextModel model = TextModel.load(TinyModel.write(folder))) {
            List<Integer> found = new ArrayList<>();
            GenerationOptions.Builder running = in("ann").logitsListener((_, _) -> {
                found.add(cached(model, in("bob")));
                found.add(cached(model, in("ann")));
            });
            assertThat(cached(model, running)).isZero();
            assertThat(found).containsExactly(0, 128);
        }
    }

    @Test
    void aCallThatSharesNoPrefixesTakesNoneAndLeavesNone() {
        try (TextModel model = TextModel.load(TinyModel.write(folder))) {
            assertThat(cached(model, in("").sharePrefixes(false))).isZero();
            assertThat(model.activity().cacheTokens()).isZero();
            assertThat(cached(model, in(""))).isZero();
            assertThat(cached(model, in("").sharePrefixes(false).build().toBuilder()))
                    .isZero();
        }
    }

    /** Both start in the fourteen pages and grow to need nine, so the younger gives way and reads its tokens again. */
    @Test
    void aCallThatGivesWayComesBackInItsScope() {
        try (TextModel model = TextModel.builder().maxCacheTokens(14 * 64).load(TinyModel.write(folder))) {
            CompletableFuture<Boolean> bothRun = new CompletableFuture<>();
            PendingGeneration older = model.startCompletion(
                    Arrays.copyOf(SECRET, 149),
                    in("ann")
                            .maxTokens(400)
                            .logitsListener((_, _) -> bothRun.join())
                            .build(),
                    _ -> {});
            PendingGeneration younger = model.startCompletion(
                    SECRET,
                    in("bob")
                            .maxTokens(400)
                            .logitsListener((_, _) -> bothRun.complete(true))
                            .build(),
                    _ -> {});
            assertThat(List.of(older.await().cachedTokens(), younger.await().cachedTokens()))
                    .containsOnly(0);
            assertThat(cached(model, in(""))).isZero();
            assertThat(cached(model, in("bob"))).isEqualTo(128);
        }
    }
}
