package dev.isomer.text.tokenizer;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.runtime.saved.SavedBytes;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Path;
import java.util.List;
import java.util.zip.CRC32C;

/**
 * The saved form of a tokenizer. It holds the built tables, so it loads by copying, with nothing to parse or hash.
 *
 * <p>In order, it has a version, the model, the added tokens, the {@linkplain SavedSteps steps}, the post-processor, and a
 * CRC-32C of all that. Later releases must read it, so its numbers and its three hash functions ({@link Vocabulary}'s, {@link
 * ListedMerges}'s and {@link TokenTrie}'s) change only with the version. The checksum finds accidents. The checks of each part see
 * to it that tables which were made to pass it still cannot hang a search or index outside an array.
 */
public final class TokenizerTables {
    /** Their entry in a saved model. */
    public static final String ENTRY = "tokenizer";

    /** Added tokens are numbered after the vocabulary, so their ids may pass its limit. */
    static final int ID_LIMIT = 2 * Vocabulary.MAX_SIZE;

    private static final int VERSION = 1;

    private static final int BPE = 0;
    private static final int WORD_PIECE = 1;
    private static final int UNIGRAM = 2;

    private TokenizerTables() {}

    /** Returns the saved form of {@code tokenizer}. */
    public static byte[] write(TokenizerPipeline tokenizer) {
        TableWriter out = new TableWriter().integer(VERSION);
        WordModel model = tokenizer.model();
        model.vocabulary().write(out);
        switch (model) {
            case Bpe bpe -> bpe.write(out.integer(BPE));
            case WordPiece wordPiece -> wordPiece.write(out.integer(WORD_PIECE));
            case Unigram unigram -> unigram.write(out.integer(UNIGRAM));
        }
        out.list(tokenizer.addedTokens(), token -> token.write(out));
        SavedSteps.writeNormalizers(tokenizer.normalizers(), out);
        SavedSteps.writePreTokenizers(tokenizer.preTokenizers(), out);
        SavedSteps.writeDecoding(tokenizer.decoding(), out);
        tokenizer.framing().write(out);
        byte[] parts = out.toByteArray();
        return out.integer(checksum(parts, parts.length)).toByteArray();
    }

    /**
     * Returns the tokenizer that {@link #write} saved.
     *
     * @param source the name of the file, for messages
     * @throws IsomerException if the bytes are damaged, or of a later version
     */
    public static TokenizerPipeline read(byte[] bytes, String source) {
        int end = Math.max(0, bytes.length - Integer.BYTES);
        TableReader in = new TableReader(ByteBuffer.wrap(bytes, 0, end), source);
        int version = in.integer();
        in.require(
                checksum(bytes, end)
                        == ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN).getInt(end),
                "their checksum does not match");
        if (version != VERSION) {
            throw new IsomerException(
                    Reason.UNSUPPORTED_VERSION,
                    source + ": the tokenizer's tables are of version " + version + ", and this release of Isomer reads"
                            + " only version " + VERSION + ".");
        }
        Vocabulary vocabulary = Vocabulary.read(in);
        WordModel model = switch (in.integer()) {
            case BPE -> Bpe.read(vocabulary, in);
            case WORD_PIECE -> WordPiece.read(vocabulary, in);
            case UNIGRAM -> Unigram.read(vocabulary, in);
            default -> throw in.damaged("the kind of model is unknown");
        };
        List<AddedToken> added = in.list(Vocabulary.MAX_SIZE, () -> AddedToken.read(in));
        TokenizerPipeline tokenizer = new TokenizerPipeline(
                model,
                added,
                SavedSteps.readNormalizers(in),
                SavedSteps.readPreTokenizers(in),
                SavedSteps.readDecoding(in),
                PostProcessor.read(in));
        in.require(in.isAtEnd(), "more bytes follow them");
        return tokenizer;
    }

    private static int checksum(byte[] bytes, int end) {
        CRC32C crc = new CRC32C();
        crc.update(bytes, 0, end);
        return (int) crc.getValue();
    }

    /** Reads the tokenizer of a saved model, and none of its weights. */
    static TokenizerPipeline read(Path saved) {
        try (SavedBytes file = SavedBytes.open(saved)) {
            if (!file.table().entries().containsKey(ENTRY)) {
                throw new IsomerException(Reason.UNSUPPORTED, saved + " holds no tokenizer.");
            }
            return read(file.bytes(ENTRY), saved.toString());
        }
    }
}
