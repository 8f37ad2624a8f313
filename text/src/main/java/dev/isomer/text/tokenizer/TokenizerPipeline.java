package dev.isomer.text.tokenizer;

import dev.isomer.formats.hub.ModelFiles;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.text.Tokenizer;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A BPE, WordPiece or Unigram tokenizer. Immutable, and so thread-safe. */
public final class TokenizerPipeline {
    /** The most characters in a text, which is some millions of tokens. */
    public static final int MAX_TEXT_LENGTH = 1 << 24;

    static final int NO_MARK = -1;

    /** A text's ids, and whether some were left out to fit a limit. */
    @SuppressWarnings("ArrayRecordComponent") // The caller owns the array.
    public record Cut(int[] ids, boolean truncated) {}

    private enum Place {
        START,
        AFTER_TOKEN,
        AFTER_TEXT
    }

    private final WordModel model;
    private final List<AddedToken> addedTokens;
    private final List<Normalization> normalizers;
    private final List<PreTokenizer> preTokenizers;
    private final Decoding decoding;
    private final PostProcessor framing;
    private final Map<Integer, AddedToken> addedById = new HashMap<>();
    private final Map<String, AddedToken> addedByContent = new HashMap<>();
    private final AddedTokenFinder inRawText;
    private final AddedTokenFinder inNormalizedText;
    private final int size;
    private final boolean swallowsSpace;

    /** Joins the parts. The normalizers and pre-tokenizers spell a text as {@code decoding} reads it. */
    TokenizerPipeline(
            WordModel model,
            List<AddedToken> addedTokens,
            List<Normalization> normalizers,
            List<PreTokenizer> preTokenizers,
            Decoding decoding,
            PostProcessor framing) {
        this.decoding = decoding;
        this.model = model;
        this.addedTokens = List.copyOf(addedTokens);
        this.normalizers = List.copyOf(normalizers);
        this.preTokenizers = List.copyOf(preTokenizers);
        this.framing = framing;
        SortedMap<String, AddedToken> raw = new TreeMap<>();
        SortedMap<String, AddedToken> normalized = new TreeMap<>();
        int end = model.vocabulary().size();
        boolean strips = false;
        for (Normalization step : normalizers) {
            strips |= step instanceof Normalization.Strip;
        }
        for (AddedToken token : addedTokens) {
            strips |= token.leftStrip() || token.rightStrip();
            addedById.put(token.id(), token);
            addedByContent.putIfAbsent(token.content(), token);
            end = Math.max(end, token.id() + 1);
            String spelling = spelling(token);
            if (!spelling.isEmpty()) {
                (token.normalized() ? normalized : raw).putIfAbsent(spelling, token);
            }
        }
        inRawText = new AddedTokenFinder(raw);
        inNormalizedText = new AddedTokenFinder(normalized);
        size = end;
        swallowsSpace = strips;
    }

    /** Returns the tokenizer in a model's {@link TokenizerFiles}. */
    public static TokenizerPipeline load(ModelFiles files) {
        return new TokenizerFiles(files).read();
    }

    /** Loads the tokenizer of a saved model, of a GGUF model, or else of a folder. */
    public static TokenizerPipeline ofModel(ModelFiles files) {
        return files.saved()
                .map(TokenizerTables::read)
                .or(() -> files.ggufHeader().map(GgufTokenizer::read))
                .orElseGet(() -> load(files));
    }

    /** Returns this tokenizer as users see it. */
    public Tokenizer asTokenizer() {
        return new DefaultTokenizer(this);
    }

    /** Returns this tokenizer with a first step that lowers the case, unless it has such a step. */
    public TokenizerPipeline lowerCased() {
        List<Normalization> steps = new ArrayList<>(normalizers);
        if (!steps.contains(UnicodeNormalization.LOWERCASE)) {
            steps.addFirst(UnicodeNormalization.LOWERCASE);
        }
        return new TokenizerPipeline(model, addedTokens, steps, preTokenizers, decoding, framing);
    }

    /**
     * Returns the ids of {@code text}. Added tokens that it spells out are recognised, and none is put in. A lone
     * surrogate counts as U+FFFD. A character that cannot be spelled becomes the unknown token, or is dropped if there is none.
     */
    public int[] encode(String text) {
        return ids(text, Integer.MAX_VALUE, NO_MARK);
    }

    /** Returns the ids of a text without its marks, but an added token that a mark divides is read as ordinary text. */
    int[] encodeMarked(String text, char mark) {
        return ids(text, Integer.MAX_VALUE, mark);
    }

