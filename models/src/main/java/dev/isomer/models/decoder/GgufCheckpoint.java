package dev.isomer.models.decoder;

import dev.isomer.formats.gguf.Gguf;
import dev.isomer.models.weights.TensorNames;
import java.util.stream.Stream;

/** A GGUF file, as llama.cpp's converter writes it. */
final class GgufCheckpoint extends Checkpoint {
    private final Gguf file;

    GgufCheckpoint(String name, Gguf file) {
        super(name, file.metadata(), Families.ofGguf(file.metadata()), GgufConfig.read(file));
        this.file = file;
    }

    @Override
    Gguf tensors() {
        return file;
    }

    @Override
    TensorNames names() {
        return TensorNames.GGUF;
    }

    @Override
    boolean unused(String stored) {
        // A text never reaches the encoders of images and sound, or the projector after them.
        return Stream.of("v.", "a.", "mm.").anyMatch(stored::startsWith)
                || (stored.equals(GgufConfig.DIVISORS) && !config.rotaries().isEmpty());
    }

    @Override
    public void close() {
        file.close();
    }
}
