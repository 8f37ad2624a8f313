package dev.isomer.models.weights;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.isomer.formats.file.MappedTensors;
import dev.isomer.formats.file.StoredTensor;
import dev.isomer.formats.gguf.Gguf;
import dev.isomer.formats.gguf.GgufWriter;
import dev.isomer.models.saved.SavedTensors;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.WeightFormat;
import dev.isomer.tensor.Weights;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.function.BiConsumer;
import java.util.function.Function;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ParametersTest {
    private static final TensorNames NAMES = TensorNames.of("model.", "layers.")
            .with("attn_qkv", "absent", "fused")
            .withTensor("ssm_conv1d.weight", "taps")
            .withWidenedHalves();

    @TempDir
    Path folder;

    private static float[] counting(int length) {
        float[] values = new float[length];
        for (int i = 0; i < length; i++) {
            values[i] = i;
        }
        return values;
    }

    private <M> void load(GgufWriter writer, Function<Parameters, M> model, BiConsumer<Context, M> check) {
        try (Context context = Context.builder().build();
                Gguf file = Gguf.open(writer.write(folder.resolve("weights.gguf")));
                Parameters weights =
                        new Parameters(context, file, SavedTensors.none(), file.names(), NAMES, _ -> true)) {
            check.accept(context, weights.load(all -> model.apply(all.layer(0))));
        }
    }

    @Test
    void aFusedMatrixIsCutAtAnyRowsWithItsBias() {
        GgufWriter writer = new GgufWriter()
                .tensor("model.layers.0.fused.weight", counting(80), 40, 2)
                .tensor("model.layers.0.fused.bias", counting(40), 40);
        load(writer, layer -> layer.split("attn_qkv", 2, 32, 5, 3), (context, parts) -> {
            Tensor second = Tensor.copyOf(new float[] {0, 1}, 1, 2);
            List<float[]> results = parts.stream()
                    .map(part -> part.apply(context, second).toFloatArray())
                    .toList();
            // Row r has the weight 2r + 1 and the bias r.
            assertThat(Arrays.copyOfRange(results.get(0), 30, 32)).containsExactly(91, 94);
            assertThat(results.get(1)).containsExactly(97, 100, 103, 106, 109);
            assertThat(results.get(2)).containsExactly(112, 115, 118);
        });
    }

    /** The matrix is packed in two parts, and ends within a group of rows. */
    @ParameterizedTest
    @CsvSource({"2048, F16", "2049, F32"})
    void aMatrixIsPackedInHalvesOnlyIfTheyHoldEveryElement(float last, WeightFormat format) {
        int rows = 1100;
        int columns = 1000;
        float[] values = new float[rows * columns];
        for (int i = 0; i < values.length; i++) {
            values[i] = i % 2039 / 64f;
        }
        values[values.length - 1] = last;
        GgufWriter writer = new GgufWriter().tensor("model.layers.0.fused.weight", values, rows, columns);
        load(writer, layer -> layer.matrix("attn_qkv", rows, columns), (context, packed) -> {
            Tensor x = Tensor.copyOf(counting(columns), 1, columns);
            assertThat(packed.format()).isEqualTo(format);
            assertThat(context.linear(x, packed).digest())
                    .isEqualTo(context.linear(x, context.pack(Tensor.wrap(values, rows, columns)))
                            .digest());
        });
    }

    /** The values of the codes are E2M1's, and an exponent has a bias of 127: see the OCP Microscaling specification. */
    @Test
    void mxfp4FromSafetensorsHasItsCodesInPairsAndItsGatesInEvenRows() {
        byte[] codes = new byte[3 * 10 * 2 * 16];
        byte[] exponents = new byte[codes.length / 16];
        new SplittableRandom(1).nextBytes(codes);
        for (int block = 0; block < exponents.length; block++) {
            exponents[block] = (byte) (120 + block % 11);
        }
        String name = "model.layers.0.fused_experts";
        Map<String, StoredTensor> tensors = new HashMap<>();
        for (StoredTensor tensor : List.of(
                new StoredTensor(
                        name + "_blocks", "U8", List.of(3L, 10L, 2L, 16L), MemorySegment.ofArray(codes), folder),
                new StoredTensor(
                        name + "_scales", "U8", List.of(3L, 10L, 2L), MemorySegment.ofArray(exponents), folder))) {
            tensors.put(tensor.name(), tensor);
        }
        TensorNames names =
                NAMES.withTensor("ffn_gate_up_exps.weight", "fused_experts").withInterleavedGates();
        float[] magnitudes = {0, 0.5f, 1, 1.5f, 2, 3, 4, 6};
        try (Context context = Context.builder().build();
                Arena arena = Arena.ofShared()) {
            MappedTensors file = new MappedTensors("a test", arena, tensors) {};
            Parameters weights = new Parameters(context, file, SavedTensors.none(), file.names(), names, _ -> false);
            List<ExpertProjection> halves = weights.load(all -> all.layer(0).gateAndUpExperts(3, 5, 64));
            for (int row = 0; row < 3 * 10; row++) {
                float[] expected = new float[64];
                for (int i = 0; i < expected.length; i++) {
                    int code = codes[row * 32 + i / 2] >> (i % 2 * 4);
                    float magnitude = Math.scalb(magnitudes[code & 7], (exponents[row * 2 + i / 32] & 0xff) - 127);
                    expected[i] = (code & 8) == 0 ? magnitude : 0 - magnitude;
                }
                Weights matrix = halves.get(row % 2).weights().expert(row / 10);
                assertThat(context.embedding(matrix, Tensor.copyOf(new int[] {row % 10 / 2}, 1))
                                .toFloatArray())
                        .isEqualTo(expected);
            }
        }
    }

    @Test
    void aSmallTensorMayDifferInExtentsOfOneAndInNoOthers() {
        GgufWriter writer = new GgufWriter().tensor("model.layers.0.taps", counting(6), 3, 1, 2);
        load(writer, layer -> layer.tensor("ssm_conv1d.weight", 3, 2), (_, taps) -> {
            assertThat(taps.shape()).containsExactly(3, 2);
            assertThat(taps.toFloatArray()).isEqualTo(counting(6));
        });
        assertThatThrownBy(() -> load(writer, layer -> layer.tensor("ssm_conv1d.weight", 2, 3), (_, _) -> {}))
                .hasMessageContaining("taps has the shape [3, 1, 2], but the model's settings call for [2, 3]");
    }
}
