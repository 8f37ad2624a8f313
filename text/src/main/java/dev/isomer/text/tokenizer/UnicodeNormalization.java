package dev.isomer.text.tokenizer;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.text.Normalizer;
import java.util.Arrays;
import java.util.BitSet;

/** The normalizations that go by Unicode's tables. */
enum UnicodeNormalization implements Normalization {
    NFC,
    NFD,
    NFKC,
    NFKD,
    LOWERCASE;

    /** The JDK takes quadratic time to order a run of marks. Unicode's stream-safe format allows 30. */
    private static final int MAX_MARKS = 1000;

    private static final char DOTTED_I = 'İ';
    private static final int TAKEN = -1;

    /**
     * First and last code points of the ranges where later versions of Unicode normalize differently from 9.0, which is
     * what {@code tokenizers} uses. To it these characters are inert, so the text on each side normalizes by itself.
     */
    private static final int[] AFTER_UNICODE_9 = {
        0x07FD, 0x07FD, 0x0897, 0x08D3, 0x09FE, 0x09FE, 0x0C3C, 0x0C3C, 0x0D3B, 0x0D3C, 0x0EBA, 0x0EBA, 0x1715, 0x1715,
        0x1ABF, 0x1ACE, 0x1DF6, 0x1DFA, 0x32FF, 0x32FF, 0xA7F2, 0xA7F4, 0xA82C, 0xA82C, 0xAB69, 0xAB69, 0x105C9,
        0x105E4, 0x10781, 0x107BA, 0x10D24, 0x10D6D, 0x10EAB, 0x10F85, 0x11070, 0x11070, 0x1133B, 0x1133B, 0x11382,
        0x113D0, 0x1145E, 0x1145E, 0x11839, 0x1183A, 0x11930, 0x11A99, 0x11D42, 0x11D97, 0x11F41, 0x11F42, 0x1611E,
        0x1612F, 0x16D63, 0x16D6A, 0x16FF0, 0x16FF1, 0x1CCD6, 0x1CCF9, 0x1E030, 0x1E136, 0x1E2AE, 0x1E2EF, 0x1E4EC,
        0x1E4EF, 0x1E5EE, 0x1E5EF, 0x1F16C, 0x1F16C, 0x1FBF0, 0x1FBF9
    };

    @Override
    public AlignedText apply(AlignedText text) {
        return switch (this) {
            case NFC -> unicode(text, Normalizer.Form.NFC);
            case NFD -> unicode(text, Normalizer.Form.NFD);
            case NFKC -> unicode(text, Normalizer.Form.NFKC);
            case NFKD -> unicode(text, Normalizer.Form.NFKD);
            case LOWERCASE -> lowercase(text);
        };
    }

    private static AlignedText unicode(AlignedText text, Normalizer.Form form) {
        String result = normalize(text.text(), form);
        if (!text.isTracked()) {
            return AlignedText.untracked(result);
        }
        return result.equals(text.text()) ? text : text.changedTo(result, changes(text.text(), result, form));
    }

    /**
     * Returns the {@linkplain AlignedText#changedTo changes} that make {@code result} of {@code text}. Both are taken apart, and
     * have the same parts, except that marks have moved. Equal marks keep their order, so each is the first that is not yet taken.
     */
    private static IntList changes(String text, String result, Normalizer.Form form) {
        boolean compatible = form == Normalizer.Form.NFKC || form == Normalizer.Form.NFKD;
        IntList parts = new IntList();
        BitSet leads = new BitSet();
        text.codePoints().forEach(c -> {
            leads.set(parts.size());
            decompose(c, compatible ? Normalizer.Form.NFKD : Normalizer.Form.NFD, parts);
        });
        IntList changes = new IntList();
        IntList wanted = new IntList();
        int untaken = 0;
        for (int at = 0; at < result.length(); at = result.offsetByCodePoints(at, 1)) {
            wanted.truncate(0);
            decompose(result.codePointAt(at), Normalizer.Form.NFD, wanted);
            int change = 1;
            for (int i = 0; i < wanted.size(); i++) {
                int found = untaken;
                while (parts.get(found) != wanted.get(i)) {
                    found++;
                }
                change -= leads.get(found) ? 1 : 0;
                parts.set(found, TAKEN);
                while (untaken < parts.size() && parts.get(untaken) == TAKEN) {
                    untaken++;
                }
            }
            changes.add(change);
        }
        return changes;
    }

    private static void decompose(int c, Normalizer.Form form, IntList out) {
        if (c < 0xA0 || isAfterUnicode9(c)) {
            out.add(c);
            return;
        }
        String parts = Normalizer.normalize(Character.toString(c), form);
        for (int at = 0; at < parts.length(); at = parts.offsetByCodePoints(at, 1)) {
            out.add(parts.codePointAt(at));
        }
    }

    private static String normalize(String text, Normalizer.Form form) {
        // ASCII is normal in every form, and need not wait for the JDK to load its tables.
        if (isAscii(text)) {
            return text;
        }
        StringBuilder out = new StringBuilder(text.length());
        int done = 0;
        int marks = 0;
        for (int at = 0; at < text.length(); ) {
            int c = text.codePointAt(at);
            // The half-width voicing marks are letters that decompose into marks.
            marks = CharClass.isMark(c) || c == 0xFF9E || c == 0xFF9F ? marks + 1 : 0;
            if (marks > MAX_MARKS) {
                throw new IsomerException(
                        Reason.TOO_LONG,
                        "The text has more than " + MAX_MARKS + " combining marks in a row, too many to normalize.");
            }
            if (isAfterUnicode9(c)) {
                out.append(Normalizer.normalize(text.substring(done, at), form)).appendCodePoint(c);
                done = at + Character.charCount(c);
            }
            at += Character.charCount(c);
        }
        return out.append(Normalizer.normalize(text.substring(done), form)).toString();
    }

    private static boolean isAscii(String text) {
        for (int i = 0; i < text.length(); i++) {
            if (text.charAt(i) >= 0x80) {
                return false;
            }
        }
        return true;
    }

    private static boolean isAfterUnicode9(int c) {
        int found = Arrays.binarySearch(AFTER_UNICODE_9, c);
        return found >= 0 || ~found % 2 == 1;
    }

    /** Adds the capitals of Unicode 17, which {@code tokenizers} uses here, to the JDK's 16. */
    private static int toLowerCase(int c) {
        if (c == 0xA7CE || c == 0xA7D2 || c == 0xA7D4) {
            return c + 1;
        }
        return c >= 0x16EA0 && c <= 0x16EB8 ? c + 0x1B : Character.toLowerCase(c);
    }

    /** Each character goes by itself, so there is no final sigma. Only the dotted capital I becomes two. */
    private static AlignedText lowercase(AlignedText aligned) {
        String text = aligned.text();
        char[] chars = new char[text.length()];
        for (int at = 0; at < chars.length; ) {
            at += Character.toChars(toLowerCase(text.codePointAt(at)), chars, at);
        }
        AlignedText lower = aligned.respelled(new String(chars));
        if (text.indexOf(DOTTED_I) < 0) {
            return lower;
        }
        AlignedText.Rewriter out = lower.rewrite();
        int done = 0;
        for (int at = text.indexOf(DOTTED_I); at >= 0; at = text.indexOf(DOTTED_I, done)) {
            out.keep(done, at + 1).put("\u0307", at);
            done = at + 1;
        }
        return out.keep(done, text.length()).finish();
    }
}
