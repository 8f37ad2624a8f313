package dev.isomer.models.onnx.ops;

import dev.isomer.compiler.ElementType;
import dev.isomer.formats.onnx.NodeAttributes;
import dev.isomer.models.onnx.ops.OnnxValue.Basis;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.Tensor;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** A sequence of tensors of one type. It is immutable, but shares its list with those that only add to its end. One thread uses it. */
final class TensorSequence implements RunValue {
    /** About what a tensor's own objects take of the heap. */
    private static final int OVERHEAD = 512;

    private final List<OnnxValue> shared;
    private final int size;
    private final double bytes;

    TensorSequence() {
        this(new ArrayList<>(), 0);
    }

    private TensorSequence(List<OnnxValue> shared, double bytes) {
        this.shared = shared;
        this.size = shared.size();
        this.bytes = bytes;
    }

    static TensorSequence of(Stream<OnnxValue> tensors, Context context) {
        TensorSequence[] sequence = {new TensorSequence()};
        tensors.forEachOrdered(x -> sequence[0] = sequence[0].plus(x, context));
        return sequence[0];
    }

    /** Refuses sequences, or the values of a loop, that have grown by so many bytes, before the heap ends. */
    static void requireRoom(double bytes, Context context) {
        long most = Math.min(Runtime.getRuntime().maxMemory() / 4, context.memoryLimit());
        if (bytes > most) {
            throw new IsomerException(
                    Reason.TOO_LONG,
                    "the values that it gathers have grown past " + most
                            + " bytes, which is a quarter of the heap, or the context's memory limit");
        }
    }

    int size() {
        return size;
    }

    @Override
    public double bytes() {
        return bytes;
    }

    OnnxValue get(int position) {
        return shared.get(position);
    }

    Stream<OnnxValue> stream() {
        return IntStream.range(0, size).mapToObj(shared::get);
    }

    /** Returns it with one more tensor at its end. */
    TensorSequence plus(OnnxValue x, Context context) {
        if (size > 0 && x.type() != get(0).type()) {
            throw new IsomerException(
                    Reason.INVALID_INPUT, "a sequence of " + get(0).type() + " cannot hold " + x.type());
        }
        double more = OVERHEAD + x.bytes();
        requireRoom(bytes + more, context);
        List<OnnxValue> list = shared.size() == size ? shared : new ArrayList<>(shared.subList(0, size));
        list.add(x);
        return new TensorSequence(list, bytes + more);
    }

    /** Returns its tensors joined along an axis, which is a new one if they are {@code stacked}. */
    OnnxValue joined(int axis, boolean stacked, Context context) {
        OnnxNode.require(size > 0, "it has no tensors to join");
        int along = NodeAttributes.dimension(axis, get(0).tensor().rank() + (stacked ? 1 : 0));
        long[] shape = (stacked ? get(0).tensor().unsqueeze(along) : get(0).tensor()).shape();
        shape[along] = 0;
        // A float16 is held in 32 bits once it has been computed with.
        ElementType element = stream()
                .map(x -> x.tensor().type())
                .max(Comparator.comparingInt(ElementType::bytes))
                .orElseThrow();
        List<Tensor> pieces = new ArrayList<>();
        long length = 0;
        for (OnnxValue x : shared.subList(0, size)) {
            Tensor piece = x.tensor().type() == element ? x.tensor() : context.convert(x.tensor(), element);
            piece = stacked && piece.rank() + 1 == shape.length ? piece.unsqueeze(along) : piece;
            if (x.tensor().rank() != get(0).tensor().rank()
                    || !Arrays.equals(piece.slice(along, 0, 0).shape(), shape)) {
                throw new IsomerException(
                        Reason.INVALID_INPUT, "it cannot join " + get(0).tensor() + " and " + x.tensor());
            }
            pieces.add(piece);
            length += piece.shape(along);
        }
        shape[along] = length;
        Tensor whole = Tensor.zeros(element, shape);
        long start = 0;
        for (Tensor piece : pieces) {
            whole.slice(along, start, start + piece.shape(along)).copyFrom(piece);
            start += piece.shape(along);
        }
        return new OnnxValue(get(0).type(), whole, Basis.KNOWN);
    }
}
