package dev.isomer.cli;

import dev.isomer.compiler.text.FileErrors;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.FloatBuffer;
import java.nio.channels.FileChannel;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;

/** Writes an f32 matrix in NumPy's format, version 1.0, a row at a time. The file is whole after every row. */
final class NpyRows implements AutoCloseable {
    /** The format pads the header to a multiple of 64 bytes. This leaves room for any shape. */
    private static final int HEADER_BYTES = 128;

    private static final byte[] MAGIC = {(byte) 0x93, 'N', 'U', 'M', 'P', 'Y', 1, 0, HEADER_BYTES - 10, 0};

    private final Path path;
    private final FileChannel file;
    private final ByteBuffer row;
    private long rows;

    NpyRows(Path path, int columns) {
        this.path = path;
        this.row = ByteBuffer.allocate(columns * Float.BYTES).order(ByteOrder.LITTLE_ENDIAN);
        try {
            file = FileChannel.open(
                    path, StandardOpenOption.CREATE, StandardOpenOption.WRITE, StandardOpenOption.TRUNCATE_EXISTING);
        } catch (IOException e) {
            throw FileErrors.writing(path, e);
        }
    }

    void add(FloatBuffer values) {
        row.clear().asFloatBuffer().put(values.duplicate());
        write(row, HEADER_BYTES + rows++ * row.capacity());
        String shape = "{'descr': '<f4', 'fortran_order': False, 'shape': (" + rows + ", "
                + row.capacity() / Float.BYTES + "), }";
        String padded = shape + " ".repeat(HEADER_BYTES - MAGIC.length - shape.length() - 1) + "\n";
        write(
                ByteBuffer.allocate(HEADER_BYTES)
                        .put(MAGIC)
                        .put(padded.getBytes(StandardCharsets.US_ASCII))
                        .flip(),
                0);
    }

    private void write(ByteBuffer bytes, long position) {
        try {
            while (bytes.hasRemaining()) {
                file.write(bytes, position + bytes.position());
            }
        } catch (IOException e) {
            throw FileErrors.writing(path, e);
        }
    }

    @Override
    public void close() {
        try {
            file.close();
        } catch (IOException e) {
            throw FileErrors.writing(path, e);
        }
    }
}
