package dev.isomer.models.encoder;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.runtime.file.FileErrors;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.channels.AsynchronousFileChannel;
import java.nio.file.Path;
import java.util.concurrent.ExecutionException;
import java.util.zip.CRC32C;

/**
 * A file that is held open, so that its bytes outlive its removal or its replacement by a rename. A checksum shows whether
 * they were overwritten in place. Thread-safe.
 */
final class HeldFile implements AutoCloseable {
    private static final int PIECE_BYTES = 256 << 10;

    private record Checksum(long bytes, long crc) {}

    private final Path path;

    /** An interrupt would close a FileChannel for good, and on Windows a RandomAccessFile forbids the removal. */
    private final AsynchronousFileChannel channel;

    private final Checksum original;

    HeldFile(Path path) throws IOException {
        this.path = path;
        channel = AsynchronousFileChannel.open(path);
        try {
            original = transfer(OutputStream.nullOutputStream());
        } catch (IOException | RuntimeException failure) {
            close();
            throw failure;
        }
    }

    /** Writes the file's bytes, and then throws unless they are those that it had when it was opened. */
    void copyTo(OutputStream out) throws IOException {
        if (!transfer(out).equals(original)) {
            throw new IsomerException(
                    Reason.IO,
                    "Cannot save the model: " + path
                            + " has been overwritten since it was loaded. Load the model again, and then save it.");
        }
    }

    private Checksum transfer(OutputStream out) throws IOException {
        CRC32C crc = new CRC32C();
        long bytes = 0;
        byte[] piece = new byte[PIECE_BYTES];
        for (int count = read(piece, 0); count >= 0; count = read(piece, bytes)) {
            crc.update(piece, 0, count);
            out.write(piece, 0, count);
            bytes += count;
        }
        return new Checksum(bytes, crc.getValue());
    }

    private int read(byte[] piece, long position) throws IOException {
        try {
            return channel.read(ByteBuffer.wrap(piece), position).get();
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new IsomerException(Reason.CANCELLED, "Interrupted while reading " + path + ".", e);
        } catch (ExecutionException e) {
            throw e.getCause() instanceof IOException cause ? cause : new IOException(e);
        }
    }

    @Override
    public void close() {
        try {
            channel.close();
        } catch (IOException e) {
            throw FileErrors.reading(path, e);
        }
    }
}
