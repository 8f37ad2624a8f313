package dev.isomer.models.onnx;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.isomer.compiler.ElementType;
import dev.isomer.formats.onnx.ExternalData;
import dev.isomer.formats.onnx.ModelProto;
import dev.isomer.formats.onnx.NodeProto;
import dev.isomer.models.OnnxModel;
import dev.isomer.models.onnx.file.TensorFile;
import dev.isomer.models.onnx.ops.Operators;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.Tensor;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.BiConsumer;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * The ONNX project's own node tests. Each passes or is refused as unsupported, and the docs' table is what this finds. Saving takes
 * longer than running, so a case must give the same bits once saved only if it brings a new op, attribute or type.
 */
class NodeCasesTest {
    private static final Path ROOT = Path.of(System.getProperty("isomer.root", ".."));

    @Test
    void everyCasePassesOrIsRefusedByName(@TempDir Path folder) throws Exception {
        Path archive = ROOT.resolve("../shared/onnx-node-tests.tar.gz");
        assumeTrue(Files.exists(archive), archive + " is absent");
        assertThat(new ProcessBuilder("tar", "xzf", archive.toString(), "-C", folder.toString())
                        .start()
                        .waitFor())
                .isZero();
        List<String> wrong = new ArrayList<>();
        Map<String, Integer> passes = new TreeMap<>();
        Map<String, Set<String>> limits = new TreeMap<>();
        Set<Object> seen = new HashSet<>();
        int passed = 0;
        int refused = 0;
        try (Context context = Context.create();
                Stream<Path> cases = Files.list(folder.resolve("onnx-node-tests"))) {
            for (Path test : cases.filter(Files::isDirectory).sorted().toList()) {
                List<NodeProto> nodes = nodes(test.resolve("model.onnx"));
                Set<String> ops = nodes.stream().map(NodeProto::op).collect(Collectors.toSet());
                try {
                    run(context, test, nodes, seen);
                    if (draws(nodes)) {
                        continue;
                    }
                    passed++;
                    ops.forEach(op -> passes.merge(op, 1, Integer::sum));
                } catch (IsomerException refusal) {
                    refused++;
                    if (refusal.reason() != Reason.UNSUPPORTED) {
                        wrong.add(
                                test.getFileName() + ": " + refusal.getMessage().replace(test.toString(), ""));
                    } else if (ops.size() == 1 && !refusal.getMessage().contains("the type ")) {
                        limits.computeIfAbsent(ops.iterator().next(), _ -> new TreeSet<>())
                                .add(refusal.getMessage().replaceAll(".*: |\\.$", ""));
                    }
                } catch (AssertionError | RuntimeException failure) {
                    wrong.add(test.getFileName() + ": " + failure);
                }
            }
        }
        assertThat(wrong).withFailMessage(() -> String.join("\n", wrong)).isEmpty();
        assertThat(passed).isGreaterThanOrEqualTo(1080);
        StringBuilder table = new StringBuilder(
                passed + " cases pass, and " + refused
                        + " are refused.\n\n| Op | From opset | Cases that pass | Refused, besides types |\n| --- | --- | --- | --- |\n");
        Operators.all()
                .forEach((op, operator) -> table.append("| `%s` | %d | %d | %s |\n"
                        .formatted(
                                op,
                                operator.since,
                                passes.getOrDefault(op, 0),
                                String.join("; ", limits.getOrDefault(op, Set.of())))));
        Path found =
                Files.writeString(Files.createDirectories(Path.of("target")).resolve("onnx-ops.md"), table);
        assertThat(Files.readString(ROOT.resolve("docs/onnx-ops.md")))
                .withFailMessage("docs/onnx-ops.md must end with " + found.toAbsolutePath())
                .endsWith(table);
    }

    private static List<NodeProto> nodes(Path model) throws IOException {
        return ModelProto.parse(
                        MemorySegment.ofArray(Files.readAllBytes(model)),
                        "",
                        ExternalData.beside(model, Arena.ofAuto()))
                .nodes()
                .stream()
                .flatMap(NodeProto::withNested)
                .toList();
    }

