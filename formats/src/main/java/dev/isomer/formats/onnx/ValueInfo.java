package dev.isomer.formats.onnx;

import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * An input or an output of a graph, as declared.
 *
 * @param type that of its elements, or of its maps' values
 * @param shape for each dimension a number, a name, or {@code ?}; null where not even the rank is declared
 */
public record ValueInfo(
        String name, DataType type, @Nullable List<String> shape, Kind kind, boolean optional) {
    /** Stands for a dimension that has neither a number nor a name. */
    public static final String UNKNOWN = "?";

    /** What it holds. */
    public enum Kind {
        TENSOR,
        /** Tensors of one type. */
        SEQUENCE,
        /** A sequence of maps that have the same keys. */
        MAPS
    }

    /** Returns null for a type that is not supported, and adds that to {@code unsupported}. */
    static @Nullable ValueInfo parse(ProtoReader wire, Set<String> unsupported) {
        String name = "";
        ProtoReader type = null;
        while (wire.next()) {
            if (wire.field() == 1) {
                name = wire.text();
            } else if (wire.field() == 2) {
                type = wire.message();
            }
        }
        ProtoReader held = field(field(type, 9), 1);
        ProtoReader item = field(field(held != null ? held : type, 4), 1);
        ProtoReader mapped = field(field(item, 5), 2);
        ProtoReader inner = mapped != null ? mapped : item != null ? item : held != null ? held : type;
        ProtoReader tensor = field(inner, 1);
        long code = 0;
        List<String> shape = null;
        while (tensor != null && tensor.next()) {
            if (tensor.field() == 1) {
                code = tensor.integer();
            } else if (tensor.field() == 2) {
                shape = shape(tensor.message());
            }
        }
        DataType element = DataType.of(code);
        if (element == null || (element == DataType.STRING && (held != null || item != null))) {
            unsupported.add(tensor == null ? otherKind(inner) : "the type " + DataType.nameOf(code));
            return null;
        }
        Kind kind = mapped != null ? Kind.MAPS : item != null ? Kind.SEQUENCE : Kind.TENSOR;
        return new ValueInfo(name, element, mapped != null ? null : shape, kind, held != null);
    }

    private static String otherKind(@Nullable ProtoReader type) {
        if (field(type, 4) != null || field(type, 9) != null) {
            return "the type sequence or optional inside another";
        } else if (field(type, 5) != null) {
            return "the type map";
        }
        return field(type, 8) != null ? "the type sparse tensor" : "a value with no type";
    }

    static @Nullable ProtoReader field(@Nullable ProtoReader message, int field) {
        for (ProtoReader wire = message == null ? null : message.again(); wire != null && wire.next(); ) {
            if (wire.field() == field) {
                return wire.message();
            }
        }
        return null;
    }

    /** Returns whether a graph holds it as anything but a tensor. Maps are held as a matrix. */
    public boolean isContainer() {
        return optional || kind == Kind.SEQUENCE;
    }

    /** Returns its type, such as {@code float32} or {@code optional sequence of int64}. */
    public String typeName() {
        String holder = kind == Kind.SEQUENCE ? "sequence of " : kind == Kind.MAPS ? "maps of " : "";
        return (optional ? "optional " : "") + holder + type;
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
        return name + " (" + typeName() + (shape == null ? "" : shape) + ")";
    }
}
