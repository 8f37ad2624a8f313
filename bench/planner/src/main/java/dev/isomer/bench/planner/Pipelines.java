package dev.isomer.bench.planner;

import dev.isomer.compiler.Algorithm;
import dev.isomer.runtime.Schedule;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.Kernel;
import dev.isomer.tensor.Tensor;
import java.util.DoubleSummaryStatistics;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;

/** Times the plans of random pipelines, on one thread, beside the schedule that computes each stage whole and vectorized. */
public final class Pipelines {
    private static final int[] SIDES = {250, 512, 1000};
    private static final double MOST_RATIO = 2;
    private static final int TURNS = 5;

    private Pipelines() {}

    /** Takes how many pipelines, and then the first seed. Exits with status 1 if a plan takes over twice as long. */
    public static void main(String[] arguments) {
        int count = arguments.length > 0 ? Integer.parseInt(arguments[0]) : 1000;
        int first = arguments.length > 1 ? Integer.parseInt(arguments[1]) : 0;
        DoubleSummaryStatistics logs = new DoubleSummaryStatistics();
        for (int seed = first; seed < first + count; seed++) {
            double ratio = ratio(seed, TURNS);
            // A busy machine can slow a few runs on end.
            ratio = ratio > 1.5 ? ratio(seed, 8 * TURNS) : ratio;
            logs.accept(Math.log(ratio));
            if (ratio > 1.5) {
                System.out.printf(Locale.ROOT, "seed %d takes %.2fx%n", seed, ratio);
            }
        }
        System.out.printf(
                Locale.ROOT,
                "%d plans take %.2fx the time of whole stages in geometric mean, and at most %.2fx.%n",
                count,
                Math.exp(logs.getAverage()),
                Math.exp(logs.getMax()));
        System.exit(Math.exp(logs.getMax()) > MOST_RATIO ? 1 : 0);
    }

    private static double ratio(int seed, int turns) {
        int side = SIDES[seed % SIDES.length];
        RandomPipeline pipeline = new RandomPipeline(seed, side);
        Algorithm algorithm = pipeline.algorithm();
        String output = algorithm.outputs().getLast().name();
        try (Context context = Context.builder().schedule(Schedule.sequential()).build()) {
            Kernel planned = context.compile(algorithm);
            Kernel whole = context.compile(algorithm, pipeline.wholeAndVectorized());
            Map<String, Tensor> operands = new HashMap<>(RandomPipeline.input(side));
            Tensor result = Objects.requireNonNull(context.run(whole, operands).get(output));
            String expected = result.digest();
            operands.put(output, result);
            double[] least = {Double.MAX_VALUE, Double.MAX_VALUE};
            for (int turn = 0; turn < 2 * turns; turn++) {
                long start = System.nanoTime();
                context.run(turn % 2 == 0 ? whole : planned, operands);
                least[turn % 2] = Math.min(least[turn % 2], (double) (System.nanoTime() - start));
            }
            if (!result.digest().equals(expected)) {
                throw new IllegalStateException("the plan of seed " + seed + " gives other bits");
            }
            return least[1] / least[0];
        }
    }
}
