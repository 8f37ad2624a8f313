package dev.isomer.text.tokenizer;

import dev.isomer.formats.gguf.Gguf;
import dev.isomer.runtime.Reason;
import dev.isomer.runtime.json.JsonObject;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.OptionalInt;
import java.util.Set;

/** Reads the tokenizer in a GGUF file's {@code tokenizer.ggml} keys. */
public final class GgufTokenizer {
    private static final String MODEL = "tokenizer.ggml.model";
    private static final String TOKENS = "tokenizer.ggml.tokens";
    private static final String TYPES = "tokenizer.ggml.token_type";
    private static final String SCORES = "tokenizer.ggml.scores";
    private static final String MERGES = "tokenizer.ggml.merges";

    private static final String MORE_ENDS = "tokenizer.ggml.eos_token_ids";

    /** The ids that llama.cpp takes for each model, where a file does not say. It spells "seperator" so. */
    private static final Map<String, Map<String, Integer>> USUAL_IDS = Map.of(
            "llama", Map.of("unknown", 0, "bos", 1, "eos", 2),
            "bert", Map.of("unknown", 100, "bos", 101, "seperator", 102),
            "t5", Map.of("eos", 1, "unknown", 2));

    /** Each is several objects. Gemma 3 has some thousands. */
    private static final int MAX_ADDED = 1 << 18;

    /** A file has room for few end tokens, and converters often leave out the end of a turn, so names count too. */
    private static final Set<String> END_NAMES = Set.of(
            "<|eot_id|>",
            "<|eom_id|>",
            "<|end_of_text|>",
            "<|im_end|>",
            "<|endoftext|>",
            "<|end|>",
            "<end_of_turn>",
            "<turn|>",
            "<|tool_response>",
            "<|eot|>",
            "<|return|>",
            "<|call|>",
            "<|calls|>",
            "<|flush|>",
            "<EOT>",
            "_<EOT>",
            "[EOT]",
            "[EOS]",
            "[e~[",
            "<end_of_utterance>",
            "<｜end▁of▁sentence｜>",
            "<|ifm|im_end|>");

    /** These end an answer where they are special. Gemma has {@code </s>} as a piece of HTML. */
    private static final Set<String> SPECIAL_END_NAMES = Set.of(
            "<eos>",
            "</s>",
            "<|fim_pad|>",
            "<fim-pad>",
            "<fim_pad>",
            "<|fim_repo|>",
            "<|repo_name|>",
            "<fim-repo>",
            "<reponame>",
            "<|file_sep|>");

    /** SentencePiece's kinds of token, in the order of their numbers. */
    private enum Type {
        UNDEFINED,
        NORMAL,
        UNKNOWN,
        CONTROL,
        USER_DEFINED,
        UNUSED,
        BYTE
    }

    private final JsonObject metadata;
    private final String model;
    private final GgufPipeline pipeline;
    private final List<?> tokens;
    private final Type[] types;
    private final List<AddedToken> added = new ArrayList<>();

    private GgufTokenizer(JsonObject metadata) {
        this.metadata = metadata;
        this.model = metadata.string(MODEL);
        this.pipeline = GgufPipeline.of(metadata);
        this.tokens = metadata.list(TOKENS);
        if (tokens.size() > Vocabulary.MAX_SIZE) {
            throw PipelineJson.refusal(
                    metadata, TOKENS, Reason.TOO_LONG, "has more than " + Vocabulary.MAX_SIZE + " tokens");
        }
        this.types = new Type[tokens.size()];
    }

    /** Returns the tokenizer in {@code file}, whatever the types of its tensors. */
    public static TokenizerPipeline read(Path file) {
        return of(Gguf.readMetadata(file));
    }

    /** Returns the tokenizer that {@code metadata} holds, or refuses it, naming the key that is wrong or not supported. */
    public static TokenizerPipeline of(JsonObject metadata) {
        return new GgufTokenizer(metadata).tokenizer();
    }

    /** Returns the id that a key such as {@code tokenizer.ggml.bos_token_id} gives for {@code role}, here "bos". */
    public static OptionalInt id(JsonObject metadata, String role) {
        String key = "tokenizer.ggml." + role + "_token_id";
        int count = metadata.list(TOKENS).size();
        if (!metadata.has(key)) {
            int usual =
                    USUAL_IDS.getOrDefault(metadata.string(MODEL, ""), Map.of()).getOrDefault(role, -1);
            return usual >= 0 && usual < count ? OptionalInt.of(usual) : OptionalInt.empty();
        }
        // Some converters write "none" as -1, signed or not.
        if (metadata.number(key) == -1 || metadata.number(key) == 0xFFFF_FFFFL) {
            return OptionalInt.empty();
        }
        int id = metadata.integer(key);
        if (id >= 0 && id < count) {
            return OptionalInt.of(id);
        } else if (role.equals("bos") || role.equals("eos")) {
            throw metadata.invalid(key, "is " + id + ", but the vocabulary has " + count + " tokens");
        }
        // A padding token that was added without an embedding is no obstacle in llama.cpp either.
        return OptionalInt.empty();
    }

