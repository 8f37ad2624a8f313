package dev.isomer.tensor.kernel;

import dev.isomer.tensor.memory.TensorType;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.sizes.Shapes;
import dev.isomer.tensor.sizes.Size;
import java.util.Optional;
import java.util.function.Supplier;

/** Where an op is lowered. It gives the op its memory, and either runs its kernel calls at once or keeps them. */
public interface Site {
    /** Returns the tensor for the op's result. It is dense unless the op can write with {@code anyStrides}. */
    View result(TensorType type, boolean anyStrides);

    /** Returns the site for the work that comes before an op's last kernel. Its results are dense. */
    Site intermediates();

    /** Runs a call or keeps it, and returns its result. */
    View submit(KernelCall call);

    /** Returns a row-major copy. */
    View copy(View x);

    /** Returns the name of the node that is being lowered, in a graph. */
    default Optional<String> node() {
        return Optional.empty();
    }

    /** Returns whether a result may lie in any order for free. Elsewhere, one that is not row-major is copied. */
    default boolean choosesLayouts() {
        return false;
    }

    /** Returns whether the op's result is only read with its dimensions in this order, so that it had best lie that way. */
    default boolean readsInOrder(Integer... order) {
        return false;
    }

    /** Returns whether the op's result goes to the caller, at most through elementwise ops, so that it had best be row-major. */
    default boolean deliversResult() {
        return true;
    }

    /** Returns what {@code work} gives, or what it gave for an equal key, if the site keeps its calls and nothing has changed since. */
    default KernelCall once(Object key, Supplier<KernelCall> work) {
        return work.get();
    }

    /** Returns a dense tensor that the op only passes through. */
    default View temporary(TensorType type) {
        return intermediates().result(type, false);
    }

    default View dense(View x) {
        return x.dense() ? x : copy(x);
    }

    /** Returns the elements in the same order under another shape, copying them if their strides need that. */
    default View reshape(View x, Size... shape) {
        View view = x.reshaped(shape);
        return view != null ? view : copy(x).reshape(shape);
    }

    /** Returns {@code x} as a matrix whose columns are its last dimension. */
    default View rows(View x) {
        return reshape(x, Shapes.count(Shapes.ending(x.extents(), 1)), x.dim(-1));
    }
}
