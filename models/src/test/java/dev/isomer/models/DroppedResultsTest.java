package dev.isomer.models;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Results that the caller has dropped are freed, in a JVM that ignores requests to collect. */
class DroppedResultsTest {
    @ParameterizedTest
    @CsvSource({
        "onnx,     700,  G1,     4g,  8",
        "embedder, 1000, G1,     4g,  8",
        "add,      700,  G1,     4g,  160",
        "copy,     700,  Serial, 4g,  160",
        "add,      40,   Serial, 32m, 48"
    })
    void directMemoryStaysBounded(
            String call, String count, String collector, String limit, int mostMebibytes, @TempDir Path folder)
            throws IOException, InterruptedException {
        Process java = new ProcessBuilder(
                        Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                        "-XX:+DisableExplicitGC",
                        "-XX:+Use" + collector + "GC",
                        "-Xms128m",
                        "-Xmx128m",
                        "-XX:MaxDirectMemorySize=" + limit,
                        "--enable-native-access=ALL-UNNAMED",
                        "-cp",
                        System.getProperty("java.class.path"),
                        DroppedResults.class.getName(),
                        call,
                        count,
                        folder.toString())
                .redirectErrorStream(true)
                .start();
        String output = new String(java.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
        assertThat(java.waitFor()).as(output).isZero();
        assertThat(Integer.parseInt(output.lines().toList().getLast())).isLessThanOrEqualTo(mostMebibytes);
    }
}
