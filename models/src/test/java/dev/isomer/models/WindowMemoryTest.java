package dev.isomer.models;

import static org.assertj.core.api.Assertions.assertThat;

import dev.isomer.tensor.Context;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Every layer of the seeded Mistral has a window of 70, so nothing in its memory should depend on a text's length. */
class WindowMemoryTest {
    @TempDir
    Path folder;

    private TextModel load(Context context, int prefixCache) throws IOException {
        Path config = SeededModel.write("mistral", folder).resolve("config.json");
        Files.writeString(config, Files.readString(config).replace("1024", "32768"));
        // The first draft adds a workspace, so it must not wait for the clock to favour it.
        return TextModel.builder()
                .context(context)
                .draftPolicy((_, most, _, _) -> most)
                .prefixCache(prefixCache)
                .load(folder);
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 4096})
    void aLongPromptTakesNoMoreMemoryThanAShortOne(int prefixCache) throws IOException {
        List<Long> bytes = new ArrayList<>();
        for (int length : List.of(2048, 30_720)) {
            try (Context context = Context.create();
                    TextModel model = load(context, prefixCache)) {
                var _ = SameBitsTest.digest(model, length, 2);
                bytes.add(context.memoryInUse());
            }
        }
        assertThat(bytes.getLast()).isEqualTo(bytes.getFirst());
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 4096})
    void memoryDoesNotGrowAsAnAnswerPassesTheWindow(int prefixCache) throws IOException {
        try (Context context = Context.create();
                TextModel model = load(context, prefixCache)) {
            List<Long> bytes = new ArrayList<>();
            GenerationOptions options = GenerationOptions.builder()
                    .maxTokens(3000)
                    .ignoreEndTokens(true)
                    .logitsListener((_, _) -> bytes.add(context.memoryInUse()))
                    .build();
            model.complete(new int[100], options, _ -> {});
            assertThat(bytes.subList(100, 3000)).containsOnly(bytes.get(100));
        }
    }
}