    /** Returns the ids of {@code text} between the tokens that the model expects around a text, if any. */
    public int[] encodeWithSpecialTokens(String text) {
        return encodeWithin(text, Integer.MAX_VALUE, false).ids();
    }

    /**
     * Returns what {@link #encodeWithSpecialTokens} does, in at most {@code mostTokens} ids. The tokens around the text
     * always stay, and the text loses its end, or its start if {@code keepEnd}.
     */
    public Cut encodeWithin(String text, int mostTokens, boolean keepEnd) {
        if (mostTokens < framing.size()) {
            throw new IsomerException(
                    Reason.INVALID_INPUT,
                    "A limit of " + mostTokens + " tokens is below the " + framing.size()
                            + " that the tokenizer puts around every text.");
        }
        int[] ids = ids(text, keepEnd ? Integer.MAX_VALUE : mostTokens, NO_MARK);
        int kept = Math.min(ids.length, mostTokens - framing.size());
        int from = keepEnd ? ids.length - kept : 0;
        return new Cut(framing.around(ids, from, from + kept), kept < ids.length);
    }

    /** Returns the first of the tokens that the model expects before a text, if there are any. */
    public OptionalInt startToken() {
        return framing.start();
    }

    /** Returns the largest id plus one, counting added tokens. */
    public int size() {
        return size;
    }

    /** Returns the id of a token, spelled as in the vocabulary. */
    public OptionalInt id(String token) {
        AddedToken added = addedByContent.get(token);
        int id = added != null ? added.id() : model.vocabulary().id(token);
        return id < 0 ? OptionalInt.empty() : OptionalInt.of(id);
    }

    /** Returns a token as the vocabulary spells it, and refuses an id that has none. */
    public String token(int id) {
        String token = find(id);
        if (token == null) {
            throw noSuchId(id);
        }
        return token;
    }

    /** Returns whether {@code id} is a special token, which decoding skips. */
    public boolean isSpecial(int id) {
        AddedToken added = addedById.get(id);
        return added != null && added.special();
    }

    /**
     * Returns the text of {@code ids}. Special tokens give nothing, nor do ids past the vocabulary, since models pad
     * theirs. Bytes that are not UTF-8 give U+FFFD. A negative id is refused.
     */
    public String decode(int[] ids) {
        StreamDecoder stream = newStream();
        StringBuilder text = new StringBuilder();
        for (int id : ids) {
            text.append(stream.accept(id));
        }
        return text.append(stream.finish()).toString();
    }

    /** Returns a decoder for ids that arrive one at a time. */
    public StreamDecoder newStream() {
        return new StreamDecoder(this, false);
    }

    /** Returns a decoder for ids that go on from other text, so that a space at their start is kept. */
    public StreamDecoder newContinuation() {
        return new StreamDecoder(this, true);
    }

    /** Returns the bytes that {@code id} adds in the middle of a text, or null if decoding skips it. */
    public byte @Nullable [] bytes(int id) {
        return bytes(id, false);
    }

    WordModel model() {
        return model;
    }

    List<AddedToken> addedTokens() {
        return addedTokens;
    }

    List<Normalization> normalizers() {
        return normalizers;
    }

    List<PreTokenizer> preTokenizers() {
        return preTokenizers;
    }

    Decoding decoding() {
        return decoding;
    }

    PostProcessor framing() {
        return framing;
    }

    /** Returns whether a run of white space may vanish for what lies at its end. */
    boolean swallowsSpace() {
        return swallowsSpace;
    }

    /** Returns the bytes that {@code id} adds to a text, of which it may be the {@code first}, or null if decoding skips it. */
    byte @Nullable [] bytes(int id, boolean first) {
        if (id < 0) {
            throw noSuchId(id);
        }
        AddedToken added = addedById.get(id);
        String token = added != null && added.special() ? null : find(id);
        if (token == null) {
            return null;
        }
        return added != null && added.verbatim()
                ? token.getBytes(StandardCharsets.UTF_8)
                : decoding.bytes(token, first);
    }

    private @Nullable String find(int id) {
        AddedToken added = addedById.get(id);
        return added != null ? spelling(added) : model.vocabulary().token(id);
    }

    private String spelling(AddedToken token) {
        return token.normalized() ? Normalization.applyAll(normalizers, token.content()) : token.content();
    }

    private IsomerException noSuchId(int id) {
        return new IsomerException(
                Reason.INVALID_INPUT, "No token has the id " + id + ": the vocabulary's size is " + size + ".");
    }

