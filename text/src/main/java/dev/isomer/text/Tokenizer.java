package dev.isomer.text;

import dev.isomer.formats.hub.ModelFiles;
import dev.isomer.text.tokenizer.DefaultTokenizer;
import dev.isomer.text.tokenizer.TokenizerPipeline;
import java.nio.file.Path;
import java.util.OptionalInt;
import org.jspecify.annotations.Nullable;

/**
 * A model's tokenizer. It gives the ids that {@code transformers} gives for a folder, and those of llama.cpp for a GGUF file. It
 * is immutable, so any thread may use it, and it holds no file open.
 */
public sealed interface Tokenizer permits DefaultTokenizer {
    /** Loads the tokenizer of a model on disk or on the Hugging Face hub. No weights are downloaded. */
    static Tokenizer load(String model) {
        return load(model, null);
    }

    /** Loads the tokenizer of a model on the hub, at a branch, tag or commit. Null is the main branch. */
    static Tokenizer load(String model, @Nullable String revision) {
        return TokenizerPipeline.ofModel(ModelFiles.locate(model, revision, (_, _, _) -> {}))
                .asTokenizer();
    }

    /** Loads the tokenizer of a model's folder, GGUF file or saved file. */
    static Tokenizer load(Path model) {
        return TokenizerPipeline.ofModel(ModelFiles.of(model)).asTokenizer();
    }

    /** Returns all the tokens of a text, between those that the model expects around it, such as {@code [CLS]} and {@code [SEP]}. */
    default Encoding encode(String text) {
        return encode(text, EncodingOptions.defaults());
    }

    /** Returns the tokens of a text, with special tokens and truncation as the options say. */
    Encoding encode(String text, EncodingOptions options);

    /** Returns all the tokens of two texts, joined as the model expects a pair, such as a query and a passage. */
    default Encoding encode(String first, String second) {
        return encode(first, second, EncodingOptions.defaults());
    }

    /** Returns the tokens of a pair of texts, with special tokens and truncation as the options say. */
    Encoding encode(String first, String second, EncodingOptions options);

    /**
     * Returns only the ids of a text, which is faster than {@link #encode}. Special tokens that the text spells out are
     * recognised, and none is added.
     */
    default int[] ids(String text) {
        return ids(text, false);
    }

    /** Returns only the ids of a text, if asked between the tokens that the model expects around it. */
    int[] ids(String text, boolean specialTokens);

    /** Returns the number of {@link #ids} of a text. */
    default int count(String text) {
        return ids(text).length;
    }

    /** Returns the text of some ids, without that of special tokens. */
    String decode(int[] ids);

    /** Returns a token as the vocabulary spells it, such as {@code ##ing}. An id that has none throws {@code IsomerException}. */
    String token(int id);

    /**
     * Returns, in a new array, the UTF-8 that a token adds in the middle of a text, which may be part of a character. A special
     * token gives its own spelling.
     */
    byte[] bytes(int id);

    /** Returns the id of a token that is spelled as in the vocabulary. */
    OptionalInt id(String token);

    /** Returns the largest id plus one. */
    int vocabularySize();
}
