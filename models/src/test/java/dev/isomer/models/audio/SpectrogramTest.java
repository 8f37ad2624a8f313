package dev.isomer.models.audio;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.isomer.compiler.Target;
import dev.isomer.formats.audio.AudioFiles;
import dev.isomer.formats.audio.AudioReader;
import dev.isomer.runtime.Schedule;
import dev.isomer.tensor.Context;
import java.io.ByteArrayInputStream;
import java.util.Arrays;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SpectrogramTest {
    private static final Context CONTEXT = Context.create();

    @AfterAll
    static void close() {
        CONTEXT.close();
    }

    private static float[] tone(double hertz, int rate, int count) {
        float[] samples = new float[count];
        for (int i = 0; i < count; i++) {
            samples[i] = (float) Math.sin(2 * Math.PI * hertz * i / rate);
        }
        return samples;
    }

    /** Noise that grows louder, so that the floor depends on the end. */
    private static float[] noise(int count) {
        float[] samples = new float[count];
        for (int i = 0; i < count; i++) {
            samples[i] = (float) (((long) i * i % 2003 - 1001) / 1001.0 * (i < 100_000 ? 1e-4 : 1));
        }
        return samples;
    }

    private static float[] resampled(Context context, float[] samples, int rate, int piece) {
        SampleSource source =
                new Resampler(context, new Downmix(context, AudioReader.of(samples, rate), () -> {}), rate, 16_000);
        float[] all = {};
        for (int count = piece; count == piece; ) {
            all = Arrays.copyOf(all, all.length + piece);
            count = source.read(all, all.length - piece);
            all = Arrays.copyOf(all, all.length - piece + count);
        }
        return all;
    }

    @ParameterizedTest
    @CsvSource({
        "8000, 3500, 1",
        "44100, 7200, 1",
        "44100, 8050, 0",
        "48000, 20000, 0",
        "22254, 5000, 1",
        "384000, 440, 1"
    })
    void resamplingKeepsWhatIsBelowTheNyquistFrequencyAndRemovesTheRest(int rate, double hertz, float gain) {
        float[] actual = resampled(CONTEXT, tone(hertz, rate, rate), rate, 5000);
        float[] expected = tone(hertz, 16_000, 16_000);
        assertThat(actual).hasSameSizeAs(expected);
        double worst = 0;
        for (int i = 200; i < actual.length - 200; i++) {
            worst = Math.max(worst, Math.abs(actual[i] - gain * expected[i]));
        }
        assertThat(worst).isLessThan(1e-4);
    }

    @Test
    void resamplingHasTheSameBitsInAnyPiecesAndInTheInterpreter() {
        try (Context reference =
                Context.builder().target(Target.all().getLast()).build()) {
            assertThat(resampled(reference, noise(1000), 11_025, 7))
                    .isEqualTo(resampled(CONTEXT, noise(1000), 11_025, 9999));
        }
    }

    private static float[] mixed(int channels, float... samples) {
        AudioReader reader =
                AudioReader.open(new ByteArrayInputStream(AudioFiles.wav(16_000, channels, samples)), "clip");
        float[] mono = new float[samples.length];
        return Arrays.copyOf(mono, new Downmix(CONTEXT, reader, () -> {}).read(mono, 0));
    }

    @Test
    void channelsAreAveraged() {
        assertThat(mixed(3, 1, 0.5f, 0, -1, -1, -1)).containsExactly(0.5f, -1);
        assertThat(mixed(2, 0, 0.5f, 0, -1)).containsExactly(0.25f, -0.5f);
    }

    @Test
    void anInvertedChannelDoesNotCancelTheOther() {
        assertThat(mixed(2, 0.5f, -0.5f, -1, 0.75f)).containsExactly(0.5f, -0.875f);
    }

    /** The values are those of transformers' WhisperFeatureExtractor, with no truncation for the longer recording. */
    @ParameterizedTest
    @CsvSource({
        "80, 150001, 0, 937, -0.61503 -0.61507 1.02567 0.98942 -0.61507",
        "128, 500003, 0, 3000, -0.59322 -0.59322 0.92081 1.10903 1.10903",
        "80, 500003, 2300, 825, 0.96240 1.15045 1.02343 1.16663 0.00000"
    })
    void featuresAreWhispers(int bins, int samples, int firstFrame, int frames, String expected) {
        Spectrogram spectrogram =
                new LogMel(CONTEXT, bins).spectrogram(AudioReader.of(noise(samples), 16_000), () -> {});
        Spectrogram.Window window = spectrogram.window(firstFrame);
        assertThat(window.frames()).isEqualTo(frames);
        assertThat(spectrogram.expectedFrames()).isEqualTo(samples / 160);
        float[] features = window.features().toFloatArray();
        int[] places = {0, (bins - 1) * 3000, 7 * 3000 + 699, 40 * 3000 + frames - 1, 40 * 3000 + 2999};
        for (int i = 0; i < places.length; i++) {
            assertThat(features[places[i]]).isCloseTo(Float.parseFloat(expected.split(" ", -1)[i]), within(1e-4f));
        }
    }

    @Test
    void aLongRecordingIsReadTenMinutesAheadAndLosesNoFrame() {
        float[] samples = new float[16_000 * 700];
        samples[16_000 * 690] = 100;
        Spectrogram spectrogram = new LogMel(CONTEXT, 80).spectrogram(AudioReader.of(samples, 16_000), () -> {});
        // The click does not yet raise the floor above silence.
        assertThat(spectrogram.window(0).features().toFloatArray()[0]).isEqualTo(-1.5f);
        float[] last = spectrogram.window(68_990).features().toFloatArray();
        assertThat(last[0]).isGreaterThan(-1.5f);
        assertThat(last[10]).isGreaterThan(last[9]).isGreaterThan(last[11]);
        assertThat(spectrogram.window(69_999).frames()).isEqualTo(1);
        assertThat(spectrogram.window(70_000).frames()).isZero();
    }

    @Test
    void featuresHaveTheSameBitsOnOneThread() {
        String[] digests = new String[2];
        for (int i = 0; i < 2; i++) {
            digests[i] = new LogMel(i == 0 ? CONTEXT : CONTEXT.withSchedule(Schedule.sequential()), 80)
                    .spectrogram(AudioReader.of(noise(200_000), 44_100), () -> {})
                    .window(0)
                    .features()
                    .digest();
        }
        assertThat(digests[0]).isEqualTo(digests[1]);
    }
}
