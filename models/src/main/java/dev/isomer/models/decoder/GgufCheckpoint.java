package dev.isomer.models.decoder;

import dev.isomer.formats.file.StoredTensor;
import dev.isomer.formats.gguf.Gguf;
import java.util.LinkedHashSet;
import java.util.Set;

/** A GGUF file, as llama.cpp's converter writes it. */
final class GgufCheckpoint extends Checkpoint {
    private final Gguf file;

    GgufCheckpoint(String name, Gguf file) {
        super(name, file.metadata(), GgufConfig.read(file));
        this.file = file;
    }

    @Override
    Set<String> names() {
        Set<String> names = new LinkedHashSet<>(file.names());
        if (!config.rotaries().isEmpty()) {
            names.remove(GgufConfig.DIVISORS);
        }
        // A text never reaches the encoders of images and sound, or the projector after them.
        names.removeIf(name -> name.startsWith("v.") || name.startsWith("a.") || name.startsWith("mm."));
        return names;
    }

    @Override
    StoredTensor tensor(String stored) {
        return file.tensor(stored);
    }

    @Override
    String storedName(String name) {
        return name;
    }

    @Override
    boolean transposed(String stored) {
        return false;
    }

    @Override
    boolean gainsLessOne() {
        return false;
    }

    @Override
    boolean rotatesNeighbours() {
        return config.family() == Family.LLAMA;
    }

    @Override
    public void close() {
        file.close();
    }
}
