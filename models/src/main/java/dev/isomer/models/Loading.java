package dev.isomer.models;

import dev.isomer.formats.hub.ModelFiles;
import dev.isomer.models.decoder.Checkpoint;
import dev.isomer.models.decoder.Decoder;
import dev.isomer.models.decoder.GgufPreview;
import dev.isomer.models.generation.Admission;
import dev.isomer.models.generation.DraftPolicy;
import dev.isomer.models.generation.SharedDecoder;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.runtime.json.JsonObject;
import dev.isomer.runtime.lifetime.Lifetime;
import dev.isomer.tensor.Context;
import dev.isomer.text.chat.TextFormat;
import java.util.OptionalInt;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import org.jspecify.annotations.Nullable;

/** One load of a model. The small files come first, and another thread parses them while the weights are packed. */
final class Loading {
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
        files.gguf(headers -> {
            Checkpoint checkpoint = GgufPreview.checkpoint(files.name(), headers);
            length(checkpoint);
            checkpoint.requireMemory();
            TextFormat.of(checkpoint.settings(), files.name());
        });
        try (Checkpoint checkpoint = Checkpoint.open(files)) {
            int length = length(checkpoint);
            JsonObject settings = checkpoint.settings();
            FutureTask<TextFormat> format = new FutureTask<>(
                    checkpoint.isGguf()
                            ? () -> TextFormat.of(settings, files.name())
                            : TextFormat.fetch(files, settings)::get);
            Thread.ofPlatform().name("isomer-tokenizer").daemon().start(format);
            if (!checkpoint.isGguf() && !files.hasWeightsOnDisk()) {
                // A tokenizer that is of no use must not cost a download.
                await(format);
            }

            Lifetime lifetime = new Lifetime("the model");
            SharedDecoder decoder = new SharedDecoder(borrowed, checkpoint, options, limits, lifetime::closed);
            try {
                return new TextModel(lifetime, await(format), decoder, drafts, Math.min(length, limits.cacheTokens()));
            } catch (RuntimeException | Error failure) {
                decoder.close();
                throw failure;
            }
        }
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
