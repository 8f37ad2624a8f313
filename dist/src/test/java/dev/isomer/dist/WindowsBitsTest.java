package dev.isomer.dist;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.isomer.compiler.Target;
import dev.isomer.formats.json.Json;
import dev.isomer.models.SeededModel;
import dev.isomer.models.TinyModel;
import dev.isomer.runtime.json.JsonObject;
import java.io.File;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The {@code avx2} target's results on Windows, under Wine. */
class WindowsBitsTest {
    @TempDir
    static Path folder;

    @AutoClose
    private static Wine wine;

    private static Unpacked unpacked;

    @BeforeAll
    static void writeModels() throws Exception {
        assumeTrue(
                Target.all().stream()
                        .anyMatch(target -> target.name().equals("avx2")
                                && target.unavailable().isEmpty()),
                "this CPU cannot run avx2");
        unpacked = Unpacked.in(folder);
        wine = new Wine(folder, unpacked);
        SeededModel.write("llama3", Files.createDirectory(folder.resolve("f32")));
        TinyModel.write(Files.createDirectory(folder.resolve("bf16")));
        writeHalves(Files.createDirectory(folder.resolve("f16")));
        SeededModel.writeQuantized(folder);
        SeededModel.writeSmallFormats(folder);
    }

    /** Relabels the tiny model's BF16 weights, whose bits are finite in F16 too. */
    private static void writeHalves(Path place) throws IOException {
        Path weights = TinyModel.write(place).resolve("model.safetensors");
        String bytes = Files.readString(weights, StandardCharsets.ISO_8859_1);
        assertThat(bytes).contains("\"BF16\"");
        Files.writeString(weights, bytes.replace("\"BF16\"", " \"F16\""), StandardCharsets.ISO_8859_1);
    }

    private static JsonObject json(Finished finished) {
        return JsonObject.of(
                Json.parse(finished.output().getBytes(StandardCharsets.UTF_8), "the output"), "the output");
    }

    /** The last two have matrices in every quantized format. */
    @ParameterizedTest
    @ValueSource(strings = {"f32", "f16", "bf16", "quantized.gguf", "small-formats.gguf"})
    void aModelGivesTheLogitsThatTheInterpreterGivesOnLinux(String model) throws Exception {
        String arguments = "run " + model + " Isomer --raw --tokens 3 --ignore-eos --json --target ";
        Object[] onLinux = Stream.concat(
                        Stream.of(unpacked.launcher()), Stream.of((arguments + "reference").split(" ")))
                .toArray();
        JsonObject expected = json(Finished.run(folder, Map.of(), onLinux));

        JsonObject result = json(wine.isomer(arguments + "avx2"));

        assertThat(result.string("target")).isEqualTo("avx2");
        assertThat(result.string("digest")).isEqualTo(expected.string("digest"));
    }

    @Test
    void theOpHarnessTheFuzzerAndThePinnedDigestsHold() throws Exception {
        // The modules' jars of test code leave out the tests themselves.
        String classPath = Stream.concat(
                        Stream.of("compiler", "tensor", "models")
                                .map(module -> Unpacked.CHECKOUT.resolve(module + "/target/test-classes")),
                        Stream.of(System.getProperty("java.class.path").split(File.pathSeparator))
                                .map(Path::of))
                .map(Path::toString)
                .collect(Collectors.joining(";"));
        Finished finished = Finished.run(
                folder,
                Map.of("CLASSPATH", classPath),
                Wine.SCRIPT,
                "--enable-native-access=ALL-UNNAMED",
                "-Disomer.target=avx2",
                "-Dfuzz.cases=100",
                WindowsTestRunner.class.getName(),
                "dev.isomer.tensor.harness.OpHarnessTest",
                "dev.isomer.compiler.fuzz.FuzzTest",
                "dev.isomer.models.PinnedDigestsTest",
                "dev.isomer.models.StoredResultsTest");
        assertThat(finished.output()).contains("100 cases on [avx2]", " passed on Windows");
    }
}
