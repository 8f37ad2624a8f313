package dev.isomer.text.tokenizer;

import com.fasterxml.jackson.core.JsonParseException;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.core.util.JsonParserDelegate;
import dev.isomer.formats.json.Json;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.runtime.json.JsonObject;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Reads a {@code tokenizer.json}. The vocabulary and the merges are streamed, and only the small rest is a tree. */
public final class TokenizerJson {
    /** Bounds the heap that the tree can take. An added token has 16. */
    private static final int MAX_TREE_TOKENS = 3_000_000;

    private final String source;
    private final StringPool tokens = new StringPool();
    private final IntList ids = new IntList();
    private final StringPool mergeHalves = new StringPool();

    /** A Unigram vocabulary has these in place of ids. */
    private double[] scores = new double[0];

    private int treeTokens;

    private TokenizerJson(String source) {
        this.source = source;
    }

    /** Returns the tokenizer in {@code file}, or refuses it, naming the key that is wrong or not supported. */
    public static TokenizerPipeline read(Path file) {
        return parts(file).join();
    }

    static TokenizerParts parts(Path file) {
        TokenizerJson reader = new TokenizerJson(file.toString());
        JsonObject root;
        try (JsonParser parser = Json.parser(file)) {
            parser.nextToken();
            root = JsonObject.of(reader.readRoot(parser), reader.source);
            if (parser.nextToken() != null) {
                throw new JsonParseException(parser, "more text follows the value");
            }
        } catch (IOException e) {
            throw Json.error(reader.source, e);
        }
        WordModel model = reader.model(root);
        boolean byteFallback = root.object("model").bool("byte_fallback", false);
        List<PreTokenizer> preTokenizers = PipelineJson.preTokenizers(root);
        PipelineJson.checkSpelling(root, preTokenizers, model instanceof Bpe, byteFallback);
        return new TokenizerParts(
                model,
                addedTokens(root, model.vocabulary()),
                PipelineJson.normalizers(root),
                preTokenizers,
                PipelineJson.decoding(root, model instanceof Bpe, byteFallback),
                PostProcessorJson.read(root));
    }

    private @Nullable Object readRoot(JsonParser parser) throws IOException {
        if (parser.currentToken() != JsonToken.START_OBJECT) {
            return tree(parser);
        }
        Map<String, @Nullable Object> root = new HashMap<>();
        for (String key = parser.nextFieldName(); key != null; key = parser.nextFieldName()) {
            if (key.equals("model") && root.containsKey(key)) {
                throw error(Reason.INVALID_INPUT, parser, "there is a second model");
            }
            boolean object = parser.nextToken() == JsonToken.START_OBJECT;
            root.put(key, object && key.equals("model") ? readModel(parser) : tree(parser));
        }
        return root;
    }

    /** Returns the model's settings, with empty stand-ins for what was streamed. */
    private Map<String, @Nullable Object> readModel(JsonParser parser) throws IOException {
        Map<String, @Nullable Object> model = new HashMap<>();
        for (String key = parser.nextFieldName(); key != null; key = parser.nextFieldName()) {
            JsonToken first = parser.nextToken();
            if (key.equals("vocab") && model.containsKey(key)) {
                throw error(Reason.INVALID_INPUT, parser, "the model has a second vocabulary");
            } else if (key.equals("vocab") && first == JsonToken.START_ARRAY) {
                while (parser.nextToken() != JsonToken.END_ARRAY) {
                    readScoredToken(parser);
                }
                model.put(key, List.of());
            } else if (key.equals("vocab") && first == JsonToken.START_OBJECT) {
                while (parser.nextToken() != JsonToken.END_OBJECT) {
                    readToken(parser);
                }
                model.put(key, Map.of());
            } else if (key.equals("merges") && first == JsonToken.START_ARRAY) {
                while (parser.nextToken() != JsonToken.END_ARRAY) {
                    readMerge(parser);
                }
                model.put(key, List.of());
            } else {
                model.put(key, tree(parser));
            }
        }
        return model;
    }

