package dev.isomer.formats.onnx;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** Writes small ONNX models. */
public final class OnnxWriter {
    public static final int FLOAT = 1;
    public static final int UINT8 = 2;
    public static final int INT8 = 3;
    public static final int INT32 = 6;
    public static final int INT64 = 7;
    public static final int STRING = 8;
    public static final int BOOL = 9;
    public static final int DOUBLE = 11;
    public static final int COMPLEX64 = 14;
    public static final int BFLOAT16 = 16;

    private final OnnxWriter root;
    private final Map<String, Integer> opsets = new TreeMap<>();
    private final List<Message> functions = new ArrayList<>();
    private final List<Message> nodes = new ArrayList<>();
    private final Message graph = new Message();
    private int names;

    /** Fields, as they go on the wire. */
    private static final class Message {
        private final ByteArrayOutputStream out = new ByteArrayOutputStream();

        private void varint(long value) {
            long rest = value;
            for (; rest >>> 7 != 0; rest >>>= 7) {
                out.write((int) rest | 0x80);
            }
            out.write((int) rest);
        }

        Message put(int field, Object value) {
            switch (value) {
                case Float real -> {
                    varint(field << 3 | 5);
                    out.writeBytes(bytes(new float[] {real}));
                }
                case Number whole -> {
                    varint((long) field << 3);
                    varint(whole.longValue());
                }
                case String text -> put(field, text.getBytes(StandardCharsets.UTF_8));
                case Message inner -> put(field, inner.out.toByteArray());
                case long[] list -> Arrays.stream(list).forEach(number -> put(field, number));
                default -> {
                    varint(field << 3 | 2);
                    varint(((byte[]) value).length);
                    out.writeBytes((byte[]) value);
                }
            }
            return this;
        }
    }

    public OnnxWriter(int opset) {
        root = this;
        opsets.put("", opset);
    }

    private OnnxWriter(OnnxWriter root) {
        this.root = root;
    }

    public static byte[] bytes(float[] values) {
        ByteBuffer buffer = ByteBuffer.allocate(4 * values.length).order(ByteOrder.LITTLE_ENDIAN);
        buffer.asFloatBuffer().put(values);
        return buffer.array();
    }

    private static Message stored(String name, int type, byte[] raw, long... shape) {
        return new Message().put(1, shape).put(2, type).put(8, name).put(9, raw);
    }

    /** Returns a {@code .pb} file of one tensor. */
    public static byte[] tensor(int type, byte[] raw, long... shape) {
        return stored("", type, raw, shape).out.toByteArray();
    }

    private static Message declared(String name, int type, Object... shape) {
        Message dimensions = new Message();
        for (Object extent : shape) {
            dimensions.put(1, new Message().put(extent instanceof String ? 2 : 1, extent));
        }
        return new Message()
                .put(1, name)
                .put(2, new Message().put(1, new Message().put(1, type).put(2, dimensions)));
    }

    /** Declares an input, whose extents are numbers or names, and returns its name. */
    public String input(String name, int type, Object... shape) {
        graph.put(11, declared(name, type, shape));
        return name;
    }

    /** Makes a value the output called {@code name}. */
    public OnnxWriter output(String name, String value, int type, Object... shape) {
        node("Identity", List.of(value), List.of(name), Map.of());
        graph.put(12, declared(name, type, shape));
        return this;
    }

    private static Message sequenceOf(String name, Message type) {
        return new Message().put(1, name).put(2, new Message().put(4, new Message().put(1, type)));
    }

    /** Declares an input and an output that are sequences of floats. */
    public OnnxWriter sequences(String input, String output) {
        Message floats = new Message().put(1, new Message().put(1, FLOAT));
        graph.put(11, sequenceOf(input, floats)).put(12, sequenceOf(output, floats));
        return this;
    }

    /** Declares an output that is a sequence of maps from strings to floats. */
    public OnnxWriter mapsOutput(String name) {
        Message floats = new Message().put(1, new Message().put(1, FLOAT));
        graph.put(
                12,
                sequenceOf(
                        name, new Message().put(5, new Message().put(1, STRING).put(2, floats))));
        return this;
    }

    /** Adds an initializer, and returns its name. */
    public String constant(int type, byte[] raw, long... shape) {
        String name = "t" + root.names++;
        graph.put(5, stored(name, type, raw, shape));
        return name;
    }

    public String floats(float[] values, long... shape) {
        return constant(FLOAT, bytes(values), shape);
    }

    public String scalar(float value) {
        return floats(new float[] {value});
    }

