package dev.isomer.models;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import dev.isomer.compiler.ElementType;
import dev.isomer.formats.gguf.GgufWriter;
import dev.isomer.formats.hub.ModelFiles;
import dev.isomer.formats.json.Json;
import dev.isomer.formats.json.JsonText;
import dev.isomer.models.decoder.WholeText;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.json.JsonObject;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.Program;
import dev.isomer.tensor.Tensor;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.IntToDoubleFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Each architecture against the logits that transformers gave for it, or llama.cpp for its GGUF form. */
class ArchitecturesTest {
    private static final int[] IDS =
            IntStream.range(0, 301).map(i -> (7 * i * i + 3 * i) % 272).toArray();

    @AutoClose
    private static final Context context = Context.create();

    @TempDir
    Path folder;

    static Stream<String> names() {
        return SeededModel.records().stream().map(record -> record.string("name"));
    }

    private static TextModel load(Path path) {
        // The last token is a step of its own.
        return TextModel.builder()
                .context(context)
                .cacheType(ElementType.F32)
                .batch(150)
                .load(path);
    }

    private static float[] logits(Path path) {
        try (TextModel model = load(path)) {
            float[] logits = new float[model.vocabularySize()];
            model.complete(
                    IDS,
                    GenerationOptions.builder()
                            .maxTokens(1)
                            .logitsListener((_, row) -> row.get(logits))
                            .build(),
                    _ -> {});
            return logits;
        }
    }

    @ParameterizedTest
    @MethodSource("names")
    void theLogitsAreThePeersInEachSpellingOfTheSettings(String name) {
        JsonObject record = SeededModel.record(name);
        float[] logits = logits(SeededModel.write(name, folder));
        // llama.cpp looks GELU up in a table of f16.
        double tolerance = name.matches("(gemma.*|gpt2)\\.gguf") ? 5e-3 : 1e-4;
        List<?> expected = record.list("logits");
        assertThat(expected).hasSameSizeAs(logits);
        for (int i = 0; i < expected.size(); i++) {
            assertThat((double) logits[i]).isCloseTo(((Number) expected.get(i)).doubleValue(), within(tolerance));
        }
        if (record.has("configs")) {
            TinyModel.put(
                    folder, "config.json", JsonText.line(record.list("configs").getLast()));
            assertThat(logits(folder)).isEqualTo(logits);
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"llama3.gguf", "gemma3", "gemma4", "gpt2"})
    void theWholeTextsGraphGivesTheBitsOfTheSteps(String name) {
        Path path = SeededModel.write(name, folder);
        Map<String, Tensor> inputs = new HashMap<>(Map.of("ids", Tensor.wrap(IDS, IDS.length)));
        if (name.equals("gemma3")) {
            angles(inputs, "", 16, 1e6, _ -> 8);
            angles(inputs, "sliding_", 16, 5000, _ -> 1);
        } else if (name.equals("gemma4")) {
            angles(inputs, "", 32, 1e6, pair -> pair < 8 ? 1 : Double.POSITIVE_INFINITY);
            angles(inputs, "sliding_", 16, 10_000, _ -> 1);
        } else if (name.equals("llama3.gguf")) {
            float[] divisors = SeededModel.values("rope_freqs.weight", List.of(16L));
            angles(inputs, "", 16, 500_000, pair -> divisors[pair]);
        }
        try (WholeText text = new WholeText(ModelFiles.of(path), context, IDS.length);
                Program program = context.compile(text.graph())) {
            assertThat(program.run(inputs).get("logits").toFloatArray()).isEqualTo(logits(path));
            StringBuilder exported = new StringBuilder();
            text.graph().exportStableHlo(exported);
            assertThat(exported).contains("-> (tensor<1x272xf32>)");
        }
    }

    private static void angles(
            Map<String, Tensor> inputs, String prefix, int pairs, double theta, IntToDoubleFunction divisor) {
        float[] cos = new float[IDS.length * pairs];
        float[] sin = new float[cos.length];
        for (int i = 0; i < cos.length; i++) {
            int position = i / pairs;
            float frequency = 1
                    / (float) StrictMath.pow(theta, (i % pairs) / (float) pairs)
                    / (float) divisor.applyAsDouble(i % pairs);
            cos[i] = (float) StrictMath.cos(position * frequency);
            sin[i] = (float) StrictMath.sin(position * frequency);
        }
        inputs.put(prefix + "cos", Tensor.wrap(cos, IDS.length, 1, pairs));
        inputs.put(prefix + "sin", Tensor.wrap(sin, IDS.length, 1, pairs));
    }

    @Test
    void aHeadThatRepeatsTheEmbeddingIsHeldOnceAndOneThatDiffersIsUsed() {
        List<Long> shape = List.of(272L, 64L);
        Path tied = SeededModel.write("qwen3.gguf", folder);
        Path repeated = SeededModel.gguf("qwen3.gguf")
                .tensor("output.weight", SeededModel.values("token_embd.weight", shape), 272, 64)
                .write(folder.resolve("repeated.gguf"));
        Path other = SeededModel.gguf("qwen3.gguf")
                .tensor("output.weight", SeededModel.values("other", shape), 272, 64)
                .write(folder.resolve("other.gguf"));
        assertThat(logits(tied)).isEqualTo(logits(repeated)).isNotEqualTo(logits(other));
        assertThat(memory(tied)).isEqualTo(memory(repeated)).isLessThanOrEqualTo(memory(other) - 272 * 64 * 4);
    }

