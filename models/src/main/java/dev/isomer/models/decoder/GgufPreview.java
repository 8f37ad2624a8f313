package dev.isomer.models.decoder;

import dev.isomer.formats.gguf.Gguf;
import dev.isomer.models.saved.SavedTensors;

/** Reads the settings of a GGUF model that has not been downloaded yet. */
public final class GgufPreview {
    private GgufPreview() {}

    /** Refuses what {@link Checkpoint#open} would. The result has no weights, and closes with {@code headers}. */
    public static Checkpoint checkpoint(String name, Gguf headers) {
        return new GgufCheckpoint(name, SavedTensors.none(), headers);
    }
}
