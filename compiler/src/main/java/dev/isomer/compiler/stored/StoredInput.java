package dev.isomer.compiler.stored;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** Reads what a {@link StoredOutput} wrote, and trusts none of it. No count is larger than the bytes that are left. */
public final class StoredInput {
    /** Text is stored relative to this, so that a unit of ASCII takes one byte. */
    static final int FIRST_LETTER = 64;

    private final byte[] bytes;
    private final List<String> texts = new ArrayList<>();
    private int position;

    public StoredInput(byte[] bytes) {
        this.bytes = bytes;
    }

    /** Returns the refusal of something that was read. The caller that knows the file adds its name. */
    public static IsomerException malformed(String problem) {
        return new IsomerException(Reason.INVALID_INPUT, problem);
    }

    public long number() {
        long value = 0;
        for (int shift = 0; shift < Long.SIZE && position < bytes.length; shift += 7) {
            byte next = bytes[position++];
            value |= (next & 0x7fL) << shift;
            if (next >= 0) {
                return (value >>> 1) ^ -(value & 1);
            }
        }
        throw malformed(position < bytes.length ? "a number has more than 64 bits" : "it ends early");
    }

    /** Reads a number from {@code least} to {@code most}, which a refusal calls {@code what}. */
    public int number(String what, int least, int most) {
        return within(what, number(), least, most);
    }

    private static int within(String what, long value, int least, int most) {
        if (value < least || value > most) {
            throw malformed(what + " is " + value + ", but must be from " + least + " to " + most);
        }
        return (int) value;
    }

    /** Reads how many of something follow, each of which takes at least a byte. */
    public int count(String what, int most) {
        return following(number(), what, most);
    }

    private int following(long count, String what, int most) {
        if (count < 0 || count > most) {
            throw malformed("it has " + count + " " + what + "; the limit is " + most);
        } else if (count > bytes.length - position) {
            throw malformed("it ends early");
        }
        return (int) count;
    }

    public long[] numbers(String what, int most) {
        long[] values = new long[count(what, most)];
        Arrays.setAll(values, _ -> number());
        return values;
    }

    /** Reads the position of something that was read before, and returns that. */
    public <T> T among(String what, List<T> earlier) {
        long index = number();
        if (index < 0 || index >= earlier.size()) {
            throw malformed("it refers to " + what + " that it has not defined");
        }
        return earlier.get((int) index);
    }

    public boolean flag() {
        return number("a flag", 0, 1) == 1;
    }

    public String text() {
        long length = number();
        if (length < 0) {
            return texts.get(within("the number of a text", -1 - length, 0, texts.size() - 1));
        }
        char[] units = new char[following(length, "letters", Integer.MAX_VALUE)];
        for (int i = 0; i < units.length; i++) {
            units[i] = (char) within("a letter", number() + FIRST_LETTER, 0, Character.MAX_VALUE);
        }
        texts.add(new String(units));
        return texts.getLast();
    }

    public List<String> texts(String what, int most) {
        String[] values = new String[count(what, most)];
        for (int i = 0; i < values.length; i++) {
            values[i] = text();
        }
        return List.of(values);
    }

    public <E extends Enum<E>> E choice(E[] constants) {
        return named(text(), constants);
    }

    /** Returns the constant that has a stored name. */
    public static <E extends Enum<E>> E named(String name, E[] constants) {
        for (E constant : constants) {
            if (constant.name().equals(name)) {
                return constant;
            }
        }
        throw unknown("the name", name);
    }

    /** Returns the refusal of a tag that this release does not have. */
    public static IsomerException unknown(String what, String name) {
        return malformed(
                what + " \"" + name.substring(0, Math.min(name.length(), 40)) + "\" is unknown to this release");
    }

    public byte[] bytes() {
        int length = count("bytes", Integer.MAX_VALUE);
        position += length;
        return Arrays.copyOfRange(bytes, position - length, position);
    }

    /** Refuses bytes that are left over. */
    public void end() {
        if (position < bytes.length) {
            throw malformed("more bytes follow its end");
        }
    }
}
