package dev.isomer.models;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.Target;
import dev.isomer.runtime.Schedule;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.memory.Digest;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Embedding and reranking each have one digest, whatever the batch, the workers, the callers and the target. */
class EncoderDigestsTest {
    private static final List<String> TEXTS =
            List.of("", "a b c", "d e f", "more than sixteen tokens", "two windows ".repeat(7));

    @TempDir
    Path folder;

    /** A way to get a job's results for {@link #TEXTS}. */
    private interface Calls {
        List<float[]> run(Function<List<String>, List<float[]>> job);
    }

    @ParameterizedTest
    @MethodSource("dev.isomer.models.EmbedderTest#targets")
    void everyTargetGivesThePinnedBits(Target target) {
        assertPinned(Context.builder().target(target).schedule(Schedule.sequential()), 256, job -> job.apply(TEXTS));
    }

    @Test
    void soDoThreeWorkersWithBatchesOfOne() {
        try (Schedule.Dedicated three = Schedule.dedicated(3)) {
            assertPinned(Context.builder().schedule(three), 1, job -> job.apply(TEXTS));
        }
    }

    @Test
    void soDoCallersThatShareSteps() {
        try (ExecutorService callers = Executors.newVirtualThreadPerTaskExecutor()) {
            assertPinned(
                    Context.builder(),
                    256,
                    job -> TEXTS.stream()
                            .map(text -> CompletableFuture.supplyAsync(
                                    () -> job.apply(List.of(text)).getFirst(), callers))
                            .toList()
                            .stream()
                            .map(CompletableFuture::join)
                            .toList());
        }
    }

    private void assertPinned(Context.Builder machine, int batch, Calls calls) {
        Path embedding = SeededEncoder.write("bert", folder.resolve("embedder"));
        Path reranking = SeededEncoder.writeReranker("bert", folder.resolve("reranker"));
        try (Context context = machine.build();
                Embedder embedder =
                        Embedder.builder().context(context).batch(batch).load(embedding);
                Embedder rounded = Embedder.builder()
                        .context(context)
                        .batch(batch)
                        .quantize(Quantization.INT8)
                        .load(embedding);
                Reranker reranker =
                        Reranker.builder().context(context).batch(batch).load(reranking);
                Reranker int8 = Reranker.builder()
                        .context(context)
                        .batch(batch)
                        .quantize(Quantization.INT8)
                        .load(reranking)) {
            Pins.assertHold(
                    Map.of(
                            "embed",
                            digest(calls.run(texts -> vectors(embedder, texts))),
                            "embed-int8",
                            digest(calls.run(texts -> vectors(rounded, texts))),
                            "rerank",
                            digest(calls.run(texts -> scores(reranker, texts))),
                            "rerank-int8",
                            digest(calls.run(texts -> scores(int8, texts)))),
                    "encoder-digests-" + Algorithm.ARITHMETIC_VERSION + ".txt",
                    "To change a bit, raise Algorithm.ARITHMETIC_VERSION and add a file for the new version.");
        }
    }

    private static List<float[]> vectors(Embedder embedder, List<String> texts) {
        return embedder.embed(texts).stream().map(Embedding::vector).toList();
    }

    private static List<float[]> scores(Reranker reranker, List<String> passages) {
        float[] all = reranker.score("the query", passages);
        return IntStream.range(0, all.length)
                .mapToObj(i -> new float[] {all[i]})
                .toList();
    }

    private static String digest(List<float[]> rows) {
        Digest digest = new Digest();
        for (float[] row : rows) {
            for (float value : row) {
                digest.add(value);
            }
        }
        return digest.finish();
    }
}
