package dev.isomer.text.tokenizer;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.json.JsonObject;
import dev.isomer.text.tokenizer.PreTokenizer.Behavior;
import dev.isomer.text.tokenizer.PreTokenizer.Prefix;
import java.util.List;
import java.util.Map;

/**
 * The steps around the model in {@link TokenizerTables}: for each a name, and then its settings. The names, and the places in
 * these lists, are part of the saved form.
 */
final class SavedSteps {
    /** One step of a {@code tokenizer.json} can be six normalizations. */
    private static final int MAX_NORMALIZERS = 6 * PipelineJson.MAX_STEPS + 1;

    private static final List<Normalization> PLAIN_NORMALIZERS = List.of(
            UnicodeNormalization.NFC,
            UnicodeNormalization.NFD,
            UnicodeNormalization.NFKC,
            UnicodeNormalization.NFKD,
            UnicodeNormalization.LOWERCASE,
            CharacterNormalization.BERT_CONTROLS,
            CharacterNormalization.BERT_CHINESE,
            CharacterNormalization.BERT_COMMON_ACCENTS,
            CharacterNormalization.BERT_ACCENTS,
            CharacterNormalization.STRIP_ACCENTS,
            CharacterNormalization.NMT);
    private static final List<Behavior> BEHAVIORS = List.of(
            Behavior.REMOVED,
            Behavior.ISOLATED,
            Behavior.MERGED_WITH_PREVIOUS,
            Behavior.MERGED_WITH_NEXT,
            Behavior.CONTIGUOUS);
    private static final List<Prefix> PREFIXES = List.of(Prefix.ALWAYS, Prefix.FIRST, Prefix.NEVER);
    private static final List<Regex.Kind> PATTERNS =
            List.of(Regex.Kind.PATTERN, Regex.Kind.LITERAL, Regex.Kind.PUNCTUATION);

    private SavedSteps() {}

    static void writeNormalizers(List<Normalization> steps, TableWriter out) {
        out.list(steps, step -> {
            switch (step) {
                case UnicodeNormalization _, CharacterNormalization _ ->
                    out.string("Plain").choice(step, PLAIN_NORMALIZERS);
                case Normalization.Prepend(char prefix) -> out.string("Prepend").integer(prefix);
                case Normalization.Replace(char from, char to) ->
                    out.string("Replace").integer(from).integer(to);
                case Normalization.ReplaceMatches(Regex pattern, String content) ->
                    writePattern(pattern, out.string("ReplaceMatches")).string(content);
                case Normalization.Strip(boolean left, boolean right) ->
                    out.string("Strip").flag(left).flag(right);
                case CharsMap map -> out.string("Precompiled").bytes(map.compiled());
            }
        });
    }

    static List<Normalization> readNormalizers(TableReader in) {
        return in.list(MAX_NORMALIZERS, () -> switch (in.string()) {
            case "Plain" -> in.choice(PLAIN_NORMALIZERS);
            case "Prepend" -> new Normalization.Prepend(readCharacter(in));
            case "Replace" -> new Normalization.Replace(readCharacter(in), readCharacter(in));
            case "ReplaceMatches" -> new Normalization.ReplaceMatches(readPattern(in), in.string());
            case "Strip" -> new Normalization.Strip(in.flag(), in.flag());
            case "Precompiled" -> new CharsMap(in.bytes(), JsonObject.of(Map.of(), in.source(), "normalizer"));
            default -> throw in.damaged("a normalizer is of no known kind");
        });
    }

    static void writePreTokenizers(List<PreTokenizer> steps, TableWriter out) {
        out.list(steps, step -> {
            switch (step) {
                case PreTokenizer.Split(Regex pattern, Behavior behavior, boolean invert) ->
                    writePattern(pattern, out.string("Split"))
                            .choice(behavior, BEHAVIORS)
                            .flag(invert);
                case PreTokenizer.Metaspace(Prefix prefix, boolean splits) ->
                    out.string("Metaspace").choice(prefix, PREFIXES).flag(splits);
                case PreTokenizer.ByteLevel(boolean addPrefixSpace, boolean useRegex) ->
                    out.string("ByteLevel").flag(addPrefixSpace).flag(useRegex);
                case PreTokenizer.Bert _ -> out.string("Bert");
            }
        });
    }

    static List<PreTokenizer> readPreTokenizers(TableReader in) {
        List<PreTokenizer> steps = in.list(PipelineJson.MAX_STEPS, () -> switch (in.string()) {
            case "Split" -> new PreTokenizer.Split(readPattern(in), in.choice(BEHAVIORS), in.flag());
            case "Metaspace" -> new PreTokenizer.Metaspace(in.choice(PREFIXES), in.flag());
            case "ByteLevel" -> new PreTokenizer.ByteLevel(in.flag(), in.flag());
            case "Bert" -> new PreTokenizer.Bert();
            default -> throw in.damaged("a pre-tokenizer is of no known kind");
        });
        // Each would double the text.
        in.require(PipelineJson.byteLevels(steps) <= 1, "more than one step spells bytes");
        return steps;
    }

    static void writeDecoding(Decoding decoding, TableWriter out) {
        switch (decoding) {
            case Decoding.ByteLevel _ -> out.string("ByteLevel");
            case Decoding.Pieces(boolean afterSpace) -> out.string("Pieces").flag(afterSpace);
            case Decoding.Metaspace(boolean afterSpace) ->
                out.string("Metaspace").flag(afterSpace);
            case Decoding.Words _ -> out.string("Words");
            case Decoding.WordPieces(String prefix, boolean cleanup) ->
                out.string("WordPieces").string(prefix).flag(cleanup);
        }
    }

    static Decoding readDecoding(TableReader in) {
        return switch (in.string()) {
            case "ByteLevel" -> Decoding.BYTE_LEVEL;
            case "Pieces" -> new Decoding.Pieces(in.flag());
            case "Metaspace" -> new Decoding.Metaspace(in.flag());
            case "Words" -> new Decoding.Words();
            case "WordPieces" -> new Decoding.WordPieces(in.string(), in.flag());
            default -> throw in.damaged("the decoder is of no known kind");
        };
    }

    private static char readCharacter(TableReader in) {
        return (char) in.integer(0, Character.MAX_VALUE + 1);
    }

    private static TableWriter writePattern(Regex pattern, TableWriter out) {
        return out.choice(pattern.kind(), PATTERNS).string(pattern.source());
    }

    private static Regex readPattern(TableReader in) {
        Regex.Kind kind = in.choice(PATTERNS);
        String source = in.string();
        try {
            return switch (kind) {
                case PATTERN -> Regex.compile(source);
                case LITERAL -> Regex.literal(source);
                case PUNCTUATION -> Regex.punctuation();
            };
        } catch (IsomerException e) {
            throw in.damaged("a pattern " + e.getMessage());
        }
    }
}
