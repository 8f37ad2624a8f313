package dev.isomer.formats.onnx;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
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
    public static final int BOOL = 9;
    public static final int DOUBLE = 11;
    public static final int BFLOAT16 = 16;

    private final int opset;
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
        this.opset = opset;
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

    /** Adds an initializer, and returns its name. */
    public String constant(int type, byte[] raw, long... shape) {
        String name = "t" + names++;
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
        String name = "t" + names++;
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

    /** Each attribute is a whole number, a Float, a String or a long[]. */
    public String op(String op, Map<String, ?> attributes, String... inputs) {
        String name = "t" + names++;
        node(op, List.of(inputs), List.of(name), attributes);
        return name;
    }

    public void node(String op, List<String> inputs, List<String> outputs, Map<String, ?> attributes) {
        Message node = new Message();
        inputs.forEach(name -> node.put(1, name));
        outputs.forEach(name -> node.put(2, name));
        node.put(4, op);
        new TreeMap<>(attributes).forEach((name, value) -> {
            int kind = value instanceof Float ? 1 : value instanceof Number ? 2 : value instanceof String ? 3 : 7;
            node.put(5, new Message().put(1, name).put(kind + 1, value).put(20, kind));
        });
        graph.put(1, node);
    }

    public byte[] toBytes() {
        return new Message()
                .put(1, 8)
                .put(7, graph)
                .put(8, new Message().put(2, opset))
                .out
                .toByteArray();
    }

    public Path write(Path file) {
        try {
            return Files.write(file, toBytes());
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
