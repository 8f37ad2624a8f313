package dev.isomer.examples;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.isomer.compiler.Target;
import dev.isomer.models.Embedder;
import dev.isomer.models.Reranker;
import dev.isomer.models.SeededEncoder;
import dev.isomer.models.TextModel;
import dev.isomer.models.TinyModel;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.Tensor;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class LessonsTest {
    private final ByteArrayOutputStream printed = new ByteArrayOutputStream();
    private final Report report = new Report(new PrintStream(printed, true, StandardCharsets.UTF_8), Duration.ZERO);

    @AutoClose
    private final Context context = Context.create();

    @AutoClose
    private final Context reference =
            Context.builder().target(Target.named("reference")).build();

    private String printed() {
        return printed.toString(StandardCharsets.UTF_8);
    }

    @Test
    void attentionHasOneDigestUnderSchedulesThatDivideItDifferently() {
        Tensor queries = Noise.of(1, 1, 8, 32, 32),
                keys = Noise.of(2, 1, 8, 256, 32),
                values = Noise.of(3, 1, 8, 256, 32);
        List<Schedules.Outcome> outcomes = Schedules.run(report, queries, keys, values);
        assertThat(outcomes)
                .extracting(outcome -> outcome.result().digest())
                .containsOnly(context.attention(queries, keys, values).digest());
        assertThat(outcomes)
                .extracting(outcome -> outcome.regions().getLast().tasks())
                .containsExactly(1, 2, 4);
        assertThat(printed()).contains("compiled attention", "region attention", "chunk [0, ");
    }

    @Test
    void everyStepOfTheMatmulGivesTheInterpretersBits(@TempDir Path folder) throws IOException {
        Tensor a = Noise.of(1, 13, 300), b = Noise.of(2, 300, 70);
        List<Tensor> products = Matmul.run(report, context, a, b, folder.resolve("loops.json"));
        assertThat(products)
                .hasSize(8)
                .extracting(Tensor::digest)
                .containsOnly(reference.matmul(a, b).digest());
        assertThat(printed()).contains("GFLOP/s", "The snapshot compiles to the same code: true");
    }

    @Test
    void theBlurHasTheBitsOfPlainJava() {
        Blur.Outcome outcome = Blur.run(report, context, Noise.of(1, 21, 77));
        assertThat(outcome.isomer().toFloatArray())
                .hasSize(19 * 75)
                .isEqualTo(outcome.plainJava().toFloatArray());
    }

    /** The sum is what Halide gives for the same image. */
    @Test
    void theBlurBenchmarkReportsTheImageThatItMade() {
        BlurBench.run(report, context, 256, 32);
        assertThat(printed().strip()).matches("\\{\"median_ms\": [0-9.E-]+, \"squares\": [0-9.E]+}");
        assertThat(Double.parseDouble(printed().replaceAll(".*: |}", ""))).isCloseTo(3.4707354e10, within(1e4));
    }

    @Test
    void theNeighboursAreThoseThatPlainJavaFinds() {
        Neighbours.Outcome outcome = Neighbours.run(report, context, Noise.of(1, 37, 101));
        assertThat(outcome.isomer().toIntArray())
                .hasSize(37 * Neighbours.K)
                .isEqualTo(outcome.plainJava().toIntArray());
    }

    /** The payoff's standard deviation is 14.7, so 256,000 paths have a standard error of 0.03. */
    @Test
    void theMonteCarloPriceIsNearTheFormulas() {
        MonteCarlo.Outcome outcome = MonteCarlo.run(report, context, 1000, 1);
        assertThat((double) outcome.isomer()).isCloseTo(MonteCarlo.EXACT, within(0.1));
        assertThat(outcome.plainJava()).isCloseTo(MonteCarlo.EXACT, within(0.1));
    }

    @Test
    void theMonteCarloPriceDependsOnTheSeedAlone() {
        float price = MonteCarlo.run(report, context, 17, 1).isomer();
        assertThat(MonteCarlo.run(report, reference, 17, 1).isomer()).isEqualTo(price);
        assertThat(MonteCarlo.run(report, context, 17, 2).isomer()).isNotEqualTo(price);
    }

    @Test
    void theTransformerHasTheBitsOfTheBuiltInLlama(@TempDir Path folder) throws IOException {
        TransformerBench.run(report, context, new Transformer.Sizes(100, 64, 96, 2, 4, 2, 384), folder, 1);
        assertThat(printed()).contains("prompt of 256", "decode, a token", "The logits have the same bits: true");
    }

    @Test
    void theTransformersLogitsDependOnTheTextAndNotOnItsSteps() {
        Transformer.Sizes sizes = new Transformer.Sizes(100, 64, 96, 2, 4, 2, 384);
        try (Transformer model = new Transformer(context, sizes, Transformer.seeded(context))) {
            float[] whole = model.step(0, 7, 8, 9);
            assertThat(model.step(0, 6, 8, 9)).isNotEqualTo(whole);
            assertThat(model.step(0, 7, 8)).isNotEqualTo(whole);
            assertThat(model.step(2, 9)).isEqualTo(whole);
        }
    }

    @Test
    void anAnswerNamesTheChunksThatItWasWrittenFrom(@TempDir Path folder) throws IOException {
        Path docs = Files.createDirectory(folder.resolve("docs"));
        Path keys = Files.writeString(docs.resolve("keys.md"), "\nThe key is in the drawer.\n");
        Path soup = Files.writeString(docs.resolve("soup.md"), "Soup is on Tuesdays.");
        Files.writeString(docs.resolve("other.txt"), "This is no Markdown.");
        try (var embedder = Embedder.load(SeededEncoder.write("bert", folder.resolve("embedder")));
                var reranker = Reranker.load(SeededEncoder.writeReranker("bert", folder.resolve("reranker")));
                var writer = TextModel.load(TinyModel.write(Files.createDirectory(folder.resolve("writer"))))) {
            List<String> texts = List.of("The key is in the drawer.", "Soup is on Tuesdays.");
            List<String> sources = List.of(keys + ", characters 1 to 26", soup + ", characters 0 to 20");
            int best = reranker.rank("key", texts).getFirst().index();
            String prompt = texts.get(best) + "\n\n" + texts.get(1 - best)
                    + "\n\nAnswer in one sentence from the text above. key";
            assertThat(new AskTheDocs(embedder, reranker, writer).answer("key", docs))
                    .isEqualTo(writer.chat(prompt).text() + "\nSources:\n  " + sources.get(best) + "\n  "
                            + sources.get(1 - best));
        }
        assertThat(Files.readAllLines(Path.of(
                        System.getProperty("isomer.root"),
                        "examples/src/main/java/dev/isomer/examples/AskTheDocs.java")))
                .hasSizeLessThan(60);
    }

    @Test
    void aNoteIsNearestToItselfAndTheCosinesAreThoseOfTheInterpreter(@TempDir Path folder) {
        String model = SeededEncoder.write("bert", folder).toString();
        String note = SemanticSearch.NOTES.get(2);
        List<SemanticSearch.Match> matches = SemanticSearch.run(report, context, model, note);
        assertThat(matches)
                .extracting(SemanticSearch.Match::note)
                .containsExactlyInAnyOrderElementsOf(SemanticSearch.NOTES);
        assertThat(matches.getFirst().note()).isEqualTo(note);
        assertThat(printed()).contains("1.000  " + note);
        assertThat(SemanticSearch.run(report, reference, model, note)).isEqualTo(matches);
    }
}
