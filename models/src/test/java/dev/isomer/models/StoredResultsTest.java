package dev.isomer.models;

import static dev.isomer.formats.onnx.OnnxWriter.FLOAT;
import static dev.isomer.formats.onnx.OnnxWriter.INT64;
import static dev.isomer.models.onnx.SeededGraphs.attention;
import static dev.isomer.models.onnx.SeededGraphs.batchNorm;
import static dev.isomer.models.onnx.SeededGraphs.convolved;
import static dev.isomer.models.onnx.SeededGraphs.gelu;
import static dev.isomer.models.onnx.SeededGraphs.layerNorm;
import static dev.isomer.models.onnx.SeededGraphs.random;
import static dev.isomer.models.onnx.SeededGraphs.scores;
import static dev.isomer.models.onnx.SeededGraphs.weights;

import dev.isomer.compiler.testing.Targets;
import dev.isomer.formats.onnx.OnnxWriter;
import dev.isomer.runtime.json.JsonObject;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.memory.Digest;
import dev.isomer.text.tokenizer.TinyWordPiece;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiFunction;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Holds what users store (logits, samples, vectors and ONNX results) to the bits that the releases have given. */
class StoredResultsTest {
    private static final String ADVICE = "They change only to mend a wrong result, and CHANGELOG.md then says which.";
    private static final float ROOT_OF_TWO = (float) Math.sqrt(2);
    private static final List<String> TEXTS =
            List.of("", "Hello world", "the cat", "a b c d e f g h i j k l m n o p q r s t u v w x y z");

    @AutoClose
    private static final Context context =
            Context.builder().target(Targets.chosen()).build();

    private final Map<String, String> digests = new HashMap<>();

    @TempDir
    Path folder;

    @Test
    void everyFamilysLogitsKeepTheirBits() throws IOException {
        for (JsonObject record : SeededModel.records()) {
            String name = record.string("name");
            try (TextModel model = load(SeededModel.write(name, Files.createDirectory(folder.resolve(name))))) {
                // The prompt is longer than the sliding windows.
                digests.put(name, SameBitsTest.digest(model, 80, 3));
            }
        }
        Pins.assertHold(digests, "stored/logits.txt", ADVICE);
    }

    private static TextModel load(Path path) {
        return TextModel.builder().context(context).load(path);
    }

    @Test
    void aSeedKeepsItsTokensAndTheirLogProbabilities() {
        try (TextModel model = load(SeededModel.write("llama3", folder))) {
            sample(model, "temperature", options -> options);
            sample(model, "top-k", options -> options.topK(5));
            sample(model, "top-p", options -> options.topP(0.6));
            sample(model, "min-p", options -> options.minP(0.2));
            sample(model, "repetition-penalty", options -> options.repetitionPenalty(1.5));
            sample(model, "presence-penalty", options -> options.topK(3).presencePenalty(0.2));
            sample(model, "frequency-penalty", options -> options.topK(3).frequencyPenalty(0.2));
        }
        Pins.assertHold(digests, "stored/samples.txt", ADVICE);
    }

    private void sample(TextModel model, String name, UnaryOperator<GenerationOptions.Builder> choice) {
        GenerationOptions options = choice.apply(GenerationOptions.builder())
                .temperature(0.8)
                .seed(20_261_231)
                .maxTokens(60)
                .ignoreEndTokens(true)
                .logProbabilities(0)
                .build();
        Digest digest = new Digest();
        for (ScoredToken token :
                model.complete(new int[] {3, 1, 4, 1, 5}, options, _ -> {}).logProbabilities()) {
            long bits = Double.doubleToLongBits(token.logProbability());
            digest.addBits(token.id());
            digest.addBits((int) bits);
            digest.addBits((int) (bits >>> Integer.SIZE));
        }
        digests.put(name, digest.finish());
    }

    @Test
    void embeddingsKeepTheirBits() throws IOException {
        for (String name : List.of("bert", "distilbert", "roberta", "xlm-roberta", "mpnet")) {
            Path model = SeededEncoder.write(name, folder.resolve(name));
            embed(name, Embedder.builder(), model);
            embed(name + "-cut", Embedder.builder().maxTokens(12), model);
        }
        Path export = writeExport(Files.createDirectory(folder.resolve("export")));
        for (Pooling way : Pooling.values()) {
            embed("bert-" + way, Embedder.builder().pooling(way), folder.resolve("bert"));
            embed("onnx-" + way, Embedder.builder().pooling(way).normalize(true), export);
        }
        Pins.assertHold(digests, "stored/embeddings.txt", ADVICE);
    }

