package dev.isomer.formats.gguf;

import java.nio.charset.StandardCharsets;
import java.util.AbstractList;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.RandomAccess;

/** Reads the keys and values of a header. An array keeps the file's bytes, so a vocabulary is not a million objects. */
final class GgufMetadata {
    private static final int MAX_KEY_BYTES = 65_535;
    private static final int MAX_DEPTH = 8;
    private static final int MAX_ARRAYS = 100_000;
    private static final int MAX_ELEMENTS = 1 << 24;

    private final HeaderReader header;
    private int arrays;

    private GgufMetadata(HeaderReader header) {
        this.header = header;
    }

    static Map<String, Object> read(HeaderReader header, int count) {
        GgufMetadata reader = new GgufMetadata(header);
        Map<String, Object> values = new LinkedHashMap<>();
        for (int i = 0; i < count; i++) {
            header.enter("the name of key " + (i + 1));
            String key = header.string(MAX_KEY_BYTES);
            header.enter("the key " + GgufFile.quote(key));
            if (values.put(key, reader.value(MetadataType.read(header))) != null) {
                throw header.damaged("appears twice");
            }
        }
        return values;
    }

    private Object value(MetadataType type) {
        return switch (type) {
            case STRING -> header.string(HeaderReader.MAX_BYTES);
            case ARRAY -> array(1);
            default -> type.scalar(header.unsigned(type.bytes));
        };
    }

    private List<?> array(int depth) {
        if (depth > MAX_DEPTH || ++arrays > MAX_ARRAYS) {
            throw header.tooLong(
                    depth > MAX_DEPTH
                            ? "its arrays nest more than " + MAX_DEPTH + " deep"
                            : "it has more than " + MAX_ARRAYS + " arrays");
        }
        MetadataType type = MetadataType.read(header);
        int count = header.count("elements", type.bytes, MAX_ELEMENTS);
        if (type == MetadataType.ARRAY) {
            List<Object> rows = new ArrayList<>();
            for (int i = 0; i < count; i++) {
                rows.add(array(depth + 1));
            }
            return Collections.unmodifiableList(rows);
        }
        return type == MetadataType.STRING
                ? strings(count)
                : new Scalars(type, header.since(header.skip((long) count * type.bytes)));
    }

    private List<String> strings(int count) {
        int first = header.position();
        int[] starts = new int[count + 1];
        for (int i = 0; i < count; i++) {
            header.skip(header.count("bytes of text", 1, HeaderReader.MAX_BYTES));
            starts[i + 1] = header.position() - first;
        }
        return new Strings(header.since(first), starts);
    }

    private static final class Scalars extends AbstractList<Object> implements RandomAccess {
        private final MetadataType type;
        private final byte[] bytes;

        Scalars(MetadataType type, byte[] bytes) {
            this.type = type;
            this.bytes = bytes;
        }

        @Override
        public Object get(int index) {
            return type.scalar(
                    HeaderReader.unsigned(bytes, Objects.checkIndex(index, size()) * type.bytes, type.bytes));
        }

        @Override
        public int size() {
            return bytes.length / type.bytes;
        }
    }

    private static final class Strings extends AbstractList<String> implements RandomAccess {
        private final byte[] bytes;

        /** Where each string's length lies, and then the end. */
        private final int[] starts;

        Strings(byte[] bytes, int[] starts) {
            this.bytes = bytes;
            this.starts = starts;
        }

        @Override
        public String get(int index) {
            int start = starts[index] + Long.BYTES;
            return new String(bytes, start, starts[index + 1] - start, StandardCharsets.UTF_8);
        }

        @Override
        public int size() {
            return starts.length - 1;
        }
    }
}
