package dev.isomer.models.onnx.file;

import dev.isomer.compiler.ElementType;
import dev.isomer.formats.onnx.DataType;
import dev.isomer.formats.onnx.ModelProto;
import dev.isomer.formats.onnx.TensorProto;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.memory.Views;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.file.Path;

/**
 * A {@link TensorProto} as a tensor.
 *
 * @param tensor its elements, which may still lie in the file
 * @param clipped an int64 element that 32 bits cannot hold, and that stands as the nearest one that they can; or 0
 */
public record TensorFile(String name, DataType type, View tensor, long clipped) {
    /** Reads a {@code .pb} file of one tensor into memory. */
    public static TensorFile read(Path file) {
        try (Arena arena = Arena.ofConfined()) {
            TensorFile stored = of(TensorProto.map(file, arena));
            if (stored.clipped != 0) {
                throw new IsomerException(
                        Reason.UNSUPPORTED,
                        file + " holds the int64 value " + stored.clipped + ", but a tensor's integers have 32 bits.");
            }
            return new TensorFile(stored.name, stored.type, Views.denseCopy(stored.tensor), 0);
        } catch (InternalError fault) {
            throw ModelProto.shrunk(file.toString(), fault);
        }
    }

    /** Returns a view of the elements, or a copy of those that are int64. */
    public static TensorFile of(TensorProto proto) {
        long[] shape = proto.shape().stream().mapToLong(Long::longValue).toArray();
        DataType type = proto.type();
        if (type != DataType.INT64) {
            return new TensorFile(
                    proto.name(), type, (View) Tensor.wrap(proto.data(), StorageTypes.of(type), shape), 0);
        }
        MemorySegment narrow = TensorProto.allocate(proto.size() * Integer.BYTES);
        long clipped = 0;
        for (long i = 0, size = proto.size(); i < size; i++) {
            long value = proto.data().getAtIndex(ValueLayout.JAVA_LONG_UNALIGNED, i);
            clipped = value == (int) value ? clipped : value;
            narrow.setAtIndex(ValueLayout.JAVA_INT, i, Math.clamp(value, Integer.MIN_VALUE, Integer.MAX_VALUE));
        }
        return new TensorFile(proto.name(), type, (View) Tensor.wrap(narrow, ElementType.I32, shape), clipped);
    }
}
