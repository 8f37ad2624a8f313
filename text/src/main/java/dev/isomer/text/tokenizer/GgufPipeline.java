package dev.isomer.text.tokenizer;

import dev.isomer.runtime.json.JsonObject;
import dev.isomer.text.tokenizer.PreTokenizer.Behavior;
import dev.isomer.text.tokenizer.PreTokenizer.ByteLevel;
import dev.isomer.text.tokenizer.PreTokenizer.Split;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;

/**
 * The steps around the model in a GGUF tokenizer. The file only names them, and they are what llama.cpp takes them to be.
 *
 * @param ignoreMerges whether a word that is itself a token skips the merges
 * @param addsStart whether a text gets the start token where the file does not say
 */
record GgufPipeline(
        List<Normalization> normalizers,
        List<PreTokenizer> preTokenizers,
        Decoding decoding,
        boolean ignoreMerges,
        boolean addsStart) {
    /** Marks the tokens of a WordPiece vocabulary that go on from another. */
    static final String INSIDE_WORD = "##";

    private static final String CHARS_MAP = "tokenizer.ggml.precompiled_charsmap";
    private static final String PRE = "tokenizer.ggml.pre";
    private static final Normalization SPACES = new Normalization.Replace(' ', Decoding.SPACE);

    static GgufPipeline of(JsonObject metadata) {
        String key = "tokenizer.ggml.model";
        return switch (metadata.string(key)) {
            case "llama" -> sentencePiece(metadata);
            case "gpt2" -> listedMerges(metadata, pre(metadata));
            case "gemma4" -> listedMerges(metadata, "gemma4");
            case "bert" -> wordPiece(metadata);
            case "t5" -> unigram(metadata);
            default ->
                throw metadata.unsupported(
                        key,
                        "is " + metadata.string(key)
                                + ", and only gpt2 (byte-level BPE), gemma4, llama (SentencePiece), bert (WordPiece)"
                                + " and t5 (Unigram) are supported");
        };
    }

    private static GgufPipeline sentencePiece(JsonObject metadata) {
        return metadata.bool("tokenizer.ggml.add_space_prefix", true)
                ? new GgufPipeline(
                        List.of(new Normalization.Prepend(Decoding.SPACE), SPACES),
                        List.of(),
                        Decoding.PIECES_AFTER_SPACE,
                        false,
                        true)
                : new GgufPipeline(List.of(SPACES), List.of(), Decoding.PIECES, false, true);
    }

    private static GgufPipeline wordPiece(JsonObject metadata) {
        boolean lowercase = metadata.bool("tokenizer.ggml.normalizer.lowercase", true);
        boolean stripAccents = metadata.bool("tokenizer.ggml.normalizer.strip_accents", lowercase);
        return new GgufPipeline(
                CharacterNormalization.bert(true, true, stripAccents, lowercase),
                List.of(new PreTokenizer.Bert()),
                new Decoding.WordPieces(INSIDE_WORD, true),
                false,
                true);
    }

    private static GgufPipeline unigram(JsonObject metadata) {
        List<Normalization> normalizers = new ArrayList<>();
        if (metadata.bool("tokenizer.ggml.normalizer.nfc", false)) {
            normalizers.add(UnicodeNormalization.NFC);
        }
        if (metadata.has(CHARS_MAP)) {
            normalizers.add(new CharsMap(bytes(metadata, CHARS_MAP), metadata));
        }
        List<PreTokenizer> steps = new ArrayList<>();
        boolean merges = metadata.bool("tokenizer.ggml.remove_extra_whitespaces", false);
        if (merges) {
            steps.add(new Split(Regex.literal(" "), Behavior.REMOVED, false));
        }
        boolean spaced = merges || metadata.bool("tokenizer.ggml.add_space_prefix", false);
        steps.add(new PreTokenizer.Metaspace(spaced ? PreTokenizer.Prefix.ALWAYS : PreTokenizer.Prefix.NEVER, true));
        return new GgufPipeline(normalizers, steps, new Decoding.Metaspace(spaced), false, false);
    }

    private static byte[] bytes(JsonObject metadata, String key) {
        List<?> numbers = metadata.list(key);
        // Some of Ollama's files hold Base64, a character to an element.
        if (!numbers.isEmpty() && numbers.getFirst() instanceof String) {
            try {
                return Base64.getDecoder().decode(String.join("", metadata.strings(key)));
            } catch (IllegalArgumentException e) {
                throw metadata.invalid(key, "holds text that is not Base64");
            }
        }
        byte[] bytes = new byte[numbers.size()];
        for (int i = 0; i < bytes.length; i++) {
            if (!(numbers.get(i) instanceof Long number)) {
                throw metadata.invalid(key, "must hold bytes");
            }
            bytes[i] = number.byteValue();
        }
        return bytes;
    }

    private static String pre(JsonObject metadata) {
        if (!metadata.has(PRE)) {
            throw metadata.unsupported(
                    PRE, "is missing, so the way to split a text is unknown. Convert the model again");
        }
        return metadata.string(PRE);
    }

    private static GgufPipeline listedMerges(JsonObject metadata, String name) {
        List<PreTokenizer> steps = new ArrayList<>();
        boolean pieces = GgufSplits.OF_PIECES.contains(name);
        boolean spaced = pieces && "first".equals(metadata.get("tokenizer.ggml.metaspace.prepend_scheme"));
        if (pieces) {
            steps.add(
                    new PreTokenizer.Metaspace(spaced ? PreTokenizer.Prefix.FIRST : PreTokenizer.Prefix.NEVER, false));
        }
        for (String pattern : GgufSplits.patterns(name)
                .orElseThrow(() -> metadata.unsupported(PRE, "is " + name + ", which is not supported"))) {
            steps.add(new Split(Regex.compile(pattern), Behavior.ISOLATED, false));
        }
        if (!pieces) {
            steps.add(new ByteLevel(false, false));
        }
        return new GgufPipeline(
                List.of(),
                steps,
                spaced ? Decoding.PIECES_AFTER_SPACE : pieces ? Decoding.PIECES : Decoding.BYTE_LEVEL,
                GgufSplits.IGNORING_MERGES.contains(name),
                GgufSplits.ADDING_START.contains(name));
    }
}
