package dev.isomer.models.weights;

import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** A kind of model. Each subclass is all that is particular to it: its settings, its tensors' names and its ops. */
public abstract class ModelFamily {
    private final String modelType;
    private final TensorNames names;

    /** Creates the family that {@code config.json} calls {@code modelType}, whose safetensors have these names. */
    protected ModelFamily(String modelType, TensorNames names) {
        this.modelType = modelType;
        this.names = names;
    }

    /** Returns its {@code model_type} in {@code config.json}. */
    public final String modelType() {
        return modelType;
    }

    /** Returns what transformers calls its tensors. */
    public final TensorNames names() {
        return names;
    }

    /** Returns the first of the families that {@code naming} gives this name. */
    public static <F extends ModelFamily> Optional<F> find(
            List<F> families, Function<F, String> naming, @Nullable Object name) {
        return families.stream()
                .filter(family -> naming.apply(family).equals(name))
                .findFirst();
    }

    /** Returns the families' names, for a message. */
    public static <F extends ModelFamily> String listed(List<F> families, Function<F, String> naming) {
        return families.stream().map(naming).distinct().collect(Collectors.joining(", "));
    }
}
