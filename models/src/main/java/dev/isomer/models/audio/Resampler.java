package dev.isomer.models.audio;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.Axis;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Input;
import dev.isomer.compiler.Param;
import dev.isomer.compiler.Range;
import dev.isomer.compiler.Reductions;
import dev.isomer.compiler.Stage;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.Kernel;
import dev.isomer.tensor.Tensor;
import java.math.BigInteger;
import java.nio.FloatBuffer;
import java.util.List;
import java.util.Map;

/**
 * Changes a sample rate by {@code up / down} with a polyphase filter, a sinc under a Kaiser window. It is flat up to 90% of the lower
 * Nyquist frequency and 90 dB down above that frequency, and delays nothing.
 */
final class Resampler extends BlockSource {
    /** Times the largest {@code down}, it fits an i32. */
    private static final int BLOCK = 4096;
    /** An output's taps are dealt to this many sums, so that a vector holds neighbouring samples. */
    private static final int LANES = 16;

    private static final int ZERO_CROSSINGS = 56;
    private static final double CUTOFF = 0.95;
    private static final double KAISER_BETA = 9;
    /** Where all phases would not fit, as from 44,101 Hz, an output takes the phase before its own: less than 10 ns off. */
    private static final int MAX_COEFFICIENTS = 1 << 21;

    private static final Algorithm ALGORITHM = algorithm();

    private final Context context;
    private final Kernel kernel;
    private final int up;
    private final int down;
    private final Tensor filters;
    private final SlidingSamples input;
    private final float[] output = new float[BLOCK];
    private long produced;

    Resampler(Context context, SampleSource source, int fromRate, int toRate) {
        this.context = context;
        kernel = context.compile(ALGORITHM);
        int common =
                BigInteger.valueOf(fromRate).gcd(BigInteger.valueOf(toRate)).intValue();
        up = toRate / common;
        down = fromRate / common;
        double band = CUTOFF * Math.min(1, (double) up / down);
        int taps = LANES * (int) Math.ceil(2 * ZERO_CROSSINGS / band / LANES);
        int phases = Math.min(up, MAX_COEFFICIENTS / taps);
        filters = Tensor.copyOf(coefficients(phases, taps, band), phases, taps / LANES, LANES);
        input = new SlidingSamples(source, BLOCK * down / up + 1 + taps, taps / 2 - 1);
    }

    private static Algorithm algorithm() {
        Axis t = Axis.of("t", BLOCK);
        Axis lane = Axis.of("lane", LANES);
        Axis group = Axis.dynamic("group");
        Axis phase = Axis.dynamic("phase");
        Input samples = Input.f32("samples", Axis.dynamic("n"));
        Input filters = Input.f32("filters", phase, group, lane);
        Param up = Param.i32("up");
        // An output's time, in steps of 1 / up of an input sample.
        Expr time = t.mul(Param.i32("down")).add(Param.i32("first"));
        Expr sample = samples.at(time.div(up).add(group.mul(LANES)).add(lane));
        Expr weight = filters.at(time.mod(up).mul(phase.extent()).div(up), group, lane);
        Stage sums = Stage.of("sums", List.of(t, lane), Range.of(group).fold(0f, sum -> Expr.fma(sample, weight, sum)));
        return Algorithm.of("resampled", List.of(t), Reductions.sum(lane, sums.at(t, lane)));
    }

    private static float[] coefficients(int phases, int taps, double band) {
        float[] table = new float[phases * taps];
        int half = taps / 2;
        double gain = band / besselI0(KAISER_BETA);
        for (int phase = 0; phase < phases; phase++) {
            for (int tap = 0; tap < taps; tap++) {
                double distance = tap - (half - 1) - (double) phase / phases;
                double angle = Math.PI * band * distance;
                double edge = distance / half;
                double window = besselI0(KAISER_BETA * Math.sqrt(1 - edge * edge));
                table[phase * taps + tap] = (float) (gain * window * (angle == 0 ? 1 : StrictMath.sin(angle) / angle));
            }
        }
        return table;
    }

    private static double besselI0(double x) {
        double sum = 1;
        double term = 1;
        for (int k = 1; term > 1e-9 * sum; k++) {
            term *= x * x / (4.0 * k * k);
            sum += term;
        }
        return sum;
    }

    @Override
    FloatBuffer nextBlock() {
        int first = (int) (produced * down % up);
        int count = Math.clamp(Math.ceilDiv(input.count() * up, down) - produced, 0, BLOCK);
        context.run(
                kernel,
                Map.of(
                        "samples", Tensor.wrap(input.view(), input.view().length),
                        "filters", filters,
                        "resampled", Tensor.wrap(output, BLOCK)),
                Map.of("up", up, "down", down, "first", first));
        input.advance((first + BLOCK * down) / up);
        produced += count;
        return FloatBuffer.wrap(output, 0, count);
    }
}
