package dev.isomer.formats.onnx;

import dev.isomer.formats.file.MappedFile;
import java.lang.foreign.Arena;
import java.nio.file.Path;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A {@code .pb} file of one value: a tensor, a {@code SequenceProto} or an {@code OptionalProto}.
 *
 * @param tensors null for an optional that holds nothing
 * @param strings those that the codes in its tensors of strings stand for
 */
public record ValueProto(@Nullable List<TensorProto> tensors, List<String> strings) {
    /** Maps a file, which does not itself tell what it holds. Its tensors are valid until {@code arena} closes. */
    public static ValueProto map(Path file, boolean optional, boolean sequence, Arena arena) {
        return new ModelReader(file.toString(), ExternalData.beside(file, arena))
                .value(new ProtoReader(MappedFile.map(file, arena), file.toString()), optional, sequence);
    }
}
