package dev.isomer.models.onnx.file;

import dev.isomer.formats.onnx.DataType;
import dev.isomer.formats.onnx.ModelProto;
import dev.isomer.formats.onnx.TensorProto;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.tensor.Tensor;
import java.lang.foreign.Arena;
import java.nio.file.Path;

/** A {@link TensorProto} as a tensor. */
public record TensorFile(DataType type, Tensor tensor) {
    private static final int MOST_LISTED = 1 << 24;

    /** Returns a list that is to be read on the host, or refuses one that is too long for that. */
    public static Tensor listed(Tensor list) {
        if (list.size() > MOST_LISTED) {
            throw new IsomerException(
                    Reason.TOO_LONG, "it takes a list of " + list.size() + " numbers, and the limit is " + MOST_LISTED);
        }
        return list;
    }

    /** Reads a {@code .pb} file of one tensor into memory. */
    public static TensorFile read(Path file) {
        try (Arena arena = Arena.ofConfined()) {
            TensorFile stored = of(TensorProto.map(file, arena));
            return new TensorFile(stored.type, Tensor.copyOf(stored.tensor));
        } catch (InternalError fault) {
            throw ModelProto.shrunk(file.toString(), fault);
        }
    }

    /** Returns a view of the elements, which may still lie in the file. */
    public static TensorFile of(TensorProto proto) {
        long[] shape = proto.shape().stream().mapToLong(Long::longValue).toArray();
        return new TensorFile(proto.type(), Tensor.wrap(proto.data(), StorageTypes.of(proto.type()), shape));
    }
}
