package dev.isomer.tensor.saved;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.nio.file.attribute.FileTime;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Finds that a mapped file has been overwritten in place, as {@code cp} does. Its mapping then shows the new bytes. Thread-safe. */
final class FileWatch {
    private record Stamp(@Nullable Object key, FileTime modified, long size) {}

    private final Path path;
    private volatile @Nullable Stamp checked;

    /** Make it before the file's bytes are first checked. */
    FileWatch(Path path) {
        this.path = path;
        this.checked = stamp();
    }

    /** A file that has been removed or replaced by a rename is out of reach of whoever writes to its path. */
    private @Nullable Stamp stamp() {
        try {
            BasicFileAttributes file = Files.readAttributes(path, BasicFileAttributes.class);
            return new Stamp(file.fileKey(), file.lastModifiedTime(), file.size());
        } catch (IOException removed) {
            return null;
        }
    }

    /** Runs {@code checksums} if the file seems to have changed, since it may only have been touched, and throws if they fail. */
    void requireUnchanged(Runnable checksums) {
        Stamp before = checked;
        Stamp now = stamp();
        if (before == null
                || now == null
                || !Objects.equals(before.key(), now.key())
                || (before.modified().equals(now.modified()) && before.size() == now.size())) {
            return;
        }
        try {
            checksums.run();
        } catch (IsomerException mismatch) {
            throw new IsomerException(
                    Reason.IO,
                    path + " has been overwritten since it was loaded. Load it again. To replace a file that is in use,"
                            + " rename the new one over it.",
                    mismatch);
        }
        checked = now;
    }
}
