package dev.isomer.models.speech;

import static dev.isomer.models.audio.LogMel.WINDOW_FRAMES;

import dev.isomer.models.audio.LogMel;
import dev.isomer.models.audio.Spectrogram;
import dev.isomer.tensor.Ops;
import dev.isomer.tensor.Tensor;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** One call's way through a recording. Each window starts where the last whole segment of the one before ended. */
public final class Transcription {
    private static final int FRAMES_A_SECOND = LogMel.RATE / LogMel.HOP;

    /** So many frames of silence at the start of a window are skipped. The first segment would otherwise claim them. */
    private static final int LONG_SILENCE = 5 * FRAMES_A_SECOND;

    /** How far speech may lie from where it was detected, or from where the model has put it. */
    private static final int MARGIN = FRAMES_A_SECOND;

    /** Loud and steady sound is noise if the model gives this probability or more to there being no speech. */
    private static final double SOME_DOUBT = 0.2;

    /** Text that was drawn at this temperature or above is not given to the next window. */
    private static final double UNRELIABLE = 0.5;

    /** A segment, with its times in seconds, its text as it follows the one before, and the window that it is part of. */
    public record Span(double start, double end, String text, List<Integer> tokens, DecodedWindow window) {}

    /** Is called on the caller's thread, while other calls may use the network. */
    public interface Observer {
        void segment(Span segment);

        void progress(double seconds, double total);
    }

    /** Encodes a window's features, and keeps the result while they are decoded. */
    interface Turn {
        DecodedWindow take(Tensor features, Function<WindowDecoder, DecodedWindow> decoding);
    }

    private final SpeechTokens tokens;
    private final DecodingOptions options;
    private final Observer observer;
    private final List<Integer> prompt;

    /** The prompt, and the last tokens of the text so far. */
    private final List<Integer> context;

    private @Nullable String language;

    /** The frame at which the window starts. */
    private long seek;

    Transcription(SpeechTokens tokens, DecodingOptions options, @Nullable String language, Observer observer) {
        this.tokens = tokens;
        this.options = options;
        this.language = language;
        this.observer = observer;
        prompt = tokens.ofPrompt(options.prompt());
        context = new ArrayList<>(prompt);
    }

    /** Returns the code of the language, unless it was to be detected and nothing was heard. */
    public Optional<String> language() {
        return Optional.ofNullable(language);
    }

    /** Returns the seconds that are done. */
    public double seconds() {
        return secondsAt(0);
    }

    private double secondsAt(int frame) {
        return (double) (seek + frame) / FRAMES_A_SECOND;
    }

    void run(Ops ops, Spectrogram audio, Turn model) {
        List<float[]> before = List.of();
        for (Spectrogram.Window window = audio.window(0); window.frames() > 0; window = audio.window(seek)) {
            SoundMap sound = new SoundMap(ops, window, before);
            int done = advance(window, sound, model);
            before = sound.before(done);
            seek += done;
            long total = audio.expectedFrames();
            observer.progress(seconds(), total < seek ? -1 : (double) total / FRAMES_A_SECOND);
        }
    }

    /** Returns how many of a window's frames are done with. */
    private int advance(Spectrogram.Window window, SoundMap sound, Turn model) {
        int frames = window.frames();
        int silent = sound.firstSound();
        if (silent == frames && frames < WINDOW_FRAMES) {
            return frames;
        } else if (silent >= LONG_SILENCE) {
            return silent - MARGIN;
        }
        String known = language;
        DecodedWindow decoded = model.take(window.features(), this::decode);
        boolean noise = sound.isSteady() && decoded.noSpeechProbability() > SOME_DOUBT;
        if (decoded.isSilence() || noise) {
            // The language that was detected in noise says nothing of the speech after it.
            language = known;
            return frames;
        }
        return split(decoded, sound, frames);
    }

    private DecodedWindow decode(WindowDecoder decoder) {
        if (language == null) {
            language = decoder.detectLanguage();
        }
        context.subList(0, Math.max(0, context.size() - decoder.mostContext())).clear();
        return decoder.decode(context, tokens.languages.get(language));
    }

    /** Reports a window's whole segments, and returns how many frames they cover. */
    private int split(DecodedWindow window, SoundMap sound, int frames) {
        List<Integer> ids = window.tokens();
        int covered = frames;
        int from = 0;
        for (int i = 1; i < ids.size(); i++) {
            if (tokens.isTimestamp(ids.get(i - 1)) && tokens.isTimestamp(ids.get(i))) {
                covered = Math.min(frames, tokens.frame(ids.get(i - 1)));
                report(window, sound, ids.subList(from, i), tokens.frame(ids.get(from)), covered);
                from = i;
            }
        }
        List<Integer> rest = ids.subList(from, ids.size());
        boolean closed = rest.size() > 1 && tokens.isTimestamp(rest.getLast());
        if (from == 0 || closed) {
            // The model has heard nothing after this segment, or has found no end of one.
            int start = from == 0 ? 0 : tokens.frame(rest.getFirst());
            report(window, sound, rest, start, closed ? Math.min(frames, tokens.frame(rest.getLast())) : frames);
            covered = frames;
        }
        if (window.temperature() >= UNRELIABLE) {
            context.clear();
            context.addAll(prompt);
        }
        return covered;
    }

    private void report(DecodedWindow window, SoundMap sound, List<Integer> ids, int start, int end) {
        String text = tokens.text(ids);
        if (start < end && !text.isBlank() && sound.hasSound(start - MARGIN, end + MARGIN)) {
            if (options.carriesText()) {
                context.addAll(ids);
            }
            observer.segment(new Span(secondsAt(start), secondsAt(end), text, List.copyOf(ids), window));
        }
    }
}
