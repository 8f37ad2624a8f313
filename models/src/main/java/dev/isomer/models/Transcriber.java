package dev.isomer.models;

import dev.isomer.formats.audio.AudioReader;
import dev.isomer.formats.hub.ModelFiles;
import dev.isomer.models.encoder.EncoderLoader;
import dev.isomer.models.encoder.EncoderOptions;
import dev.isomer.models.encoder.Job;
import dev.isomer.models.encoder.ModelHandle;
import dev.isomer.models.speech.SpeechModel;
import dev.isomer.models.speech.Transcription;
import dev.isomer.runtime.IsomerException;
import java.io.InputStream;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;

/**
 * A Whisper model, which turns speech into text.
 *
 * <pre>{@code
 * try (var transcriber = Transcriber.load("openai/whisper-base")) {
 *     String text = transcriber.transcribe(Path.of("talk.wav")).text();
 * }
 * }</pre>
 *
 * <p>A recording may have any length. Its transcript has the same bits on any schedule and target. Any number of threads may call one
 * transcriber at once, and take turns for each 30 s window. Interrupting a caller cancels its call.
 *
 * <p>Every refusal is an {@link IsomerException}.
 */
public final class Transcriber implements AutoCloseable {
    private final ModelHandle<SpeechModel> handle;

    private Transcriber(ModelHandle<SpeechModel> handle) {
        this.handle = handle;
    }

    /** Loads a model with the default options, as {@link Builder#load(String)} does. */
    public static Transcriber load(String model) {
        return builder().load(model);
    }

    /** Loads a model on disk with the default options. */
    public static Transcriber load(Path model) {
        return builder().load(model);
    }

    /** Returns a builder that starts from the default options. */
    public static Builder builder() {
        return new Builder();
    }

    /** Returns the codes of the languages that the model knows. */
    public List<String> languages() {
        return handle.model().languages();
    }

    /** Transcribes an audio file with the default options. */
    public Transcript transcribe(Path audio) {
        return transcribe(audio, TranscriptionOptions.defaults());
    }

    /** Transcribes an audio file, whose content tells its format. */
    public Transcript transcribe(Path audio, TranscriptionOptions options) {
        return transcribe(() -> AudioReader.open(audio), options);
    }

    /** Transcribes the bytes of an audio file with the default options. */
    public Transcript transcribe(InputStream audio) {
        return transcribe(audio, TranscriptionOptions.defaults());
    }

    /** Transcribes the bytes of an audio file, and leaves the stream open. */
    public Transcript transcribe(InputStream audio, TranscriptionOptions options) {
        return transcribe(() -> AudioReader.open(audio, "the audio"), options);
    }

    /** Transcribes samples with the default options. */
    public Transcript transcribe(float[] samples, int rate) {
        return transcribe(samples, rate, TranscriptionOptions.defaults());
    }

    /** Transcribes one channel of samples from −1 to 1, of which there are {@code rate} in a second. */
    public Transcript transcribe(float[] samples, int rate, TranscriptionOptions options) {
        return transcribe(() -> AudioReader.of(samples, rate), options);
    }

    private Transcript transcribe(Supplier<AudioReader> audio, TranscriptionOptions options) {
        List<Segment> segments = new ArrayList<>();
        Transcription.Observer observer = new Transcription.Observer() {
            @Override
            public void segment(Transcription.Span span) {
                segments.add(new Segment(span));
                options.listener.segment(segments.getLast());
            }

            @Override
            public void progress(double seconds, double total) {
                options.listener.progress(seconds, total);
            }
        };
        return handle.call(options.cancelled, check -> {
            try (AudioReader reader = audio.get()) {
                Transcription done = handle.model().transcribe(reader, options.decoding, observer, check);
                return new Transcript(segments, done.language(), done.seconds());
            }
        });
    }

    /** Cancels running calls at their next step, waits for them, and frees the model's memory. A borrowed context stays open. */
    @Override
    public void close() {
        handle.close();
    }

    /** The options of a transcriber. Its {@code maxTokens} are those of one window with its prompt, and a step is always one window. */
    public static final class Builder extends EncoderBuilder<Transcriber, Builder> {
        private Builder() {}

        @Override
        Builder self() {
            return this;
        }

        @Override
        Transcriber load(ModelFiles files, EncoderOptions options) {
            return new Transcriber(EncoderLoader.load(Job.TRANSCRIBE, files, options, SpeechModel::new));
        }

        @Override
        void compile(ModelFiles files, EncoderOptions options, Path out) {
            EncoderLoader.compile(Job.TRANSCRIBE, files, options, loader -> new SpeechModel(loader).planned(), out);
        }
    }
}
