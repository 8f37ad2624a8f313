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

    /** For a short noise the model gives a stock phrase, such as "you", with a probability that passes Whisper's own rule. */
    private static final int STOCK_PHRASE_TOKENS = 8;

    private static final double SURELY_NO_SPEECH = 0.8;

    boolean isSilence() {
        return (noSpeechProbability > NO_SPEECH && averageLogProbability < LEAST_LOG_PROBABILITY)
                || (noSpeechProbability > SURELY_NO_SPEECH && tokens.size() <= STOCK_PHRASE_TOKENS);
    }

    /** Returns whether the text repeats itself, or is too unlikely. */
    boolean failed() {
        return !isSilence() && (compressionRatio > MOST_COMPRESSION || averageLogProbability < LEAST_LOG_PROBABILITY);
    }
}
