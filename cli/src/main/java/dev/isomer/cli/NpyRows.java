package dev.isomer.cli;

import dev.isomer.formats.npy.NpyType;
import dev.isomer.formats.npy.NpyWriter;
import java.lang.foreign.MemorySegment;
import java.nio.FloatBuffer;
import java.nio.file.Path;

/** Writes an f32 matrix in NumPy's format, a row at a time. */
final class NpyRows implements AutoCloseable {
    private final NpyWriter file;
    private final float[] row;

    NpyRows(Path path, int columns) {
        row = new float[columns];
        file = NpyWriter.rows(path, NpyType.FLOAT32, columns);
    }

    void add(FloatBuffer values) {
        values.get(values.position(), row);
        file.add(MemorySegment.ofArray(row));
    }

    @Override
    public void close() {
        file.close();
    }
}
