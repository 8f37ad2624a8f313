package dev.isomer.cli;

import dev.isomer.models.EncoderBuilder;
import dev.isomer.tensor.Context;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** The flags that say how an embedder, a reranker, a classifier or a transcriber is loaded. */
final class EncoderFlags {
    static final String MODEL = "A folder, a file of weights, or a hub name: owner/repo or owner/repo/path/to/file.";

    @Mixin
    final QuantizeOptions quantize = new QuantizeOptions();

    @Option(names = "--batch", paramLabel = "N", description = "The most texts in a step. Default: 256.")
    @Nullable
    Integer batch;

    @Option(names = "--revision", paramLabel = "NAME", description = ModelOptions.REVISION)
    @Nullable
    String revision;

    <M> M load(EncoderBuilder<M, ?> builder, String model, Context context, Terminal terminal) {
        quantize.apply(builder);
        Optional.ofNullable(batch).ifPresent(builder::batch);
        Optional.ofNullable(revision).ifPresent(builder::revision);
        try (DownloadBar bar = new DownloadBar(terminal)) {
            return builder.context(context).downloadListener(bar).load(model);
        }
    }
}
