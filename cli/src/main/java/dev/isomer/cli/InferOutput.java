package dev.isomer.cli;

import dev.isomer.compiler.ElementType;
import dev.isomer.formats.json.JsonText;
import dev.isomer.models.OnnxModel.Port;
import dev.isomer.tensor.Tensor;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A tensor among an ONNX model's outputs.
 *
 * @param port its own name, and the type of its elements
 * @param tensor for maps, a row for each; for strings, the bytes of their JSON
 * @param plain the strings or the maps, as JSON holds them
 */
record InferOutput(Port port, Tensor tensor, @Nullable Object plain) {
    /** Returns one for each tensor of a sequence, and none for an optional that is empty. */
    static Stream<InferOutput> of(Port port, Object value) {
        Port element = InputFiles.element(port, port.name());
        if (value instanceof Optional<?> optional) {
            return optional.stream().flatMap(held -> of(port, held));
        } else if (value instanceof Tensor tensor) {
            return Stream.of(new InferOutput(element, tensor, null));
        } else if (port.type().startsWith("maps") && value instanceof List<?> rows) {
            return Stream.of(maps(element, rows));
        } else if (InputFiles.isSequence(port) && value instanceof List<?> list) {
            return IntStream.range(0, list.size())
                    .boxed()
                    .flatMap(i -> of(InputFiles.element(port, port.name() + "[" + i + "]"), list.get(i)));
        }
        byte[] json = JsonText.exact(value);
        return Stream.of(
                new InferOutput(port, Tensor.wrap(MemorySegment.ofArray(json), ElementType.U8, json.length), value));
    }

    private static InferOutput maps(Port port, List<?> rows) {
        List<Map<String, Object>> maps = new ArrayList<>();
        List<Object> values = new ArrayList<>();
        for (Object row : rows) {
            maps.add(new LinkedHashMap<>());
            ((Map<?, ?>) row).forEach((key, value) -> {
                maps.getLast().put(key.toString(), Float.isFinite((Float) value) ? value : value.toString());
                values.add(value);
            });
        }
        float[] matrix = new float[values.size()];
        IntStream.range(0, matrix.length).forEach(i -> matrix[i] = (Float) values.get(i));
        return new InferOutput(port, Tensor.wrap(matrix, rows.size(), matrix.length / Math.max(1, rows.size())), maps);
    }

    boolean isStrings() {
        return port.type().equals("string");
    }
}
