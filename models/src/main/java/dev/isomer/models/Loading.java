package dev.isomer.models;

import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.text.JsonObject;
import dev.isomer.models.decoder.Config;
import dev.isomer.models.generation.SharedDecoder;
import dev.isomer.models.generation.TextFormat;
import dev.isomer.models.hub.ModelFiles;
import dev.isomer.models.safetensors.Safetensors;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.tensor.Context;
import java.util.OptionalInt;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import org.jspecify.annotations.Nullable;

/** One load of a model. The small files come first, and another thread parses them while the weights are packed. */
final class Loading {
    private final @Nullable Context borrowed;
    private final ElementType cacheType;
    private final int batch;
    private final OptionalInt contextLength;
    private @Nullable FutureTask<TextFormat> parsing;

    Loading(@Nullable Context borrowed, ElementType cacheType, int batch, OptionalInt contextLength) {
        this.borrowed = borrowed;
        this.cacheType = cacheType;
        this.batch = batch;
        this.contextLength = contextLength;
    }

    /** Returns a listener that also stops the weights' download if the tokenizer turns out to be of no use. */
    DownloadListener watching(DownloadListener listener) {
        return (file, done, total) -> {
            if (parsing != null) {
                await(parsing);
            }
            listener.progress(file, done, total);
        };
    }

    TextModel load(ModelFiles files) {
        JsonObject json = JsonObject.read(files.require("config.json"));
        Config config = Config.read(json);
        int length = contextLength.orElse(config.positions());
        if (length > config.positions()) {
            throw new IsomerException(
                    Reason.TOO_LONG,
                    "A context of " + length + " tokens was asked for, but " + files.name() + " has at most "
                            + config.positions() + " (max_position_embeddings).");
        }
        FutureTask<TextFormat> format = new FutureTask<>(TextFormat.fetch(files, json)::get);
        parsing = format;
        Thread.ofPlatform().name("isomer-tokenizer").daemon().start(format);

        try (Safetensors weights = Safetensors.open(files.weights())) {
            SharedDecoder decoder = new SharedDecoder(borrowed, config, weights, cacheType, batch);
            try {
                return new TextModel(await(format), decoder, length);
            } catch (RuntimeException | Error failure) {
                decoder.close();
                throw failure;
            }
        }
    }

    private static TextFormat await(FutureTask<TextFormat> format) {
        try {
            return format.get();
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new IsomerException(Reason.CANCELLED, "Interrupted while loading the model.", e);
        } catch (ExecutionException e) {
            if (e.getCause() instanceof RuntimeException failure) {
                throw failure;
            }
            throw e.getCause() instanceof Error error ? error : new AssertionError("a supplier threw", e);
        }
    }
}
