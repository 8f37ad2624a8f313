package dev.isomer.tensor.stablehlo;

import dev.isomer.compiler.ElementType;
import dev.isomer.tensor.engine.PackedWeights;
import dev.isomer.tensor.engine.View;
import dev.isomer.tensor.ops.Use;
import java.util.Objects;

/** What a translation is given of one node. */
record Arguments(Operands operands, Use use, View result) {
    /** Returns one of {@link Use#inputs}, widened to f32 or i32. */
    Value get(int position) {
        return widened(stored(position));
    }

    /** Returns one of {@link Use#inputs}, widened, in the result's shape. */
    Value broadcast(int position) {
        return get(position).broadcastTo(result.shape());
    }

    /** Returns one of {@link Use#inputs} at its own width. Packed weights come as {@code [outputs, inputs]}. */
    Value stored(int position) {
        View view = use.inputs().get(position);
        return use.attributes().get("weights") instanceof PackedWeights weights && view.equals(weights.panels())
                ? operands.of(weights)
                : operands.of(view);
    }

    <T> T attribute(String name, Class<T> type) {
        return type.cast(Objects.requireNonNull(use.attributes().get(name), name));
    }

    static Value widened(Value value) {
        return value.convert(value.isFloat() ? ElementType.F32 : ElementType.I32);
    }
}