    /** Such a case expects the numbers of NumPy's generator, so only its types and shapes count, and it is not among those that pass. */
    private static boolean draws(List<NodeProto> nodes) {
        return nodes.stream().anyMatch(node -> node.op().matches("Bernoulli|Random.*"));
    }

    private static void run(Context context, Path test, List<NodeProto> nodes, Set<Object> seen) {
        try (OnnxModel model = OnnxModel.builder().context(context).load(test.resolve("model.onnx"))) {
            Map<String, Object> inputs = new HashMap<>();
            for (OnnxModel.Port input : model.inputs()) {
                inputs.put(input.name(), stored(test, "input_" + inputs.size(), input));
            }
            Map<String, Object> outputs = model.evaluate(inputs);
            int position = 0;
            for (OnnxModel.Port output : model.outputs()) {
                compare(
                        outputs.get(output.name()),
                        stored(test, "output_" + position++, output),
                        (a, b) -> close(a, b, draws(nodes) ? Double.POSITIVE_INFINITY : absoluteTolerance(test)));
            }
            int before = seen.size();
            nodes.forEach(node -> seen.add(
                    List.of(node.op(), node.attributes().keySet(), node.inputs().size())));
            Stream.concat(model.inputs().stream(), model.outputs().stream()).forEach(port -> seen.add(port.type()));
            if (seen.size() == before) {
                return;
            }
            OnnxModel.Builder builder = OnnxModel.builder().context(context);
            builder.compile(test.resolve("model.onnx"), test.resolve("saved"));
            try (OnnxModel saved = builder.load(test.resolve("saved"))) {
                saved.evaluate(inputs)
                        .forEach((name, y) -> compare(
                                y,
                                outputs.get(name),
                                (a, b) -> assertThat(a.digest()).isEqualTo(b.digest())));
            }
        }
    }

    private static Object stored(Path test, String name, OnnxModel.Port port) {
        return TensorFile.read(test.resolve("test_data_set_0/" + name + ".pb"), port.type());
    }

    private static void compare(
            @Nullable Object actual, @Nullable Object expected, BiConsumer<Tensor, Tensor> tensors) {
        if (actual instanceof Tensor ours && expected instanceof Tensor theirs) {
            tensors.accept(ours, theirs);
        } else if (actual instanceof List<?> ours && expected instanceof List<?> theirs) {
            assertThat(ours).hasSameSizeAs(theirs);
            IntStream.range(0, ours.size()).forEach(i -> compare(ours.get(i), theirs.get(i), tensors));
        } else if (actual instanceof Optional<?> ours && expected instanceof Optional<?> theirs) {
            compare(ours.orElse(null), theirs.orElse(null), tensors);
        } else {
            assertThat(actual).isEqualTo(expected);
        }
    }

    /** The inverse transform's expected values were worked out in float32, and have 1.9e-7 where the exact result is 0. */
    private static double absoluteTolerance(Path test) {
        return test.getFileName().toString().startsWith("test_dft_inverse") ? 1e-6 : 1e-7;
    }

    /** The tolerances are those of ONNX's own runner. */
    private static void close(Tensor actual, Tensor expected, double absolute) {
        assertThat(actual.toString()).isEqualTo(expected.toString());
        if (!expected.type().isFloat()) {
            assertThat(actual.toLongArray()).isEqualTo(expected.toLongArray());
            return;
        }
        double[] ours = actual.toDoubleArray();
        double[] theirs = expected.toDoubleArray();
        double relative = expected.type() == ElementType.BF16 ? 0x1p-6 : 1e-3;
        for (int i = 0; i < ours.length; i++) {
            boolean close = Double.isFinite(theirs[i])
                    ? Math.abs(ours[i] - theirs[i]) <= absolute + relative * Math.abs(theirs[i])
                    : Double.compare(ours[i], theirs[i]) == 0;
            if (!close) {
                throw new AssertionError("element " + i + " of " + actual + " is " + ours[i] + ", not " + theirs[i]);
            }
        }
    }
}