    /** Returns the ids that end an answer, given the tokenizer that was read from {@code metadata}. */
    public static Set<Integer> ends(JsonObject metadata, TokenizerPipeline tokenizer) {
        Set<Integer> ends = new HashSet<>();
        for (String role : List.of("eos", "eot", "eom", "fim_pad", "fim_rep", "fim_sep")) {
            id(metadata, role).ifPresent(ends::add);
        }
        // Where other tokens end a turn, this one ends only a part of it.
        boolean inParts = tokenizer.id("<|return|>").isPresent()
                || tokenizer.id("<|flush|>").isPresent();
        for (AddedToken token : tokenizer.addedTokens()) {
            String name = token.content();
            if (token.special()
                    && (END_NAMES.contains(name) || SPECIAL_END_NAMES.contains(name))
                    && !(inParts && name.equals("<|end|>"))) {
                ends.add(token.id());
            }
        }
        if (metadata.has(MORE_ENDS)) {
            metadata.longs(MORE_ENDS).stream().filter(id -> id == id.intValue()).forEach(id -> ends.add(id.intValue()));
        }
        return ends;
    }

    private TokenizerPipeline tokenizer() {
        readTypes();
        Vocabulary vocabulary = vocabulary();
        WordModel words = switch (model) {
            case "bert" ->
                new WordPiece(
                        vocabulary,
                        GgufPipeline.INSIDE_WORD,
                        requireId("unknown"),
                        Integer.MAX_VALUE,
                        metadata.source());
            case "t5" ->
                new Unigram(vocabulary, unigramScores(vocabulary), unknownId(vocabulary), null, metadata.source());
            default -> bpe(vocabulary);
        };
        return new TokenizerPipeline(
                words, added, pipeline.normalizers(), pipeline.preTokenizers(), pipeline.decoding(), framing());
    }

    private Bpe bpe(Vocabulary vocabulary) {
        boolean pieces = pipeline.decoding() instanceof Decoding.Pieces;
        boolean scored = model.equals("llama");
        return new Bpe(
                vocabulary,
                scored ? new ScoredMerges(vocabulary, scores()) : listedMerges(vocabulary),
                pipeline.ignoreMerges(),
                pieces ? new ByteFallback(vocabulary) : null,
                scored ? unknownId(vocabulary) : -1,
                true);
    }

    private void readTypes() {
        if (!metadata.has(TYPES)) {
            Arrays.fill(types, Type.NORMAL);
            for (String role : List.of("unknown", "bos", "eos", "eot", "eom")) {
                id(metadata, role).ifPresent(id -> types[id] = Type.CONTROL);
            }
            return;
        }
        List<?> numbers = perToken(TYPES);
        Type[] known = Type.values();
        for (int id = 0; id < types.length; id++) {
            if (!(numbers.get(id) instanceof Long number) || number < 0 || number >= known.length) {
                throw metadata.invalid(TYPES, "must hold numbers from 0 to 6, but does not for token " + id);
            }
            types[id] = known[number.intValue()];
        }
    }

    private Vocabulary vocabulary() {
        StringPool pool = new StringPool();
        IntList ids = new IntList();
        // The format cannot say that a token swallows white space, so llama.cpp goes by the model's name.
        String name = metadata.get("general.name") instanceof String text ? text.toLowerCase(Locale.ROOT) : "";
        boolean phi3 = name.contains("phi-3") || name.contains("phi3");
        for (int id = 0; id < types.length; id++) {
            if (!(tokens.get(id) instanceof String token)) {
                throw metadata.invalid(TOKENS, "must hold strings");
            }
            if (token.length() > AddedToken.MAX_LENGTH) {
                throw PipelineJson.refusal(
                        metadata,
                        TOKENS,
                        Reason.TOO_LONG,
                        "has more than " + AddedToken.MAX_LENGTH + " characters in token " + id);
            }
            // These only pad the vocabulary to the number of embeddings.
            if (token.isEmpty() || types[id] == Type.UNUSED) {
                continue;
            }
            if ("<[_".indexOf(token.charAt(0)) >= 0 && END_NAMES.contains(token)) {
                types[id] = Type.CONTROL;
            }
            boolean special = types[id] == Type.CONTROL || types[id] == Type.UNKNOWN;
            String spelled = model.equals("bert") && !special ? wordPiece(token) : token;
            if (special || (types[id] == Type.USER_DEFINED && !model.equals("bert"))) {
                boolean strips =
                        phi3 && !List.of("<unk>", "<s>", "<|endoftext|>").contains(token);
                add(new AddedToken(id, token, special, false, false, strips, false).asVerbatim());
            }
            pool.add(spelled, 0, spelled.length());
            ids.add(id);
        }
        return new Vocabulary(pool, ids.toArray(), true, metadata.source());
    }