    /**
     * Returns all the ids of {@code text}, or some of its first that number more than {@code enough}. Marks are dropped, but
     * an added token that one divides is read as ordinary text.
     */
    int[] ids(String text, int enough, int mark) {
        if (text.length() > MAX_TEXT_LENGTH) {
            throw new IsomerException(
                    Reason.TOO_LONG,
                    "The text has " + text.length() + " characters, and the tokenizer takes at most " + MAX_TEXT_LENGTH
                            + ".");
        }
        IntList ids = new IntList();
        boolean first = true;
        for (AddedTokenFinder.Part raw : inRawText.split(wellFormed(text), mark)) {
            for (AddedTokenFinder.Part part :
                    inNormalizedText.split(Normalization.applyAll(normalizers, raw.text()), mark)) {
                if (ids.size() > enough) {
                    return ids.toArray();
                }
                encodeWords(part.text(), first ? Place.START : Place.AFTER_TOKEN, ids, enough, mark);
                first = false;
                if (part.id() >= 0) {
                    ids.add(part.id());
                }
            }
            if (raw.id() >= 0) {
                ids.add(raw.id());
            }
        }
        return ids.toArray();
    }

    /** Returns what no token of a marked text crosses. */
    static String boundary(int mark) {
        return Character.toString(mark).repeat(2);
    }

    private void encodeWords(String text, Place start, IntList ids, int enough, int mark) {
        boolean marked = mark != NO_MARK && text.indexOf(mark) >= 0;
        Place place = start;
        for (int at = 0; at < text.length() && ids.size() <= enough; ) {
            int boundary = marked ? text.indexOf(boundary(mark), at) : -1;
            int end = boundary < 0 ? text.length() : boundary;
            String words = marked ? text.substring(at, end).replace(Character.toString(mark), "") : text;
            if (!words.isEmpty()) {
                new Stage(0, place, ids, enough, marked).accept(words);
                place = Place.AFTER_TEXT;
            }
            at = end + 2;
        }
    }

    /** Returns the added tokens among the {@link #ids} of a text. */
    int[] addedIds(String text, int mark) {
        IntList ids = new IntList();
        for (AddedTokenFinder.Part raw : inRawText.split(wellFormed(text), mark)) {
            for (AddedTokenFinder.Part part :
                    inNormalizedText.split(Normalization.applyAll(normalizers, raw.text()), mark)) {
                if (part.id() >= 0) {
                    ids.add(part.id());
                }
            }
            if (raw.id() >= 0) {
                ids.add(raw.id());
            }
        }
        return ids.toArray();
    }

    /** Takes pieces through the pre-tokenizers from one on, and then the model, so that no list of words is kept. */
    private final class Stage implements Consumer<String> {
        private final int index;
        private final Place place;
        private final IntList ids;
        private final int enough;
        private final boolean marked;
        private final @Nullable Stage next;

        Stage(int index, Place place, IntList ids, int enough, boolean marked) {
            this.marked = marked;
            this.index = index;
            this.place = place;
            this.ids = ids;
            this.enough = enough;
            next = index < preTokenizers.size() ? new Stage(index + 1, place, ids, enough, marked) : null;
        }

        @Override
        public void accept(String piece) {
            if (ids.size() > enough) {
                return;
            }
            if (next == null && marked) {
                encodeAsText(piece, ids, enough);
            } else if (next == null) {
                model.encode(piece, ids, enough);
            } else {
                PreTokenizer step = preTokenizers.get(index);
                PreTokenizer placed =
                        place == Place.START ? step : place == Place.AFTER_TOKEN ? step.afterToken() : step.afterText();
                placed.split(piece, next);
            }
        }
    }

    /** A vocabulary may hold added tokens among its words. Where one comes of its spelling, that is spelled out singly. */
    private void encodeAsText(String word, IntList ids, int enough) {
        IntList found = new IntList();
        model.encode(word, found, enough);
        for (int id : found.toArray()) {
            AddedToken added = addedById.get(id);
            if (added != null && word.contains(added.content())) {
                added.content().codePoints().forEach(c -> model.encode(Character.toString(c), ids));
            } else {
                ids.add(id);
            }
        }
    }

    private static String wellFormed(String text) {
        int plain = 0;
        while (plain < text.length() && !Character.isSurrogate(text.charAt(plain))) {
            plain++;
        }
        if (plain == text.length()) {
            return text;
        }
        StringBuilder out = new StringBuilder(text.length());
        for (int at = 0; at < text.length(); ) {
            int c = text.codePointAt(at);
            out.appendCodePoint(c >= Character.MIN_SURROGATE && c <= Character.MAX_SURROGATE ? 0xFFFD : c);
            at += Character.charCount(c);
        }
        return out.toString();
    }
}
