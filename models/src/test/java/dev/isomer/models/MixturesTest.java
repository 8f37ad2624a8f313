package dev.isomer.models;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.Target;
import dev.isomer.compiler.testing.Targets;
import dev.isomer.formats.gguf.GgufWriter;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Schedule;
import dev.isomer.runtime.json.JsonObject;
import dev.isomer.tensor.Context;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The families with experts. {@link ArchitecturesTest} holds the same models to the peers' logits. */
class MixturesTest {
    private static final int PROMPT = 29;
    private static final int EXPERTS = 8;
    private static final int MATRIX = 96 * 64;

    @AutoClose
    private static final Context context =
            Context.builder().target(Targets.chosen()).build();

    @TempDir
    Path folder;

    private static String digest(Context on, Path path, int batch) {
        try (TextModel model = TextModel.builder().context(on).batch(batch).load(path)) {
            return SameBitsTest.digest(model, PROMPT, 3);
        }
    }

    @Test
    void theirBitsArePinnedAndDoNotDependOnWhichTokensShareAnExpert() {
        Map<String, String> digests = new TreeMap<>();
        for (String name : List.of("qwen3_moe", "mixtral.gguf", "gpt_oss")) {
            Path path = SeededModel.write(name, folder);
            digests.put(name, digest(context, path, PROMPT));
            assertThat(digest(context, path, 1)).as(name).isEqualTo(digests.get(name));
        }
        Pins.assertHold(
                digests,
                "mixture-digests-" + Algorithm.ARITHMETIC_VERSION + ".txt",
                "To change a bit, raise Algorithm.ARITHMETIC_VERSION and add a file for the new version.");
    }

    @Test
    void theInterpreterAndOtherThreadsGiveTheSameBits() {
        Path path = SeededModel.write("gpt_oss", folder);
        try (Schedule.Dedicated seven = Schedule.dedicated(7);
                Context reference =
                        Context.builder().target(Target.named("reference")).build()) {
            assertThat(digest(context.withSchedule(seven), path, 13)).isEqualTo(digest(reference, path, PROMPT));
        }
    }

    /** Returns the seeded Mixtral without its experts. */
    private static GgufWriter mixtral() {
        JsonObject record = SeededModel.record("mixtral.gguf");
        Map<String, @Nullable Object> shapes =
                new HashMap<>(record.object("shapes").asMap());
        shapes.keySet().removeIf(name -> name.contains("_exps."));
        Map<String, @Nullable Object> changed = new HashMap<>(record.asMap());
        changed.put("shapes", shapes);
        return SeededModel.gguf(JsonObject.of(changed, "a record"));
    }

    private static float[] expert(String module, int number) {
        float[] all = SeededModel.values(module + "_exps.weight", List.of((long) EXPERTS, (long) MATRIX));
        return Arrays.copyOfRange(all, number * MATRIX, (number + 1) * MATRIX);
    }

    @Test
    void aTensorForEachExpertAndAFusedGateGiveTheBitsOfStacks() {
        GgufWriter apart = mixtral();
        GgufWriter fused = mixtral();
        for (String layer : List.of("blk.0.ffn_", "blk.1.ffn_")) {
            float[] both = new float[EXPERTS * 2 * MATRIX];
            for (int number = 0; number < EXPERTS; number++) {
                float[] gate = expert(layer + "gate", number);
                float[] up = expert(layer + "up", number);
                System.arraycopy(gate, 0, both, 2 * number * MATRIX, MATRIX);
                System.arraycopy(up, 0, both, (2 * number + 1) * MATRIX, MATRIX);
                apart.tensor(layer + "gate." + number + ".weight", gate, 96, 64)
                        .tensor(layer + "up." + number + ".weight", up, 96, 64);
                for (GgufWriter writer : List.of(apart, fused)) {
                    writer.tensor(layer + "down." + number + ".weight", expert(layer + "down", number), 64, 96);
                }
            }
            fused.tensor(layer + "gate_up_exps.weight", both, EXPERTS, 2 * 96, 64);
        }
        assertThat(digest(context, SeededModel.write("mixtral.gguf", folder), PROMPT))
                .isEqualTo(digest(context, apart.write(folder.resolve("apart.gguf")), PROMPT))
                .isEqualTo(digest(context, fused.write(folder.resolve("fused.gguf")), PROMPT));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            mixtral   | llama.expert_count                  | 4    | has the shape [8, 64], but the model's settings call for [4, 64]
            mixtral   | llama.expert_count                  | 5000 | expert_count
            mixtral   | llama.expert_used_count             | 9    | expert_used_count
            qwen3_moe | qwen3moe.expert_group_count         | 2    | expert_group_count
            qwen3_moe | qwen3moe.expert_feed_forward_length | 64   | ffn_gate_exps.weight has the shape [8, 32, 64]
            gpt_oss   | gpt-oss.rope.freq_base_swa          | 100  | freq_base_swa
            """)
    void aSettingThatIsUnsupportedOrAtOddsWithTheExpertsIsNamed(String name, String key, int value, String named) {
        Path path = SeededModel.gguf(name + ".gguf").put(key, value).write(folder.resolve("bad.gguf"));
        assertThatThrownBy(() -> digest(context, path, 1))
                .isInstanceOf(IsomerException.class)
                .hasMessageContaining(named);
    }
}
