package dev.isomer.text.tokenizer;

import dev.isomer.formats.hub.ModelFiles;
import dev.isomer.runtime.json.JsonObject;
import dev.isomer.text.tokenizer.PreTokenizer.ByteLevel;
import dev.isomer.text.tokenizer.PreTokenizer.Metaspace;
import dev.isomer.text.tokenizer.PreTokenizer.Prefix;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;

/** The tokenizer of a folder as {@code transformers} reads it, where a class's settings outrank {@code tokenizer.json}. */
public final class TokenizerFiles {
    /** Every file that a tokenizer may be read from. A copy of a model needs those of them that it has. */
    public static final List<String> NAMES = List.of(
            ModelFiles.TOKENIZER,
            LegacyVocabularies.LINES,
            LegacyVocabularies.IDS,
            LegacyVocabularies.MERGES,
            TokenizerSettings.FILE,
            TokenizerSettings.SPECIAL_TOKENS,
            TokenizerSettings.ADDED_TOKENS,
            TokenizerSettings.MODEL_CONFIG);

    private final TokenizerSettings settings;
    private final Supplier<TokenizerParts> stated;

    /** Fetches the files, and reads the small ones. */
    public TokenizerFiles(ModelFiles files) {
        Optional<Path> whole = files.find(ModelFiles.TOKENIZER);
        settings = new TokenizerSettings(files, whole.isPresent() ? "" : "bert");
        Optional<Supplier<TokenizerParts>> older =
                whole.isPresent() ? Optional.empty() : LegacyVocabularies.find(files, settings);
        stated = older.orElseGet(() -> {
            Path file = files.require(ModelFiles.TOKENIZER);
            return () -> {
                TokenizerParts parts = TokenizerJson.parts(file);
                var _ = settings.addTo(parts.added());
                return parts;
            };
        });
    }

    /** Returns what the files beside the vocabulary say. */
    public TokenizerSettings settings() {
        return settings;
    }

    /** Parses the vocabulary, which is the slow part and needs no network. */
    public TokenizerPipeline read() {
        return amended(stated.get()).join();
    }

    private TokenizerParts amended(TokenizerParts parts) {
        JsonObject json = settings.json();
        if (settings.isBert() && parts.model() instanceof WordPiece) {
            return parts.withSteps(bertNormalizer(json), parts.preTokenizers(), parts.decoding());
        } else if (settings.kind().equals("llama") && parts.decoding() instanceof Decoding.Pieces) {
            boolean spaced = json.bool("add_prefix_space", true);
            Prefix prefix = !spaced ? Prefix.NEVER : json.bool("legacy", false) ? Prefix.ALWAYS : Prefix.FIRST;
            return parts.withSteps(List.of(), List.of(new Metaspace(prefix, false)), new Decoding.Pieces(spaced));
        } else if (List.of("gpt2", "qwen2", "roberta").contains(settings.kind())) {
            boolean spaced = json.bool("add_prefix_space", false);
            List<PreTokenizer> steps = parts.preTokenizers().stream()
                    .map(step -> step instanceof ByteLevel bytes ? new ByteLevel(spaced, bytes.useRegex()) : step)
                    .toList();
            TokenizerParts amended = parts.withSteps(parts.normalizers(), steps, parts.decoding());
            return settings.kind().equals("roberta")
                    ? amended.with(PostProcessor.Trim.of(json.bool("trim_offsets", true), spaced))
                    : amended;
        }
        return parts;
    }

    private static List<Normalization> bertNormalizer(JsonObject settings) {
        return CharacterNormalization.bert(
                true,
                settings.bool("tokenize_chinese_chars", true),
                settings.has("strip_accents") ? settings.bool("strip_accents") : null,
                settings.bool("do_lower_case", true));
    }
}