    private static long memory(Path path) {
        try (TextModel _ = load(path)) {
            return context.memoryInUse();
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"gemma4.gguf", "ministral3"})
    void sharedKeysAndLengthenedQueriesGiveTheSameBitsWhereverStepsBegin(String name) {
        Path path = SeededModel.write(name, folder);
        assertThat(IntStream.of(1, 37, 512)
                        .mapToObj(batch -> {
                            try (TextModel model = TextModel.builder()
                                    .context(context)
                                    .batch(batch)
                                    .load(path)) {
                                return SameBitsTest.digest(model, 200, 3);
                            }
                        })
                        .distinct())
                .hasSize(1);
    }

    @Test
    void aWrappersTextModelIsTheOneThatItsSettingsName() {
        float[] bare = logits(SeededModel.write("mistral", folder));
        String wrapped = "{\"model_type\": \"mistral3\", \"text_config\": %s}"
                .formatted(JsonText.line(
                        SeededModel.record("mistral").list("configs").getFirst()));
        TinyModel.put(folder, "config.json", wrapped);
        assertThat(logits(folder)).isEqualTo(bare);
        TinyModel.put(folder, "config.json", wrapped.replace("\"mistral\"", "\"mistral4\""));
        assertRefused(folder, "mistral4");
    }

    @Test
    void yarnWithNoOriginalContextTakesTheFilesContext() {
        GgufWriter writer = SeededModel.gguf("gemma3-yarn.gguf");
        String original = "gemma3.rope.scaling.original_context_length";
        float[] named = logits(writer.put(original, 1024).write(folder.resolve("named.gguf")));
        assertThat(logits(writer.remove(original).write(folder.resolve("unnamed.gguf"))))
                .isEqualTo(named)
                .isNotEqualTo(logits(SeededModel.write("gemma3-yarn.gguf", folder)));
    }

    @Test
    void theLayersWithoutRotationAreEveryFourthUnlessTheFileNamesOthers() {
        GgufWriter writer = SeededModel.gguf("smollm3.gguf");
        String pattern = "smollm3.attention.rope_pattern";
        Path other = writer.put(pattern, List.of(true, false, true, true)).write(folder.resolve("other.gguf"));
        assertThat(logits(writer.remove(pattern).write(folder.resolve("unnamed.gguf"))))
                .isEqualTo(logits(SeededModel.write("smollm3.gguf", folder)))
                .isNotEqualTo(logits(other));
    }

    @Test
    void aSplitFileGivesTheBitsOfAWholeOne() {
        Path first =
                SeededModel.gguf("llama3.gguf").writeSplit(folder, "split", 3).getFirst();
        assertThat(logits(first)).isEqualTo(logits(SeededModel.write("llama3.gguf", folder)));
    }