    private @Nullable Object tree(JsonParser parser) throws IOException {
        return Json.value(new JsonParserDelegate(parser) {
            @Override
            public JsonToken nextToken() throws IOException {
                if (++treeTokens > MAX_TREE_TOKENS) {
                    throw error(
                            Reason.TOO_LONG,
                            parser,
                            "there are more than " + MAX_TREE_TOKENS
                                    + " JSON tokens outside the vocabulary and the merges");
                }
                return super.nextToken();
            }
        });
    }

    private void readToken(JsonParser parser) throws IOException {
        tokens.add(parser.getTextCharacters(), parser.getTextOffset(), parser.getTextLength());
        int id = parser.nextToken() == JsonToken.VALUE_NUMBER_INT ? parser.getIntValue() : -1;
        if (id < 0 || id >= Vocabulary.MAX_SIZE) {
            throw error(
                    id < 0 ? Reason.INVALID_INPUT : Reason.TOO_LONG,
                    parser,
                    "the id of \"" + tokens.get(tokens.size() - 1) + "\" must be a whole number from 0 to "
                            + (Vocabulary.MAX_SIZE - 1) + ", but is " + parser.getText());
        }
        ids.add(id);
    }

    private void readScoredToken(JsonParser parser) throws IOException {
        int id = tokens.size();
        if (id == Vocabulary.MAX_SIZE) {
            throw error(Reason.TOO_LONG, parser, "there are more than " + Vocabulary.MAX_SIZE + " tokens");
        }
        if (id == scores.length) {
            scores = Arrays.copyOf(scores, 2 * id + 16);
        }
        if (parser.currentToken() == JsonToken.START_ARRAY && parser.nextToken() == JsonToken.VALUE_STRING) {
            tokens.add(parser.getTextCharacters(), parser.getTextOffset(), parser.getTextLength());
            JsonToken score = parser.nextToken();
            scores[id] = score != null && score.isNumeric() ? ScoreParser.read(parser) : Double.NaN;
            if (Double.isFinite(scores[id]) && parser.nextToken() == JsonToken.END_ARRAY) {
                return;
            }
        }
        throw error(
                Reason.INVALID_INPUT, parser, "an entry of a Unigram vocabulary must be a token and a finite score");
    }

    private void readMerge(JsonParser parser) throws IOException {
        boolean wellFormed = parser.currentToken() == JsonToken.START_ARRAY
                ? readPair(parser)
                : parser.currentToken() == JsonToken.VALUE_STRING && readSpacedHalves(parser);
        if (!wellFormed) {
            throw error(
                    Reason.INVALID_INPUT, parser, "a merge must be two tokens, as a pair or with one space between");
        }
    }

    private boolean readPair(JsonParser parser) throws IOException {
        int halves = 0;
        for (; parser.nextToken() == JsonToken.VALUE_STRING; halves++) {
            mergeHalves.add(parser.getTextCharacters(), parser.getTextOffset(), parser.getTextLength());
        }
        return halves == 2 && parser.currentToken() == JsonToken.END_ARRAY;
    }

    private boolean readSpacedHalves(JsonParser parser) throws IOException {
        char[] chars = parser.getTextCharacters();
        int start = parser.getTextOffset();
        int end = start + parser.getTextLength();
        if (start < end && chars[start] == '#' && parser.getText().startsWith("#version")) {
            return true; // The header of a merges.txt.
        }
        int space = -1;
        for (int i = start; i < end; i++) {
            if (chars[i] == ' ') {
                if (space >= 0) {
                    return false;
                }
                space = i;
            }
        }
        if (space >= 0) {
            mergeHalves.add(chars, start, space - start);
            mergeHalves.add(chars, space + 1, end - space - 1);
        }
        return space >= 0;
    }

    private IsomerException error(Reason reason, JsonParser parser, String problem) {
        return new IsomerException(
                reason, source + ", line " + parser.currentTokenLocation().getLineNr() + ": " + problem + ".");
    }

