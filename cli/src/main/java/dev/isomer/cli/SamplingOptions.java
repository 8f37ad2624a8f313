package dev.isomer.cli;

import dev.isomer.models.GenerationOptions;
import java.util.ArrayList;
import java.util.List;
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
            description = "Sample at this temperature. Default: 0, the likeliest token.")
    double temperature;

    @Option(names = "--top-k", paramLabel = "K", description = "Sample among the K likeliest tokens. Default: 0, all.")
    int topK;

    @Option(
            names = "--top-p",
            paramLabel = "P",
            description = "Sample among the likeliest tokens that hold P of the probability. Default: 1.")
    double topP = 1;

    @Option(
            names = "--min-p",
            paramLabel = "P",
            description = "Sample among tokens at least P times as likely as the likeliest. Default: 0.")
    double minP;

    @Option(
            names = "--repetition-penalty",
            paramLabel = "R",
            description = "Above 1, discourage tokens that the text already has. Default: 1.")
    double repetitionPenalty = 1;

    @Option(names = "--seed", paramLabel = "S", description = "The sampler's seed. Default: 0.")
    long seed;

    GenerationOptions.Builder builder() {
        return GenerationOptions.builder()
                .maxTokens(tokens)
                .ignoreEndTokens(ignoreEnd)
                .stopStrings(stops.stream().map(Flags::text).toList())
                .temperature(temperature)
                .topK(topK)
                .topP(topP)
                .minP(minP)
                .repetitionPenalty(repetitionPenalty)
                .seed(seed);
    }
}
