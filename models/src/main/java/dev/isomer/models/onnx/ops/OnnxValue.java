package dev.isomer.models.onnx.ops;

import dev.isomer.formats.onnx.DataType;
import dev.isomer.formats.onnx.TensorProto;
import dev.isomer.models.onnx.file.TensorFile;
import dev.isomer.tensor.Dim;
import dev.isomer.tensor.Ops;
import dev.isomer.tensor.Tensor;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A tensor of a graph. A bool is 0 or 1 in 32 bits, so that it fuses like any other value, and a float16 may be held in f32.
 *
 * @param known whether its elements exist before the program runs
 * @param symbols its elements, if they are sizes that vary from run to run; the tensor then only gives their shape
 * @param unrounded for the result of a {@code Cast} to float16, the input of that
 * @param packed the weights as their reader takes them; the tensor then only gives their shape
 */
record OnnxValue(
        DataType type,
        Tensor tensor,
        boolean known,
        List<Dim> symbols,
        @Nullable Tensor unrounded,
        @Nullable Object packed) {
    /** The most integers that are taken for sizes. */
    static final int MOST_SIZES = 64;

    OnnxValue(DataType type, Tensor tensor, boolean known) {
        this(type, tensor, known, List.of(), null, null);
    }

    static OnnxValue of(TensorProto proto) {
        Tensor tensor = TensorFile.of(proto).tensor();
        if (proto.type() == DataType.BOOL) {
            tensor = Tensor.wrap(
                    Arrays.stream(tensor.toIntArray()).map(Integer::signum).toArray(), tensor.shape());
        }
        return new OnnxValue(proto.type(), tensor, true);
    }

    /** Returns sizes as a value, which is known if none of them varies. */
    static OnnxValue of(DataType type, List<Dim> sizes, long... shape) {
        if (!sizes.stream().allMatch(Dim::isConstant)) {
            return new OnnxValue(type, of(type, new long[sizes.size()], shape).tensor, false, sizes, null, null);
        }
        return of(type, sizes.stream().mapToLong(Dim::value).toArray(), shape);
    }

    static OnnxValue of(DataType type, long[] values, long... shape) {
        return new OnnxValue(
                type, type == DataType.INT64 ? Tensor.wrap(values, shape) : Tensor.copyOf(values, shape), true);
    }

    /** Returns any number as a size. */
    static Dim size(long number) {
        return Dim.of(0).plus(number);
    }

    static boolean holdsSizes(DataType type) {
        return type == DataType.INT64 || type == DataType.INT32 || type == DataType.BOOL;
    }

    /** Returns whether it is a few integers, known or symbolic, as shapes and the arithmetic on them are. */
    boolean isSizes() {
        return !symbols.isEmpty() || (known && packed == null && holdsSizes(type) && tensor.size() <= MOST_SIZES);
    }

    List<Dim> sizes() {
        return symbols.isEmpty()
                ? Arrays.stream(tensor.toLongArray()).mapToObj(OnnxValue::size).toList()
                : symbols;
    }

    /** Returns it with the sizes of the run at hand, for which alone the plan then is. */
    OnnxValue fixed() {
        return symbols.isEmpty()
                ? this
                : of(type, symbols.stream().mapToLong(Dim::value).toArray(), tensor.shape());
    }

    /** Returns it with a tensor that holds its sizes in each run. */
    OnnxValue traced(Ops ops) {
        if (symbols.isEmpty()) {
            return this;
        }
        Tensor held = ops.convert(ops.vectorOf(symbols), tensor.type()).reshape(tensor.shape());
        return new OnnxValue(type, held, false, symbols, null, null);
    }

    /** Returns the first element of a known value. */
    double number() {
        return type.isFloat() ? tensor.toDoubleArray()[0] : (double) tensor.toLongArray()[0];
    }
}
