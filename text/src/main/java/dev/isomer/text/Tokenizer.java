package dev.isomer.text;

import dev.isomer.formats.hub.ModelFiles;
import dev.isomer.text.tokenizer.DefaultTokenizer;
import dev.isomer.text.tokenizer.TokenizerPipeline;
import java.nio.file.Path;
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

    /** Returns the ids of a text. Special tokens that it spells out are recognised, and none is added. */
    int[] ids(String text);

    /** Returns the number of {@link #ids} of a text. */
    default int count(String text) {
        return ids(text).length;
    }

    /** Returns the text of some ids, without that of special tokens. */
    String decode(int[] ids);
}
