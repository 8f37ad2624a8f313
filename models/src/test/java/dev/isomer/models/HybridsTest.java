package dev.isomer.models;

import static org.assertj.core.api.Assertions.assertThat;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.testing.Targets;
import dev.isomer.tensor.Context;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The families with recurrent layers. {@link ArchitecturesTest} holds the same models to the peers' logits. */
class HybridsTest {
    private static final List<String> NAMES = List.of(
            "qwen3_5_text",
            "qwen3_5_text.gguf",
            "lfm2",
            "granitemoehybrid-mamba",
            "qwen3_5_moe",
            "lfm2_moe",
            "granitemoehybrid-experts");

    @AutoClose
    private static final Context context =
            Context.builder().target(Targets.chosen()).build();

    @TempDir
    Path folder;

    private static String digest(Path path, int batch) {
        try (TextModel model = TextModel.builder().context(context).batch(batch).load(path)) {
            return SameBitsTest.digest(model, 11, 3);
        }
    }

    @Test
    void theirBitsArePinnedAndDoNotDependOnWhereStepsBegin() {
        Map<String, String> digests = new TreeMap<>();
        for (String name : NAMES) {
            Path path = SeededModel.write(name, folder);
            digests.put(name, digest(path, 11));
            // Steps shorter than a convolution's tail.
            assertThat(digest(path, 2)).as(name).isEqualTo(digests.get(name));
        }
        Pins.assertHold(
                digests,
                "hybrid-digests-" + Algorithm.ARITHMETIC_VERSION + ".txt",
                "To change a bit, raise Algorithm.ARITHMETIC_VERSION and add a file for the new version.");
    }
}
