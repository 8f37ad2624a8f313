package dev.isomer.models;

import dev.isomer.models.speech.Transcription;
import java.util.List;

/** A stretch of a recording, about a sentence long, with its text. The measures are those of its whole 30 s window. Immutable. */
public final class Segment {
    private final Transcription.Span span;

    Segment(Transcription.Span span) {
        this.span = span;
    }

    /** Returns the seconds from the start of the recording to its start. */
    public double start() {
        return span.start();
    }

    /** Returns the seconds from the start of the recording to its end. */
    public double end() {
        return span.end();
    }

    /** Returns its text, which is not empty and has no space at either end. */
    public String text() {
        return span.text().strip();
    }

    /** Returns its text with the space, if any, that parts it from the segment before. */
    String spacedText() {
        return span.text();
    }

    /** Returns the ids of its tokens, with those of its timestamps. */
    public List<Integer> tokens() {
        return span.tokens();
    }

    /** Returns the temperature at which its tokens were chosen. */
    public double temperature() {
        return span.window().temperature();
    }

    /** Returns the mean of the natural logarithms of the tokens' probabilities. Below −1 the text is doubtful. */
    public double averageLogProbability() {
        return span.window().averageLogProbability();
    }

    /** Returns how many times smaller the text is when compressed. Above 2.4 it probably repeats itself. */
    public double compressionRatio() {
        return span.window().compressionRatio();
    }

    /** Returns the probability, by the model, that there is no speech. */
    public double noSpeechProbability() {
        return span.window().noSpeechProbability();
    }

    @Override
    public String toString() {
        return "[" + start() + " s to " + end() + " s] " + text();
    }
}
