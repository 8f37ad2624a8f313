package dev.isomer.models.sampling;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.isomer.formats.gguf.Gguf;
import dev.isomer.formats.gguf.GgufWriter;
import dev.isomer.runtime.json.JsonObject;
import dev.isomer.text.chat.TextFormat;
import dev.isomer.text.tokenizer.TinyTokenizer;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class RecommendedSamplingTest {
    private static final Sampling QWEN = new Sampling(0.6, 20, 0.95, 0.05, 1.1, 0, 0);

    private static Sampling read(Map<String, Object> file) {
        return RecommendedSampling.over(Sampling.GREEDY, JsonObject.of(file, "generation_config.json"));
    }

    @Test
    void aFolderAndAGgufFileRecommendTheSameSettings(@TempDir Path folder) {
        assertThat(read(Map.of(
                        "temperature", 0.6, "top_k", 20L, "top_p", 0.95, "min_p", 0.05, "repetition_penalty", 1.1)))
                .isEqualTo(QWEN);
        Path file = new GgufWriter()
                .putAll(TinyTokenizer.gguf())
                .put("general.sampling.temp", 0.6f)
                .put("general.sampling.top_k", 20)
                .put("general.sampling.top_p", 0.95f)
                .put("general.sampling.min_p", 0.05f)
                .put("general.sampling.penalty_repeat", 1.1f)
                .write(folder.resolve("m.gguf"));
        JsonObject settings = TextFormat.of(Gguf.readMetadata(file), "m").generationSettings();
        assertThat(RecommendedSampling.over(Sampling.GREEDY, settings)).isEqualTo(QWEN);
    }

    @Test
    void aFileThatSamplesAndNamesNoTemperatureMeansOne() {
        assertThat(read(Map.of("eos_token_id", 2L))).isEqualTo(Sampling.GREEDY);
        assertThat(read(Map.of("do_sample", true)).temperature()).isOne();
        assertThat(read(Map.of("top_k", -1L))).isEqualTo(Sampling.GREEDY.withTemperature(1));
        assertThat(read(Map.of("do_sample", false, "temperature", 0.6))).isEqualTo(Sampling.GREEDY);
    }

    @Test
    void aValueOutOfRangeIsRefusedByItsKey() {
        assertThatThrownBy(() -> read(Map.of("top_p", 95L)))
                .hasMessageContainingAll("generation_config.json", "top_p", "95");
    }
}
