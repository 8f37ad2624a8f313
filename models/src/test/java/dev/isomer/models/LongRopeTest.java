package dev.isomer.models;

import static org.assertj.core.api.Assertions.assertThat;

import dev.isomer.compiler.ElementType;
import dev.isomer.formats.hub.ModelFiles;
import dev.isomer.models.decoder.Checkpoint;
import dev.isomer.models.decoder.Decoder;
import dev.isomer.models.generation.Admission;
import dev.isomer.models.generation.SharedDecoder;
import dev.isomer.tensor.Context;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** LongRoPE's factors follow from the length of the text so far, and from nothing else. {@link ArchitecturesTest} has each kind's logits. */
class LongRopeTest {
    private static final String MODEL = "phi3-longrope-long";

    /** The most tokens in a text that has the model's short factors. */
    private static final int SHORT = 128;

    @AutoClose
    private static final Context context = Context.create();

    @TempDir
    Path folder;

    private record Answer(Generation generation, List<float[]> logits) {}

    private static int[] prompt(int length) {
        return IntStream.range(0, length).map(i -> (5 * i * i + i) % 256).toArray();
    }

    private static TextModel.Builder builder() {
        return TextModel.builder().context(context);
    }

    private static Answer answer(TextModel model, int[] prompt, int tokens) {
        List<float[]> logits = new ArrayList<>();
        GenerationOptions options = GenerationOptions.builder()
                .maxTokens(tokens)
                .ignoreEndTokens(true)
                .logitsListener((_, row) -> {
                    logits.add(new float[model.vocabularySize()]);
                    row.get(logits.getLast());
                })
                .build();
        return new Answer(model.complete(prompt, options, _ -> {}), logits);
    }

    private static float[] next(TextModel model, int[] prompt) {
        return answer(model, prompt, 1).logits().getFirst();
    }

    @ParameterizedTest
    @ValueSource(strings = {MODEL, MODEL + ".gguf"})
    void anAnswerThatPassesTheOriginalContextHasTheLogitsOfEachOfItsBeginningsReadAfresh(String name) {
        Path path = SeededModel.write(name, folder);
        int[] prompt = prompt(SHORT - 2);
        try (TextModel growing = builder().load(path);
                TextModel fresh =
                        builder().batch(50).prefixCache(0).contextLength(200).load(path)) {
            Answer answer = answer(growing, prompt, 5);
            int[] text = IntStream.concat(
                            Arrays.stream(prompt),
                            Arrays.stream(answer.generation().ids()))
                    .toArray();
            for (int i = 0; i < 5; i++) {
                assertThat(answer.logits().get(i)).isEqualTo(next(fresh, Arrays.copyOf(text, prompt.length + i)));
            }
        }
    }

    @Test
    void aStepOfSeveralTokensWithLogitsForEachEndsAtTheOriginalContext() {
        Path path = SeededModel.write(MODEL, folder);
        int[] text = prompt(SHORT + 2);
        Decoder.Options options = new Decoder.Options(ElementType.F16, 512, 0);
        try (TextModel fresh = builder().load(path);
                Checkpoint checkpoint = Checkpoint.open(ModelFiles.of(path));
                SharedDecoder decoder =
                        new SharedDecoder(context, checkpoint, options, new Admission.Limits(1, 1, 1024), () -> false);
                Admission.Place place = decoder.enter();
                SharedDecoder.Text read = decoder.begin(place, null, () -> {})) {
            place.join(text.length);
            var _ = read.append(Arrays.copyOf(text, SHORT - 2));
            assertThat(read.revocableNow()).isEqualTo(2);
            for (int from : new int[] {SHORT - 2, SHORT}) {
                List<float[]> rows = List.of(new float[decoder.vocabulary()], new float[decoder.vocabulary()]);
                var _ = read.appendRevocably(Arrays.copyOfRange(text, from, from + 2), rows);
                assertThat(rows).containsExactly(next(fresh, prompt(from + 1)), next(fresh, prompt(from + 2)));
            }
        }
    }

    @Test
    void shortAndLongTextsSharePagesOnlyWithTheirOwnKind() {
        try (TextModel model = builder().load(SeededModel.write(MODEL, folder))) {
            assertThat(IntStream.of(100, 200, 100, 200)
                            .map(length -> answer(model, prompt(length), 1)
                                    .generation()
                                    .cachedTokens()))
                    .containsExactly(0, 0, 64, 192);
        }
    }

    @Test
    void theLongFactorsStartOneTokenPastTheOriginalContext() {
        Path other = SeededModel.gguf(MODEL + ".gguf")
                .put("phi3.rope.scaling.original_context_length", 2 * SHORT)
                .write(folder.resolve("other.gguf"));
        try (TextModel model = builder().load(SeededModel.write(MODEL + ".gguf", folder));
                TextModel changed = builder().load(other)) {
            assertThat(next(changed, prompt(SHORT))).isEqualTo(next(model, prompt(SHORT)));
            assertThat(next(changed, prompt(SHORT + 1))).isNotEqualTo(next(model, prompt(SHORT + 1)));
        }
    }
}
