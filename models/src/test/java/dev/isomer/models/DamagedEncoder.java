package dev.isomer.models;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;

/** Writes a {@link SeededEncoder} with one weight that is NaN. */
public final class DamagedEncoder {
    private DamagedEncoder() {}

    /** Writes the model of a record into {@code folder}, and returns the folder. */
    public static Path write(String name, Path folder) throws IOException {
        Path weights = SeededEncoder.write(name, folder).resolve("model.safetensors");
        ByteBuffer bytes = ByteBuffer.wrap(Files.readAllBytes(weights)).order(ByteOrder.LITTLE_ENDIAN);
        // The first tensor is the table of words, and its first row is the token that starts every text.
        Files.write(
                weights, bytes.putFloat(Long.BYTES + bytes.getInt(0), Float.NaN).array());
        return folder;
    }
}
