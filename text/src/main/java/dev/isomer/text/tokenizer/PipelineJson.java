package dev.isomer.text.tokenizer;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.runtime.json.JsonObject;
import dev.isomer.text.tokenizer.PreTokenizer.Behavior;
import dev.isomer.text.tokenizer.PreTokenizer.ByteLevel;
import dev.isomer.text.tokenizer.PreTokenizer.Metaspace;
import dev.isomer.text.tokenizer.PreTokenizer.Prefix;
import dev.isomer.text.tokenizer.PreTokenizer.Split;
import java.util.ArrayList;
import java.util.List;

/** Reads the steps around the model in a {@code tokenizer.json}, and refuses by name those that are not implemented. */
final class PipelineJson {
    static final int MAX_STEPS = 100;

    /** Digits uses Unicode 17, which has two more runs of numbers than the JDK's 16. */
    static final String DIGIT = "[\\p{N}\\x{11DE0}-\\x{11DE9}\\x{16FF4}-\\x{16FF6}]";

    private PipelineJson() {}

    static List<Normalization> normalizers(JsonObject root) {
        List<Normalization> normalizers = new ArrayList<>();
        for (JsonObject step : steps(root, "normalizer", "normalizers")) {
            switch (step.string("type")) {
                case "NFC", "NFD", "NFKC", "NFKD" -> normalizers.add(UnicodeNormalization.valueOf(step.string("type")));
                case "Lowercase" -> normalizers.add(UnicodeNormalization.LOWERCASE);
                case "Prepend" -> normalizers.add(new Normalization.Prepend(character(step, "prepend")));
                case "Replace" -> normalizers.add(replace(step));
                case "Strip" ->
                    normalizers.add(new Normalization.Strip(step.bool("strip_left"), step.bool("strip_right")));
                case "StripAccents" -> normalizers.add(CharacterNormalization.STRIP_ACCENTS);
                case "Nmt" -> normalizers.add(CharacterNormalization.NMT);
                case "Precompiled" -> normalizers.add(new CharsMap(step));
                case "BertNormalizer" ->
                    normalizers.addAll(CharacterNormalization.bert(
                            step.bool("clean_text"),
                            step.bool("handle_chinese_chars"),
                            step.has("strip_accents") ? step.bool("strip_accents") : null,
                            step.bool("lowercase")));
                default -> throw unsupportedType(step);
            }
        }
        if (normalizers.stream().filter(Normalization.Prepend.class::isInstance).count() > 1) {
            throw root.unsupported("normalizer", "has more than one Prepend step, which is not supported");
        }
        return normalizers;
    }

    private static Normalization replace(JsonObject step) {
        String from = step.object("pattern").string("String", "");
        String to = step.string("content");
        return from.length() == 1 && to.length() == 1
                ? new Normalization.Replace(from.charAt(0), to.charAt(0))
                : new Normalization.ReplaceMatches(pattern(step), to);
    }

    private static char character(JsonObject step, String key) {
        String text = step.string(key);
        if (text.length() != 1 || Character.isSurrogate(text.charAt(0))) {
            throw step.unsupported(key, "is supported only as a single character");
        }
        return text.charAt(0);
    }

    static List<PreTokenizer> preTokenizers(JsonObject root) {
        List<PreTokenizer> preTokenizers = new ArrayList<>();
        for (JsonObject step : steps(root, "pre_tokenizer", "pretokenizers")) {
            preTokenizers.add(preTokenizer(step));
            if (preTokenizers.getLast() instanceof Metaspace metaspace
                    && metaspace.prefix() == Prefix.FIRST
                    && preTokenizers.size() > 1) {
                throw step.unsupported("prepend_scheme", "is first, which is supported only in the first step");
            }
        }
        return preTokenizers;
    }

    /** Refuses steps that do not spell a text as the model's tokens are spelled. */
    static void checkSpelling(JsonObject root, List<PreTokenizer> preTokenizers, boolean bpe, boolean byteFallback) {
        int byteLevels = byteLevels(preTokenizers);
        if (!bpe && byteLevels > 0) {
            throw root.unsupported("pre_tokenizer", "has a ByteLevel step, which is supported only with BPE");
        }
        if (byteFallback && byteLevels > 0) {
            throw root.unsupported("pre_tokenizer", "has a ByteLevel step, which is not supported with byte_fallback");
        }
        if (bpe && !byteFallback && byteLevels != 1) {
            throw root.unsupported(
                    "pre_tokenizer",
                    "has " + byteLevels + " ByteLevel steps, and BPE without byte_fallback needs exactly one");
        }
    }

    static int byteLevels(List<PreTokenizer> preTokenizers) {
        int count = 0;
        for (PreTokenizer step : preTokenizers) {
            count += step instanceof ByteLevel ? 1 : 0;
        }
        return count;
    }

    private static PreTokenizer preTokenizer(JsonObject step) {
        return switch (step.string("type")) {
            case "ByteLevel" -> new ByteLevel(step.bool("add_prefix_space"), step.bool("use_regex", true));
            case "Metaspace" -> metaspace(step);
            case "Split" -> new Split(pattern(step), behavior(step), step.bool("invert", false));
            case "Digits" -> splitAt(DIGIT, step.bool("individual_digits") ? Behavior.ISOLATED : Behavior.CONTIGUOUS);
            case "Punctuation" ->
                new Split(Regex.punctuation(), step.has("behavior") ? behavior(step) : Behavior.ISOLATED, false);
            case "BertPreTokenizer" -> new PreTokenizer.Bert();
            case "WhitespaceSplit" -> splitAt("\\s", Behavior.REMOVED);
            case "Whitespace" ->
                new Split(
                        Regex.compile("[\\w\\x{200C}\\x{200D}]+|[^\\w\\x{200C}\\x{200D}\\s]+"), Behavior.REMOVED, true);
            default -> throw unsupportedType(step);
        };
    }

