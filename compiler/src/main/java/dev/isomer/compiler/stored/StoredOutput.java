package dev.isomer.compiler.stored;

import java.io.ByteArrayOutputStream;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Writes what a {@link StoredInput} reads. A number takes seven bits a byte, and a text that has occurred before is a number. */
public final class StoredOutput {
    private final ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    private final Map<String, Integer> texts = new HashMap<>();

    /** Writes a number. Its sign goes in the lowest bit, so that a small negative one is short too. */
    public StoredOutput number(long value) {
        long rest = (value << 1) ^ (value >> (Long.SIZE - 1));
        for (; (rest & ~0x7fL) != 0; rest >>>= 7) {
            bytes.write((int) rest | 0x80);
        }
        bytes.write((int) rest);
        return this;
    }

    public StoredOutput numbers(List<? extends Number> values) {
        number(values.size());
        values.forEach(value -> number(value.longValue()));
        return this;
    }

    public StoredOutput flag(boolean value) {
        return number(value ? 1 : 0);
    }

    /** Writes a text by its UTF-16 units, which keeps even a lone surrogate. */
    public StoredOutput text(String value) {
        Integer known = texts.putIfAbsent(value, texts.size());
        if (known != null) {
            return number(-1L - known);
        }
        number(value.length());
        value.chars().forEach(unit -> number(unit - StoredInput.FIRST_LETTER));
        return this;
    }

    public StoredOutput texts(List<String> values) {
        number(values.size());
        values.forEach(this::text);
        return this;
    }

    public StoredOutput choice(Enum<?> constant) {
        return text(constant.name());
    }

    /** Writes bytes that a reader takes as a whole. */
    public StoredOutput bytes(byte[] whole) {
        number(whole.length);
        bytes.writeBytes(whole);
        return this;
    }

    public byte[] toByteArray() {
        return bytes.toByteArray();
    }
}
