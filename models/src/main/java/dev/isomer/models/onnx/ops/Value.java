package dev.isomer.models.onnx.ops;

import dev.isomer.formats.onnx.DataType;
import dev.isomer.models.onnx.file.TensorFile;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.memory.View;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A tensor of a graph. Inside a graph, a bool is 0 or 1 in 32 bits, so that it fuses like any other value, and a float16
 * may be held in f32.
 *
 * @param constant whether the file alone decides it
 * @param clipped an element that 32 bits cannot hold, and that stands as the nearest one that they can; or 0
 * @param origin what gave it, if that was traced
 * @param packed the weights as their one reader takes them, beside a {@code tensor} that has only their shape; or nothing
 */
public record Value(
        View tensor,
        DataType type,
        boolean constant,
        long clipped,
        @Nullable Operation origin,
        List<View> packed) {
    /** Returns an input of the graph. */
    public static Value given(View tensor, DataType type) {
        return new Value(tensor, type, false, 0, null, List.of());
    }

    /** Returns a tensor of the file. */
    public static Value stored(TensorFile file) {
        View tensor = file.tensor();
        if (file.type() == DataType.BOOL) {
            tensor = (View) Tensor.wrap(
                    Arrays.stream(tensor.toIntArray()).map(Integer::signum).toArray(), tensor.shape());
        }
        return new Value(tensor, file.type(), true, file.clipped(), null, List.of());
    }

    /** Returns whether its elements exist before the program runs. */
    public boolean known() {
        return !tensor.buffer().traced();
    }

    /** Returns the same value in other memory. */
    public Value in(View other, List<View> otherPacked) {
        return new Value(other, type, constant, clipped, null, otherPacked);
    }

    /** Refuses a value that had to be clipped. */
    public void requireExact() {
        if (clipped != 0) {
            throw new IsomerException(
                    Reason.UNSUPPORTED,
                    "the int64 value " + clipped + " does not fit in the 32 bits that integers have");
        }
    }

    boolean same(Value other) {
        return tensor.equals(other.tensor);
    }

    /** Returns the node that gave it, if that is of this operator. */
    @Nullable
    Operation from(String op) {
        return origin != null && origin.name().equals(op) ? origin : null;
    }

    /** Returns the one float of a constant, and NaN for any other value. */
    float scalar() {
        return constant && packed.isEmpty() && type.isFloat() && tensor.size() == 1
                ? tensor.toFloatArray()[0]
                : Float.NaN;
    }
}