    @Test
    void gemmasPatternMayBeAListAndALlamasWindowIsHonoured() {
        Path listed = SeededModel.gguf("gemma3.gguf")
                .put("gemma3.attention.sliding_window_pattern", List.of(true, false))
                .write(folder.resolve("listed.gguf"));
        assertThat(logits(listed)).isEqualTo(logits(SeededModel.write("gemma3.gguf", folder)));
        float[] plain = logits(SeededModel.write("mistral.gguf", folder));
        GgufWriter mistral = SeededModel.gguf("mistral.gguf");
        Path file = folder.resolve("window.gguf");
        assertThat(logits(mistral.put("llama.attention.sliding_window", 301).write(file)))
                .isEqualTo(plain);
        assertThat(logits(mistral.put("llama.attention.sliding_window", 300).write(file)))
                .isNotEqualTo(plain);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            llama3 | general.architecture            | "mamba" | mamba
            llama3 | llama.rope.scaling.type         | "ntk"   | ntk
            llama3 | llama.rope.scaling.attn_factor  | -1      | attn_factor
            llama3 | llama.rope.dimension_count      | 16      | dimension_count
            llama3 | llama.attention.value_length    | 16      | value_length
            qwen2  | qwen2.expert_count              | 8       | experts
            llama3 | llama.attention.causal          | false   | causal
            llama3 | llama.attention.head_count_kv   | 3       | does not divide
            llama3 | llama.block_count               | 1       | blk.1.
            llama3 | llama.block_count               | 3       | blk.2.
            llama3 | llama.feed_forward_length       | 128     | [128, 64]
            llama3 | llama.rope.freq_base            | -1      | freq_base
            gemma3 | gemma3.final_logit_softcapping  | 30      | final_logit_softcapping
            qwen3_5 | qwen35.ssm.inner_size          | 63      | time_step_rank
            qwen3_5 | qwen35.ssm.group_count         | 3       | group_count
            qwen3_5 | qwen35.ssm.state_size          | 65536   | state_size
            lfm2_moe | lfm2moe.expert_gating_func    | 1       | expert_gating_func
            lfm2   | lfm2.shortconv.l_cache          | 1       | l_cache
            lfm2   | lfm2.attention.sliding_window   | 70      | sliding_window
            qwen2  | qwen2.attention.sliding_window  | 70      | sliding_window
            qwen3  | qwen3.feed_forward_length       | [96, 0] | differs from layer to layer
            qwen3  | qwen3.attention.head_count_kv   | [2]     | each of the 2 layers
            qwen3  | qwen3.nextn_predict_layers      | 2       | no layer
            phi3   | phi3.rope.dimension_count       | 7       | must be even
            gemma4 | gemma4.attn_logit_softcapping   | 50      | attn_logit_softcapping
            gemma4 | gemma4.rope.dimension_count_swa | 16      | dimension_count_swa
            gemma4 | gemma4.attention.shared_kv_layers | 6     | from 0 to 5
            gemma4 | gemma4.attention.shared_kv_layers | 4     | layer 2 no keys
            gemma4 | gemma4.feed_forward_length      | [96, 0, 96, 192, 192, 192] | 0 for layer 1
            gpt2   | gpt2.context_length             | 2048    | position_embd.weight
            """)
    void aGgufSettingThatIsUnsupportedOrAtOddsWithTheTensorsIsNamed(
            String name, String key, String value, String named) {
        Object parsed = Objects.requireNonNull(Json.parse(value.getBytes(StandardCharsets.UTF_8), key));
        assertRefused(SeededModel.gguf(name + ".gguf").put(key, parsed).write(folder.resolve("bad.gguf")), named);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            qwen3  | rope_parameters                 | {"rope_type": "yarn"}                   | yarn
            qwen3  | layer_types                     | ["full_attention", "linear_attention"]  | linear_attention
            qwen3  | layer_types                     | ["full_attention"]                      | 2 layers
            qwen3  | attention_bias                  | true                                    | q_proj.bias
            llama3 | rope_scaling                    | {"rope_type": "llama3", "factor": 8}    | low_freq_factor
            qwen3_5_text | attn_output_gate          | false                                   | attn_output_gate
            qwen3_5_text | output_gate_type          | "sigmoid"                               | output_gate_type
            qwen3_5_text | linear_conv_kernel_dim    | 3                                       | conv1d.weight
            lfm2   | layer_types                     | ["conv", "conv", "sliding_attention", "conv"] | sliding_attention
            qwen3_5_moe_text | mlp_only_layers       | [0]                                     | mlp_only_layers
            lfm2   | conv_bias                       | true                                    | in_proj.bias
            phi3-longrope-long | original_max_position_embeddings | 1                  | must be at least 2
            granitemoehybrid-mamba | time_step_limit | [0.001, 0.1]                            | time_step_limit
            granitemoehybrid-mamba | mamba_n_heads   | 3                                       | mamba_n_heads
            llama2 | mlp_bias                        | false                                   | _proj.bias
            gemma3 | final_logit_softcapping         | 30                                      | final_logit_softcapping
            gemma3 | use_bidirectional_attention     | true                                    | use_bidirectional_attention
            gemma3 | hidden_activation               | "relu"                                  | relu
            phi3   | partial_rotary_factor           | 0.2                                     | whole pairs
            phi3   | partial_rotary_factor           | 2                                       | at most 1
            phi3   | rope_scaling                    | {"type": "su", "long_factor": [1], "short_factor": [1]} | short_factor
            smollm3 | no_rope_layers                 | [1, 0]                                  | 4 layers
            granite | logits_scaling                 | 0                                       | logits_scaling
            gemma4_text | use_bidirectional_attention | "all"                                  | use_bidirectional_attention
            gemma4_text | attn_logit_softcapping     | 50                                      | attn_logit_softcapping
            gemma4_text | per_layer_config           | {"0": {"sliding_window": 8}}            | per_layer_config.0
            gemma4_text | per_layer_config           | {"0": {}, "1": {}, "2": {}, "3": {}, "4": {}, "5": {}, "6": {}} | more entries
            gemma4_text | num_kv_shared_layers       | -1                                      | num_kv_shared_layers
            gpt2   | scale_attn_by_inverse_layer_idx | true                                    | scale_attn_by_inverse_layer_idx
            """)
    void aSettingInConfigJsonThatIsUnsupportedOrAtOddsWithTheTensorsIsNamed(
            String name, String key, String value, String named) {
        String config = JsonText.line(SeededModel.record(name).list("configs").getFirst());
        TinyModel.put(
                SeededModel.write(name, folder),
                "config.json",
                config.substring(0, config.length() - 1) + ", \"" + key + "\": " + value + "}");
        assertRefused(folder, named);
    }

    private static void assertRefused(Path path, String named) {
        assertThatThrownBy(() -> load(path)).isInstanceOf(IsomerException.class).hasMessageContaining(named);
        assertThat(context.memoryInUse()).isZero();
    }
}
