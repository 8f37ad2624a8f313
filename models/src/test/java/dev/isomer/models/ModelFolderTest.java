package dev.isomer.models;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.isomer.runtime.IsomerException;
import java.nio.file.Path;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ModelFolderTest {
    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "\"num_hidden_layers\": 1 | model.layers.1.",
                "\"rope_interleaved\": true | rope_interleaved",
                "\"partial_rotary_factor\": 0.5 | partial_rotary_factor",
                "\"rope_scaling\": {\"factor\": 2} | rope_scaling",
                "\"rms_norm_eps\": -1 | rms_norm_eps"
            })
    void whatWouldChangeTheResultIsRefusedByNameAndNeverIgnored(String setting, String named, @TempDir Path folder) {
        String config = TinyModel.CONFIG.strip();
        TinyModel.put(
                TinyModel.write(folder),
                "config.json",
                config.substring(0, config.length() - 1) + ", " + setting + "}");
        assertThatThrownBy(() -> TextModel.load(folder))
                .isInstanceOf(IsomerException.class)
                .hasMessageContaining(named);
    }
}
