package dev.isomer.text.tokenizer;

import org.jspecify.annotations.Nullable;

/**
 * A text on its way through a tokenizer, which may know for each of its characters the one in the caller's text that it comes
 * from. The rules are those of {@code tokenizers}: a character comes from exactly one, so a letter that was composed of several
 * comes from the first of them, and a character that was put in comes from its neighbour. Immutable.
 */
final class AlignedText {
    private final String text;

    /**
     * From {@code base} on, for each UTF-16 unit, where its code point in the caller's text starts. A unit that was put before
     * them all has the complement of that place. Null if no offsets are wanted.
     */
    private final int @Nullable [] origins;

    private final int base;

    private AlignedText(String text, int @Nullable [] origins, int base) {
        this.text = text;
        this.origins = origins;
        this.base = base;
    }

    /** Returns a text that keeps no origins. */
    static AlignedText untracked(String text) {
        return new AlignedText(text, null, 0);
    }

    /** Returns the caller's text, which has no lone surrogates. */
    static AlignedText tracked(String text) {
        int[] origins = new int[text.length()];
        for (int at = 0; at < origins.length; at++) {
            origins[at] = Character.isLowSurrogate(text.charAt(at)) ? at - 1 : at;
        }
        return new AlignedText(text, origins, 0);
    }

    String text() {
        return text;
    }

    boolean isTracked() {
        return origins != null;
    }

    /** Returns where the character at an index starts in the caller's text. */
    int start(int index) {
        int origin = origin(index);
        return origin < 0 ? ~origin : origin;
    }

    /** Returns where the character at an index ends in the caller's text, which is {@code original}. */
    int end(int index, String original) {
        int origin = origin(index);
        return origin < 0 ? ~origin : origin + Character.charCount(original.codePointAt(origin));
    }

    private int origin(int index) {
        return origins == null ? 0 : index < 0 ? ~start(0) : origins[base + index];
    }

    AlignedText slice(int from, int to) {
        return to - from == text.length() ? this : new AlignedText(text.substring(from, to), origins, base + from);
    }

    /** Returns a text of the same length, each of whose units stands for the one in its place. */
    AlignedText respelled(String spelling) {
        return new AlignedText(spelling, origins, base);
    }

    /** Returns this text, which is not empty, after a character that comes from its first. */
    AlignedText after(char prefix) {
        return origins == null
                ? untracked(prefix + text)
                : rewrite()
                        .put(String.valueOf(prefix), 0)
                        .keep(0, text.length())
                        .finish();
    }

    /**
     * Returns {@code result} in place of this text. Each of its code points has a change: 1 if it is put in, 0 if it takes the
     * place of the next of this text, and -n if n more are then dropped.
     */
    AlignedText changedTo(String result, IntList changes) {
        IntList placed = new IntList();
        int next = 0;
        for (int at = 0, i = 0; at < result.length(); i++) {
            int change = changes.get(i);
            int origin = origin(change > 0 ? next - 1 : Math.min(next, text.length() - 1));
            for (int end = at + Character.charCount(result.codePointAt(at)); at < end; at++) {
                placed.add(origin);
            }
            for (int taken = 1 - change; taken > 0 && next < text.length(); taken--) {
                next += Character.charCount(text.codePointAt(next));
            }
        }
        return new AlignedText(result, placed.toArray(), 0);
    }

    Rewriter rewrite() {
        return new Rewriter();
    }

    /** Builds a new text from stretches of this one and replacements. */
    final class Rewriter {
        private final StringBuilder out = new StringBuilder(text.length() + 1);
        private final @Nullable IntList placed = origins == null ? null : new IntList(text.length() + 1);

        /** Appends {@code [from, to)} as it is. */
        Rewriter keep(int from, int to) {
            out.append(text, from, to);
            for (int at = from; placed != null && at < to; at++) {
                placed.add(origin(at));
            }
            return this;
        }

        /** Appends what stands for the character at {@code source}, or for none if that is -1. */
        Rewriter put(String replacement, int source) {
            out.append(replacement);
            for (int i = 0; placed != null && i < replacement.length(); i++) {
                placed.add(origin(source));
            }
            return this;
        }

        int length() {
            return out.length();
        }

        AlignedText finish() {
            return new AlignedText(out.toString(), placed == null ? null : placed.toArray(), 0);
        }
    }

    /** Returns {@code spelling}, which has a letter for each UTF-8 byte of this text. */
    AlignedText asBytes(String spelling) {
        if (origins == null || spelling.length() == text.length()) {
            return respelled(spelling);
        }
        int[] placed = new int[spelling.length()];
        for (int at = 0, bytes = 0; at < text.length(); ) {
            int c = text.codePointAt(at);
            // Half a surrogate pair, which only a tokenizer's own steps can leave, is spelled as one question mark.
            int length = Character.getType(c) == Character.SURROGATE ? 1 : ByteAlphabet.utf8Length(c);
            for (int end = bytes + length; bytes < end; bytes++) {
                placed[bytes] = origin(at);
            }
            at += Character.charCount(c);
        }
        return new AlignedText(spelling, placed, 0);
    }
}
