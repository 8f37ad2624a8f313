package dev.isomer.models.speech;

import dev.isomer.formats.audio.AudioReader;
import dev.isomer.models.audio.LogMel;
import dev.isomer.models.encoder.EncoderLoader;
import dev.isomer.models.encoder.ModelParts;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.runtime.json.JsonObject;
import dev.isomer.tensor.Context;
import java.util.List;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;

/** A loaded Whisper. Calls take turns window by window, so its memory does not grow with their number. Thread-safe. */
public final class SpeechModel {
    private static final String GENERATION = "generation_config.json";
    private static final String ENGLISH = "en";

    /** How often a call that waits for its turn looks whether it is cancelled. */
    private static final long WAIT_MILLIS = 20;

    private final Context context;
    private final SpeechTokens tokens;
    private final int positions;
    private final LogMel logMel;

    /** The language that a model was tuned for, if its settings name one. */
    private final @Nullable String ownLanguage;

    /** Guards the steps. */
    private final Lock turn = new ReentrantLock(/* fair= */ true);

    private final WhisperSteps steps;

    /** Loads a model. What its small files rule out is refused before the weights are fetched. */
    public SpeechModel(EncoderLoader loader) {
        String name = loader.parts().given().name();
        JsonObject json = loader.settings(ModelParts.CONFIG);
        String type = json.string("model_type", "missing");
        if (!type.equals(Whisper.FAMILY.modelType())) {
            throw json.unsupported("model_type", "is " + type + ", and only whisper can transcribe");
        }
        WhisperConfig config = WhisperConfig.read(json);
        JsonObject generation = loader.settings(GENERATION);
        context = loader.context();
        tokens = new SpeechTokens(
                name, loader.tokenizer(), generation.keys().isEmpty() ? json : generation, config.vocabulary());
        ownLanguage = tokens.languages.isEmpty()
                ? ENGLISH
                : Languages.find(generation.string("language", "").replaceAll("[<|>]", ""), codes())
                        .orElse(null);
        positions = positions(loader, config);
        logMel = new LogMel(context, config.mels());
        steps = new WhisperSteps(context, config, Whisper.FAMILY.load(loader, config), loader.resources());
    }

    private static int positions(EncoderLoader loader, WhisperConfig config) {
        int limit = loader.statedMaxTokens(config.positions());
        if (limit < WhisperConfig.LEAST_POSITIONS || limit > config.positions()) {
            throw new IsomerException(
                    Reason.INVALID_INPUT,
                    "The limit on a window's tokens must be from " + WhisperConfig.LEAST_POSITIONS + " to the model's "
                            + config.positions() + " positions, but is " + limit + ".");
        }
        return limit;
    }

    /** Plans the kernels of a window, so that a saved file holds their schedules. */
    public SpeechModel planned() {
        steps.plan();
        return this;
    }

    private Set<String> codes() {
        return tokens.languages.isEmpty() ? Set.of(ENGLISH) : tokens.languages.keySet();
    }

    /** Returns the codes of the languages that it knows. */
    public List<String> languages() {
        return List.copyOf(codes());
    }

    /**
     * Transcribes a recording to its end.
     *
     * @param check may throw, to end the call
     */
    public Transcription transcribe(
            AudioReader audio, DecodingOptions options, Transcription.Observer observer, Runnable check) {
        Transcription transcription = new Transcription(tokens, options, language(options), observer);
        WindowDecoder decoder = new WindowDecoder(
                (position, ids) -> {
                    check.run();
                    return steps.logits(position, ids);
                },
                tokens,
                options,
                positions);
        transcription.run(context, logMel.spectrogram(audio, check), (features, decoding) -> {
            awaitTurn(check);
            try {
                steps.encode(features);
                return decoding.apply(decoder);
            } finally {
                turn.unlock();
            }
        });
        return transcription;
    }

    private @Nullable String language(DecodingOptions options) {
        if (options.translate() && tokens.languages.isEmpty()) {
            throw new IsomerException(
                    Reason.INVALID_INPUT,
                    "The model knows only English, so it cannot translate. Use one without .en in its name.");
        }
        String given = options.language();
        return given == null
                ? ownLanguage
                : Languages.find(given, codes())
                        .orElseThrow(() -> new IsomerException(
                                Reason.INVALID_INPUT,
                                "The model does not know the language \"" + given + "\". It knows "
                                        + String.join(
                                                ", ", codes().stream().sorted().toList()) + "."));
    }

    private void awaitTurn(Runnable check) {
        try {
            do {
                check.run();
            } while (!turn.tryLock(WAIT_MILLIS, TimeUnit.MILLISECONDS));
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new IsomerException(Reason.CANCELLED, "Interrupted while transcribing.", e);
        }
    }
}
