package dev.isomer.formats.onnx;

import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * An input or an output of a graph, as declared.
 *
 * @param shape for each dimension a number, a name, or {@code ?}; null where not even the rank is declared
 */
public record ValueInfo(
        String name, DataType type, @Nullable List<String> shape) {
    /** Stands for a dimension that has neither a number nor a name. */
    public static final String UNKNOWN = "?";

    /** Returns null for what is not a tensor of a type that is supported, and adds that to {@code unsupported}. */
    static @Nullable ValueInfo parse(ProtoReader wire, Set<String> unsupported) {
        String name = "";
        ProtoReader tensor = null;
        String kind = "a value with no type";
        while (wire.next()) {
            if (wire.field() == 1) {
                name = wire.text();
            } else if (wire.field() == 2) {
                for (ProtoReader type = wire.message(); type.next(); ) {
                    switch (type.field()) {
                        case 1 -> tensor = type.message();
                        case 4 -> kind = "the type sequence";
                        case 5 -> kind = "the type map";
                        case 8 -> kind = "the type sparse tensor";
                        case 9 -> kind = "the type optional";
                        default -> {}
                    }
                }
            }
        }
        long code = 0;
        List<String> shape = null;
        while (tensor != null && tensor.next()) {
            if (tensor.field() == 1) {
                code = tensor.integer();
            } else if (tensor.field() == 2) {
                shape = shape(tensor.message());
            }
        }
        DataType type = DataType.of(code);
        if (type == null) {
            unsupported.add(tensor == null ? kind : "the type " + DataType.nameOf(code));
            return null;
        }
        return new ValueInfo(name, type, shape);
    }

    private static List<String> shape(ProtoReader wire) {
        List<String> shape = new ArrayList<>();
        while (wire.next()) {
            if (wire.field() == 1) {
                String extent = UNKNOWN;
                for (ProtoReader dim = wire.message(); dim.next(); ) {
                    if (dim.field() == 1) {
                        long value = dim.integer();
                        extent = value < 0 ? UNKNOWN : Long.toString(value);
                    } else if (dim.field() == 2) {
                        extent = dim.text();
                    }
                }
                if (shape.size() == 64) {
                    throw wire.malformed("a shape has more than 64 dimensions");
                }
                shape.add(extent.isEmpty() ? UNKNOWN : extent);
            }
        }
        return List.copyOf(shape);
    }

    /** Returns whether a shape has the declared rank, and the extents that are declared as numbers. */
    public boolean admits(long[] given) {
        if (shape == null) {
            return true;
        }
        boolean fits = shape.size() == given.length;
        for (int d = 0; fits && d < given.length; d++) {
            String extent = shape.get(d);
            fits = extent.equals(Long.toString(given[d])) || !extent.chars().allMatch(Character::isDigit);
        }
        return fits;
    }

    @Override
    public String toString() {
        return name + " (" + type + (shape == null ? "" : shape) + ")";
    }
}
