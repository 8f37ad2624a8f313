package dev.isomer.text.tokenizer;

import java.util.function.Consumer;

/** One step of dividing a text into words, which no token crosses. */
sealed interface PreTokenizer {
    /** Hands the pieces of {@code text} to {@code out}. Neither the text nor a piece is empty. */
    void split(AlignedText text, Consumer<AlignedText> out);

    /** Returns this step as it applies to a text that follows an added token. */
    default PreTokenizer afterToken() {
        return this;
    }

    /** Returns this step as it applies to a text that goes on from other text, and so gets no space before it. */
    default PreTokenizer afterText() {
        return this;
    }

    /** What becomes of the delimiters that a {@link Split} finds. */
    enum Behavior {
        REMOVED,
        ISOLATED,
        MERGED_WITH_PREVIOUS,
        MERGED_WITH_NEXT,
        CONTIGUOUS
    }

    /** Splits at delimiters: the matches of a pattern or, if inverted, the text between them. */
    record Split(Regex pattern, Behavior behavior, boolean invert) implements PreTokenizer {
        @Override
        public void split(AlignedText aligned, Consumer<AlignedText> out) {
            String text = aligned.text();
            // The stretches from one bound to the next are by turns unmatched and matched.
            IntList bounds = pattern.findAll(text);
            bounds.add(text.length());
            int pieceStart = 0;
            int start = 0;
            boolean afterDelimiter = false;
            for (int i = 0; i < bounds.size(); i++) {
                int end = bounds.get(i);
                boolean matched = i % 2 == 1;
                if (!matched && start == end) {
                    continue;
                }
                boolean delimiter = matched != invert;
                if (start > pieceStart && !joins(afterDelimiter, delimiter)) {
                    out.accept(aligned.slice(pieceStart, start));
                    pieceStart = start;
                }
                if (delimiter && behavior == Behavior.REMOVED) {
                    pieceStart = end;
                }
                afterDelimiter = delimiter;
                start = end;
            }
            if (pieceStart < text.length()) {
                out.accept(aligned.slice(pieceStart, text.length()));
            }
        }

        private boolean joins(boolean afterDelimiter, boolean delimiter) {
            return switch (behavior) {
                case REMOVED, ISOLATED -> false;
                case MERGED_WITH_PREVIOUS -> delimiter && !afterDelimiter;
                case MERGED_WITH_NEXT -> afterDelimiter && !delimiter;
                case CONTIGUOUS -> afterDelimiter == delimiter;
            };
        }
    }

    /** Which texts get a space before them. */
    enum Prefix {
        ALWAYS,
        FIRST,
        NEVER
    }

    /** Spells spaces as SentencePiece does, and if asked sees that the text starts with one, and splits before each. */
    record Metaspace(Prefix prefix, boolean splits) implements PreTokenizer {
        private static final Split WORDS =
                new Split(Regex.literal(String.valueOf(Decoding.SPACE)), Behavior.MERGED_WITH_NEXT, false);

        @Override
        public void split(AlignedText text, Consumer<AlignedText> out) {
            AlignedText spelled = text.respelled(text.text().replace(' ', Decoding.SPACE));
            if (prefix != Prefix.NEVER && spelled.text().charAt(0) != Decoding.SPACE) {
                spelled = spelled.after(Decoding.SPACE);
            }
            if (splits && spelled.text().indexOf(Decoding.SPACE, 1) > 0) {
                WORDS.split(spelled, out);
            } else {
                out.accept(spelled);
            }
        }

        @Override
        public PreTokenizer afterToken() {
            return prefix == Prefix.FIRST ? new Metaspace(Prefix.NEVER, splits) : this;
        }

        @Override
        public PreTokenizer afterText() {
            return new Metaspace(Prefix.NEVER, splits);
        }
    }

    /** Spells the text in the {@link ByteAlphabet}, if asked after adding a space and splitting as GPT-2 does. */
    record ByteLevel(boolean addPrefixSpace, boolean useRegex) implements PreTokenizer {
        private static final Split WORDS = new Split(
                Regex.compile("'s|'t|'re|'ve|'m|'ll|'d| ?\\p{L}+| ?\\p{N}+| ?[^\\s\\p{L}\\p{N}]+|\\s+(?!\\S)|\\s+"),
                Behavior.ISOLATED,
                false);

        @Override
        public void split(AlignedText text, Consumer<AlignedText> out) {
            AlignedText spaced = addPrefixSpace && !text.text().startsWith(" ") ? text.after(' ') : text;
            if (useRegex) {
                WORDS.split(spaced, new Speller(out));
            } else {
                new Speller(out).accept(spaced);
            }
        }

        @Override
        public PreTokenizer afterText() {
            return new ByteLevel(false, useRegex);
        }

        private record Speller(Consumer<AlignedText> out) implements Consumer<AlignedText> {
            @Override
            public void accept(AlignedText word) {
                out.accept(word.asBytes(ByteAlphabet.spell(word.text())));
            }
        }
    }

    /** Splits at white space, and makes a word of each punctuation mark. */
    record Bert() implements PreTokenizer {
        @Override
        public void split(AlignedText aligned, Consumer<AlignedText> out) {
            String text = aligned.text();
            int start = 0;
            for (int at = 0; at < text.length(); ) {
                int c = text.codePointAt(at);
                int next = at + Character.charCount(c);
                boolean space = CharClass.isSpace(c);
                if (space || LegacyUnicodeClasses.PUNCTUATION.test(c)) {
                    if (start < at) {
                        out.accept(aligned.slice(start, at));
                    }
                    if (!space) {
                        out.accept(aligned.slice(at, next));
                    }
                    start = next;
                }
                at = next;
            }
            if (start < text.length()) {
                out.accept(aligned.slice(start, text.length()));
            }
        }
    }
}
