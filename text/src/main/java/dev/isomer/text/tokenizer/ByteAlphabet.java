package dev.isomer.text.tokenizer;

import java.nio.charset.StandardCharsets;

/** GPT-2's spelling of bytes: a visible Latin-1 character is itself, and the other 68 count up from U+0100. */
final class ByteAlphabet {
    /** The letter for a space. */
    static final char SPACE = 'Ġ';

    private static final char[] LETTERS = new char[256];
    private static final byte[] BYTES = new byte[256 + 68];

    static {
        char spare = 256;
        for (int b = 0; b < 256; b++) {
            boolean visible = (b > ' ' && b < 0x7F) || (b > 0xA0 && b != 0xAD);
            LETTERS[b] = visible ? (char) b : spare++;
            BYTES[LETTERS[b]] = (byte) b;
        }
    }

    private ByteAlphabet() {}

    /** Returns whether every byte has a token in {@code vocabulary}. */
    static boolean isWithin(Vocabulary vocabulary) {
        for (int b = 0; b < LETTERS.length; b++) {
            if (vocabulary.id(LETTERS, b, b + 1) < 0) {
                return false;
            }
        }
        return true;
    }

    static int utf8Length(int c) {
        return c < 0x80 ? 1 : c < 0x800 ? 2 : c < 0x10000 ? 3 : 4;
    }

    /** Returns a letter for each UTF-8 byte of {@code text}. */
    static String spell(String text) {
        byte[] bytes = text.getBytes(StandardCharsets.UTF_8);
        char[] letters = new char[bytes.length];
        for (int i = 0; i < bytes.length; i++) {
            letters[i] = LETTERS[bytes[i] & 0xFF];
        }
        return new String(letters);
    }

    /** Returns the bytes that {@code token} spells. A token with any other character stands for its own text. */
    static byte[] bytes(String token) {
        byte[] bytes = new byte[token.length()];
        for (int i = 0; i < bytes.length; i++) {
            char letter = token.charAt(i);
            if (letter >= BYTES.length || LETTERS[BYTES[letter] & 0xFF] != letter) {
                return token.getBytes(StandardCharsets.UTF_8);
            }
            bytes[i] = BYTES[letter];
        }
        return bytes;
    }
}
