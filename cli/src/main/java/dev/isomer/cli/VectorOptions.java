package dev.isomer.cli;

import dev.isomer.models.Embedder;
import dev.isomer.models.Pooling;
import dev.isomer.runtime.IsomerException;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The flags that say how an embedding model makes a text's vector. */
final class VectorOptions {
    @Option(
            names = "--pooling",
            paramLabel = "WAY",
            description = "cls, max, mean, mean_sqrt_length, weighted_mean or last_token. Default: the model's own.")
    @Nullable
    Pooling way;

    @Option(
            names = "--normalize",
            negatable = true,
            description = "Scale vectors to length 1, or do not. Default: as the model says.")
    @Nullable
    Boolean normalize;

    @Option(names = "--dimensions", paramLabel = "N", description = "Keep each vector's first N components.")
    @Nullable
    Integer dimensions;

    @Option(
            names = "--prompt",
            paramLabel = "NAME",
            description = "Put the model's prompt of this name, such as query or document, before each text.")
    @Nullable
    String prompt;

    @Option(
            names = "--define-prompt",
            paramLabel = "NAME=TEXT",
            description = "Give the model a prompt that its files do not state. May be repeated.")
    Map<String, String> prompts = new HashMap<>();

    static IsomerException notAnEmbedder() {
        return Flags.invalid(
                "--dimensions, --prompt, --define-prompt, --pooling and --normalize apply only to an embedding model.");
    }

    boolean given() {
        return way != null || normalize != null || dimensions != null || prompt != null || !prompts.isEmpty();
    }

    void apply(Embedder.Builder builder) {
        Optional.ofNullable(way).ifPresent(builder::pooling);
        Optional.ofNullable(normalize).ifPresent(builder::normalize);
        Optional.ofNullable(dimensions).ifPresent(builder::dimensions);
        Optional.ofNullable(prompt).ifPresent(builder::defaultPrompt);
        prompts.forEach((name, text) -> builder.prompt(name, Flags.text(text)));
    }
}
