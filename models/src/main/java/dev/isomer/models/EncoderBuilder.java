package dev.isomer.models;

import dev.isomer.formats.hub.ModelFiles;
import dev.isomer.formats.hub.ResourceFolder;
import dev.isomer.models.encoder.EncoderOptions;
import dev.isomer.tensor.Context;
import java.nio.file.Path;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The options and the ways to load that {@link Embedder} and the other models with an encoder share.
 *
 * @param <M> the model
 * @param <B> its builder
 */
public abstract class EncoderBuilder<M, B extends EncoderBuilder<M, B>> {
    private @Nullable Context context;
    private int batch = 256;
    private @Nullable Integer maxTokens;
    private @Nullable Boolean int8;
    private final Locator locator = new Locator();

    EncoderBuilder() {}

    abstract B self();

    abstract M load(ModelFiles files, EncoderOptions options);

    abstract void compile(ModelFiles files, EncoderOptions options, Path out);

    /** Borrows a context, for its schedule, target, sink and memory cap. By default a model has one of its own. */
    public B context(Context borrowed) {
        context = Objects.requireNonNull(borrowed, "borrowed");
        return self();
    }

    /** Sets the most texts that one step takes. The default is 256. A step of long texts takes fewer. */
    public B batch(int texts) {
        batch = TextModel.positive("The batch size", texts);
        return self();
    }

    /** Sets the most tokens that the model reads at once. More than it has positions for is refused at load. */
    public B maxTokens(int tokens) {
        maxTokens = TextModel.positive("The limit on tokens", tokens);
        return self();
    }

    /**
     * Sets how the layers multiply. The default is {@link Quantization#NONE}, or what a saved model was saved with. Matrices that a GGUF
     * file has quantized keep their format. A compiled file's weights are final, so it is refused with another value than its own.
     */
    public B quantize(Quantization quantization) {
        int8 = Objects.requireNonNull(quantization, "quantization") == Quantization.INT8;
        return self();
    }

    /** Sets a hub model's branch, tag or commit. The default is {@code main}. */
    public B revision(String name) {
        locator.revision(name);
        return self();
    }

    /** Sets a listener for download progress. */
    public B downloadListener(DownloadListener progress) {
        locator.listener(progress);
        return self();
    }

    /**
     * Loads a model, and downloads what the cache lacks of it.
     *
     * @param model a folder, a file of weights, a saved file, {@code owner/repo} or {@code owner/repo/path/to/file}; a path
     *     that exists wins
     */
    public M load(String model) {
        return load(locator.files(model), options());
    }

    /** Loads the model in a folder, a file of weights or a saved file. It never uses the network. */
    public M load(Path model) {
        return load(locator.files(model), options());
    }

    /**
     * Loads a model from the class path, where it may lie in a jar. Nothing is written to disk.
     *
     * @param folder the folder that holds its {@code tokenizer.json}, such as {@code models/minilm}
     */
    public M loadResource(ClassLoader loader, String folder) {
        return ResourceFolder.readModel(loader, folder, ModelFiles.TOKENIZER, this::load);
    }

    /**
     * Saves a model as one file, which {@code load} takes on any machine. It starts faster, gives the same bits, and needs none of
     * the original files. It holds the settings in effect. The file is written whole or not at all, and replaces only another saved file.
     */
    public void compile(String model, Path out) {
        compile(locator.files(model), options(), out);
    }

    /** Saves a model on disk, as {@link #compile(String, Path)} does. */
    public void compile(Path model, Path out) {
        compile(locator.files(model), options(), out);
    }

    private EncoderOptions options() {
        return new EncoderOptions(context, batch, maxTokens, int8);
    }
}