    /** Adds a vector of int64. */
    public String longs(long... values) {
        ByteBuffer buffer = ByteBuffer.allocate(8 * values.length).order(ByteOrder.LITTLE_ENDIAN);
        buffer.asLongBuffer().put(values);
        return constant(INT64, buffer.array(), values.length);
    }

    /** Adds floats that lie in another file. */
    public String external(String location, long offset, long... shape) {
        String name = "t" + root.names++;
        graph.put(
                5,
                new Message()
                        .put(1, shape)
                        .put(2, FLOAT)
                        .put(8, name)
                        .put(13, new Message().put(1, "location").put(2, location))
                        .put(13, new Message().put(1, "offset").put(2, Long.toString(offset)))
                        .put(14, 1));
        return name;
    }

    /** Adds a node with one output, and returns the name of that. */
    public String op(String op, String... inputs) {
        return op(op, Map.of(), inputs);
    }

    /** Each attribute is a whole number, a Float, a String, a long[], a float[], a String[], a {@link #subgraph} or a {@link Reference}. */
    public String op(String op, Map<String, ?> attributes, String... inputs) {
        String name = "t" + root.names++;
        node(op, List.of(inputs), List.of(name), attributes);
        return name;
    }

    public void node(String op, List<String> inputs, List<String> outputs, Map<String, ?> attributes) {
        Message node = new Message();
        inputs.forEach(name -> node.put(1, name));
        outputs.forEach(name -> node.put(2, name));
        qualify(node, op, 4, 7, 8);
        new TreeMap<>(attributes).forEach((name, value) -> node.put(5, attribute(name, value)));
        nodes.add(node);
    }

    /** Takes apart a name such as {@code com.microsoft.Gelu} or {@code local.f:overload}. */
    private void qualify(Message message, String op, int nameField, int domainField, int overloadField) {
        String[] parts = op.split(":", -1);
        int dot = parts[0].lastIndexOf('.');
        message.put(nameField, parts[0].substring(dot + 1));
        if (dot > 0) {
            message.put(domainField, parts[0].substring(0, dot));
            root.opsets.putIfAbsent(parts[0].substring(0, dot), 1);
        }
        if (parts.length > 1) {
            message.put(overloadField, parts[1]);
        }
    }

    private static Message attribute(String name, Object value) {
        Message attribute = new Message().put(1, name);
        return switch (value) {
            case Float _ -> attribute.put(2, value).put(20, 1);
            case Number _ -> attribute.put(3, value).put(20, 2);
            case String _ -> attribute.put(4, value).put(20, 3);
            case OnnxWriter body -> attribute.put(6, body.graph()).put(20, 5);
            case float[] list -> attribute.put(7, bytes(list)).put(20, 6);
            case String[] list -> {
                Arrays.stream(list).forEach(text -> attribute.put(9, text));
                yield attribute.put(20, 8);
            }
            case Reference reference -> attribute.put(21, reference.attribute());
            default -> attribute.put(8, value).put(20, 7);
        };
    }

    /** An attribute in a function that takes the value of one of the call. */
    public record Reference(String attribute) {}

    /** Sets the version of another domain, which is otherwise 1. */
    public OnnxWriter opset(String domain, int version) {
        root.opsets.put(domain, version);
        return this;
    }

    /** Returns a writer for a branch, a loop's body or a function. */
    public OnnxWriter subgraph() {
        return new OnnxWriter(root);
    }

    /** Defines a function, whose nodes are those of {@code body}. */
    public void function(
            String op, List<String> inputs, List<String> outputs, Map<String, ?> defaults, OnnxWriter body) {
        Message function = new Message();
        qualify(function, op, 1, 10, 13);
        inputs.forEach(name -> function.put(4, name));
        outputs.forEach(name -> function.put(5, name));
        body.nodes.forEach(node -> function.put(7, node));
        new TreeMap<>(defaults).forEach((name, value) -> function.put(11, attribute(name, value)));
        root.functions.add(function);
    }

    private Message graph() {
        Message whole = new Message();
        nodes.forEach(node -> whole.put(1, node));
        whole.out.writeBytes(graph.out.toByteArray());
        return whole;
    }

    public byte[] toBytes() {
        Message model = new Message().put(1, 8).put(7, graph());
        opsets.forEach(
                (domain, version) -> model.put(8, new Message().put(1, domain).put(2, version)));
        functions.forEach(function -> model.put(25, function));
        return model.out.toByteArray();
    }

    public Path write(Path file) {
        try {
            return Files.write(file, toBytes());
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
