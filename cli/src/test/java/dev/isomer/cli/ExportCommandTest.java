package dev.isomer.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.isomer.formats.hub.ModelFiles;
import dev.isomer.models.TinyModel;
import dev.isomer.models.decoder.WholeText;
import dev.isomer.runtime.json.JsonObject;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.Tensor;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ExportCommandTest {
    @TempDir
    Path model;

    @TempDir
    Path folder;

    private String export(Object... words) throws IOException {
        Path file = folder.resolve("f.mlir");
        Object[] line = Stream.concat(Stream.of("export", "--out", file), Stream.of(words))
                .toArray();
        assertThat(Outcome.of(line)).isEqualTo(new Outcome(0, "", ""));
        assertThat(folder.toFile().list()).containsExactly("f.mlir");
        return Files.readString(file);
    }

    @Test
    void anOpIsMainOfItsOperands() throws IOException {
        assertThat(export("--op", "matmul", "--shape", "2,3,5"))
                .contains("@main(%arg0: tensor<2x5xf32>, %arg1: tensor<5x3xf32>) -> (tensor<2x3xf32>)");
        assertThat(export("--op", "Attention", "--shape", "1,4,2,3,5,8"))
                .contains("@main(%arg0: tensor<1x4x3x8xf32>, %arg1: tensor<1x2x5x8xf32>, %arg2: tensor<1x2x5x8xf32>)");
    }

    @ParameterizedTest
    @CsvSource({"matmul, '2,3,5'", "attention, '1,4,2,3,5,8'"})
    void anOpsGraphComputesWhatItsBenchmarkDoes(String op, String shape) {
        Workload work = Workload.of(op, shape);
        Map<String, Tensor> inputs = new HashMap<>();
        work.operation()
                .operands()
                .forEach(operand -> inputs.put(operand.name(), work.operands().get(inputs.size())));
        try (Context context = Context.create()) {
            work.run(context);
            assertThat(context.compile(work.operation().graph(context))
                            .run(inputs)
                            .get("y")
                            .digest())
                    .isEqualTo(work.output().digest());
        }
    }

    @Test
    void aModelTakesIdsAndAnglesAndNeedsNoTokenizer() throws IOException {
        Files.delete(TinyModel.write(model).resolve("tokenizer.json"));
        assertThat(export(model, "--tokens", 7))
                .contains(
                        "@main(%arg0: tensor<7xi32>, %arg1: tensor<7x1x5xf32>, %arg2: tensor<7x1x5xf32>) -> (tensor<1x272xf32>)")
                .containsOnlyOnce("return");
    }

    @Test
    void aModelsGraphGivesTheBitsThatRunDoes() {
        JsonObject run = Outcome.of(
                        "run", TinyModel.write(model), "some text", "--raw", "--tokens", 1, "--kv", "f32", "--json")
                .json();
        int[] ids = run.longs("prompt_ids").stream().mapToInt(Long::intValue).toArray();
        float[] cos = new float[ids.length * 5];
        float[] sin = new float[cos.length];
        for (int i = 0; i < cos.length; i++) {
            int position = i / 5;
            float angle = (float) position * (1 / (float) StrictMath.pow(10000, (float) (i % 5) / 5));
            cos[i] = (float) StrictMath.cos(angle);
            sin[i] = (float) StrictMath.sin(angle);
        }
        Map<String, Tensor> inputs = Map.of(
                "ids", Tensor.wrap(ids, ids.length),
                "cos", Tensor.wrap(cos, ids.length, 1, 5),
                "sin", Tensor.wrap(sin, ids.length, 1, 5));
        try (Context context = Context.create();
                WholeText text = new WholeText(ModelFiles.of(model), context, ids.length)) {
            assertThat(context.compile(text.graph()).run(inputs).get("logits").digest())
                    .isEqualTo(run.string("digest"));
        }
    }

    @Test
    void hintsAreRecordedAndARefusedOneIsReported() throws IOException {
        Path file = folder.resolve("f.mlir");
        JsonObject result = Outcome.of(
                        "export",
                        TinyModel.write(model),
                        "--tokens",
                        3,
                        "--out",
                        file,
                        "--json",
                        "--hint",
                        "layer0/attention=batch,heads:4",
                        "--hint",
                        "layer1=heads",
                        "--hint",
                        "layer0/attention=keys")
                .json();
        assertThat(Files.readString(file))
                .contains("\"layer0/attention\" = {parallel_dims = [\"batch\", \"heads\"], parallelism = 4}")
                .contains("\"layer1/attention\" = {parallel_dims = [\"heads\"]}");
        assertThat(result.strings("refused_hints"))
                .singleElement()
                .asString()
                .contains("[keys] is refused", "batch, heads");
    }

    @Test
    void aLinkIsWrittenThrough() throws IOException {
        Path target = Files.writeString(model.resolve("target"), "old");
        Files.createSymbolicLink(folder.resolve("f.mlir"), target);
        assertThat(export("--op", "matmul", "--shape", "1,1,1")).isEqualTo(Files.readString(target));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            --json                                | exactly one of a MODEL and --op
            M --op matmul                         | exactly one of a MODEL and --op
            M --shape 1                           | --shape does not apply
            M --tokens 0                          | --tokens;0
            M --tokens 2000                       | 2000;1024
            M --hint layer0                       | --hint must be PATH=DIM[,DIM][:WORKERS];"layer0"
            M --hint layer0=heads,                | --hint must be;"layer0=heads,"
            M --hint layer0=heads:many            | --hint must be;"layer0=heads:many"
            M --hint layer0=heads:0               | at least 1, not 0
            M --hint layer0=heads,heads           | none twice
            --op matmul                           | M,N,K
            --op matmul --shape 1,1,1 --tokens 2  | --tokens does not apply
            --op attention --shape 1,4,3,2,5,8    | [1, 4, 2, 8];[1, 3, 5, 8]
            """)
    void aMistakeIsNamedAndLeavesTheEarlierFile(String line, String words) throws IOException {
        Path file = Files.writeString(folder.resolve("f.mlir"), "kept");
        Stream<Object> rest =
                Stream.of(line.split(" ", -1)).map(word -> word.equals("M") ? TinyModel.write(model) : word);
        Outcome.of(Stream.concat(Stream.of("export", "--out", file), rest).toArray())
                .isRefusedWith(words.split(";", -1));
        assertThat(file).hasContent("kept");
        assertThat(folder.toFile().list()).containsExactly("f.mlir");
    }
}
