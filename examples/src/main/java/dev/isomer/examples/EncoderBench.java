package dev.isomer.examples;

import dev.isomer.compiler.Target;
import dev.isomer.models.Embedder;
import dev.isomer.models.Reranker;
import dev.isomer.models.Transcriber;
import dev.isomer.models.TranscriptionOptions;
import dev.isomer.runtime.Schedule;
import dev.isomer.tensor.Context;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;

/**
 * Isomer's side of the suites {@code rerank}, {@code callers} and {@code transcribe} in {@code bench/run}. It takes the suite, the
 * workers, a target or nothing, a model, a file of texts or of audio, and for texts the query or the number of callers. It prints JSON.
 */
final class EncoderBench {
    private static final int REPEATS = 3;

    /** Many callers' steps differ in shape, so it takes some turns until their kernels and HotSpot's code are all compiled. */
    private static final int WARM_UP_TURNS = 5;

    private EncoderBench() {}

    public static void main(String[] args) throws IOException {
        Context.Builder machine =
                args[2].isEmpty() ? Context.builder() : Context.builder().target(Target.named(args[2]));
        Path file = Path.of(args[4]);
        try (Schedule.Dedicated workers = Schedule.dedicated(Integer.parseInt(args[1]));
                Context context = machine.schedule(workers).build()) {
            String json = switch (args[0]) {
                case "rerank" -> rerank(context, args[3], Files.readAllLines(file), args[5]);
                case "transcribe" -> transcribe(context, args[3], file);
                default -> callers(context, args[3], Files.readAllLines(file), Integer.parseInt(args[5]));
            };
            Report.console().line(json);
        }
    }

    private static String rerank(Context context, String model, List<String> passages, String query) {
        try (Reranker reranker = Reranker.builder().context(context).load(model)) {
            Runnable call = () -> {
                var _ = reranker.score(query, passages);
            };
            double first = seconds(call);
            double later =
                    median(Stream.generate(() -> seconds(call)).limit(REPEATS).toList());
            return "{\"first\": %s, \"seconds\": %s, \"scores\": %s}"
                    .formatted(first, later, Arrays.toString(reranker.score(query, passages)));
        }
    }

    private static String transcribe(Context context, String model, Path audio) {
        try (Transcriber transcriber = Transcriber.builder().context(context).load(model)) {
            List<Integer> tokens = new ArrayList<>();
            TranscriptionOptions greedy = TranscriptionOptions.builder()
                    .language("en")
                    .fallback(false)
                    .listener(segment -> tokens.addAll(segment.tokens()))
                    .build();
            Runnable call = () -> {
                tokens.clear();
                var _ = transcriber.transcribe(audio, greedy);
            };
            return "{\"first\": %s, \"seconds\": %s, \"tokens\": %s}".formatted(seconds(call), seconds(call), tokens);
        }
    }

    /** The two ways take turns. */
    private static String callers(Context context, String model, List<String> texts, int callers) {
        try (Embedder embedder = Embedder.builder().context(context).load(model);
                ExecutorService threads = Executors.newFixedThreadPool(callers)) {
            Runnable list = () -> {
                var _ = embedder.embed(texts);
            };
            Runnable singly = () -> embedSingly(embedder, texts, threads, callers);
            List<double[]> turns = Stream.generate(() -> new double[] {seconds(list), seconds(singly)})
                    .limit(WARM_UP_TURNS + REPEATS)
                    .toList()
                    .subList(WARM_UP_TURNS, WARM_UP_TURNS + REPEATS);
            return "{\"list\": %s, \"callers\": %s}"
                    .formatted(
                            median(turns.stream().map(turn -> turn[0]).toList()),
                            median(turns.stream().map(turn -> turn[1]).toList()));
        }
    }

    private static void embedSingly(Embedder embedder, List<String> texts, ExecutorService threads, int callers) {
        AtomicInteger next = new AtomicInteger();
        Runnable caller = () -> {
            for (int i = next.getAndIncrement(); i < texts.size(); i = next.getAndIncrement()) {
                var _ = embedder.embed(texts.get(i));
            }
        };
        Stream.generate(() -> CompletableFuture.runAsync(caller, threads))
                .limit(callers)
                .toList()
                .forEach(CompletableFuture::join);
    }

    private static double seconds(Runnable work) {
        long start = System.nanoTime();
        work.run();
        return (System.nanoTime() - start) / 1e9;
    }

    private static double median(List<Double> values) {
        return values.stream().sorted().toList().get(values.size() / 2);
    }
}
