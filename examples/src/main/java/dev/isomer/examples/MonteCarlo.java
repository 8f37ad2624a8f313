package dev.isomer.examples;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.Axis;
import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Functions;
import dev.isomer.compiler.LoopSchedule;
import dev.isomer.compiler.Param;
import dev.isomer.compiler.Reductions;
import dev.isomer.compiler.Stage;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.Kernel;
import dev.isomer.tensor.Tensor;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.SplittableRandom;

/** The price of a European call option by simulation. The estimate has the same bits on any number of threads. */
final class MonteCarlo {
    /** What the Black–Scholes formula gives for a year of the market below. */
    static final double EXACT = 10.4506;

    private static final float SPOT = 100;
    private static final float STRIKE = 100;
    private static final float RATE = 0.05f;
    private static final float VOLATILITY = 0.2f;
    private static final float DRIFT = RATE - VOLATILITY * VOLATILITY / 2;
    private static final float DISCOUNT = (float) StrictMath.exp(-RATE);
    private static final int PATHS_IN_BATCH = 256;

    /** The estimate from each side. Their random numbers differ. */
    record Outcome(float isomer, double plainJava) {}

    private MonteCarlo() {}

    public static void main(String[] args) {
        try (Context context = Context.create()) {
            run(Report.console(), context, 1 << 14, 1);
        }
    }

    static Kernel compile(Context context) {
        Param seed = Param.i32("seed"), batches = Param.i32("batches");
        Axis batch = Axis.of("batch", batches), path = Axis.of("path", PATHS_IN_BATCH);
        Expr draw = batch.mul(PATHS_IN_BATCH).add(path).mul(2);
        Expr u = Functions.random(seed, draw), v = Functions.random(seed, draw.add(1));
        // Box and Muller's transform. Unlike u, 1 - u is never 0.
        Expr radius = Functions.log(Expr.of(1f).sub(u)).mul(-2).sqrt();
        Expr normal = radius.mul(Functions.cos(v.mul((float) Math.TAU)));
        Expr payoff = Functions.exp(normal.mul(VOLATILITY).add(DRIFT))
                .mul(SPOT)
                .sub(STRIKE)
                .max(Expr.of(0f));
        // A sum cannot be divided among lanes or threads, so the batches are a stage, whose outputs can.
        Stage means =
                Stage.of("means", List.of(batch), Reductions.sum(path, payoff).div(PATHS_IN_BATCH));
        Expr mean = Reductions.sum(batch, means.at(batch)).div(batches.toFloat());
        Algorithm price = Algorithm.of("price", List.of(), mean.mul(DISCOUNT));

        LoopSchedule loops = LoopSchedule.of(price)
                .tile("means.batch", 16)
                .parallel("means.batch_tile")
                .vectorize("means.batch_lane", 16);
        return context.compile(price, loops);
    }

    static double plainJava(int paths, int seed) {
        SplittableRandom random = new SplittableRandom(seed);
        double sum = 0;
        for (int path = 0; path < paths; path++) {
            sum += Math.max(Math.exp(random.nextGaussian() * VOLATILITY + DRIFT) * SPOT - STRIKE, 0);
        }
        return sum / paths * DISCOUNT;
    }

    static Outcome run(Report report, Context context, int batches, int seed) {
        Kernel kernel = compile(context);
        Tensor price = Tensor.zeros(ElementType.F32);
        double[] plain = new double[1];
        report.compare(
                () -> plain[0] = plainJava(batches * PATHS_IN_BATCH, seed),
                context,
                on -> on.run(kernel, Map.of("price", price), Map.of("seed", seed, "batches", batches)));
        Outcome outcome = new Outcome(price.toFloatArray()[0], plain[0]);
        report.line(String.format(
                Locale.ROOT, "Isomer %.4f, plain Java %.4f, exact %.4f", outcome.isomer(), outcome.plainJava(), EXACT));
        report.line(kernel.loops());
        return outcome;
    }
}
