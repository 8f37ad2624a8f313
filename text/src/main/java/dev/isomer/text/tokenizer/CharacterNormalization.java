package dev.isomer.text.tokenizer;

import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The normalizations that drop or replace characters one at a time, and BERT's sequence of them. */
enum CharacterNormalization implements Normalization {
    /** Drops control characters, and makes white space plain. */
    BERT_CONTROLS,
    /** Sets each Chinese character between spaces. */
    BERT_CHINESE,
    /**
     * Drops the common accents before NFD has to order them, so that no heap of them is too high. Leaving them out
     * moves no other mark; U+034F, which would, stays.
     */
    BERT_COMMON_ACCENTS,
    BERT_ACCENTS,
    STRIP_ACCENTS,
    NMT;

    /** The gap before U+2B920 is a slip in {@code tokenizers}, where BERT's own code has U+2B820. */
    private static final CharClass CHINESE = CharClass.ranges(
            0x4E00, 0x9FFF, 0x3400, 0x4DBF, 0xF900, 0xFAFF, 0x20000, 0x2A6DF, 0x2A700, 0x2B81F, 0x2B920, 0x2CEAF,
            0x2F800, 0x2FA1F);

    private static final CharClass NMT_CONTROLS =
            CharClass.ranges(0x01, 0x08, 0x0B, 0x0B, 0x0E, 0x1F, 0x7F, 0x7F, 0x8F, 0x8F, 0x9F, 0x9F);
    private static final CharClass NMT_SPACES = CharClass.ranges(
            0x09, 0x0A, 0x0C, 0x0D, 0x1680, 0x1680, 0x200B, 0x200F, 0x2028, 0x2029, 0x2581, 0x2581, 0xFEFF, 0xFEFF,
            0xFFFD, 0xFFFD);

    /** Returns the steps of a BertNormalizer. Where {@code stripAccents} is null, it goes with {@code lowercase}. */
    static List<Normalization> bert(boolean clean, boolean chinese, @Nullable Boolean stripAccents, boolean lowercase) {
        List<Normalization> steps = new ArrayList<>();
        if (clean) {
            steps.add(BERT_CONTROLS);
        }
        if (chinese) {
            steps.add(BERT_CHINESE);
        }
        if (stripAccents == null ? lowercase : stripAccents) {
            steps.addAll(List.of(BERT_COMMON_ACCENTS, UnicodeNormalization.NFD, BERT_ACCENTS));
        }
        if (lowercase) {
            steps.add(UnicodeNormalization.LOWERCASE);
        }
        return steps;
    }

    @Override
    public AlignedText apply(AlignedText aligned) {
        String text = aligned.text();
        AlignedText.Rewriter out = null;
        int done = 0;
        for (int at = 0; at < text.length(); ) {
            int c = text.codePointAt(at);
            int next = at + Character.charCount(c);
            // No step changes printable ASCII.
            String replacement = c >= ' ' && c <= '~' ? null : replacement(c);
            if (replacement != null) {
                out = out == null ? aligned.rewrite() : out;
                out.keep(done, at).put(replacement, at);
                done = next;
            }
            at = next;
        }
        return out == null ? aligned : out.keep(done, text.length()).finish();
    }

    /** Returns null for a character that stays. */
    private @Nullable String replacement(int c) {
        return switch (this) {
            case BERT_CONTROLS -> {
                boolean layout = c == '\t' || c == '\n' || c == '\r';
                boolean dropped = !layout && (c == 0xFFFD || LegacyUnicodeClasses.OTHER.test(c));
                yield dropped ? "" : CharClass.isSpace(c) ? " " : null;
            }
            case BERT_CHINESE -> CHINESE.test(c) ? " " + Character.toString(c) + " " : null;
            case BERT_COMMON_ACCENTS -> c >= 0x300 && c <= 0x36F && c != 0x34F ? "" : null;
            case BERT_ACCENTS -> LegacyUnicodeClasses.NONSPACING_MARK.test(c) ? "" : null;
            case STRIP_ACCENTS -> LegacyUnicodeClasses.MARK.test(c) ? "" : null;
            case NMT -> NMT_CONTROLS.test(c) ? "" : NMT_SPACES.test(c) ? " " : null;
        };
    }
}
