package dev.isomer.models.decoder;

import static java.lang.foreign.ValueLayout.JAVA_FLOAT;

import dev.isomer.compiler.ElementType;
import dev.isomer.tensor.Ops;
import dev.isomer.tensor.Tensor;
import java.lang.foreign.MemorySegment;
import java.util.function.IntToDoubleFunction;

/** The angles of rotary position embedding. They are rounded to f32 at the points where models' training rounded them. */
public final class Rotary {
    /** The cosines and sines of each token's angles, {@code [tokens, 1, pairs]}. */
    public record Angles(Tensor cos, Tensor sin) {}

    private final float[] frequencies;

    /** What the cosines and sines are multiplied by. */
    private final double gain;

    /** LongRoPE turns every token of a text that is longer than {@link #shortText} by these. */
    private final float[] longFrequencies;

    private final int shortText;

    private Rotary(float[] frequencies, double gain) {
        this(frequencies, gain, frequencies, Integer.MAX_VALUE);
    }

    private Rotary(float[] frequencies, double gain, float[] longFrequencies, int shortText) {
        this.frequencies = frequencies;
        this.gain = gain;
        this.longFrequencies = longFrequencies;
        this.shortText = shortText;
    }

    /** Returns the rotation of {@code dim} elements with the base {@code theta}. */
    public static Rotary of(double theta, int dim) {
        float[] frequencies = new float[dim / 2];
        for (int i = 0; i < frequencies.length; i++) {
            float exponent = (float) (2 * i) / (float) dim;
            frequencies[i] = 1 / (float) StrictMath.pow(theta, exponent);
        }
        return new Rotary(frequencies, 1);
    }

    /** Returns the name of the graph's input that holds the {@code cos} or {@code sin} of one of a model's rotaries. */
    static String input(String function, int rotary) {
        return rotary == 0 ? function : rotary == 1 ? "sliding_" + function : function + rotary;
    }

    /** Returns how many pairs of a head it turns. */
    public int pairs() {
        return frequencies.length;
    }

    /** Divides each pair's frequency. */
    public Rotary slowed(IntToDoubleFunction divisor) {
        float[] slower = new float[frequencies.length];
        for (int i = 0; i < slower.length; i++) {
            slower[i] = frequencies[i] / (float) divisor.applyAsDouble(i);
        }
        return new Rotary(slower, gain);
    }

    /** Lengthens what it turns by this factor. */
    Rotary withGain(double factor) {
        return new Rotary(frequencies, factor, longFrequencies, shortText);
    }

    /** Takes the frequencies of {@code other} for all of a text that has more than so many tokens, as LongRoPE does. */
    Rotary switchingPast(int tokens, Rotary other) {
        return new Rotary(frequencies, gain, other.frequencies, tokens);
    }

    /** Returns the most tokens in a text that has the first frequencies. */
    int shortText() {
        return shortText;
    }

    /** Makes it the rotation of every layer. If it turns whole heads, its gain goes into the scale of scores. */
    Config.Builder inEveryLayer(Config.Builder config) {
        int dim = config.heads.dim();
        return 2 * frequencies.length < dim
                ? config.rotaries(this)
                : config.scale(Config.scale(dim, gain)).rotaries(withGain(1));
    }

    /**
     * Llama 3's scaling. A pair that turns fewer than {@code low} times in the original context slows by {@code factor},
     * one that turns more than {@code high} times keeps its speed, and those between are blended.
     */
    Rotary slowedLikeLlama3(double factor, double low, double high, double originalContext) {
        return slowed(pair -> {
            double turns = originalContext * frequencies[pair] / (2 * Math.PI);
            double kept = turns <= low ? 0 : turns >= high ? 1 : (turns - low) / (high - low);
            return 1 / ((1 - kept) / factor + kept);
        });
    }

    /** Returns each pair's frequency in a short text. */
    public Tensor frequencies() {
        return Tensor.copyOf(frequencies, frequencies.length);
    }

    /** Computes in a graph the angles at these positions of short texts, so that no table grows with a model's limit. */
    public Angles at(Ops ops, Tensor positions) {
        return at(ops, positions, frequencies());
    }

    /** Does so with other frequencies, which broadcast to {@code [tokens, 1, pairs]}. */
    public Angles at(Ops ops, Tensor positions, Tensor speeds) {
        Tensor angles = ops.multiply(ops.convert(positions, ElementType.F32).unsqueeze(1, 2), speeds);
        Tensor factor = Architecture.scalar(gain);
        return new Angles(ops.multiply(ops.cos(angles), factor), ops.multiply(ops.sin(angles), factor));
    }

    /** Writes one position's cosines and sines as the given row of two tables, for a text that is short or long. */
    void write(int position, boolean longText, long row, MemorySegment cos, MemorySegment sin) {
        float[] speeds = longText ? longFrequencies : frequencies;
        for (int i = 0; i < frequencies.length; i++) {
            float angle = (float) position * speeds[i];
            cos.setAtIndex(JAVA_FLOAT, row * frequencies.length + i, (float) (gain * StrictMath.cos(angle)));
            sin.setAtIndex(JAVA_FLOAT, row * frequencies.length + i, (float) (gain * StrictMath.sin(angle)));
        }
    }
}
