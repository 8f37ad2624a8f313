package dev.isomer.formats.audio;

import java.nio.FloatBuffer;
import java.util.Optional;

/** Samples that are already decoded. */
record MonoArray(FloatBuffer samples, int rate) implements Codec {
    MonoArray(float[] samples, int rate) {
        this(FloatBuffer.wrap(samples), rate);
    }

    @Override
    public int channels() {
        return 1;
    }

    @Override
    public long expectedFrames() {
        return samples.capacity();
    }

    @Override
    public Optional<FloatBuffer> next() {
        return Optional.of(samples).filter(FloatBuffer::hasRemaining);
    }
}
