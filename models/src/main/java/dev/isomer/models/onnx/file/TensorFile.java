package dev.isomer.models.onnx.file;

import dev.isomer.formats.onnx.DataType;
import dev.isomer.formats.onnx.ModelProto;
import dev.isomer.formats.onnx.TensorProto;
import dev.isomer.formats.onnx.ValueProto;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.tensor.Tensor;
import java.lang.foreign.Arena;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Function;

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

    /** Reads a {@code .pb} file of one tensor of numbers into memory. */
    public static TensorFile read(Path file) {
        return read(file, false, false, value -> {
            TensorFile stored = copies(value).getFirst();
            if (stored.type == DataType.STRING) {
                throw new IsomerException(Reason.INVALID_INPUT, file + " holds strings, in place of numbers.");
            }
            return stored;
        });
    }

    /** Reads a {@code .pb} file of a value whose type has this name, as {@code OnnxModel.evaluate} takes it. */
    public static Object read(Path file, String typeName) {
        boolean optional = typeName.startsWith("optional ");
        boolean sequence = typeName.contains("sequence of ");
        return read(file, optional, sequence, value -> {
            List<Object> items = new ArrayList<>();
            for (TensorFile stored : copies(value)) {
                if (!(" " + typeName).endsWith(" " + stored.type)) {
                    throw new IsomerException(
                            Reason.INVALID_INPUT, file + " holds " + stored.type + ", in place of " + typeName + ".");
                }
                boolean strings = stored.type == DataType.STRING;
                items.add(strings ? new PlainValues(value.strings()).decode(stored.tensor) : stored.tensor);
            }
            Optional<Object> held =
                    value.tensors() == null ? Optional.empty() : Optional.of(sequence ? items : items.getFirst());
            return optional ? held : held.orElseThrow();
        });
    }

    private static <T> T read(Path file, boolean optional, boolean sequence, Function<ValueProto, T> copy) {
        try (Arena arena = Arena.ofConfined()) {
            return copy.apply(ValueProto.map(file, optional, sequence, arena));
        } catch (InternalError fault) {
            throw ModelProto.shrunk(file.toString(), fault);
        }
    }

    private static List<TensorFile> copies(ValueProto value) {
        return Objects.requireNonNullElse(value.tensors(), List.<TensorProto>of()).stream()
                .map(proto -> new TensorFile(proto.type(), Tensor.copyOf(of(proto).tensor)))
                .toList();
    }

    /** Returns a view of the elements, which may still lie in the file. */
    public static TensorFile of(TensorProto proto) {
        long[] shape = proto.shape().stream().mapToLong(Long::longValue).toArray();
        return new TensorFile(proto.type(), Tensor.wrap(proto.data(), StorageTypes.of(proto.type()), shape));
    }
}
