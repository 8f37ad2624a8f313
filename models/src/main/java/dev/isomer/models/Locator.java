package dev.isomer.models;

import dev.isomer.formats.hub.ModelFiles;
import java.nio.file.Path;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The options by which every model's builder finds its files. */
final class Locator {
    private @Nullable String revision;
    private DownloadListener listener = (_, _, _) -> {};

    void revision(String name) {
        revision = Objects.requireNonNull(name, "name");
    }

    void listener(DownloadListener progress) {
        listener = Objects.requireNonNull(progress, "progress");
    }

    /** Finds a model on disk or on the hub. */
    ModelFiles files(String model) {
        return ModelFiles.locate(model, revision, listener::progress);
    }

    /** Finds a model on disk, and refuses a revision for it. */
    ModelFiles files(Path model) {
        if (revision != null) {
            throw ModelFiles.noRevisions(model.toString(), revision);
        }
        return ModelFiles.of(model);
    }
}