    private static Path writeExport(Path place) {
        TinyModel.put(place, "tokenizer.json", TinyWordPiece.json());
        OnnxWriter g = new OnnxWriter(13);
        String ids = g.input("input_ids", INT64, "batch", "length");
        String x = g.op("Unsqueeze", g.op("Gather", weights(g, TinyWordPiece.TOKENS.size(), 8), ids), g.longs(1));
        String mixed = layerNorm(g, g.op("Add", g.op("MatMul", g.op("Softmax", scores(g, x)), x), x), -1);
        String y = g.op("Squeeze", gelu(g, g.op("MatMul", mixed, weights(g, 8, 20)), ROOT_OF_TWO), g.longs(1));
        return g.output("last_hidden_state", y, FLOAT, "batch", "length", 20).write(place.resolve("model.onnx"));
    }

    private void embed(String name, Embedder.Builder builder, Path model) {
        Digest digest = new Digest();
        try (Embedder embedder = builder.context(context).load(model)) {
            for (Embedding embedding : embedder.embed(TEXTS)) {
                for (float component : embedding.vector()) {
                    digest.add(component);
                }
            }
        }
        digests.put(name, digest.finish());
    }

    @Test
    void onnxResultsKeepTheirBits() {
        long[] small = {3, 2, 5, 8};
        run("rewritten-gelu", small, (g, x) -> gelu(g, x, ROOT_OF_TWO));
        run("rewritten-layer-norm", small, (g, x) -> layerNorm(g, x, -1));
        run("rewritten-attention", small, (g, x) -> attention(g, x, 3));
        run("rewritten-batch-norm", small, (g, x) -> batchNorm(g, convolved(g, x, 2)));
        run("batch-norm", small, (g, x) -> batchNorm(g, x));
        run("winograd-4x4", new long[] {1, 32, 7, 9}, (g, x) -> convolved(g, x, 32));
        run("winograd-2x2", new long[] {1, 136, 5, 4}, (g, x) -> convolved(g, x, 136));

        // The sums over its channels and a row of taps have several blocks.
        long[] image = {1, 96, 7, 7};
        Map<String, ?> strided = Map.of("strides", new long[] {2, 2});
        Map<String, ?> window = Map.of("kernel_shape", new long[] {3, 3});
        run("conv", image, (g, x) -> g.op("Conv", strided, x, weights(g, 4, 96, 3, 3), weights(g, 4)));
        run("conv-pointwise", image, (g, x) -> g.op("Conv", x, weights(g, 4, 96, 1, 1)));
        run("conv-grouped", image, (g, x) -> g.op("Conv", Map.of("group", 2), x, weights(g, 4, 48, 3, 3)));
        run("conv-depthwise", image, (g, x) -> g.op("Conv", Map.of("group", 96), x, weights(g, 96, 1, 3, 3)));
        run("conv-transpose", image, (g, x) -> g.op("ConvTranspose", strided, x, weights(g, 96, 4, 3, 3)));
        run("average-pool", image, (g, x) -> g.op("AveragePool", window, x));
        run("global-average-pool", image, (g, x) -> g.op("GlobalAveragePool", x));
        run("instance-norm", image, (g, x) -> g.op("InstanceNormalization", x, weights(g, 96), weights(g, 96)));

        long[] rows = {3, 600};
        run("gemm", rows, (g, x) -> g.op("Gemm", Map.of("alpha", 0.3f), x, weights(g, 600, 5), weights(g, 5)));
        for (String op : List.of("Softmax", "LogSoftmax", "ReduceMean", "ReduceL2", "Sigmoid", "Softplus")) {
            run(op, rows, (g, x) -> g.op(op, x));
        }
        Pins.assertHold(digests, "stored/onnx.txt", ADVICE);
    }

    private void run(String name, long[] shape, BiFunction<OnnxWriter, String, String> body) {
        OnnxWriter g = new OnnxWriter(13);
        Object[] extents = Arrays.stream(shape).boxed().toArray();
        g.output("y", body.apply(g, g.input("x", FLOAT, extents)), FLOAT);
        try (OnnxModel model = OnnxModel.builder().context(context).load(new ByteArrayInputStream(g.toBytes()))) {
            digests.put(name, model.run(Map.of("x", random(shape))).get("y").digest());
        }
    }
}
