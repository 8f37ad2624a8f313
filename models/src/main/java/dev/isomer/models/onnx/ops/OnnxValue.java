package dev.isomer.models.onnx.ops;

import dev.isomer.compiler.ElementType;
import dev.isomer.formats.onnx.DataType;
import dev.isomer.formats.onnx.TensorProto;
import dev.isomer.formats.onnx.ValueInfo;
import dev.isomer.models.onnx.file.StorageTypes;
import dev.isomer.models.onnx.file.TensorFile;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.Dim;
import dev.isomer.tensor.Ops;
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.Weights;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/**
 * A tensor of a graph.
 *
 * @param basis what decides its elements
 * @param symbols its elements, if they are sizes that vary from run to run, even as float32; the tensor then only gives their shape
 * @param unrounded for the result of a {@code Cast} to float16, the input of that
 * @param packed the weights as their reader takes them; the tensor then only gives their shape
 */
record OnnxValue(
        DataType type,
        Tensor tensor,
        Basis basis,
        List<Dim> symbols,
        @Nullable Tensor unrounded,
        @Nullable Weights packed)
        implements RunValue {
    static final Set<DataType> SIZE_TYPES = Set.of(DataType.INT64, DataType.INT32, DataType.BOOL);
    static final int MOST_SIZES = 64;

    /** Up to here, a float32 holds every whole number. */
    static final int MOST_WHOLE = 1 << 24;

    /** Exporters write 2⁶³ − 1 for "to the end". This means the same, and leaves room for arithmetic. */
    private static final long FAR = 1L << 61;

    /** Only the elements of a known value exist before the program runs. The others follow from its inputs' shapes, or elements. */
    enum Basis {
        KNOWN,
        SHAPES,
        ELEMENTS
    }

    OnnxValue(DataType type, Tensor tensor, Basis basis) {
        this(type, tensor, basis, List.of(), null, null);
    }

    boolean known() {
        return basis == Basis.KNOWN;
    }

    static OnnxValue of(TensorProto proto) {
        Tensor x = TensorFile.of(proto).tensor();
        if (proto.type() != DataType.BOOL) {
            return new OnnxValue(proto.type(), x, Basis.KNOWN);
        }
        return of(proto.type(), LongStream.of(x.toLongArray()).map(Long::signum), x.shape());
    }

    /** Returns what is left of a constant that has been packed. */
    static OnnxValue shapeOnly(DataType type, @Nullable Weights packed, long... shape) {
        Tensor none = Tensor.zeros(StorageTypes.of(type)).broadcastTo(shape);
        return new OnnxValue(type, none, Basis.KNOWN, List.of(), null, packed);
    }

    /** Returns sizes as a value, which is known if none of them varies. */
    static OnnxValue of(DataType type, List<Dim> sizes, long... shape) {
        boolean constant = sizes.stream().allMatch(Dim::isConstant);
        OnnxValue value = of(type, sizes.stream().mapToLong(size -> constant ? size.value() : 0), shape);
        return constant ? value : new OnnxValue(type, value.tensor, Basis.SHAPES, sizes, null, null);
    }

    static OnnxValue of(DataType type, LongStream numbers, long... shape) {
        long[] all = numbers.toArray();
        if (type == DataType.FLOAT32) {
            float[] floats = new float[all.length];
            IntStream.range(0, all.length).forEach(i -> floats[i] = (float) all[i]);
            return new OnnxValue(type, Tensor.wrap(floats, shape), Basis.KNOWN);
        }
        Tensor x = type == DataType.INT64 ? Tensor.wrap(all, shape) : Tensor.copyOf(all, shape);
        return new OnnxValue(type, x, Basis.KNOWN);
    }

    static OnnxValue of(boolean truth) {
        return new OnnxValue(DataType.BOOL, Tensor.wrap(new int[] {truth ? 1 : 0}), Basis.KNOWN);
    }

    /** Returns a tensor from outside as it is held between nodes. */
    static OnnxValue given(Ops ops, DataType type, Tensor x) {
        boolean bytes = type == DataType.BOOL && x.type() == ElementType.U8;
        Tensor held = bytes ? ops.notEqual(x, Tensor.zeros(ElementType.I32)) : x;
        return new OnnxValue(type, held, ops instanceof Context ? Basis.KNOWN : Basis.ELEMENTS);
    }

    /** Returns its tensor as an output gives it. */
    Tensor stored(Ops ops, ValueInfo output) {
        if (type != output.type()) {
            throw new IsomerException(Reason.INVALID_INPUT, "the output " + output + " comes out as " + type);
        }
        Tensor y = traced(ops).tensor;
        return y.type() == StorageTypes.of(type) ? y : ops.convert(y, StorageTypes.of(type));
    }

    /** Returns the elements of a known value, if they are a few that could be symbols. */
    long @Nullable [] wholeNumbers() {
        if (type != DataType.FLOAT32 || tensor.size() > MOST_SIZES) {
            return isSizes()
                    ? numbers()
                            .map(n -> type != DataType.BOOL ? n : Long.signum(n))
                            .toArray()
                    : null;
        }
        double[] floats = tensor.toDoubleArray();
        boolean whole =
                Arrays.stream(floats).allMatch(x -> Math.abs(x) <= MOST_WHOLE && Double.compare(x, (int) x) == 0);
        return whole ? Arrays.stream(floats).mapToLong(x -> (long) x).toArray() : null;
    }

    /** Returns the {@link #dims} of a value of any type, or null if it is not whole numbers. */
    @Nullable
    List<Dim> wholeDims() {
        if (!type.isFloat() || !symbols.isEmpty()) {
            return dims();
        }
        long[] numbers = wholeNumbers();
        return numbers == null
                ? null
                : LongStream.of(numbers).mapToObj(Dim.of(0)::plus).toList();
    }

    /** Returns whether it is a few integers, known or symbolic, as shapes and the arithmetic on them are. */
    boolean isSizes() {
        return SIZE_TYPES.contains(type) && (!symbols.isEmpty() || (known() && tensor.size() <= MOST_SIZES));
    }

    /** Returns its integers, which may be negative or symbolic. */
    List<Dim> sizes() {
        return symbols.isEmpty() ? numbers().mapToObj(Dim.of(0)::plus).toList() : symbols;
    }

    /** Returns {@link #sizes}, of which none is too large to add to another. */
    List<Dim> dims() {
        return sizes().stream()
                .map(n -> n.isConstant() ? Dim.of(0).plus(Math.clamp(n.value(), -FAR, FAR)) : n)
                .toList();
    }

    LongStream numbers() {
        return LongStream.of(listed().toLongArray());
    }

    /** Returns the first element, of any type. */
    double number() {
        return type.isFloat() ? listed().toDoubleArray()[0] : (double) listed().toLongArray()[0];
    }

    /** Returns the tensor of {@link #fixed}, to be read on the host. */
    Tensor listed() {
        return TensorFile.listed(fixed().tensor);
    }

    /** Returns it with the sizes of the run at hand, for which alone the plan then is. */
    OnnxValue fixed() {
        return symbols.isEmpty() ? this : of(type, symbols.stream().mapToLong(Dim::value), tensor.shape());
    }

    /** Returns it with a tensor that holds its sizes in each run. */
    OnnxValue traced(Ops ops) {
        if (symbols.isEmpty()) {
            return this;
        }
        Tensor vector = ops.convert(ops.vectorOf(symbols), tensor.type());
        return new OnnxValue(type, vector.reshape(tensor.shape()), Basis.SHAPES, symbols, null, null);
    }
}
