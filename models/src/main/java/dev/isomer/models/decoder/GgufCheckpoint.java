package dev.isomer.models.decoder;

import dev.isomer.formats.gguf.Gguf;
import dev.isomer.models.detection.Purposes;
import dev.isomer.models.saved.ModelKind;
import dev.isomer.models.saved.SavedTensors;
import dev.isomer.models.weights.TensorNames;
import java.util.ArrayList;
import java.util.List;

/** A GGUF file, as llama.cpp's converter writes it. */
final class GgufCheckpoint extends Checkpoint {
    private final Gguf file;

    /** The beginnings of the names in the encoders of images and sound, their projector, and the blocks that guess at later tokens. */
    private final List<String> skipped = new ArrayList<>(List.of("v.", "a.", "mm."));

    GgufCheckpoint(String name, SavedTensors saved, Gguf file) {
        super(name, saved, file.metadata(), family(name, file), GgufConfig.read(file));
        this.file = file;
        int blocks = file.metadata().integer(family.ggufName + ".block_count");
        for (int block = config.layers(); block < blocks; block++) {
            skipped.add("blk." + block + ".");
        }
    }

    private static Family family(String name, Gguf file) {
        Purposes.ofGguf(file.metadata()).ifPresent(purpose -> purpose.require(name, ModelKind.LANGUAGE));
        return Families.ofGguf(file.metadata());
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
        return skipped.stream().anyMatch(stored::startsWith)
                || (RopeGguf.TENSORS.contains(stored) && !config.rotaries().isEmpty());
    }

    @Override
    public void close() {
        file.close();
        super.close();
    }
}
