package dev.isomer.text.tokenizer;

import dev.isomer.formats.file.TextFile;
import dev.isomer.formats.hub.ModelFiles;
import dev.isomer.formats.json.Json;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.runtime.json.JsonObject;
import dev.isomer.text.tokenizer.PreTokenizer.Behavior;
import dev.isomer.text.tokenizer.PreTokenizer.ByteLevel;
import dev.isomer.text.tokenizer.PreTokenizer.Split;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;

/** Reads a folder without {@code tokenizer.json}, whose files hold only tokens and leave the steps to the tokenizer's class. */
final class LegacyVocabularies {
    static final String LINES = "vocab.txt";
    static final String IDS = "vocab.json";
    static final String MERGES = "merges.txt";

    private LegacyVocabularies() {}

    /** Fetches the files, if the model has any, and returns their parsing. */
    static Optional<Supplier<TokenizerParts>> find(ModelFiles files, TokenizerSettings settings) {
        if (List.of("gpt2", "qwen2", "whisper").contains(settings.kind())) {
            return files.find(IDS).map(ids -> {
                Path merges = files.require(MERGES);
                return () -> byteLevel(ids, merges, settings);
            });
        }
        Optional<Path> lines = files.find(LINES);
        if (lines.isPresent() && !settings.isBert()) {
            throw new IsomerException(
                    Reason.UNSUPPORTED,
                    files.name() + " has no " + ModelFiles.TOKENIZER + ", and its " + LINES + " is for a tokenizer"
                            + " of the kind \"" + settings.kind() + "\". Only BERT's is read from that file.");
        }
        return lines.map(file -> () -> wordPiece(file, settings));
    }

    private static TokenizerParts byteLevel(Path idsFile, Path mergesFile, TokenizerSettings settings) {
        boolean qwen = settings.kind().equals("qwen2");
        JsonObject listed = Json.readObject(idsFile);
        StringPool tokens = new StringPool();
        IntList ids = new IntList();
        for (String token : listed.keys()) {
            tokens.add(token, 0, token.length());
            ids.add(TokenizerSettings.checkId(listed.integer(token), listed, token));
        }
        Vocabulary vocabulary = new Vocabulary(tokens, ids.toArray(), idsFile.toString());
        StringPool halves = new StringPool();
        TextFile.read(mergesFile)
                .lines()
                .filter(line -> !line.isEmpty() && !line.startsWith("#version"))
                .forEach(line -> {
                    int space = line.indexOf(' ');
                    if (space < 0) {
                        throw new IsomerException(
                                Reason.INVALID_INPUT,
                                mergesFile + ": merge " + (halves.size() / 2 + 1)
                                        + " must be two tokens with a space between.");
                    }
                    halves.add(line, 0, space);
                    halves.add(line, space + 1, line.length());
                });
        return new TokenizerParts(
                new Bpe(
                        vocabulary,
                        new ListedMerges(halves, vocabulary, false, mergesFile.toString()),
                        false,
                        null,
                        -1,
                        false),
                settings.addTo(new AddedTokens(vocabulary)),
                qwen ? List.of(UnicodeNormalization.NFC) : List.of(),
                qwen
                        ? List.of(
                                new Split(Regex.compile(GgufSplits.QWEN2), Behavior.ISOLATED, false),
                                new ByteLevel(false, false))
                        : List.of(new ByteLevel(false, true)),
                Decoding.BYTE_LEVEL,
                PostProcessor.none());
    }

    private static TokenizerParts wordPiece(Path file, TokenizerSettings settings) {
        Vocabulary vocabulary = readLines(file);
        AddedTokens added = settings.addTo(new AddedTokens(vocabulary));
        int unknown = require(settings, "unk_token", added, file);
        int start = require(settings, "cls_token", added, file);
        int end = require(settings, "sep_token", added, file);
        return new TokenizerParts(
                new WordPiece(vocabulary, "##", unknown, 100, file.toString()),
                added,
                List.of(),
                List.of(new PreTokenizer.Bert()),
                new Decoding.WordPieces("##", true),
                settings.kind().equals("mpnet") ? PostProcessor.roberta(start, end) : PostProcessor.bert(start, end));
    }

    /** A token's id is the number of its line. */
    private static Vocabulary readLines(Path file) {
        String text = TextFile.read(file);
        StringPool tokens = new StringPool();
        for (int start = 0; start < text.length(); ) {
            if (tokens.size() == Vocabulary.MAX_SIZE) {
                throw new IsomerException(Reason.TOO_LONG, file + " has more than " + Vocabulary.MAX_SIZE + " lines.");
            }
            int newline = text.indexOf('\n', start);
            int end = newline < 0 ? text.length() : newline;
            tokens.add(text, start, end);
            start = end + 1;
        }
        return Vocabulary.inOrder(tokens, file.toString());
    }

    private static int require(TokenizerSettings settings, String role, AddedTokens added, Path file) {
        String token = settings.namedTokens().getOrDefault(role, "");
        int id = added.id(token);
        if (id < 0) {
            throw new IsomerException(
                    Reason.INVALID_INPUT, file + " has no line \"" + token + "\", which is the " + role + ".");
        }
        return id;
    }
}
