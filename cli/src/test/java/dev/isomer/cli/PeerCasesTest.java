package dev.isomer.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;
import static org.junit.jupiter.api.Assumptions.assumeTrue;
import static org.junit.jupiter.api.DynamicTest.dynamicTest;

import dev.isomer.formats.json.Json;
import dev.isomer.runtime.json.JsonObject;
import dev.isomer.tensor.Tensor;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.api.io.TempDir;

/** Commands on small awkward models, against what ONNX Runtime, transformers or llama.cpp gives for each. */
class PeerCasesTest {
    private static final Path CASES = Path.of(System.getProperty("isomer.root", "."), "../shared/cases");

    @TempDir
    Path folder;

    @TestFactory
    Stream<DynamicTest> eachCommandGivesItsPeersResult() throws IOException {
        assumeTrue(Files.isDirectory(CASES), () -> "the cases are not at " + CASES);
        List<String> lines = Files.readAllLines(CASES.resolve("cases.jsonl"));
        assertThat(lines).isNotEmpty();
        return lines.stream()
                .map(line -> JsonObject.of(Json.parse(line.getBytes(StandardCharsets.UTF_8), "a case"), "a case"))
                .map(entry -> dynamicTest(
                        entry.list("command").toString(),
                        () -> assertClose(result(entry), entry.asMap().get("right"))));
    }

    /** Returns the entry's key of the command's JSON, or for the key {@code output} the first output tensor. */
    private Object result(JsonObject entry) throws IOException {
        List<Object> words = new ArrayList<>();
        for (Object word : entry.list("command")) {
            Path file = CASES.resolve(word.toString());
            words.add(Files.exists(file) ? file : word);
        }
        words.add("--json");
        if (!entry.string("key").equals("output")) {
            return Outcome.of(words.toArray()).json().asMap().get(entry.string("key"));
        }
        Path out = Files.createTempDirectory(folder, "out");
        words.add("--out=" + out);
        Outcome.of(words.toArray()).json();
        return nested(NpyTensor.read(out.resolve("0.npy")).tensor());
    }

    private static Object nested(Tensor tensor) {
        long[] rest = LongStream.of(tensor.shape()).skip(1).toArray();
        return tensor.rank() == 0
                ? tensor.toFloatArray()[0]
                : LongStream.range(0, tensor.shape(0))
                        .mapToObj(i -> nested(tensor.slice(0, i, i + 1).reshape(rest)))
                        .toList();
    }

    /** The peers' numbers are written with four decimals. */
    private static void assertClose(Object actual, Object expected) {
        if (actual instanceof List<?> ours && expected instanceof List<?> theirs) {
            assertThat(ours).hasSameSizeAs(theirs);
            IntStream.range(0, ours.size()).forEach(i -> assertClose(ours.get(i), theirs.get(i)));
        } else if (actual instanceof Number ours && expected instanceof Number theirs) {
            assertThat(ours.doubleValue()).isCloseTo(theirs.doubleValue(), within(1e-4));
        } else {
            assertThat(actual).isEqualTo(expected);
        }
    }
}
