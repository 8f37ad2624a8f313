package dev.isomer.models.audio;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.Axis;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Functions;
import dev.isomer.compiler.Input;
import dev.isomer.compiler.Param;
import dev.isomer.compiler.Range;
import dev.isomer.compiler.Reductions;
import dev.isomer.compiler.Stage;
import dev.isomer.formats.audio.AudioReader;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.Kernel;
import dev.isomer.tensor.Tensor;
import java.util.List;
import java.util.Map;

/** Whisper's features: the logarithms of mel powers, of 25 ms of audio every 10 ms. Thread-safe. */
public final class LogMel {
    public static final int RATE = 16_000;
    /** The samples from one frame to the next. */
    public static final int HOP = 160;
    /** The frames that the encoder reads at once. */
    public static final int WINDOW_FRAMES = 3000;

    static final int FRAME_SAMPLES = 400;
    static final int BLOCK_SAMPLES = WINDOW_FRAMES * HOP + FRAME_SAMPLES;
    /** The logarithm of the least power. */
    static final float SILENCE = -10;
    /** The 201 that there are, in whole vectors. No filter reaches the others. */
    private static final int FREQUENCIES = 208;

    private static final float DYNAMIC_RANGE = 8;

    private final Context context;
    private final int bins;
    private final Kernel powers;
    private final Kernel maximum;
    private final Kernel scaling;
    private final Tensor basis = Tensor.copyOf(fourierBasis(), FRAME_SAMPLES, 2 * FREQUENCIES);
    private final Tensor filters;

    public LogMel(Context context, int bins) {
        this.context = context;
        this.bins = bins;
        filters = Tensor.copyOf(
                MelFilters.table(FREQUENCIES, (double) RATE / FRAME_SAMPLES, bins, RATE / 2.0), FREQUENCIES, bins);
        Axis t = Axis.of("t", WINDOW_FRAMES);
        Axis bin = Axis.of("bin", bins);
        powers = context.compile(logPowers(t, bin));
        Input logs = Input.f32("logs", t, bin);
        Param frames = Param.i32("frames");
        Stage peaks = Stage.of(
                "peaks", List.of(bin), Range.of(t, 0, frames).fold(SILENCE, most -> most.max(logs.at(t, bin))));
        maximum = context.compile(Algorithm.of(
                "peak", List.of(), Range.of(bin).fold(SILENCE, most -> most.max(peaks.at(bin)))));
        Expr floored = logs.at(t, bin).max(Param.f32("peak").sub(DYNAMIC_RANGE));
        scaling = context.compile(Algorithm.of(
                "features",
                List.of(bin, t),
                Expr.select(t.lt(frames), floored.add(4f).div(4f), 0.0)));
    }

    private static Algorithm logPowers(Axis t, Axis bin) {
        Axis k = Axis.of("k", FRAME_SAMPLES);
        Axis part = Axis.of("part", 2 * FREQUENCIES);
        Axis f = Axis.of("f", FREQUENCIES);
        Input samples = Input.f32("samples", Axis.of("n", BLOCK_SAMPLES));
        Input basis = Input.f32("basis", k, part);
        Input filters = Input.f32("filters", f, bin);
        Stage spectrum = Stage.of(
                "spectrum",
                List.of(t, part),
                Reductions.dot(k, samples.at(t.mul(HOP).add(k)), basis.at(k, part)));
        Expr real = spectrum.at(t, f);
        Expr imaginary = spectrum.at(t, f.add(FREQUENCIES));
        Stage power = Stage.of("power", List.of(t, f), Expr.fma(real, real, imaginary.mul(imaginary)));
        Expr mel = Reductions.dot(f, power.at(t, f), filters.at(f, bin));
        Expr log10 = Functions.log(mel.max(1e-10)).mul(1 / StrictMath.log(10));
        return Algorithm.of("logs", List.of(t, bin), log10.max(SILENCE));
    }

    /** Returns, for each sample of a frame, the cosines and then the sines, under a periodic Hann window. */
    private static float[] fourierBasis() {
        double[] cosine = new double[FRAME_SAMPLES];
        for (int k = 0; k < FRAME_SAMPLES; k++) {
            cosine[k] = StrictMath.cos(2 * Math.PI * k / FRAME_SAMPLES);
        }
        float[] table = new float[FRAME_SAMPLES * 2 * FREQUENCIES];
        for (int k = 0; k < FRAME_SAMPLES; k++) {
            double hann = (1 - cosine[k]) / 2;
            for (int f = 0; f < FREQUENCIES; f++) {
                int at = k * 2 * FREQUENCIES + f;
                table[at] = (float) (hann * cosine[k * f % FRAME_SAMPLES]);
                table[at + FREQUENCIES] = (float) (hann * cosine[(k * f + FRAME_SAMPLES / 4) % FRAME_SAMPLES]);
            }
        }
        return table;
    }

    /**
     * Starts on a recording, which the caller closes.
     *
     * @param checkCancelled is run between blocks of the audio, and throws to stop the reading
     */
    public Spectrogram spectrogram(AudioReader reader, Runnable checkCancelled) {
        SampleSource mono = new Downmix(context, reader, checkCancelled);
        return new Spectrogram(
                this, reader.rate() == RATE ? mono : new Resampler(context, mono, reader.rate(), RATE), reader);
    }

    int bins() {
        return bins;
    }

    /** Returns the logarithms {@code [WINDOW_FRAMES, bins]} for {@link #BLOCK_SAMPLES} samples. */
    float[] logs(float[] samples) {
        float[] logs = new float[WINDOW_FRAMES * bins];
        context.run(
                powers,
                Map.of(
                        "samples",
                        Tensor.wrap(samples, BLOCK_SAMPLES),
                        "basis",
                        basis,
                        "filters",
                        filters,
                        "logs",
                        Tensor.wrap(logs, WINDOW_FRAMES, bins)));
        return logs;
    }

    /** Returns the largest logarithm in the first frames. */
    float peak(float[] logs, int frames) {
        float[] peak = new float[1];
        context.run(
                maximum,
                Map.of("logs", Tensor.wrap(logs, WINDOW_FRAMES, bins), "peak", Tensor.wrap(peak, new long[0])),
                Map.of("frames", frames));
        return peak[0];
    }

    /** Returns {@code [bins, WINDOW_FRAMES]}: the first frames, floored below {@code peak} and scaled, and then zeros. */
    Tensor features(float[] logs, int frames, float peak) {
        Tensor features = Tensor.wrap(new float[logs.length], bins, WINDOW_FRAMES);
        context.run(
                scaling,
                Map.of("logs", Tensor.wrap(logs, WINDOW_FRAMES, bins), "features", features),
                Map.of("frames", frames, "peak", peak));
        return features;
    }
}
