package dev.isomer.models.embedding;

import dev.isomer.formats.file.RelativeName;
import dev.isomer.formats.hub.ModelFiles;
import dev.isomer.models.saved.ModelStore;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;

/** The small files of a saved model of an encoder. They are those of its {@link SavedFolder}, so the same code reads both. */
final class SavedEmbedder {
    private static final String FOLDER = "files/";

    private SavedEmbedder() {}

    /** Returns them as a folder. */
    static ModelFiles files(ModelStore store) {
        Map<String, byte[]> files = new HashMap<>();
        for (String entry : store.names()) {
            if (entry.startsWith(FOLDER) && RelativeName.staysInside(entry)) {
                files.put(entry.substring(FOLDER.length()), store.bytes(entry));
            }
        }
        return ModelFiles.inMemory(Path.of(store.name()), files);
    }

    /** Keeps them for a new file. */
    static void keep(ModelStore store, SavedFolder folder) {
        folder.files().smallFiles().forEach((name, bytes) -> store.put(FOLDER + name, bytes));
        folder.settings().forEach((name, bytes) -> store.put(FOLDER + name, bytes));
    }
}
