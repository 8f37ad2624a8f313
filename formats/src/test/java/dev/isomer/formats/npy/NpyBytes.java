package dev.isomer.formats.npy;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.HexFormat;

/** Puts .npy files together without the writer, with their elements given in hexadecimal. */
public final class NpyBytes {
    private NpyBytes() {}

    public static byte[] of(String descr, boolean fortran, String shape, String hex) {
        String order = fortran ? "True" : "False";
        return of(1, "{'descr': '%s', 'fortran_order': %s, 'shape': %s, }\n".formatted(descr, order, shape), hex);
    }

    public static byte[] of(int version, String header, String hex) {
        ByteBuffer file = ByteBuffer.allocate((version == 1 ? 10 : 12) + header.length() + hex.length() / 2)
                .order(ByteOrder.LITTLE_ENDIAN)
                .put("\u0093NUMPY".getBytes(ISO_8859_1))
                .putShort((short) version);
        return (version == 1 ? file.putShort((short) header.length()) : file.putInt(header.length()))
                .put(header.getBytes(ISO_8859_1))
                .put(HexFormat.of().parseHex(hex))
                .array();
    }
}
