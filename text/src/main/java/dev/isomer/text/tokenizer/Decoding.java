package dev.isomer.text.tokenizer;

import java.nio.charset.StandardCharsets;
import java.util.List;

/** How a vocabulary's spelling turns back into bytes. */
sealed interface Decoding {
    /** SentencePiece's spelling of a space. */
    char SPACE = '▁';

    Decoding BYTE_LEVEL = new ByteLevel();
    Decoding PIECES = new Pieces(false);
    Decoding PIECES_AFTER_SPACE = new Pieces(true);

    /** Returns what {@code token} adds to a text, of which it may be the {@code first}. */
    byte[] bytes(String token, boolean first);

    /** Tokens are spelled in the {@link ByteAlphabet}. */
    record ByteLevel() implements Decoding {
        @Override
        public byte[] bytes(String token, boolean first) {
            return ByteAlphabet.bytes(token);
        }
    }

    /** Tokens are text with {@link #SPACE} for a space, or a {@link ByteFallback}. A text may lose a first space. */
    record Pieces(boolean afterSpace) implements Decoding {
        @Override
        public byte[] bytes(String token, boolean first) {
            int value = ByteFallback.value(token);
            if (value >= 0x80) {
                return new byte[] {(byte) value};
            }
            String text = value >= 0 ? Character.toString(value) : token.replace(SPACE, ' ');
            return text.substring(afterSpace && first && text.startsWith(" ") ? 1 : 0)
                    .getBytes(StandardCharsets.UTF_8);
        }
    }

    /** Tokens are text with {@link #SPACE} for a space. The first may lose all of its spaces. */
    record Metaspace(boolean afterSpace) implements Decoding {
        @Override
        public byte[] bytes(String token, boolean first) {
            return token.replace(String.valueOf(SPACE), afterSpace && first ? "" : " ")
                    .getBytes(StandardCharsets.UTF_8);
        }
    }

    /** Tokens are words, with spaces between them. */
    record Words() implements Decoding {
        @Override
        public byte[] bytes(String token, boolean first) {
            return (first ? token : " " + token).getBytes(StandardCharsets.UTF_8);
        }
    }

    /** As {@link Words}, but a token with the prefix goes on from the last. Cleaning up closes gaps as English does. */
    record WordPieces(String prefix, boolean cleanup) implements Decoding {
        private static final List<String> CLOSED_UP = List.of(".", "?", "!", ",", "n't", "'m", "'s", "'ve", "'re");

        @Override
        public byte[] bytes(String token, boolean first) {
            String text = first ? token : token.startsWith(prefix) ? token.substring(prefix.length()) : " " + token;
            if (cleanup) {
                text = text.replace(" ' ", "'").replace(" do not", " don't");
                for (String ending : CLOSED_UP) {
                    text = text.replace(" " + ending, ending);
                }
            }
            return text.getBytes(StandardCharsets.UTF_8);
        }
    }
}