    private static Metaspace metaspace(JsonObject step) {
        if (character(step, "replacement") != Decoding.SPACE) {
            throw step.unsupported("replacement", "is supported only as " + Decoding.SPACE);
        }
        // Files older than prepend_scheme have only the flag.
        String scheme = step.bool("add_prefix_space", true) ? step.string("prepend_scheme", "always") : "never";
        Prefix prefix = switch (scheme) {
            case "always" -> Prefix.ALWAYS;
            case "first" -> Prefix.FIRST;
            case "never" -> Prefix.NEVER;
            default -> throw step.unsupported("prepend_scheme", "is " + scheme + ", which is not supported");
        };
        return new Metaspace(prefix, step.bool("split", true));
    }

    private static Split splitAt(String delimiter, Behavior behavior) {
        return new Split(Regex.compile(delimiter), behavior, false);
    }

    private static Regex pattern(JsonObject split) {
        JsonObject pattern = split.object("pattern");
        boolean literal = pattern.has("String");
        String text = pattern.string(literal ? "String" : "Regex");
        try {
            return literal ? Regex.literal(text) : Regex.compile(text);
        } catch (IsomerException e) {
            throw refusal(split, "pattern", e.reason(), String.valueOf(e.getMessage()));
        }
    }

    private static Behavior behavior(JsonObject step) {
        String name = step.string("behavior");
        return switch (name) {
            case "Removed" -> Behavior.REMOVED;
            case "Isolated" -> Behavior.ISOLATED;
            case "MergedWithPrevious" -> Behavior.MERGED_WITH_PREVIOUS;
            case "MergedWithNext" -> Behavior.MERGED_WITH_NEXT;
            case "Contiguous" -> Behavior.CONTIGUOUS;
            default -> throw step.unsupported("behavior", "is " + name + ", which is not supported");
        };
    }

    static Decoding decoding(JsonObject root, boolean bpe, boolean byteFallback) {
        List<JsonObject> steps = steps(root, "decoder", "decoders");
        if (!bpe && steps.size() <= 1) {
            return steps.isEmpty() ? new Decoding.Words() : wordDecoding(steps.getFirst());
        }
        if (byteFallback || !bpe) {
            return pieceDecoding(root, steps);
        }
        for (JsonObject step : steps) {
            if (!step.string("type").equals("ByteLevel")) {
                throw unsupportedType(step);
            }
        }
        if (steps.size() != 1) {
            throw root.unsupported("decoder", "must be one ByteLevel step");
        }
        return Decoding.BYTE_LEVEL;
    }

    private static Decoding wordDecoding(JsonObject step) {
        return switch (step.string("type")) {
            case "WordPiece" -> new Decoding.WordPieces(step.string("prefix", "##"), step.bool("cleanup", true));
            case "Metaspace" -> new Decoding.Metaspace(metaspace(step).prefix() != Prefix.NEVER);
            default -> throw unsupportedType(step);
        };
    }

    private static Decoding pieceDecoding(JsonObject root, List<JsonObject> steps) {
        List<String> types = steps.stream().map(step -> step.string("type")).toList();
        boolean strips = types.equals(List.of("Replace", "ByteFallback", "Fuse", "Strip"));
        if (!strips && !types.equals(List.of("Replace", "ByteFallback", "Fuse"))) {
            throw root.unsupported(
                    "decoder",
                    "has the steps " + types
                            + ", and the only sequence supported is Replace, ByteFallback, Fuse and perhaps Strip");
        }
        if (!(replace(steps.getFirst()) instanceof Normalization.Replace(char from, char to)
                && from == Decoding.SPACE
                && to == ' ')) {
            throw steps.getFirst().unsupported("pattern", "must turn " + Decoding.SPACE + " into a space");
        }
        JsonObject strip = steps.getLast();
        if (strips
                && (character(strip, "content") != ' ' || strip.integer("start") != 1 || strip.integer("stop") != 0)) {
            throw strip.unsupported("type", "is Strip, which is supported only for one space at the start");
        }
        return strips ? Decoding.PIECES_AFTER_SPACE : Decoding.PIECES;
    }

    /** Returns the steps under {@code key}, with every Sequence, whose list is {@code listKey}, laid flat. */
    static List<JsonObject> steps(JsonObject root, String key, String listKey) {
        List<JsonObject> steps = new ArrayList<>();
        if (root.has(key)) {
            flatten(root.object(key), listKey, steps);
        }
        if (steps.size() > MAX_STEPS) {
            throw refusal(root, key, Reason.TOO_LONG, "has more than " + MAX_STEPS + " steps");
        }
        return steps;
    }

    private static void flatten(JsonObject step, String listKey, List<JsonObject> out) {
        if (!step.string("type").equals("Sequence")) {
            out.add(step);
            return;
        }
        for (JsonObject inner : step.objects(listKey)) {
            flatten(inner, listKey, out);
        }
    }

    static IsomerException unsupportedType(JsonObject step) {
        return step.unsupported("type", "is " + step.string("type") + ", which is not supported");
    }

    /** Returns an error that names the file and the key, with any reason. */
    static IsomerException refusal(JsonObject object, String key, Reason reason, String problem) {
        return new IsomerException(
                reason, String.valueOf(object.invalid(key, problem).getMessage()));
    }
}
