package dev.isomer.formats.audio;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.io.InputStream;
import java.nio.FloatBuffer;
import java.nio.file.Path;

/** The samples of a recording, at its own rate and with its own channels. Every failure is an {@link IsomerException}. */
public final class AudioReader implements AutoCloseable {
    public static final int MIN_RATE = 1000;
    public static final int MAX_RATE = 384_000;
    public static final int MAX_CHANNELS = 64;
    /** Full scale is 1. Some files of floats keep the scale of integers, and no power of those overflows. */
    private static final float LARGEST_SAMPLE = 0x1p32f;

    private final AudioInput input;
    private final Codec codec;
    private FloatBuffer block = FloatBuffer.allocate(0);
    private long framesRead;
    private boolean ended;

    private AudioReader(AudioInput input, Codec codec) {
        input.requireLayout(codec.rate(), codec.channels());
        this.input = input;
        this.codec = codec;
    }

    /** Opens a file, whose content decides its format. */
    public static AudioReader open(Path file) {
        return open(AudioInput.of(file));
    }

    /** Reads a file's bytes from a stream, which is left open. Messages call it {@code name}. */
    public static AudioReader open(InputStream bytes, String name) {
        return open(new AudioInput(bytes, name));
    }

    private static AudioReader open(AudioInput input) {
        try {
            return new AudioReader(input, input.decoding(() -> Containers.open(input)));
        } catch (RuntimeException | Error failure) {
            input.close();
            throw failure;
        }
    }

    /** Reads one channel of samples, whose full scale is 1. The array is not copied. */
    public static AudioReader of(float[] samples, int rate) {
        return new AudioReader(
                new AudioInput(InputStream.nullInputStream(), "the audio"), new MonoArray(samples, rate));
    }

    /** Returns the frames in a second. A frame has one sample for each channel. */
    public int rate() {
        return codec.rate();
    }

    public int channels() {
        return codec.channels();
    }

    /** Returns how many frames the file's header promises, or else a guess from its size and what has been read, or else -1. */
    public long expectedFrames() {
        return codec.expectedFrames() < 0 ? input.extrapolate(framesRead) : codec.expectedFrames();
    }

    /** Fills an array with whole frames, and returns their number. Only at the end are there fewer than fit. */
    public int read(float[] samples) {
        int wanted = samples.length - samples.length % channels();
        int filled = 0;
        while (filled < wanted && !ended) {
            if (block.hasRemaining()) {
                int count = Math.min(block.remaining(), wanted - filled);
                block.get(samples, filled, count);
                filled += count;
            } else {
                input.decoding(codec::next).ifPresentOrElse(next -> block = next, () -> ended = true);
            }
        }
        for (int i = 0; i < filled; i++) {
            if (!(Math.abs(samples[i]) <= LARGEST_SAMPLE)) {
                throw input.failure(Reason.INVALID_INPUT, "has a sample of " + samples[i] + ", where full scale is 1");
            }
        }
        framesRead += filled / channels();
        return filled / channels();
    }

    @Override
    public void close() {
        input.close();
    }
}
