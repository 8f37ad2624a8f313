package dev.isomer.models.weights;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.isomer.formats.gguf.Gguf;
import dev.isomer.formats.gguf.GgufWriter;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.Tensor;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.function.Function;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ParametersTest {
    private static final TensorNames NAMES = TensorNames.of("model.", "layers.")
            .with("attn_qkv", "absent", "fused")
            .withTensor("ssm_conv1d.weight", "taps");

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
                Parameters weights = new Parameters(context, file, file.names(), NAMES, _ -> true)) {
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
