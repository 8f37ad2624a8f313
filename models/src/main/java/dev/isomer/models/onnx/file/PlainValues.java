package dev.isomer.models.onnx.file;

import dev.isomer.formats.onnx.ValueInfo;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.tensor.Tensor;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/** Turns the strings of one run into the codes that a graph holds them as, and codes and matrices back into strings and maps. */
public final class PlainValues {
    private final List<String> known;
    private final Map<String, Integer> knownCodes;

    /** The run's own strings, whose codes follow the model's. */
    private final List<String> added = new ArrayList<>();

    private final Map<String, Integer> addedCodes = new HashMap<>();

    /** Takes the strings of a model. */
    public PlainValues(List<String> strings) {
        this(strings, new HashMap<>());
        strings.forEach(text -> knownCodes.putIfAbsent(text, knownCodes.size()));
    }

    private PlainValues(List<String> known, Map<String, Integer> knownCodes) {
        this.known = known;
        this.knownCodes = knownCodes;
    }

    /** Returns one for a new run. */
    public PlainValues fresh() {
        return new PlainValues(known, knownCodes);
    }

    /** Returns the codes of a string, or of lists of them that are nested as deep as the tensor has dimensions. */
    public Tensor encode(ValueInfo port, Object strings) {
        List<Long> shape = new ArrayList<>();
        List<?> level = List.of(strings);
        while (!level.isEmpty() && level.getFirst() instanceof List<?> first && shape.size() <= Byte.SIZE) {
            List<Object> next = new ArrayList<>();
            for (Object item : level) {
                if (!(item instanceof List<?> list) || list.size() != first.size()) {
                    throw notStrings(port);
                }
                next.addAll(list);
            }
            shape.add((long) first.size());
            level = next;
        }
        int[] codes = new int[level.size()];
        for (int i = 0; i < codes.length; i++) {
            if (!(level.get(i) instanceof String text)) {
                throw notStrings(port);
            }
            codes[i] = code(text);
        }
        return Tensor.wrap(codes, shape.stream().mapToLong(Long::longValue).toArray());
    }

    private static IsomerException notStrings(ValueInfo port) {
        return new IsomerException(
                Reason.INVALID_INPUT,
                "the input " + port + " must be a string, or nested lists of them of equal lengths");
    }

    private int code(String text) {
        Integer code = knownCodes.get(text);
        return code != null
                ? code
                : addedCodes.computeIfAbsent(text, _ -> {
                    added.add(text);
                    return known.size() + added.size() - 1;
                });
    }

    /** Returns what {@link #encode} would take. */
    public Object decode(Tensor codes) {
        List<?> level = IntStream.of(TensorFile.listed(codes).toIntArray())
                .mapToObj(this::text)
                .toList();
        for (int d = codes.rank() - 1; d >= 0; d--) {
            List<?> inner = level;
            int length = (int) codes.shape(d);
            long lists = TensorFile.listed(Tensor.zeros(codes.type()).broadcastTo(Arrays.copyOf(codes.shape(), d)))
                    .size();
            level = IntStream.range(0, (int) lists)
                    .mapToObj(i -> inner.subList(i * length, (i + 1) * length))
                    .toList();
        }
        return level.getFirst();
    }

    private String text(int code) {
        if (code < 0 || code >= known.size() + added.size()) {
            throw new IsomerException(Reason.INVALID_INPUT, "no string has the code " + code);
        }
        return code < known.size() ? known.get(code) : added.get(code - known.size());
    }

    /** Returns a map for each row of a matrix, which has a column for each key. */
    public static List<Map<Object, Float>> maps(Tensor rows, List<?> keys) {
        float[] values = TensorFile.listed(rows).toFloatArray();
        List<Map<Object, Float>> maps = new ArrayList<>();
        for (int i = 0; i < values.length; i++) {
            if (i % keys.size() == 0) {
                maps.add(new LinkedHashMap<>());
            }
            maps.getLast().put(keys.get(i % keys.size()), values[i]);
        }
        return maps;
    }
}
