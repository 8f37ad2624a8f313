package dev.isomer.models;

import dev.isomer.formats.hub.ModelFiles;
import dev.isomer.formats.json.JsonText;
import dev.isomer.models.decoder.Checkpoint;
import dev.isomer.models.decoder.Decoder;
import dev.isomer.models.decoder.GgufPreview;
import dev.isomer.models.generation.Admission;
import dev.isomer.models.generation.DraftPolicy;
import dev.isomer.models.generation.SharedDecoder;
import dev.isomer.models.saved.ModelStore;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.runtime.json.JsonObject;
import dev.isomer.runtime.lifetime.Lifetime;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.SavedFile;
import dev.isomer.text.chat.TextFormat;
import dev.isomer.text.tokenizer.TokenizerTables;
import java.nio.file.Path;
import java.util.OptionalInt;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** One load of a model. The small files come first, and another thread parses them while the weights are packed. */
final class Loading {
    /** The entry of a saved model that holds its chat template, its end tokens and its recommended sampling. */
    private static final String FORMAT = "text.json";

    private final @Nullable Context borrowed;
    private final Decoder.Options options;
    private final Admission.Limits limits;
    private final @Nullable DraftPolicy drafts;
    private final OptionalInt contextLength;

    Loading(
            @Nullable Context borrowed,
            Decoder.Options options,
            Admission.Limits limits,
            @Nullable DraftPolicy drafts,
            OptionalInt contextLength) {
        this.borrowed = borrowed;
        this.options = options;
        this.limits = limits;
        this.drafts = drafts;
        this.contextLength = contextLength;
    }

    TextModel load(ModelFiles files) {
        return load(files, null);
    }

    /** Loads a model, saves it in {@code out}, and frees it. */
    void compile(ModelFiles files, Path out) {
        SavedFile.requireWritable(out);
        load(files, out).close();
    }

    private TextModel load(ModelFiles files, @Nullable Path out) {
        files.gguf(headers -> {
            Checkpoint checkpoint = GgufPreview.checkpoint(files.name(), headers);
            length(checkpoint);
            checkpoint.requireMemory();
            TextFormat.of(checkpoint.settings(), files.name());
        });
        try (Checkpoint checkpoint = Checkpoint.open(files, out != null)) {
            int length = length(checkpoint);
            FutureTask<TextFormat> format = new FutureTask<>(format(files, checkpoint)::get);
            Thread.ofPlatform().name("isomer-tokenizer").daemon().start(format);
            if (!checkpoint.isGguf() && !files.hasWeightsOnDisk()) {
                // A tokenizer that is of no use must not cost a download.
                await(format);
            }

            Lifetime lifetime = new Lifetime("the model");
            SharedDecoder decoder = new SharedDecoder(borrowed, checkpoint, options, limits, lifetime::closed);
            try {
                if (out != null) {
                    decoder.keepSchedules(checkpoint.store());
                    save(checkpoint.store(), await(format), out);
                }
                return new TextModel(lifetime, await(format), decoder, drafts, Math.min(length, limits.cacheTokens()));
            } catch (RuntimeException | Error failure) {
                decoder.close();
                throw failure;
            }
        }
    }

    /** Fetches what the conventions for text are read from, and returns their parsing. */
    private static Supplier<TextFormat> format(ModelFiles files, Checkpoint checkpoint) {
        ModelStore store = checkpoint.store();
        JsonObject settings = checkpoint.settings();
        if (store.isSaved()) {
            return () -> TextFormat.ofJson(
                    store.json(FORMAT), TokenizerTables.read(store.bytes(TokenizerTables.ENTRY), store.name()));
        }
        return checkpoint.isGguf() ? () -> TextFormat.of(settings, files.name()) : TextFormat.fetch(files, settings);
    }

    private static void save(ModelStore store, TextFormat format, Path out) {
        if (!store.isSaved()) {
            store.put(FORMAT, JsonText.exact(format.toJson()));
            store.put(TokenizerTables.ENTRY, TokenizerTables.write(format.tokenizer()));
        }
        store.write(out);
    }

    private int length(Checkpoint checkpoint) {
        int length = contextLength.orElse(checkpoint.positions());
        checkpoint.requirePositions("A context", length);
        return length;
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
