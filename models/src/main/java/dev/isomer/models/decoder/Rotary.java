package dev.isomer.models.decoder;

import static java.lang.foreign.ValueLayout.JAVA_FLOAT;

import java.lang.foreign.MemorySegment;

/** The angles of rotary position embedding. They are rounded to f32 at the points where models' training rounded them. */
final class Rotary {
    private final float[] frequencies;

    Rotary(Config config) {
        frequencies = new float[config.headDim() / 2];
        for (int i = 0; i < frequencies.length; i++) {
            float exponent = (float) (2 * i) / (float) config.headDim();
            frequencies[i] = 1 / (float) StrictMath.pow(config.ropeTheta(), exponent);
        }
    }

    /** Writes one position's cosines and sines as the given row of two tables. */
    void write(int position, long row, MemorySegment cos, MemorySegment sin) {
        for (int i = 0; i < frequencies.length; i++) {
            float angle = (float) position * frequencies[i];
            cos.setAtIndex(JAVA_FLOAT, row * frequencies.length + i, (float) StrictMath.cos(angle));
            sin.setAtIndex(JAVA_FLOAT, row * frequencies.length + i, (float) StrictMath.sin(angle));
        }
    }
}
