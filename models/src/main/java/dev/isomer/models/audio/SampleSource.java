package dev.isomer.models.audio;

/** One channel of samples, read once. */
interface SampleSource {
    /** Writes the next samples from {@code offset} to the array's end, and returns their number, which is less only at the end. */
    int read(float[] samples, int offset);
}
