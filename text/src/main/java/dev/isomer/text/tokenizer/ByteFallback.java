package dev.isomer.text.tokenizer;

import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.HexFormat;

/** SentencePiece's tokens {@code <0x00>} to {@code <0xFF>}, which spell a character that has no token. Immutable. */
final class ByteFallback {
    private final int[] ids = new int[256];

    ByteFallback(Vocabulary vocabulary) {
        HexFormat hex = HexFormat.of().withUpperCase();
        for (int b = 0; b < ids.length; b++) {
            ids[b] = vocabulary.id("<0x" + hex.toHexDigits((byte) b) + ">");
        }
    }

    /** Returns whether every byte has a token. */
    boolean isComplete() {
        return Arrays.stream(ids).allMatch(id -> id >= 0);
    }

    /** Appends a token for each UTF-8 byte of {@code text} and returns true, unless one has no token. */
    boolean spell(String text, IntList out) {
        int size = out.size();
        for (byte b : text.getBytes(StandardCharsets.UTF_8)) {
            if (ids[b & 0xFF] < 0) {
                out.truncate(size);
                return false;
            }
            out.add(ids[b & 0xFF]);
        }
        return true;
    }

    /** Returns the byte that {@code token} names, or -1. */
    static int value(String token) {
        boolean named = token.length() == 6
                && token.startsWith("<0x")
                && token.endsWith(">")
                && HexFormat.isHexDigit(token.charAt(3))
                && HexFormat.isHexDigit(token.charAt(4));
        return named ? HexFormat.fromHexDigits(token, 3, 5) : -1;
    }
}
