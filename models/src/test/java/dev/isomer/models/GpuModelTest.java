package dev.isomer.models;

import static org.assertj.core.api.Assertions.assertThat;

import dev.isomer.compiler.Target;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.RecordingSink;
import dev.isomer.runtime.TraceEvent;
import dev.isomer.runtime.task.Recording;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.Tensor;
import dev.isomer.text.tokenizer.TinyTokenizer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Assumptions;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

@Timeout(300)
class GpuModelTest {
    private static Target opencl() {
        try {
            return Target.named("opencl");
        } catch (IsomerException missing) {
            return Assumptions.abort(missing.getMessage());
        }
    }

    /** Returns the digest of each token's logits. */
    private static List<String> digests(TextModel model, int promptTokens, int cachedTokens) {
        List<String> digests = new ArrayList<>();
        GenerationOptions options = GenerationOptions.builder()
                .maxTokens(3)
                .ignoreEndTokens(true)
                .logitsListener((_, logits) -> {
                    float[] values = new float[logits.remaining()];
                    logits.get(values);
                    digests.add(Tensor.copyOf(values, values.length).digest());
                })
                .build();
        int[] prompt =
                new SplittableRandom(promptTokens).ints(promptTokens, 0, 256).toArray();
        assertThat(model.complete(prompt, options, _ -> {}).cachedTokens()).isEqualTo(cachedTokens);
        return digests;
    }

    @Test
    void aModelGivesTheCpusLogitsAndADecodeStepMovesOnlyItsInputsAndLogits(@TempDir Path folder) {
        TinyModel.write(folder);
        RecordingSink sink = new RecordingSink();
        try (Context context = Context.builder().target(opencl()).sink(sink).build();
                TextModel model = TextModel.builder().context(context).batch(64).load(folder);
                TextModel cpu = TextModel.load(folder)) {
            List<String> expected = digests(cpu, 65, 0);
            assertThat(digests(model, 65, 0)).hasSize(3).isEqualTo(expected);

            // Sixteen pages more make the cache grow, and so move the page that the first prompt has left.
            long inUse = context.memoryInUse();
            assertThat(digests(model, 961, 0)).isEqualTo(digests(cpu, 961, 0));
            assertThat(context.memoryInUse()).isGreaterThan(inUse);

            int before = sink.events(TraceEvent.Copy.class).size();
            assertThat(digests(model, 65, 64)).isEqualTo(expected);
            // An id, a position, a slot, two pages' numbers, and five angles' cosines and sines go up.
            long step = (5 + 2 * 5 + TinyTokenizer.SIZE) * 4L;
            assertThat(sink.events(TraceEvent.Copy.class).stream()
                            .skip(before)
                            .mapToLong(TraceEvent.Copy::bytes)
                            .sum())
                    .isEqualTo(3 * step);
            assertThat(sink.events(Recording.class))
                    .isNotEmpty()
                    .allSatisfy(run -> assertThat(run.audit().violations()).isEmpty());
        }
    }
}
