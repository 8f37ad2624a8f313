package dev.isomer.text.tokenizer;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.util.List;

/** A rewriting of the text before it is split into words. */
sealed interface Normalization
        permits Normalization.Prepend,
                Normalization.Replace,
                Normalization.ReplaceMatches,
                Normalization.Strip,
                UnicodeNormalization,
                CharacterNormalization,
                CharsMap {
    /** The most that a text may grow. Unicode's longest decomposition has 18 characters. */
    int MAX_GROWTH = 64;

    /** The most characters in a normalized text. */
    int MAX_LENGTH = 4 * TokenizerPipeline.MAX_TEXT_LENGTH;

    AlignedText apply(AlignedText text);

    static AlignedText applyAll(List<Normalization> steps, AlignedText text) {
        long most = Math.min(MAX_LENGTH, MAX_GROWTH * (text.text().length() + 1L));
        for (Normalization step : steps) {
            text = step.apply(text);
            checkLength(text.text().length(), most);
        }
        return text;
    }

    static void checkLength(int length, long most) {
        if (length > most) {
            throw new IsomerException(
                    Reason.TOO_LONG,
                    "The tokenizer's normalizer makes a text more than " + MAX_GROWTH
                            + " times as long, or longer than " + MAX_LENGTH + " characters.");
        }
    }

    /** Puts a character before a text that is not empty. Each stretch between added tokens is a text. */
    record Prepend(char prefix) implements Normalization {
        @Override
        public AlignedText apply(AlignedText text) {
            return text.text().isEmpty() ? text : text.after(prefix);
        }
    }

    /** Replaces one character by another. */
    record Replace(char from, char to) implements Normalization {
        @Override
        public AlignedText apply(AlignedText text) {
            return text.respelled(text.text().replace(from, to));
        }
    }

    /** Replaces each match of a pattern, by what then comes from the last character of the match. */
    record ReplaceMatches(Regex pattern, String content) implements Normalization {
        @Override
        public AlignedText apply(AlignedText aligned) {
            String text = aligned.text();
            if (text.isEmpty()) {
                return aligned;
            }
            IntList bounds = pattern.findAll(text);
            AlignedText.Rewriter out = aligned.rewrite();
            int done = 0;
            for (int i = 0; i < bounds.size(); i += 2) {
                out.keep(done, bounds.get(i)).put(content, bounds.get(i + 1) - 1);
                checkLength(out.length(), MAX_LENGTH);
                done = bounds.get(i + 1);
            }
            return out.keep(done, text.length()).finish();
        }
    }

    /** Removes white space from the ends. */
    record Strip(boolean left, boolean right) implements Normalization {
        @Override
        public AlignedText apply(AlignedText aligned) {
            String text = aligned.text();
            int start = 0;
            int end = text.length();
            while (left && start < end && CharClass.isSpace(text.charAt(start))) {
                start++;
            }
            while (right && start < end && CharClass.isSpace(text.charAt(end - 1))) {
                end--;
            }
            return aligned.slice(start, end);
        }
    }
}
