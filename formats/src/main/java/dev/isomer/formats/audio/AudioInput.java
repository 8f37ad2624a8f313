package dev.isomer.formats.audio;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.runtime.file.FileErrors;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.function.Supplier;

/** The bytes of an audio file, with a look ahead, and the errors that name it. It never seeks, so a pipe will do. */
final class AudioInput implements AutoCloseable {
    private static final int BUFFER_BYTES = 1 << 16;

    private final InputStream in;
    private final String name;
    private final boolean owned;
    private final long size;
    private byte[] buffer = new byte[BUFFER_BYTES];
    private int start;
    private int end;
    private long position;
    private boolean drained;

    /** Reads a stream that the caller closes. */
    AudioInput(InputStream in, String name) {
        this(in, name, false, 0);
    }

    private AudioInput(InputStream in, String name, boolean owned, long size) {
        this.size = size;
        this.in = in;
        this.name = name;
        this.owned = owned;
    }

    static AudioInput of(Path file) {
        if (Files.isDirectory(file)) {
            throw new IsomerException(Reason.INVALID_INPUT, file + " is a folder, not an audio file.");
        }
        try {
            long size = Files.size(file);
            return new AudioInput(Files.newInputStream(file), file.toString(), true, size);
        } catch (IOException failure) {
            throw FileErrors.reading(file, failure);
        }
    }

    /** Returns a little-endian view of the next bytes, fewer only at the end. It lasts until the next call. */
    ByteBuffer peek(int count) {
        if (end - start < count && !drained) {
            fill(count);
        }
        return ByteBuffer.wrap(buffer)
                .slice(start, Math.min(count, end - start))
                .order(ByteOrder.LITTLE_ENDIAN);
    }

    private void fill(int count) {
        if (start + count > buffer.length) {
            buffer = Arrays.copyOfRange(buffer, start, start + Math.max(BUFFER_BYTES, 2 * count));
            end -= start;
            start = 0;
        }
        try {
            while (end - start < count && !drained) {
                int read = in.read(buffer, end, buffer.length - end);
                drained = read < 0;
                end += Math.max(read, 0);
            }
        } catch (IOException failure) {
            throw FileErrors.reading(Path.of(name), failure);
        }
    }

    /** Returns the next bytes as Latin-1 text. */
    String peekText(int count) {
        return StandardCharsets.ISO_8859_1.decode(peek(count)).toString();
    }

    /** Returns what {@link #peek} does, and moves past it. The bytes must be there. */
    ByteBuffer take(int count) {
        ByteBuffer bytes = peek(count);
        if (bytes.remaining() < count) {
            throw truncated();
        }
        start += count;
        position += count;
        return bytes;
    }

    void skip(long count) {
        for (long left = count; left > 0; ) {
            left -= take((int) Math.min(left, BUFFER_BYTES / 2)).remaining();
        }
    }

    void skipZeros() {
        while (!atEnd() && buffer[start] == 0) {
            take(1);
        }
    }

    boolean atEnd() {
        return !peek(1).hasRemaining();
    }

    long position() {
        return position;
    }

    /** Returns what an amount would be at the file's end if it kept pace with the bytes, or -1 for a stream or a pipe. */
    long extrapolate(long soFar) {
        return size == 0 || soFar == 0 ? -1 : (long) ((double) soFar * size / position);
    }

    /** Runs a step of a decoding library, which meets bad data with whatever exception it happens upon. */
    <T> T decoding(Supplier<T> step) {
        if (Thread.currentThread().isInterrupted()) {
            throw failure(Reason.CANCELLED, "was being decoded when the thread was interrupted");
        }
        try {
            return step.get();
        } catch (IsomerException named) {
            throw named;
        } catch (RuntimeException | AssertionError failure) {
            IsomerException damaged = damaged("its audio cannot be decoded");
            damaged.addSuppressed(failure);
            throw damaged;
        }
    }

    /** Refuses a rate or a number of channels past the limits. */
    void requireLayout(long rate, int channels) {
        if (rate < AudioReader.MIN_RATE || rate > AudioReader.MAX_RATE) {
            throw failure(
                    Reason.UNSUPPORTED,
                    "has a sample rate of " + rate + " Hz, but must have " + AudioReader.MIN_RATE + " to "
                            + AudioReader.MAX_RATE);
        }
        if (channels < 1 || channels > AudioReader.MAX_CHANNELS) {
            throw failure(
                    Reason.UNSUPPORTED,
                    "has " + channels + " channels, but must have 1 to " + AudioReader.MAX_CHANNELS);
        }
    }

    IsomerException truncated() {
        return failure(Reason.INVALID_INPUT, "is cut short: it ends after " + (position + end - start) + " bytes");
    }

    IsomerException damaged(String how) {
        return failure(Reason.INVALID_INPUT, "is damaged near byte " + position + ": " + how);
    }

    IsomerException layoutChanges() {
        return unsupported("a file whose sample rate or number of channels changes, near byte " + position);
    }

    IsomerException unsupported(String what) {
        return failure(
                Reason.UNSUPPORTED,
                "is " + what
                        + ", which Isomer does not read. Convert it with 'ffmpeg -i INPUT -ar 16000 -ac 1 audio.flac'");
    }

    IsomerException failure(Reason reason, String problem) {
        return new IsomerException(reason, name + " " + problem + ".");
    }

    @Override
    public void close() {
        try {
            if (owned) {
                in.close();
            }
        } catch (IOException failure) {
            throw FileErrors.reading(Path.of(name), failure);
        }
    }
}
