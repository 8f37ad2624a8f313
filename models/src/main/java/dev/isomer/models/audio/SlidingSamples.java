package dev.isomer.models.audio;

import java.util.Arrays;

/** A view of a source that moves forwards, for filters whose blocks overlap. Before and after the source there is silence. */
final class SlidingSamples {
    private final SampleSource source;
    private final float[] view;
    private long count;

    /** Starts with {@code before} zeros in a view of {@code size} samples. */
    SlidingSamples(SampleSource source, int size, int before) {
        this.source = source;
        view = new float[size];
        count = source.read(view, before);
    }

    float[] view() {
        return view;
    }

    /** Returns how many samples the source has given. */
    long count() {
        return count;
    }

    void advance(int samples) {
        int kept = view.length - samples;
        System.arraycopy(view, samples, view, 0, kept);
        int read = source.read(view, kept);
        Arrays.fill(view, kept + read, view.length, 0);
        count += read;
    }
}
