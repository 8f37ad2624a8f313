package dev.isomer.formats.gguf;

import dev.isomer.runtime.file.FileErrors;
import java.io.IOException;
import java.io.InputStream;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.file.Files;
import java.nio.file.Path;

/** Where a header is read from: a file on disk, or one on a server. */
public interface GgufSource {
    /** Returns the file's length, or {@link Long#MAX_VALUE} if it is unknown. */
    long size();

    /** Returns the file's first bytes: at least {@code length}, which is at most the size, unless the file ends sooner. */
    byte[] start(int length);

    /** Reads from a mapped file. */
    static GgufSource of(MemorySegment whole) {
        return new GgufSource() {
            @Override
            public long size() {
                return whole.byteSize();
            }

            @Override
            public byte[] start(int length) {
                return whole.asSlice(0, length).toArray(ValueLayout.JAVA_BYTE);
            }
        };
    }

    /** Reads from a file on disk. */
    static GgufSource of(Path file) {
        long size = file.toFile().length();
        return new GgufSource() {
            @Override
            public long size() {
                return size;
            }

            @Override
            public byte[] start(int length) {
                try (InputStream in = Files.newInputStream(file)) {
                    return in.readNBytes(length);
                } catch (IOException e) {
                    throw FileErrors.reading(file, e);
                }
            }
        };
    }
}
