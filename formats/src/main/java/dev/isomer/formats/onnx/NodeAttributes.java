package dev.isomer.formats.onnx;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/** Reads a node's attributes by type. One that is missing and has no default, or that has another type, is refused. */
public class NodeAttributes {
    private final Map<String, Object> values;

    public NodeAttributes(NodeProto node) {
        this.values = node.attributes();
    }

    public final boolean has(String name) {
        return values.containsKey(name);
    }

    private <T> T read(String name, Class<T> kind) {
        Object value = values.get(name);
        if (value == null || !kind.isInstance(value)) {
            String problem = value == null ? " is missing" : " has the wrong type";
            throw new IsomerException(Reason.INVALID_INPUT, "its attribute " + name + problem);
        }
        return kind.cast(value);
    }

    public final int integer(String name) {
        return narrow(read(name, Long.class));
    }

    public final int integer(String name, int otherwise) {
        return has(name) ? integer(name) : otherwise;
    }

    private static int narrow(long value) {
        if (value != (int) value) {
            throw new IsomerException(
                    Reason.UNSUPPORTED, "its attribute's value " + value + " does not fit in 32 bits");
        }
        return (int) value;
    }

    public final int[] integers(String name, int... otherwise) {
        if (!has(name)) {
            return otherwise;
        }
        return Arrays.stream(list(name, DataType.INT64).toArray(ValueLayout.JAVA_LONG_UNALIGNED))
                .mapToInt(NodeAttributes::narrow)
                .toArray();
    }

    /** Returns a list of floats. */
    public final float[] reals(String name, float... otherwise) {
        if (!has(name)) {
            return otherwise;
        }
        return list(name, DataType.FLOAT32).toArray(ValueLayout.JAVA_FLOAT_UNALIGNED);
    }

    private MemorySegment list(String name, DataType type) {
        TensorProto list = read(name, TensorProto.class);
        if (list.type() != type) {
            throw new IsomerException(Reason.INVALID_INPUT, "its attribute " + name + " has the wrong type");
        }
        return list.data();
    }

    /** Returns a list of strings. */
    public final List<String> texts(String name, String... otherwise) {
        return has(name) ? read(name, StringList.class).values() : List.of(otherwise);
    }

    public final boolean flag(String name, boolean otherwise) {
        return has(name) ? integer(name) != 0 : otherwise;
    }

    public final float real(String name, float otherwise) {
        return has(name) ? read(name, Float.class) : otherwise;
    }

    public final String text(String name, String otherwise) {
        if (values.get(name) instanceof StringList one && one.values().size() == 1) {
            return one.values().getFirst();
        }
        return has(name) ? read(name, String.class) : otherwise;
    }

    /** Returns the constant that a text names in lower case, which must be one of these. The first is the default. */
    public final <E extends Enum<E>> E constant(String name, E[] constants) {
        return Enum.valueOf(
                constants[0].getDeclaringClass(),
                text(name, constants[0].name()).toUpperCase(Locale.ROOT));
    }

    /** Returns the texts that name these constants. */
    public static String[] names(Enum<?>[] constants) {
        return Arrays.stream(constants)
                .map(constant -> constant.name().toLowerCase(Locale.ROOT))
                .toArray(String[]::new);
    }

    /** Returns a tensor or a list. A number gives a scalar. */
    public final TensorProto tensor(String name) {
        return switch (values.get(name)) {
            case StringList strings -> strings.tensor();
            case Long whole -> TensorProto.of(whole);
            case Float real ->
                new TensorProto("", DataType.FLOAT32, List.of(), MemorySegment.ofArray(new float[] {real}));
            case null, default -> read(name, TensorProto.class);
        };
    }

    /** Returns the dimension that an axis names among so many. A negative one counts from the end. */
    public static int dimension(int axis, int rank) {
        if (axis < -rank || axis >= rank) {
            throw new IsomerException(Reason.INVALID_INPUT, "there is no axis " + axis + " among " + rank);
        }
        return axis < 0 ? axis + rank : axis;
    }

    /** Returns the type that an attribute names. */
    public final DataType type(String name) {
        DataType type = DataType.of(integer(name));
        if (type == null) {
            throw new IsomerException(
                    Reason.UNSUPPORTED, "its " + name + " names the type " + DataType.nameOf(integer(name)));
        }
        return type;
    }
}
