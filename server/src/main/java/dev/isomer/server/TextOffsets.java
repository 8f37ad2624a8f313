package dev.isomer.server;

import java.nio.charset.StandardCharsets;
import java.util.Arrays;

/**
 * Finds where each token of a prompt starts in its text. The tokens need not join to the text: a tokenizer may put a start token or
 * a space first, drop the spaces beside a special token, or normalize characters.
 */
final class TextOffsets {
    /** How many bytes of the text may have left no token of their own. */
    private static final int MOST_SKIPPED = 64;

    private final byte[] text;
    private boolean started;

    /** Whether the last token was not found, so that more than white space may lie before the next. */
    private boolean lost;

    private int position;
    private int characters;

    TextOffsets(String text) {
        this.text = text.getBytes(StandardCharsets.UTF_8);
    }

    /** Returns the characters before the next token. One that the text does not spell takes up none. */
    int next(byte[] token) {
        boolean first = !started;
        started = true;
        if (spells(position, token, 0)) {
            return take(position, token.length);
        } else if (!lost && token[0] == ' ' && spells(position, token, 1)) {
            return take(position, token.length - 1);
        }
        for (int at = position + 1; !first && at < text.length && at <= position + MOST_SKIPPED; at++) {
            if (!lost && !Character.isWhitespace(text[at - 1])) {
                break;
            } else if (spells(at, token, 0)) {
                return take(at, token.length);
            }
        }
        lost = !first;
        return characters;
    }

    private boolean spells(int at, byte[] token, int from) {
        int end = at + token.length - from;
        return end <= text.length && Arrays.equals(text, at, end, token, from, token.length);
    }

    private int take(int at, int length) {
        int offset = characters + characters(text, position, at);
        position = at + length;
        lost = false;
        characters = offset + characters(text, at, position);
        return offset;
    }

    /** Counts the characters that start in a range of UTF-8, which every byte but a continuation does. */
    static int characters(byte[] bytes, int from, int to) {
        int count = 0;
        for (int i = from; i < to; i++) {
            count += (bytes[i] & 0xC0) == 0x80 ? 0 : 1;
        }
        return count;
    }
}