    /** The file marks the tokens that start a word, where BERT's own vocabulary marks the others. */
    private static String wordPiece(String token) {
        return token.length() > 1 && token.charAt(0) == Decoding.SPACE
                ? token.substring(1)
                : GgufPipeline.INSIDE_WORD + token;
    }

    private void add(AddedToken token) {
        if (added.size() == MAX_ADDED) {
            throw PipelineJson.refusal(
                    metadata,
                    TYPES,
                    Reason.TOO_LONG,
                    "marks more than " + MAX_ADDED + " tokens as control or user-defined");
        }
        added.add(token);
    }

    /** Returns each token's score, or NaN for one that no text is divided into. */
    private float[] scores() {
        List<?> numbers = perToken(SCORES);
        float[] scores = new float[types.length];
        for (int id = 0; id < scores.length; id++) {
            if (!(numbers.get(id) instanceof Number score) || Float.isNaN(score.floatValue())) {
                throw metadata.invalid(SCORES, "must hold numbers, but does not for token " + id);
            }
            // Adding zero makes -0 equal to 0.
            scores[id] =
                    types[id] == Type.NORMAL || types[id] == Type.USER_DEFINED ? score.floatValue() + 0f : Float.NaN;
        }
        return scores;
    }

    private double[] unigramScores(Vocabulary vocabulary) {
        float[] scores = scores();
        double[] all = new double[vocabulary.size()];
        Arrays.setAll(all, id -> types[id] == Type.NORMAL ? scores[id] : 0);
        return all;
    }

    private Merges listedMerges(Vocabulary vocabulary) {
        StringPool halves = new StringPool();
        for (Object element : metadata.list(MERGES)) {
            String merge = element instanceof String text ? text : "";
            int space = merge.indexOf(' ', 1);
            if (space < 0) {
                throw metadata.invalid(
                        MERGES,
                        "must hold two tokens with a space between, but does not in merge " + (halves.size() / 2 + 1));
            }
            halves.add(merge, 0, space);
            halves.add(merge, space + 1, merge.length());
        }
        return new ListedMerges(halves, vocabulary, true, metadata.source());
    }

    private int unknownId(Vocabulary vocabulary) {
        int id = id(metadata, "unknown").orElse(-1);
        return vocabulary.token(id) == null ? -1 : id;
    }

    private PostProcessor framing() {
        if (model.equals("bert")) {
            int first = id(metadata, "cls").orElseGet(() -> requireId("bos"));
            return PostProcessor.bert(first, requireId("seperator"));
        }
        int[] before = frame("bos", pipeline.addsStart());
        int[] after = frame("eos", model.equals("t5"));
        // The file has no template for pairs. A Unigram vocabulary with both tokens is XLM-RoBERTa's.
        String pre = metadata.string("tokenizer.ggml.pre", "");
        if (before.length + after.length < 2) {
            return PostProcessor.around(before, after);
        } else if (model.equals("t5") || pre.equals("roberta-bpe")) {
            return PostProcessor.roberta(before[0], after[0]);
        }
        return pre.equals("modern-bert")
                ? PostProcessor.bert(before[0], after[0])
                : PostProcessor.around(before, after);
    }

    private int[] frame(String role, boolean otherwise) {
        String key = "tokenizer.ggml.add_" + role + "_token";
        // Early files of Gemma 4 say that it takes no start token, and llama.cpp overrules them too.
        boolean always = role.equals("bos") && model.equals("gemma4");
        return always || metadata.bool(key, otherwise) ? new int[] {requireId(role)} : new int[0];
    }

    private int requireId(String role) {
        return id(metadata, role)
                .orElseThrow(() -> metadata.invalid(
                        "tokenizer.ggml." + role + "_token_id",
                        "is missing, and this tokenizer adds that token to a text"));
    }

    private List<?> perToken(String key) {
        List<?> values = metadata.list(key);
        if (values.size() != tokens.size()) {
            throw metadata.invalid(key, "has " + values.size() + " values for " + tokens.size() + " tokens");
        }
        return values;
    }
}
