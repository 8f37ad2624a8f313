package dev.isomer.cli;

import dev.isomer.models.Embedder;
import dev.isomer.models.Pooling;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The flags that say how an embedding model makes one vector of a text's tokens. */
final class PoolingOptions {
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

    void apply(Embedder.Builder builder) {
        Optional.ofNullable(way).ifPresent(builder::pooling);
        Optional.ofNullable(normalize).ifPresent(builder::normalize);
    }
}
