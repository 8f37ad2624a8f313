package dev.isomer.tensor.stablehlo;

import dev.isomer.compiler.ElementType;
import dev.isomer.tensor.memory.TensorType;
import dev.isomer.tensor.sizes.Shapes;
import java.util.List;

/** What a translation is given of one node. */
public record HloInputs(HloConstants constants, List<HloValue> values, List<TensorType> types, TensorType result) {
    /** Returns an input, widened to at least 32 bits. */
    public HloValue get(int position) {
        return widened(stored(position));
    }

    /** Returns an input, widened, in the result's shape. */
    public HloValue broadcast(int position) {
        return get(position).broadcastTo(shape());
    }

    /** Returns an input at its own width. */
    public HloValue stored(int position) {
        return values.get(position);
    }

    public TensorType type(int position) {
        return types.get(position);
    }

    /** Returns the shape of the result. */
    public long[] shape() {
        return Shapes.values(result.shape());
    }

    public static HloValue widened(HloValue value) {
        return value.isWide() ? value : value.convert(value.isFloat() ? ElementType.F32 : ElementType.I32);
    }
}
