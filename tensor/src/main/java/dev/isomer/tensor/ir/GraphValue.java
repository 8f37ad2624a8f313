package dev.isomer.tensor.ir;

import dev.isomer.compiler.ElementType;
import dev.isomer.tensor.Dim;
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.memory.TensorType;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.sizes.Shapes;
import dev.isomer.tensor.sizes.Size;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.List;

/** A {@link Tensor} in a graph's definition: an input, a state, or a node's result. It has a type, and no elements. */
public final class GraphValue implements Tensor {
    private final IrBuilder builder;
    private final TensorType signature;

    GraphValue(IrBuilder builder, TensorType signature) {
        this.builder = builder;
        this.signature = signature;
    }

    IrBuilder builder() {
        return builder;
    }

    public TensorType signature() {
        return signature;
    }

    @Override
    public ElementType type() {
        return signature.element();
    }

    @Override
    public int rank() {
        return signature.rank();
    }

    @Override
    public List<Dim> dims() {
        return List.copyOf(signature.dims());
    }

    @Override
    public Size dim(int dimension) {
        return signature.dim(dimension);
    }

    /** Lowering chooses the real ones, and no result depends on them. */
    @Override
    public long[] strides() {
        return Shapes.values(Shapes.denseStrides(signature.shape()));
    }

    private GraphValue view(ViewOp op) {
        return builder.add(op.name(), op, List.of(this)).getFirst();
    }

    @Override
    public GraphValue reshape(long... shape) {
        return reshape(List.of(Shapes.of(shape)));
    }

    @Override
    public GraphValue reshape(List<? extends Dim> shape) {
        return view(new ViewOp.Reshape(List.of(Shapes.of(shape))));
    }

    @Override
    public GraphValue transpose(int first, int second) {
        return permute(signature.swapping(first, second));
    }

    @Override
    public GraphValue permute(int... order) {
        return view(
                new ViewOp.Permute(Arrays.stream(signature.order(order)).boxed().toList()));
    }

    @Override
    public GraphValue slice(int dimension, long from, long to) {
        return slice(dimension, Size.constant(from), Size.constant(to));
    }

    @Override
    public GraphValue slice(int dimension, Dim from, Dim to) {
        return view(new ViewOp.Slice(signature.dimension(dimension), (Size) from, (Size) to));
    }

    @Override
    public GraphValue broadcastTo(long... shape) {
        return broadcastTo(List.of(Shapes.of(shape)));
    }

    @Override
    public GraphValue broadcastTo(List<? extends Dim> shape) {
        return view(new ViewOp.Broadcast(List.of(Shapes.of(shape))));
    }

    @Override
    public MemorySegment segment() {
        throw View.noElements();
    }

    @Override
    public float[] toFloatArray() {
        throw View.noElements();
    }

    @Override
    public int[] toIntArray() {
        throw View.noElements();
    }

    @Override
    public double[] toDoubleArray() {
        throw View.noElements();
    }

    @Override
    public long[] toLongArray() {
        throw View.noElements();
    }

    @Override
    public String digest() {
        throw View.noElements();
    }

    @Override
    public String toString() {
        return signature.toString();
    }
}
