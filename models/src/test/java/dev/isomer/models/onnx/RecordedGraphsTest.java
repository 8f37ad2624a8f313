package dev.isomer.models.onnx;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.DynamicTest.dynamicTest;

import dev.isomer.compiler.ElementType;
import dev.isomer.formats.json.Json;
import dev.isomer.formats.onnx.OnnxWriter;
import dev.isomer.models.OnnxModel;
import dev.isomer.runtime.json.JsonObject;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.Tensor;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.api.io.TempDir;

/** Graphs give what ONNX Runtime gave to record.py. They run as saved models, so that what is packed at load must be saved too. */
class RecordedGraphsTest {
    @AutoClose
    private static final Context context = Context.create();

    @TestFactory
    Stream<DynamicTest> fusedOpsMatchOnnxRuntime(@TempDir Path folder) throws IOException {
        return tests("fused_graphs.jsonl", folder);
    }

    @TestFactory
    Stream<DynamicTest> classicalOpsMatchOnnxRuntime(@TempDir Path folder) throws IOException {
        return tests("classical_graphs.jsonl", folder);
    }

    @Test
    void whatIsNotImplementedOfAnOpIsListedAtLoad() {
        OnnxWriter g = new OnnxWriter(17).opset("com.microsoft", 1);
        String x = g.input("x", OnnxWriter.FLOAT);
        String y = g.op("com.microsoft.Attention", Map.of("do_rotary", 1), x, x, "", "", "", "", x);
        byte[] file = g.output("y", y, OnnxWriter.FLOAT).toBytes();
        assertThatThrownBy(() -> OnnxModel.builder().context(context).load(new ByteArrayInputStream(file)))
                .hasMessageContainingAll(
                        "Attention with do_rotary = 1", "Attention with the input past_sequence_length");
    }

    private static Stream<DynamicTest> tests(String resource, Path folder) throws IOException {
        try (InputStream lines = Objects.requireNonNull(RecordedGraphsTest.class.getResourceAsStream(resource))) {
            return new String(lines.readAllBytes(), StandardCharsets.UTF_8)
                    .lines()
                    .map(line -> JsonObject.of(Json.parse(line.getBytes(StandardCharsets.UTF_8), resource), resource))
                    .map(graph -> dynamicTest(graph.string("name"), () -> check(graph, folder)));
        }
    }

    private static void check(JsonObject graph, Path parent) throws IOException {
        Path folder = Files.createTempDirectory(parent, "graph");
        Path file =
                Files.write(folder.resolve("model.onnx"), Base64.getDecoder().decode(graph.string("model")));
        OnnxModel.Builder builder = OnnxModel.builder().context(context);
        builder.compile(file, folder.resolve("saved"));
        try (OnnxModel model = builder.load(folder.resolve("saved"))) {
            for (JsonObject run : graph.objects("runs")) {
                Map<String, Tensor> inputs = new HashMap<>();
                JsonObject given = run.object("inputs");
                given.keys().forEach(name -> inputs.put(name, tensor(given.object(name))));
                List<Tensor> outputs = List.copyOf(model.run(inputs).values());
                assertThat(outputs).zipSatisfy(run.objects("outputs"), (y, theirs) -> compare(y, tensor(theirs)));
            }
        }
    }

    private static Tensor tensor(JsonObject json) {
        long[] shape = json.longs("shape").stream().mapToLong(Long::longValue).toArray();
        double[] values = Stream.of(json.string("values")
                        .replace("nan", "NaN")
                        .replace("inf", "Infinity")
                        .split(" "))
                .filter(number -> !number.isEmpty())
                .mapToDouble(Double::parseDouble)
                .toArray();
        String type = json.string("type");
        ElementType element = ElementType.valueOf(
                type.replace("float", "F").replace("uint", "U").replace("int", "I"));
        return context.convert(Tensor.wrap(values, shape), element);
    }

    private static void compare(Tensor ours, Tensor theirs) {
        assertThat(ours).hasToString(theirs.toString());
        assertThat(context.convert(ours, ElementType.F64).toDoubleArray())
                .usingElementComparator((a, b) -> Math.abs(a - b) <= 2e-5 * (1 + Math.abs(b)) ? 0 : a.compareTo(b))
                .containsExactly(context.convert(theirs, ElementType.F64).toDoubleArray());
    }
}
