package dev.isomer.langchain4j;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.util.Objects;
import java.util.function.Supplier;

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
}
