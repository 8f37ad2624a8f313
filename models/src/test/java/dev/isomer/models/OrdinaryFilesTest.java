package dev.isomer.models;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import dev.isomer.formats.gguf.GgufWriter;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Files that transformers and llama.cpp load give their results. */
class OrdinaryFilesTest {
    @TempDir
    Path folder;

    private static float[] logits(Path path) {
        try (TextModel model = TextModel.load(path)) {
            float[] logits = new float[model.vocabularySize()];
            var _ = model.complete(
                    IntStream.range(0, 200).toArray(),
                    GenerationOptions.builder()
                            .maxTokens(1)
                            .logitsListener((_, step) -> step.get(logits))
                            .build(),
                    _ -> {});
            return logits;
        }
    }

    private Path withConfig(String from, String to) {
        TinyModel.put(TinyModel.write(folder), "config.json", TinyModel.CONFIG.replace(from, to));
        return folder;
    }

    @Test
    void gemmasImageEncoderAndSettingsWithoutEffectArePassedOver() {
        GgufWriter gemma = SeededModel.gguf("gemma3.gguf")
                .put("gemma3.mm.tokens_per_image", 256)
                .put("gemma3.vision.attention.head_count", 16)
                .put("gemma3.attention.layer_norm_epsilon", 1e-6f)
                .put("gemma3.attention.head_count", List.of(4, 4))
                .put("tokenizer.ggml.padding_token_id", 9999)
                .tensor("v.blk.0.attn_q.weight", new float[4], 2, 2)
                .tensor("mm.mm_input_projection.weight", new float[4], 2, 2);
        assertThat(logits(gemma.write(folder.resolve("vision.gguf"))))
                .isEqualTo(logits(SeededModel.write("gemma3.gguf", folder)));
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "[\"FSDPLlamaForCausalLM\"]",
                "[\"LLaMAForCausalLM\"], \"rope_scaling\": {\"type\": \"dynamic\", \"factor\": 2}",
                "[]"
            })
    void theClassThatWasSavedAndDynamicScalingChangeNothing(String classes) {
        float[] plain = logits(TinyModel.write(folder));
        assertThat(logits(withConfig("[\"LlamaForCausalLM\"]", classes))).isEqualTo(plain);
    }

    /** The logits are those of transformers 5.27. */
    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            "beta_slow": 1                                           | 0.36515 | 0.46105 | -1.06826
            "attention_factor": 1.5, "beta_fast": 8, "truncate": false | 0.57108 | 0.06377 | 0.68267
            """)
    void yarnIsHonoured(String more, float first, float second, float third) {
        Path model = withConfig(
                "1e-5",
                "1e-5, \"rope_scaling\": {\"type\": \"yarn\", \"factor\": 4, \"original_max_position_embeddings\": 256, "
                        + more + "}");
        assertThat(Arrays.copyOf(logits(model), 3)).containsExactly(new float[] {first, second, third}, within(0.01f));
    }

    /** The logits are those of llama.cpp. */
    @Test
    void alsoInAGgufFile() {
        Path model = SeededModel.gguf("qwen3.gguf")
                .put("qwen3.rope.scaling.type", "yarn")
                .put("qwen3.rope.scaling.factor", 4f)
                .put("qwen3.rope.scaling.original_context_length", 256)
                .write(folder.resolve("yarn.gguf"));
        assertThat(Arrays.copyOf(logits(model), 3))
                .containsExactly(new float[] {-0.61591f, 0.01026f, -0.71120f}, within(0.01f));
    }

    @Test
    void aClassifierIsRefused() {
        assertThatThrownBy(() -> logits(withConfig("ForCausalLM", "ForSequenceClassification")))
                .hasMessageContainingAll("is a classifier, not a language model", "Use Classifier");
    }
}
