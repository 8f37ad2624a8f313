package dev.isomer.tensor.memory;

import dev.isomer.compiler.ScalarType;
import dev.isomer.compiler.lang.Bits;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.HexFormat;

/** The SHA-256 of a run of values, little-endian. A NaN's payload differs between CPUs, so it is left out. */
public final class Digest {
    private final ByteBuffer pending = ByteBuffer.allocate(8192).order(ByteOrder.LITTLE_ENDIAN);
    private final MessageDigest sha;

    public Digest() {
        try {
            sha = MessageDigest.getInstance("SHA-256");
        } catch (NoSuchAlgorithmException impossible) {
            throw new AssertionError("every JVM has SHA-256", impossible);
        }
    }

    public void add(float value) {
        addBits(Float.floatToIntBits(value));
    }

    /** Adds a value that is given by its {@link Bits}. */
    void add(ScalarType type, long bits) {
        long canonical = type.isFloat() ? Bits.of(type, Bits.toDouble(type, bits)) : bits;
        addBits((int) canonical);
        if (type.isWide()) {
            addBits((int) (canonical >> Integer.SIZE));
        }
    }

    public void addBits(int bits) {
        if (!pending.putInt(bits).hasRemaining()) {
            sha.update(pending.flip());
            pending.clear();
        }
    }

    /** Returns the digest in hexadecimal. */
    public String finish() {
        sha.update(pending.flip());
        return HexFormat.of().formatHex(sha.digest());
    }
}
