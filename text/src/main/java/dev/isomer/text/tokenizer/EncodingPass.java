package dev.isomer.text.tokenizer;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Takes one text through a pipeline's steps: added tokens, normalizers, pre-tokenizers and the model of words. */
final class EncodingPass {
    private enum Place {
        START,
        AFTER_TOKEN,
        AFTER_TEXT
    }

    private final TokenizerPipeline pipeline;
    private final TokenList out;
    private final int enough;
    private final int mark;

    /**
     * Creates a pass that may stop once {@code out} has more than {@code enough} tokens. Marks are dropped, but an added token
     * that one divides is read as ordinary text. A text with marks gets no offsets.
     */
    EncodingPass(TokenizerPipeline pipeline, TokenList out, int enough, int mark) {
        this.pipeline = pipeline;
        this.out = out;
        this.enough = enough;
        this.mark = mark;
    }

    /** Appends the tokens of a text. */
    void run(String text) {
        if (text.length() > TokenizerPipeline.MAX_TEXT_LENGTH) {
            throw new IsomerException(
                    Reason.TOO_LONG,
                    "The text has " + text.length() + " characters, and the tokenizer takes at most "
                            + TokenizerPipeline.MAX_TEXT_LENGTH + ".");
        }
        run(text, true);
    }

    /** Appends only the added tokens of a text. */
    void findAddedTokens(String text) {
        run(text, false);
    }

    private void run(String text, boolean words) {
        String sound = wellFormed(text);
        AlignedText whole = out.hasOffsets() ? AlignedText.tracked(sound) : AlignedText.untracked(sound);
        Place place = Place.START;
        for (AddedTokenFinder.Part raw : pipeline.inRawText().split(sound, mark)) {
            AlignedText normal = Normalization.applyAll(pipeline.normalizers(), raw.textIn(whole));
            for (AddedTokenFinder.Part part : pipeline.inNormalizedText().split(normal.text(), mark)) {
                if (out.size() > enough) {
                    return;
                }
                if (words) {
                    encodeWords(part.textIn(normal), place);
                }
                place = Place.AFTER_TOKEN;
                if (part.id() >= 0) {
                    out.addToken(part, normal);
                }
            }
            if (raw.id() >= 0) {
                out.addToken(raw, whole);
            }
        }
    }

    private void encodeWords(AlignedText stretch, Place start) {
        String text = stretch.text();
        boolean marked = mark != TokenizerPipeline.NO_MARK && text.indexOf(mark) >= 0;
        Place place = start;
        for (int at = 0; at < text.length() && out.size() <= enough; ) {
            int boundary = marked ? text.indexOf(TokenizerPipeline.boundary(mark), at) : -1;
            int end = boundary < 0 ? text.length() : boundary;
            AlignedText words = marked
                    ? AlignedText.untracked(text.substring(at, end).replace(Character.toString(mark), ""))
                    : stretch;
            if (!words.text().isEmpty()) {
                new Stage(0, place, marked).accept(words);
                place = Place.AFTER_TEXT;
            }
            at = end + 2;
        }
    }

    /** Takes pieces through the pre-tokenizers from one on, and then the model, so that no list of words is kept. */
    private final class Stage implements Consumer<AlignedText> {
        private final boolean marked;
        private final @Nullable PreTokenizer step;
        private final @Nullable Stage next;

        Stage(int index, Place place, boolean marked) {
            List<PreTokenizer> steps = pipeline.preTokenizers();
            this.marked = marked;
            step = index < steps.size() ? placed(steps.get(index), place) : null;
            next = index < steps.size() ? new Stage(index + 1, place, marked) : null;
        }

        private static PreTokenizer placed(PreTokenizer step, Place place) {
            return place == Place.START ? step : place == Place.AFTER_TOKEN ? step.afterToken() : step.afterText();
        }

        @Override
        public void accept(AlignedText piece) {
            if (out.size() > enough) {
                return;
            }
            if (step != null && next != null) {
                step.split(piece, next);
            } else if (marked) {
                encodeAsText(piece.text());
            } else {
                out.addWord(piece, pipeline.model(), enough);
            }
        }
    }

    /** A vocabulary may hold added tokens among its words. Where one comes of its spelling, that is spelled out singly. */
    private void encodeAsText(String word) {
        WordModel model = pipeline.model();
        IntList found = new IntList();
        model.encode(word, found, enough, null);
        for (int id : found.toArray()) {
            AddedToken added = pipeline.addedToken(id);
            if (added != null && word.contains(added.content())) {
                added.content().codePoints().forEach(c -> model.encode(Character.toString(c), out.ids()));
            } else {
                out.ids().add(id);
            }
        }
    }

    /** Returns a text of the same length, with U+FFFD for each lone surrogate. */
    private static String wellFormed(String text) {
        int plain = 0;
        while (plain < text.length() && !Character.isSurrogate(text.charAt(plain))) {
            plain++;
        }
        if (plain == text.length()) {
            return text;
        }
        StringBuilder sound = new StringBuilder(text.length());
        for (int at = 0; at < text.length(); ) {
            int c = text.codePointAt(at);
            sound.appendCodePoint(c >= Character.MIN_SURROGATE && c <= Character.MAX_SURROGATE ? 0xFFFD : c);
            at += Character.charCount(c);
        }
        return sound.toString();
    }
}
