package dev.isomer.langchain4j;

import dev.isomer.models.EncoderBuilder;
import dev.isomer.models.Quantization;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.util.Objects;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Where a builder's model comes from. An adapter closes it only if it is {@code owned}. */
record ModelSource<M>(String name, Supplier<M> opener, boolean owned) {
    static <M> ModelSource<M> missing() {
        return new ModelSource<>(
                "",
                () -> {
                    throw new IsomerException(Reason.INVALID_INPUT, "No model was set: call model(…) before build().");
                },
                false);
    }

    static <M> ModelSource<M> borrowed(M model) {
        Objects.requireNonNull(model, "model");
        return new ModelSource<>("isomer", () -> model, false);
    }

    static <B extends EncoderBuilder<?, B>> B with(B builder, @Nullable Quantization quantization) {
        return quantization == null ? builder : builder.quantize(quantization);
    }

    /** Refuses a quantization that comes too late. */
    void requireOwnedFor(@Nullable Quantization quantization) {
        if (quantization != null && !owned) {
            throw new IsomerException(
                    Reason.INVALID_INPUT,
                    "quantize(…) applies only to a model that is given by name. Set it where the model is loaded.");
        }
    }
}
