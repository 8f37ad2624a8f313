package dev.isomer.cli;

import dev.isomer.models.EncoderBuilder;
import dev.isomer.models.Quantization;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The flag that says how an encoder multiplies. */
final class QuantizeOptions {
    @Option(
            names = "--quantize",
            paramLabel = "TYPE",
            description =
                    "int8 runs an encoder's products in 8 bits, which is faster. Default: none, or as the model was saved.")
    @Nullable
    Quantization type;

    void apply(EncoderBuilder<?, ?> builder) {
        Optional.ofNullable(type).ifPresent(builder::quantize);
    }

    /** Refuses the flag where there is no encoder to take it. */
    void requireAbsent() {
        if (type != null) {
            throw Flags.invalid("--quantize applies only to a model that embeds, reranks or classifies.");
        }
    }
}