    private WordModel model(JsonObject root) {
        JsonObject model = root.object("model");
        String type = model.string("type", impliedType(model));
        return switch (type) {
            case "BPE" -> bpe(model);
            case "WordPiece" -> wordPiece(model);
            case "Unigram" -> unigram(model);
            default ->
                throw root.unsupported("model", "is " + type + ", and only BPE, WordPiece and Unigram are supported");
        };
    }

    private WordPiece wordPiece(JsonObject model) {
        model.object("vocab"); // Refuses a key that is absent or of another type.
        Vocabulary vocabulary = new Vocabulary(tokens, ids.toArray(), source);
        int unknownId = vocabulary.id(model.string("unk_token"));
        if (unknownId < 0) {
            throw model.invalid("unk_token", "is not in the vocabulary");
        }
        return new WordPiece(
                vocabulary,
                model.string("continuing_subword_prefix"),
                unknownId,
                model.integer("max_input_chars_per_word"),
                source);
    }

    private Unigram unigram(JsonObject model) {
        model.list("vocab"); // Refuses a key that is absent or of another type.
        int unknownId = model.integer("unk_id", -1);
        if (model.has("unk_id") && (unknownId < 0 || unknownId >= tokens.size())) {
            throw model.invalid("unk_id", "is " + unknownId + ", but the vocabulary has " + tokens.size() + " tokens");
        }
        Vocabulary vocabulary = Vocabulary.inOrder(tokens, source);
        ByteFallback fallback = model.bool("byte_fallback", false) ? new ByteFallback(vocabulary) : null;
        return new Unigram(vocabulary, Arrays.copyOf(scores, tokens.size()), unknownId, fallback, source);
    }

    private Bpe bpe(JsonObject model) {
        if (model.number("dropout", 0) != 0) {
            throw model.unsupported("dropout", "makes the ids random, which is not supported");
        }
        for (String affix : List.of("continuing_subword_prefix", "end_of_word_suffix")) {
            if (!model.string(affix, "").isEmpty()) {
                throw model.unsupported(affix, "is not supported");
            }
        }
        // These two calls refuse a key that is absent or of another type.
        model.object("vocab");
        model.list("merges");
        Vocabulary vocabulary = new Vocabulary(tokens, ids.toArray(), source);
        int unknownId = model.has("unk_token") ? vocabulary.id(model.string("unk_token")) : -1;
        ByteFallback fallback = model.bool("byte_fallback", false) ? new ByteFallback(vocabulary) : null;
        boolean spellsAll = fallback == null ? ByteAlphabet.isWithin(vocabulary) : fallback.isComplete();
        if (model.has("unk_token") && unknownId < 0 && !spellsAll) {
            throw model.invalid("unk_token", "is not in the vocabulary, and some bytes need it");
        }
        return new Bpe(
                vocabulary,
                new ListedMerges(mergeHalves, vocabulary, false, source),
                model.bool("ignore_merges", false),
                fallback,
                unknownId,
                model.bool("fuse_unk", false));
    }

    /** Older files, GPT-2's among them, name no type. */
    private static String impliedType(JsonObject model) {
        if (model.has("max_input_chars_per_word")) {
            return "WordPiece";
        }
        return model.get("vocab") instanceof List<?> ? "Unigram" : "BPE";
    }

    private static AddedTokens addedTokens(JsonObject root, Vocabulary vocabulary) {
        AddedTokens added = new AddedTokens(vocabulary);
        int renumbered = 0;
        for (JsonObject entry : root.has("added_tokens") ? root.objects("added_tokens") : List.<JsonObject>of()) {
            AddedToken token = AddedToken.of(entry.integer("id"), entry);
            added.add(token);
            renumbered += token.content().isEmpty() || added.id(token.content()) == token.id() ? 0 : 1;
        }
        if (renumbered > 0) {
            System.getLogger(TokenizerJson.class.getName())
                    .log(
                            System.Logger.Level.WARNING,
                            root.source() + ": the ids of " + renumbered + " added tokens do not follow from the"
                                    + " vocabulary. They are renumbered, as the tokenizers library does.");
        }
        return added;
    }
}
