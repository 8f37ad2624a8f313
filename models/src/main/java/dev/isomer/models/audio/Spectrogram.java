package dev.isomer.models.audio;

import static dev.isomer.models.audio.LogMel.HOP;
import static dev.isomer.models.audio.LogMel.WINDOW_FRAMES;

import dev.isomer.formats.audio.AudioReader;
import dev.isomer.tensor.Tensor;
import java.util.ArrayList;
import java.util.List;

/**
 * The features of one recording, window by window.
 *
 * <p>Whisper floors them below the maximum of the whole recording. To need one pass and bounded memory, this takes the maximum from
 * the start to ten minutes past the window, which for a shorter recording is the same.
 */
public final class Spectrogram {
    private static final int BLOCKS_AHEAD = 20;
    private static final int WINDOW_SAMPLES = WINDOW_FRAMES * HOP;
    /** How far a frame reaches to each side of its time. */
    private static final int MARGIN = LogMel.FRAME_SAMPLES / 2;

    /**
     * Thirty seconds of features.
     *
     * @param features {@code [bins, 3000]}
     * @param frames how many of them lie within the recording
     */
    public record Window(Tensor features, int frames) {}

    private final LogMel logMel;
    private final SlidingSamples samples;
    private final AudioReader reader;
    /** Logarithms in blocks of a window's length, up to block number {@code computed}. */
    private final List<float[]> blocks = new ArrayList<>();

    private long computed;
    private boolean ended;
    private float peak = LogMel.SILENCE;

    Spectrogram(LogMel logMel, SampleSource source, AudioReader reader) {
        this.logMel = logMel;
        this.reader = reader;
        samples = new SlidingSamples(source, LogMel.BLOCK_SAMPLES, MARGIN);
    }

    /** Returns the recording's length in frames: exact once its end has been read, before that the reader's estimate, or else -1. */
    public long expectedFrames() {
        if (ended) {
            return samples.count() / HOP;
        }
        long expected = reader.expectedFrames();
        return expected < 0 ? -1 : (long) ((double) expected * LogMel.RATE / reader.rate() / HOP);
    }

    /** Returns the window that starts at a frame, which is not before the last one's start. */
    public Window window(long firstFrame) {
        long block = firstFrame / WINDOW_FRAMES;
        while (!ended && computed <= block + BLOCKS_AHEAD) {
            computeBlock();
        }
        while (!blocks.isEmpty() && computed - blocks.size() < block) {
            blocks.removeFirst();
        }
        float[] logs = new float[WINDOW_FRAMES * logMel.bins()];
        int skipped = (int) (firstFrame % WINDOW_FRAMES) * logMel.bins();
        if (!blocks.isEmpty()) {
            System.arraycopy(blocks.getFirst(), skipped, logs, 0, logs.length - skipped);
        }
        if (blocks.size() > 1) {
            System.arraycopy(blocks.get(1), 0, logs, logs.length - skipped, skipped);
        }
        return new Window(
                logMel.features(logs, framesFrom(firstFrame, paddedLength()), peak),
                framesFrom(firstFrame, samples.count()));
    }

    /** A recording of less than a window is padded with silence. */
    private long paddedLength() {
        return Math.max(samples.count(), WINDOW_SAMPLES);
    }

    private static int framesFrom(long firstFrame, long length) {
        return Math.clamp(length / HOP - firstFrame, 0, WINDOW_FRAMES);
    }

    private void computeBlock() {
        float[] view = samples.view();
        // Both ends are mirrored. The end is in view only once the source has ended.
        long end = paddedLength() - computed * WINDOW_SAMPLES + MARGIN;
        for (long i = end; i < Math.min(end + MARGIN, view.length); i++) {
            view[(int) i] = view[(int) (2 * (end - 1) - i)];
        }
        for (int i = 0; computed == 0 && i < MARGIN; i++) {
            view[i] = view[2 * MARGIN - i];
        }
        float[] logs = logMel.logs(view);
        blocks.add(logs);
        peak = Math.max(peak, logMel.peak(logs, framesFrom(computed * WINDOW_FRAMES, paddedLength())));
        computed++;
        ended = paddedLength() / HOP <= computed * WINDOW_FRAMES;
        if (!ended) {
            samples.advance(WINDOW_SAMPLES);
        }
    }
}
