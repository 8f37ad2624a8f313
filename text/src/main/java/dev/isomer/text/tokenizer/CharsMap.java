package dev.isomer.text.tokenizer;

import dev.isomer.runtime.json.JsonObject;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.Base64;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * SentencePiece's compiled rules of normalization: a double-array trie (Darts-clone) over UTF-8, whose values point
 * into a list of replacements that each end in a zero. Immutable.
 *
 * <p>SentencePiece takes the longest rule at each place. This follows {@code tokenizers}, where a short grapheme cluster
 * is replaced whole by the shortest rule that starts it, and any other goes a character at a time.
 */
final class CharsMap implements Normalization {
    private static final String KEY = "precompiled_charsmap";
    private static final int MAX_CLUSTER_BYTES = 5;
    private static final int MAX_REPLACEMENT_BYTES = 1024;
    private static final Pattern CLUSTER = Pattern.compile("\\X");

    /** Below this, only CR and LF join in a cluster. */
    private static final char FIRST_MARK = 0x300;

    private final int[] units;
    private final byte[] replacements;
    private final JsonObject step;

    /** Reads a {@code Precompiled} step. */
    CharsMap(JsonObject step) {
        this(decode(step), step);
    }

    /** Reads the trie's size in bytes, the trie, and the replacements. Messages name {@code step}. */
    CharsMap(byte[] compiled, JsonObject step) {
        this.step = step;
        ByteBuffer bytes = ByteBuffer.wrap(compiled).order(ByteOrder.LITTLE_ENDIAN);
        int size = bytes.remaining() < Integer.BYTES ? 0 : bytes.getInt();
        if (size < Integer.BYTES || size % Integer.BYTES != 0 || size > bytes.remaining()) {
            throw step.invalid(KEY, "is cut short or damaged: its size does not fit its contents");
        }
        units = new int[size / Integer.BYTES];
        bytes.asIntBuffer().get(units);
        replacements = new byte[bytes.remaining() - size];
        bytes.get(Integer.BYTES + size, replacements);
    }

    private static byte[] decode(JsonObject step) {
        try {
            return Base64.getDecoder().decode(step.string(KEY));
        } catch (IllegalArgumentException _) {
            throw step.invalid(KEY, "is not Base64");
        }
    }

    /** Returns the bytes that this was read from. */
    byte[] compiled() {
        int size = units.length * Integer.BYTES;
        ByteBuffer bytes =
                ByteBuffer.allocate(Integer.BYTES + size + replacements.length).order(ByteOrder.LITTLE_ENDIAN);
        bytes.putInt(size).asIntBuffer().put(units);
        return bytes.put(Integer.BYTES + size, replacements).array();
    }

    @Override
    public AlignedText apply(AlignedText aligned) {
        String text = aligned.text();
        IntList changes = aligned.isTracked() ? new IntList() : null;
        StringBuilder out = new StringBuilder(text.length());
        Matcher clusters = null;
        for (int at = 0; at < text.length(); ) {
            int end = at + 1;
            char c = text.charAt(at);
            if (c >= FIRST_MARK || c == '\r' || (end < text.length() && text.charAt(end) >= FIRST_MARK)) {
                clusters = clusters == null ? CLUSTER.matcher(withKnownMarks(text)) : clusters;
                end = clusters.region(at, text.length()).lookingAt() ? clusters.end() : end;
            }
            appendCluster(text, at, end, out, changes);
            at = end;
        }
        return changes == null ? AlignedText.untracked(out.toString()) : aligned.changedTo(out.toString(), changes);
    }

    /** Returns a text with the same clusters, in which marks newer than the JDK's Unicode 16 are older ones. */
    private static String withKnownMarks(String text) {
        char[] chars = text.toCharArray();
        for (int i = 0; i < chars.length; i++) {
            if ((chars[i] >= 0x1ACF && chars[i] <= 0x1ADD) || (chars[i] >= 0x1AE0 && chars[i] <= 0x1AEB)) {
                chars[i] = FIRST_MARK;
            }
        }
        return new String(chars);
    }

    private void appendCluster(String text, int start, int end, StringBuilder out, @Nullable IntList changes) {
        int bytes = 0;
        for (int at = start; at < end && bytes <= MAX_CLUSTER_BYTES; at = text.offsetByCodePoints(at, 1)) {
            bytes += ByteAlphabet.utf8Length(text.codePointAt(at));
        }
        String whole = bytes <= MAX_CLUSTER_BYTES && end - start > 1 ? shortestRule(text, start, end) : null;
        if (whole != null) {
            out.append(whole);
            note(text.codePointCount(start, end), whole, changes);
        }
        for (int at = start; whole == null && at < end; ) {
            int c = text.codePointAt(at);
            int next = at + Character.charCount(c);
            String replacement = shortestRule(text, at, next);
            if (replacement == null) {
                out.appendCodePoint(c);
            } else {
                out.append(replacement);
                Normalization.checkLength(out.length(), MAX_LENGTH);
            }
            note(1, replacement, changes);
            at = next;
        }
    }

    /**
     * Appends the {@linkplain AlignedText#changedTo changes} for so many code points, which stay if {@code replacement} is null.
     * What is dropped counts towards the character before. So, as in {@code tokenizers}, at the start of a text it is not counted.
     */
    private static void note(int replaced, @Nullable String replacement, @Nullable IntList changes) {
        if (changes == null) {
            return;
        }
        int count = replacement == null ? replaced : replacement.codePointCount(0, replacement.length());
        for (int i = 0; i < count; i++) {
            changes.add(i < replaced ? 0 : 1);
        }
        if (count < replaced && changes.size() > 0) {
            changes.add(changes.removeLast() + count - replaced);
        }
    }

    /** Returns the replacement of the shortest rule that starts {@code text[start, end)}, or null. */
    private @Nullable String shortestRule(String text, int start, int end) {
        int node = offset(units[0]);
        for (int at = start; at < end; ) {
            int c = text.codePointAt(at);
            int length = ByteAlphabet.utf8Length(c);
            for (int i = 0; i < length; i++) {
                int bits = c >> (6 * (length - 1 - i));
                int label = length == 1 ? c : i == 0 ? ((0xF00 >> length) & 0xFF) | bits : 0x80 | (bits & 0x3F);
                node ^= label;
                // The sign bit marks a unit that holds a value, and so has no label.
                if (label == 0 || node >= units.length || (units[node] & 0x8000_00FF) != label) {
                    return null;
                }
                boolean endsRule = (units[node] & 0x100) != 0;
                node ^= offset(units[node]);
                if (endsRule) {
                    return replacement(node);
                }
            }
            at += Character.charCount(c);
        }
        return null;
    }

    private String replacement(int node) {
        int start = node < units.length ? units[node] & Integer.MAX_VALUE : Integer.MAX_VALUE;
        for (int end = start; end < replacements.length && end - start <= MAX_REPLACEMENT_BYTES; end++) {
            if (replacements[end] == 0) {
                return new String(replacements, start, end - start, StandardCharsets.UTF_8);
            }
        }
        throw step.invalid(KEY, "is damaged: a rule has no replacement of up to " + MAX_REPLACEMENT_BYTES + " bytes");
    }

    private static int offset(int unit) {
        return unit >>> 10 << ((unit & 0x200) == 0 ? 0 : 8);
    }
}
