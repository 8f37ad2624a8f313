package dev.isomer.models.speech;

import java.util.List;

/** The tokens of one window, without the one that ends them, and the measures by which Whisper judges them. */
public record DecodedWindow(
        List<Integer> tokens,
        double temperature,
        double averageLogProbability,
        double compressionRatio,
        double noSpeechProbability) {
    private static final double MOST_COMPRESSION = 2.4;
    private static final double LEAST_LOG_PROBABILITY = -1;
    private static final double NO_SPEECH = 0.6;

    boolean isSilence() {
        return noSpeechProbability > NO_SPEECH && averageLogProbability < LEAST_LOG_PROBABILITY;
    }

    /** Returns whether the text repeats itself, or is too unlikely. */
    boolean failed() {
        return !isSilence() && (compressionRatio > MOST_COMPRESSION || averageLogProbability < LEAST_LOG_PROBABILITY);
    }
}
