package dev.isomer.models.tokenizer;

import java.nio.charset.StandardCharsets;

/** How a vocabulary's spelling turns back into bytes. */
enum Decoding {
    /** Tokens are spelled in the {@link ByteAlphabet}. */
    BYTE_LEVEL,
    /** Tokens are text with {@link #SPACE} for a space, or a {@link ByteFallback}. */
    PIECES,
    /** As {@link #PIECES}, where encoding puts a space before a text, which decoding drops. */
    PIECES_AFTER_SPACE;

    /** SentencePiece's spelling of a space. */
    static final char SPACE = '▁';

    byte[] bytes(String token) {
        if (this == BYTE_LEVEL) {
            return ByteAlphabet.bytes(token);
        }
        int value = ByteFallback.value(token);
        return value >= 0
                ? new byte[] {(byte) value}
                : token.replace(SPACE, ' ').getBytes(StandardCharsets.UTF_8);
    }
}
