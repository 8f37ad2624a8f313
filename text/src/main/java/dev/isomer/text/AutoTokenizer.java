package dev.isomer.text;

import dev.isomer.formats.hub.ModelFiles;
import dev.isomer.text.tokenizer.Tokenizer;
import java.nio.file.Path;

/**
 * A model's tokenizer, without the model. It gives the ids that {@code transformers} gives for a folder, and those of llama.cpp
 * for a GGUF file. It is immutable, and holds no file open.
 */
public final class AutoTokenizer {
    private final Tokenizer tokenizer;

    private AutoTokenizer(ModelFiles files) {
        tokenizer = Tokenizer.ofModel(files);
    }

    /** Loads the tokenizer of a model on disk or on the Hugging Face hub. No weights are downloaded. */
    public static AutoTokenizer load(String model) {
        return new AutoTokenizer(ModelFiles.locate(model, null, (_, _, _) -> {}));
    }

    /** Loads the tokenizer of a model's folder, GGUF file or saved file. */
    public static AutoTokenizer load(Path model) {
        return new AutoTokenizer(ModelFiles.of(model));
    }

    /** Returns the ids of a text. Special tokens that it spells out are recognised, and none is added. */
    public int[] encode(String text) {
        return tokenizer.encode(text);
    }

    /** Returns the ids of a text between the tokens that the model expects around it, such as {@code [CLS]} and {@code [SEP]}. */
    public int[] encodeWithSpecialTokens(String text) {
        return tokenizer.encodeWithSpecialTokens(text);
    }

    /** Returns the text of some ids, without that of special tokens. */
    public String decode(int[] ids) {
        return tokenizer.decode(ids);
    }
}
