package dev.isomer.cli;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class TrainingTest {
    /** A launcher only logs a failed training, and goes on more slowly. */
    @Test
    void everyCommandOfTheTrainingSucceedsWithoutAWarning(@TempDir Path folder) throws IOException {
        ByteArrayOutputStream log = new ByteArrayOutputStream();
        Training.run(folder, new PrintStream(log, true, StandardCharsets.UTF_8));
        assertThat(log.toString(StandardCharsets.UTF_8).lines().filter(line -> line.contains("isomer:")))
                .satisfiesExactly(
                        line -> assertThat(line).contains("Saved a language model"),
                        line -> assertThat(line).contains("Embedded 400 texts"));
    }
}
