package dev.isomer.formats.gguf;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * Writes GGUF files for tests. A value's Java type picks its type in the file: {@code Byte} is INT8, {@code Short}
 * UINT16, {@code Integer} INT32, {@code Long} INT64, {@code Float}, {@code Double}, {@code Boolean}, {@code String},
 * and a {@code List} of one of these an array.
 */
public final class GgufWriter {
    @SuppressWarnings("ArrayRecordComponent") // Never compared.
    private record Stored(String name, String type, long[] shape, byte[] data, long bytes) {}

    private final Map<String, Object> metadata = new LinkedHashMap<>();
    private final List<Stored> tensors = new ArrayList<>();
    private int version = 3;

    /** Sets the version, which is otherwise 3. */
    public GgufWriter version(int version) {
        this.version = version;
        return this;
    }

    /** Sets a key. {@code general.alignment} also sets the layout. */
    public GgufWriter put(String key, Object value) {
        metadata.put(key, value);
        return this;
    }

    /** Sets several keys. */
    public GgufWriter putAll(Map<String, ?> values) {
        metadata.putAll(values);
        return this;
    }

    /** Removes a key. */
    public GgufWriter remove(String key) {
        metadata.remove(key);
        return this;
    }

    /** Adds an F32 tensor, with its shape outermost first. */
    public GgufWriter tensor(String name, float[] values, long... shape) {
        ByteBuffer data = ByteBuffer.allocate(Float.BYTES * values.length).order(ByteOrder.LITTLE_ENDIAN);
        data.asFloatBuffer().put(values);
        return tensor(name, "F32", data.array(), shape);
    }

    /** Adds a tensor of a ggml type such as {@code Q4_K}, with its shape outermost first. */
    public GgufWriter tensor(String name, String type, byte[] data, long... shape) {
        tensors.add(new Stored(name, type, shape, data, data.length));
        return this;
    }

    /** Adds a tensor of zeros that is left as a hole in the file. */
    public GgufWriter hole(String name, String type, long bytes, long... shape) {
        tensors.add(new Stored(name, type, shape, new byte[0], bytes));
        return this;
    }

    /** Writes one file, and returns its path. */
    public Path write(Path file) {
        int alignment = metadata.get("general.alignment") instanceof Integer given && given > 0 ? given : 32;
        ByteArrayOutputStream header = new ByteArrayOutputStream();
        header.writeBytes("GGUF".getBytes(StandardCharsets.US_ASCII));
        number(header, version, 4);
        number(header, tensors.size(), 8);
        number(header, metadata.size(), 8);
        metadata.forEach((key, value) -> {
            value(header, key);
            number(header, type(value), 4);
            value(header, value);
        });
        long[] offsets = new long[tensors.size() + 1];
        for (int i = 0; i < tensors.size(); i++) {
            Stored tensor = tensors.get(i);
            value(header, tensor.name);
            number(header, tensor.shape.length, 4);
            for (int axis = tensor.shape.length - 1; axis >= 0; axis--) {
                number(header, tensor.shape[axis], 8);
            }
            number(header, GgmlType.NAMES.indexOf(tensor.type), 4);
            number(header, offsets[i], 8);
            offsets[i + 1] = offsets[i] + Math.ceilDiv(tensor.bytes, alignment) * alignment;
        }
        long start = Math.ceilDiv((long) header.size(), alignment) * alignment;
        try (RandomAccessFile out = new RandomAccessFile(file.toFile(), "rw")) {
            out.setLength(0);
            out.write(header.toByteArray());
            for (int i = 0; i < tensors.size(); i++) {
                out.seek(start + offsets[i]);
                out.write(tensors.get(i).data);
            }
            out.setLength(start + offsets[tensors.size()]);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return file;
    }

    /** Writes {@code STEM-00001-of-0000N.gguf} and the other shards as llama.cpp does, and returns their paths. */
    public List<Path> writeSplit(Path folder, String stem, int count) {
        List<Path> files = new ArrayList<>();
        for (int i = 0; i < count; i++) {
            GgufWriter shard = new GgufWriter().version(version).putAll(i == 0 ? metadata : Map.of());
            shard.put("split.no", (short) i)
                    .put("split.count", (short) count)
                    .put("split.tensors.count", tensors.size());
            shard.tensors.addAll(tensors.subList(i * tensors.size() / count, (i + 1) * tensors.size() / count));
            files.add(shard.write(folder.resolve("%s-%05d-of-%05d.gguf".formatted(stem, i + 1, count))));
        }
        return files;
    }

    private static int type(Object value) {
        return switch (value) {
            case Byte _ -> 1;
            case Short _ -> 2;
            case Integer _ -> 5;
            case Float _ -> 6;
            case Boolean _ -> 7;
            case String _ -> 8;
            case List<?> _ -> 9;
            case Long _ -> 11;
            case Double _ -> 12;
            default -> throw new IllegalArgumentException("GGUF has no type for " + value.getClass());
        };
    }

    private static void value(ByteArrayOutputStream out, Object value) {
        switch (value) {
            case Byte number -> number(out, number, 1);
            case Short number -> number(out, number, 2);
            case Integer number -> number(out, number, 4);
            case Long number -> number(out, number, 8);
            case Float number -> number(out, Float.floatToRawIntBits(number), 4);
            case Double number -> number(out, Double.doubleToRawLongBits(number), 8);
            case Boolean flag -> number(out, flag ? 1 : 0, 1);
            case List<?> list -> {
                number(out, list.isEmpty() ? 8 : type(list.getFirst()), 4);
                number(out, list.size(), 8);
                list.forEach(element -> value(out, element));
            }
            default -> {
                byte[] text = ((String) value).getBytes(StandardCharsets.UTF_8);
                number(out, text.length, 8);
                out.writeBytes(text);
            }
        }
    }

    private static void number(ByteArrayOutputStream out, long value, int bytes) {
        for (int i = 0; i < bytes; i++) {
            out.write((int) (value >>> (8 * i)));
        }
    }
}
