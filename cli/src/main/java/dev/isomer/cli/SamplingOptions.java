package dev.isomer.cli;

import dev.isomer.models.GenerationOptions;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The flags that say how tokens are chosen, and when an answer ends. */
final class SamplingOptions {
    @Option(
            names = "--tokens",
            paramLabel = "N",
            description = "The most tokens to generate. Default: no limit but the context.")
    int tokens = Integer.MAX_VALUE;

    @Option(names = "--ignore-eos", description = "Go on past the model's end tokens.")
    boolean ignoreEnd;

    @Option(names = "--stop", paramLabel = "TEXT", description = "End the answer before this text. May be repeated.")
    List<String> stops = new ArrayList<>();

    @Option(
            names = "--temperature",
            paramLabel = "T",
            description = "Sample at this temperature. Default: 0, the likeliest token; in a chat, the model's own.")
    @Nullable
    Double temperature;

    @Option(names = "--top-k", paramLabel = "K", description = "Sample among the K likeliest tokens. Default: 0, all.")
    @Nullable
    Integer topK;

    @Option(
            names = "--top-p",
            paramLabel = "P",
            description = "Sample among the likeliest tokens that hold P of the probability. Default: 1.")
    @Nullable
    Double topP;

    @Option(
            names = "--min-p",
            paramLabel = "P",
            description = "Sample among tokens at least P times as likely as the likeliest. Default: 0.")
    @Nullable
    Double minP;

    @Option(
            names = "--repetition-penalty",
            paramLabel = "R",
            description = "Above 1, discourage tokens that the text already has. Default: 1.")
    @Nullable
    Double repetitionPenalty;

    @Option(names = "--seed", paramLabel = "S", description = "The sampler's seed. Default: 0.")
    long seed;

    /** Returns {@code base} with each flag that was given in place of its own setting. */
    GenerationOptions.Builder over(GenerationOptions base) {
        return base.toBuilder()
                .maxTokens(tokens)
                .ignoreEndTokens(ignoreEnd)
                .stopStrings(stops.stream().map(Flags::text).toList())
                .temperature(Objects.requireNonNullElse(temperature, base.temperature()))
                .topK(Objects.requireNonNullElse(topK, base.topK()))
                .topP(Objects.requireNonNullElse(topP, base.topP()))
                .minP(Objects.requireNonNullElse(minP, base.minP()))
                .repetitionPenalty(Objects.requireNonNullElse(repetitionPenalty, base.repetitionPenalty()))
                .seed(seed);
    }
}
