package dev.isomer.text.tokenizer;

/**
 * Turns ids into text one at a time, holding back the bytes of an unfinished character. The pieces join to what {@link
 * TokenizerPipeline#decode} gives. Not thread-safe.
 *
 * <p>Malformed UTF-8 gives one U+FFFD for each maximal subpart, as Unicode recommends and {@code tokenizers} does. The
 * JDK's decoder counts encoded surrogates differently.
 */
public final class StreamDecoder {
    private static final char REPLACEMENT = 0xFFFD;

    private final TokenizerPipeline tokenizer;
    private final boolean continues;
    private boolean started;
    private int codePoint;
    private int bytesOwed;

    // The range of the next continuation byte, which rules out overlong forms, surrogates and values past U+10FFFF.
    private int lowest;
    private int highest;

    StreamDecoder(TokenizerPipeline tokenizer, boolean continues) {
        this.continues = continues;
        this.tokenizer = tokenizer;
    }

    /** Returns the characters that {@code id} completes. A special token, or an id with no token, gives none. */
    public String accept(int id) {
        byte[] bytes = tokenizer.bytes(id, !started && !continues);
        if (bytes == null) {
            return "";
        }
        StringBuilder text = new StringBuilder();
        for (byte b : bytes) {
            push(b & 0xFF, text);
        }
        started = true;
        return text.toString();
    }

    /** Ends the text, with U+FFFD if it stops inside a character, and makes this decoder ready for another. */
    public String finish() {
        started = false;
        return abandonCharacter();
    }

    private String abandonCharacter() {
        String rest = bytesOwed > 0 ? String.valueOf(REPLACEMENT) : "";
        bytesOwed = 0;
        return rest;
    }

    private void push(int b, StringBuilder text) {
        if (bytesOwed > 0 && b >= lowest && b <= highest) {
            codePoint = codePoint << 6 | (b & 0x3F);
            lowest = 0x80;
            highest = 0xBF;
            if (--bytesOwed == 0) {
                text.appendCodePoint(codePoint);
            }
            return;
        }
        text.append(abandonCharacter());
        if (b < 0x80) {
            text.append((char) b);
        } else if (b < 0xC2 || b > 0xF4) {
            text.append(REPLACEMENT);
        } else {
            bytesOwed = b < 0xE0 ? 1 : b < 0xF0 ? 2 : 3;
            codePoint = b & (0x3F >> bytesOwed);
            lowest = b == 0xE0 ? 0xA0 : b == 0xF0 ? 0x90 : 0x80;
            highest = b == 0xED ? 0x9F : b == 0xF4 ? 0x8F : 0xBF;
        }
    }
}
