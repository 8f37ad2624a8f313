package dev.isomer.formats.onnx;

import java.lang.foreign.MemorySegment;
import java.util.List;

/**
 * An attribute that is a list of strings.
 *
 * @param codes where each is among {@link ModelProto#strings}
 */
public record StringList(List<String> values, List<Integer> codes) {
    /** Returns it as a vector of strings. */
    TensorProto tensor() {
        int[] data = codes.stream().mapToInt(Integer::intValue).toArray();
        return new TensorProto("", DataType.STRING, List.of((long) data.length), MemorySegment.ofArray(data));
    }
}
