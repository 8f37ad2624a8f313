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
import java.util.Objects;
import java.util.OptionalInt;
import java.util.SortedMap;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** A BPE, WordPiece or Unigram tokenizer. Immutable, and so thread-safe. */
public final class TokenizerPipeline {
    /** The most characters in a text, which is some millions of tokens. */
    public static final int MAX_TEXT_LENGTH = 1 << 24;

    static final int NO_MARK = -1;

    /** A text's ids, and whether some were left out to fit a limit. */
    @SuppressWarnings("ArrayRecordComponent") // The caller owns the array.
    public record Cut(int[] ids, boolean truncated) {}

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

    /** Returns this tokenizer for text that must stay text: it reads the spelling of an added token as any other. */
    public TokenizerPipeline withoutAddedTokens() {
        return new TokenizerPipeline(model, List.of(), normalizers, preTokenizers, decoding, framing);
    }

    /** Returns this tokenizer with a first step that lowers the case, unless it has such a step. */
    public TokenizerPipeline lowerCased() {
        List<Normalization> steps = new ArrayList<>(normalizers);
        if (!steps.contains(UnicodeNormalization.LOWERCASE)) {
            steps.addFirst(UnicodeNormalization.LOWERCASE);
        }
        return new TokenizerPipeline(model, addedTokens, steps, preTokenizers, decoding, framing);
    }

    /** Returns this tokenizer without the special tokens that it puts around a text. */
    public TokenizerPipeline unframed() {
        return new TokenizerPipeline(model, addedTokens, normalizers, preTokenizers, decoding, PostProcessor.none());
    }

    /** Returns whether {@code id} stands for what the vocabulary cannot spell. */
    public boolean isUnknown(int id) {
        return id == model.unknownId();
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
        int room = framing.single().room(mostTokens);
        int[] ids = ids(text, keepEnd ? Integer.MAX_VALUE : mostTokens, NO_MARK);
        int kept = Math.min(ids.length, room);
        int from = keepEnd ? ids.length - kept : 0;
        return new Cut(framing.single().around(ids, from, from + kept), kept < ids.length);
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

    /** Returns the same bytes, but a special token's own spelling, and none for an id that has no token. */
    public byte[] spelling(int id) {
        return isSpecial(id)
                ? token(id).getBytes(StandardCharsets.UTF_8)
                : Objects.requireNonNullElse(bytes(id), new byte[0]);
    }

    WordModel model() {
        return model;
    }

    List<AddedToken> addedTokens() {
        return addedTokens;
    }

    @Nullable
    AddedToken addedToken(int id) {
        return addedById.get(id);
    }

    AddedTokenFinder inRawText() {
        return inRawText;
    }

    AddedTokenFinder inNormalizedText() {
        return inNormalizedText;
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
        return token.normalized()
                ? Normalization.applyAll(normalizers, AlignedText.untracked(token.content()))
                        .text()
                : token.content();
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
        TokenList tokens = TokenList.idsOnly();
        new EncodingPass(this, tokens, enough, mark).run(text);
        return tokens.ids().toArray();
    }

    /** Returns what no token of a marked text crosses. */
    static String boundary(int mark) {
        return Character.toString(mark).repeat(2);
    }

    /** Returns the added tokens among the {@link #ids} of a text. */
    int[] addedIds(String text, int mark) {
        TokenList tokens = TokenList.idsOnly();
        new EncodingPass(this, tokens, Integer.MAX_VALUE, mark).findAddedTokens(text);
        return tokens.ids().toArray();
    }
}
