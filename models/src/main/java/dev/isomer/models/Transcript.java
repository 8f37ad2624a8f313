package dev.isomer.models;

import dev.isomer.tensor.Tensor;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.DoubleStream;

/** What a {@link Transcriber} heard in a recording. Immutable. */
public final class Transcript {
    private final List<Segment> segments;
    private final Optional<String> language;
    private final double duration;

    Transcript(List<Segment> segments, Optional<String> language, double duration) {
        this.segments = List.copyOf(segments);
        this.language = language;
        this.duration = duration;
    }

    /** Returns the whole text. It is empty for silence. */
    public String text() {
        return segments.stream()
                .map(Segment::spacedText)
                .collect(Collectors.joining())
                .strip();
    }

    /** Returns the segments, in order. */
    public List<Segment> segments() {
        return segments;
    }

    /** Returns the code of the spoken language, such as {@code en}. It is empty if it was to be detected, and there was no speech. */
    public Optional<String> language() {
        return language;
    }

    /** Returns the recording's length in seconds. */
    public double duration() {
        return duration;
    }

    /** Returns a SHA-256, in hexadecimal, of the segments' times, tokens and probabilities. It is the same on every machine. */
    public String digest() {
        double[] numbers = segments.stream()
                .flatMapToDouble(segment -> DoubleStream.concat(
                        DoubleStream.of(
                                segment.start(),
                                segment.end(),
                                segment.averageLogProbability(),
                                segment.noSpeechProbability()),
                        segment.tokens().stream().mapToDouble(Integer::doubleValue)))
                .toArray();
        return Tensor.wrap(numbers, numbers.length).digest();
    }

    @Override
    public String toString() {
        return text();
    }
}
