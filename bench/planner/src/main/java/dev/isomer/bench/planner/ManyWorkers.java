package dev.isomer.bench.planner;

import dev.isomer.models.GenerationOptions;
import dev.isomer.models.TextModel;
import dev.isomer.tensor.Context;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.atomic.AtomicLong;

/** Simulates a language model's steps on more workers than the machine has, and names what keeps them from scaling. */
public final class ManyWorkers {
    private static final int PREFILL = 256;
    private static final int WARM_UP = 24;
    private static final int DECODES = 7;
    private static final int CAUSES = 8;

    private record Steps(TimedStep prefill, TimedStep decode) {}

    private ManyWorkers() {}

    /** Takes a model, and then the numbers of workers. */
    public static void main(String[] arguments) throws InterruptedException {
        int[] counts = arguments.length > 1
                ? Arrays.stream(arguments).skip(1).mapToInt(Integer::parseInt).toArray()
                : new int[] {16, 64};
        double handOver = handOver();
        System.out.printf(Locale.ROOT, "A cache line passes between two cores in %.0f ns.%n", handOver);
        Steps one = time(arguments[0], 1);
        for (int workers : counts) {
            Steps many = time(arguments[0], workers);
            report("decode", one.decode, many.decode, workers, handOver);
            report("prefill", one.prefill, many.prefill, workers, handOver);
        }
    }

    /** Times the prompt twice, and then decode steps. The last of those lie in one page of the cache, so they have the same tasks. */
    private static Steps time(String file, int workers) {
        StepTimer timer = new StepTimer();
        try (Context context = timer.context(workers);
                TextModel model =
                        TextModel.builder().context(context).batch(PREFILL).load(file)) {
            int[] prompt =
                    new Random(0).ints(PREFILL, 0, model.vocabularySize()).toArray();
            GenerationOptions.Builder options =
                    GenerationOptions.builder().ignoreEndTokens(true).sharePrefixes(false);
            for (int tokens : new int[] {1, 1 + WARM_UP + DECODES}) {
                var _ = model.complete(prompt, options.maxTokens(tokens).build(), _ -> {});
            }
        }
        List<TimedStep> steps = timer.steps();
        int decoding = steps.size() - WARM_UP - DECODES;
        return new Steps(
                TimedStep.median(steps.subList(decoding - 2, decoding)),
                TimedStep.median(steps.subList(steps.size() - DECODES, steps.size())));
    }

    private static void report(String name, TimedStep one, TimedStep many, int workers, double handOver) {
        StepSimulation simulation = new StepSimulation(many, workers, handOver);
        // The lesser time counts, so that a busy machine cannot flatter the ratio.
        double work = Math.min(one.work(), many.work());
        System.out.printf(
                Locale.ROOT,
                "%n%s on %d workers: %.1fx, in %.2f ms. On one thread its %d tasks take %.1f ms, and one worker's plans %.1f ms.%n",
                name,
                workers,
                work / simulation.nanos(),
                simulation.nanos() / 1e6,
                many.tasks().size(),
                many.work() / 1e6,
                one.work() / 1e6);
        simulation.lost().entrySet().stream()
                .sorted(Map.Entry.<String, Double>comparingByValue().reversed())
                .limit(CAUSES)
                .forEach(cause -> System.out.printf(
                        Locale.ROOT,
                        "  %4.1f%% lost in %s%n",
                        100 * cause.getValue() / simulation.nanos(),
                        cause.getKey()));
    }

    /** Returns the median time, in nanoseconds, from one thread's write of a word to another's. */
    private static double handOver() throws InterruptedException {
        int turns = 20_000;
        double[] rounds = new double[51];
        AtomicLong word = new AtomicLong();
        Thread other = Thread.ofPlatform().start(() -> play(word, 1, (long) turns * rounds.length));
        for (int round = 0; round < rounds.length; round++) {
            long start = System.nanoTime();
            play(word, (long) turns * round, (long) turns * (round + 1));
            rounds[round] = (double) (System.nanoTime() - start) / turns;
        }
        other.join();
        Arrays.sort(rounds);
        return rounds[rounds.length / 2];
    }

    private static void play(AtomicLong word, long first, long end) {
        for (long turn = first; turn < end; turn += 2) {
            while (word.get() != turn) {
                Thread.onSpinWait();
            }
            word.set(turn + 1);
        }
    }
}
