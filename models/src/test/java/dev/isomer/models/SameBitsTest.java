package dev.isomer.models;

import static org.assertj.core.api.Assertions.assertThat;

import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Target;
import dev.isomer.compiler.launch.Backend;
import dev.isomer.compiler.testing.Targets;
import dev.isomer.runtime.Schedule;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.memory.Digest;
import java.nio.file.Path;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

class SameBitsTest {
    @TempDir
    static Path folder;

    private static String longPrompt;

    @BeforeAll
    static void writeModel() {
        TinyModel.write(folder);
        longPrompt = digest(Target.best(), 1, 512, 600);
    }

    static List<Backend> targets() {
        return Targets.underTest();
    }

    /** The JIT recompiles the jvm target's kernels as the calls go on. */
    static Stream<Target> bestAndJvm() {
        return Stream.of(Target.best(), Target.named("jvm")).distinct();
    }

    @ParameterizedTest
    @CsvSource({"1, 1", "1, 13", "2, 1", "2, 13", "2, 512", "7, 1", "7, 13", "7, 512"})
    void threadsAndBatchChangeNoBit(int threads, int batch) {
        assertThat(digest(Target.best(), threads, batch, 600)).isEqualTo(longPrompt);
    }

    @Test
    void theCompiledModelEqualsTheInterpreter() {
        assertThat(digest(Target.best(), 2, 512, 19)).isEqualTo(digest(Targets.reference(), 1, 512, 19));
    }

    @ParameterizedTest
    @MethodSource("targets")
    void targetsAgreeOnAPromptOfManyPages(Target target) {
        assertThat(digest(target, 2, 512, 600)).isEqualTo(longPrompt);
    }

    @ParameterizedTest
    @MethodSource("bestAndJvm")
    void theTenThousandthCallGivesTheBitsOfTheFirst(Target target) {
        try (Context context = Context.builder().target(target).build();
                TextModel model = TextModel.builder().context(context).load(folder)) {
            String first = digest(model, 1, 1);
            for (int call = 2; call <= 10_000; call++) {
                assertThat(digest(model, 1, 1)).isEqualTo(first);
            }
        }
    }

    @Test
    void theCacheTypeDoesChangeTheDigest() {
        try (TextModel model = TextModel.builder().cacheType(ElementType.F32).load(folder)) {
            assertThat(digest(model, 600, 3)).isNotEqualTo(longPrompt);
        }
    }

    private static String digest(Target target, int threads, int batch, int promptLength) {
        try (Schedule.Dedicated schedule = Schedule.dedicated(threads);
                Context context =
                        Context.builder().target(target).schedule(schedule).build();
                TextModel model =
                        TextModel.builder().context(context).batch(batch).load(folder)) {
            return digest(model, promptLength, 3);
        }
    }

    static String digest(TextModel model, int promptLength, int tokens) {
        Digest digest = new Digest();
        GenerationOptions options = GenerationOptions.builder()
                .maxTokens(tokens)
                .ignoreEndTokens(true)
                .logitsListener((_, logits) -> {
                    while (logits.hasRemaining()) {
                        digest.add(logits.get());
                    }
                })
                .build();
        model.complete(
                new SplittableRandom(promptLength)
                        .ints(promptLength, 0, model.vocabularySize())
                        .toArray(),
                options,
                _ -> {});
        return digest.finish();
    }
}
