package dev.isomer.tensor.ir;

import dev.isomer.tensor.kernel.Site;
import dev.isomer.tensor.memory.TensorType;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.sizes.Shapes;
import dev.isomer.tensor.sizes.Size;
import java.util.List;

/** The ops that compute nothing. Each gives its input's elements under other indices, and is lowered to strides. */
public sealed interface ViewOp extends TensorOp.Single {
    /** The elements in the same order. Where no strides can say so, they are copied. */
    record Reshape(List<Size> shape) implements ViewOp {
        @Override
        public String name() {
            return "reshape";
        }

        @Override
        public TensorType result(List<TensorType> inputs) {
            return inputs.getFirst().reshaped(Shapes.of(shape));
        }

        @Override
        public View lower(Site site, List<View> inputs, TensorType result) {
            return site.reshape(inputs.getFirst(), result.shape());
        }
    }

    /** Dimension {@code d} is the input's {@code order[d]}. */
    record Permute(List<Integer> order) implements ViewOp {
        public int[] sources() {
            return order.stream().mapToInt(Integer::intValue).toArray();
        }

        @Override
        public String name() {
            return "permute";
        }

        @Override
        public TensorType result(List<TensorType> inputs) {
            return inputs.getFirst().permuted(sources());
        }

        @Override
        public View lower(Site site, List<View> inputs, TensorType result) {
            return inputs.getFirst().permuted(sources());
        }

        @Override
        public String attributes() {
            return order.toString();
        }
    }

    /** The indices of one dimension from {@code from} up to {@code to}. */
    record Slice(int dimension, Size from, Size to) implements ViewOp {
        @Override
        public String name() {
            return "slice";
        }

        @Override
        public TensorType result(List<TensorType> inputs) {
            return inputs.getFirst().sliced(dimension, from, to);
        }

        @Override
        public View lower(Site site, List<View> inputs, TensorType result) {
            return inputs.getFirst().slice(dimension, from, to);
        }

        @Override
        public String attributes() {
            return "dimension " + dimension + " from " + from.formula();
        }
    }

    /** The input repeated along new leading dimensions, and along those of extent 1. */
    record Broadcast(List<Size> shape) implements ViewOp {
        @Override
        public String name() {
            return "broadcastTo";
        }

        @Override
        public TensorType result(List<TensorType> inputs) {
            return inputs.getFirst().broadcastTo(Shapes.of(shape));
        }

        @Override
        public View lower(Site site, List<View> inputs, TensorType result) {
            return inputs.getFirst().broadcastTo(result.shape());
        }
    }
}
